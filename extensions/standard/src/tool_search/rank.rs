//! Ranks tools for a query, by BM25 over their names, descriptions and arguments.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use tenon_core::model::ToolSpec;

const NAME_WEIGHT: f64 = 3.0;
const ARGUMENT_WEIGHT: f64 = 0.5;
const SATURATION: f64 = 1.2;
const LENGTH_EFFECT: f64 = 0.75;
/// More than any sum of words, so that a tool which the query names comes first.
const EXACT_NAME_SCORE: f64 = 1e6;

/// Those that match at all, best first.
pub(super) fn rank<'a>(query: &str, tools: &'a [Arc<ToolSpec>]) -> Vec<&'a Arc<ToolSpec>> {
    let counts: Vec<_> = tools.iter().map(|tool| weighted_words(tool)).collect();
    let lengths: Vec<f64> = counts.iter().map(|words| words.values().sum()).collect();
    let mean_length = (lengths.iter().sum::<f64>() / tools.len() as f64).max(1.0);
    let named: Vec<_> = query
        .split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c))
        .collect();
    let is_named = |tool: &Arc<ToolSpec>| named.contains(&tool.name.as_str());
    let mut scores: Vec<_> = tools
        .iter()
        .map(|tool| f64::from(is_named(tool)) * EXACT_NAME_SCORE)
        .collect();
    for word in BTreeSet::from_iter(words(query)) {
        let having = counts
            .iter()
            .filter(|words| words.contains_key(&word))
            .count() as f64;
        let rarity = (1.0 + (tools.len() as f64 - having + 0.5) / (having + 0.5)).ln();
        for ((score, words), length) in scores.iter_mut().zip(&counts).zip(&lengths) {
            let count = words.get(&word).copied().unwrap_or(0.0);
            let damping = SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length / mean_length);
            *score += rarity * count / (count + damping);
        }
    }
    let mut ranked: Vec<_> = tools
        .iter()
        .zip(scores)
        .filter(|(_, score)| *score > 0.0)
        .collect();
    ranked.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    ranked.into_iter().map(|(tool, _)| tool).collect()
}

fn weighted_words(tool: &ToolSpec) -> HashMap<String, f64> {
    let arguments = tool.parameters["properties"]
        .as_object()
        .into_iter()
        .flatten();
    let arguments = arguments.map(|(name, _)| (name, ARGUMENT_WEIGHT));
    let mut counts = HashMap::new();
    for (text, weight) in arguments.chain([(&tool.name, NAME_WEIGHT), (&tool.description, 1.0)]) {
        for word in words(text) {
            *counts.entry(word).or_default() += weight;
        }
    }
    counts
}

/// Splits `camelCase` too. Scripts that have no spaces give each character and each pair.
fn words(text: &str) -> Vec<String> {
    let is_unspaced = |c: char| c.is_alphabetic() && c >= '\u{2e80}';
    let mut words = Vec::new();
    let mut word = String::new();
    let mut before = ' ';
    for now in text.chars().chain([' ']) {
        let is_letter = now.is_alphanumeric() && !is_unspaced(now);
        if !word.is_empty() && (!is_letter || (now.is_uppercase() && before.is_lowercase())) {
            words.push(singular(std::mem::take(&mut word)));
        }
        if is_letter {
            word.extend(now.to_lowercase());
        } else if is_unspaced(now) {
            words.push(now.into());
            words.extend(is_unspaced(before).then(|| String::from_iter([before, now])));
        }
        before = now;
    }
    words
}

/// Not always a word, but the same for `branch` and `branches`, or `issue` and `issues`.
fn singular(word: String) -> String {
    match word.strip_suffix("ies") {
        Some(stem) if stem.len() > 1 => format!("{stem}y"),
        _ if word.len() > 3 => word.trim_end_matches(['s', 'e']).to_owned(),
        _ => word,
    }
}
