//! Finding a skill that the prompt had no room to describe.

use std::collections::BTreeSet;

use crate::{Skill, catalog};

const PAGE: usize = 10;
/// A word of the name says more than one of the description.
const NAME_WEIGHT: f64 = 2.0;

/// A page of the skills that match `query`, best first; of all, if it has no words.
pub(crate) fn page(skills: &[&Skill], query: &str, offset: usize) -> String {
    let found = ranked(skills, query);
    let shown = found.iter().skip(offset).take(PAGE);
    let lines: String = shown.map(|skill| catalog::line(skill, None)).collect();
    let count = found.len();
    let next = offset.saturating_add(PAGE);
    match count {
        0 => "No skill matches. Try other words, or an empty query to list all.".into(),
        _ if offset >= count => format!("There are only {count} matches."),
        _ if next < count => format!("{lines}[{count} match. For more, give offset {next}.]"),
        _ => lines,
    }
}

fn ranked<'a>(skills: &[&'a Skill], query: &str) -> Vec<&'a Skill> {
    let terms = terms(query);
    if terms.is_empty() {
        return skills.to_vec();
    }
    let lowered = |skill: &&Skill| (skill.name.to_lowercase(), skill.description.to_lowercase());
    let texts: Vec<_> = skills.iter().map(lowered).collect();
    let mut scores = vec![0.0; skills.len()];
    for term in &terms {
        let weight = |(name, description): &(String, String)| {
            NAME_WEIGHT * f64::from(has_word_starting(name, term))
                + f64::from(has_word_starting(description, term))
        };
        let weights: Vec<_> = texts.iter().map(weight).collect();
        let matches = weights.iter().filter(|&&weight| weight > 0.0).count();
        let rarity = (1.0 + skills.len() as f64 / matches.max(1) as f64).ln();
        for (score, weight) in scores.iter_mut().zip(weights) {
            *score += weight * rarity;
        }
    }
    let scored = scores.into_iter().zip(skills);
    let mut scored: Vec<_> = scored.filter(|(score, _)| *score > 0.0).collect();
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    scored.into_iter().map(|(_, skill)| *skill).collect()
}

/// Whether a word of `text` starts with `term`.
fn has_word_starting(text: &str, term: &str) -> bool {
    let is_inside_word = |at: usize| text[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
    text.match_indices(term)
        .any(|(at, _)| !term.is_ascii() || !is_inside_word(at))
}

/// Words less a plural's `s`, and pairs of characters in scripts that have no spaces.
fn terms(query: &str) -> BTreeSet<String> {
    let is_unspaced = |c: &char| matches!(c, '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}');
    let mut terms = BTreeSet::new();
    for word in query.to_lowercase().split(|c: char| !c.is_alphanumeric()) {
        let characters: Vec<char> = word.chars().collect();
        for piece in characters.chunk_by(|a, b| is_unspaced(a) == is_unspaced(b)) {
            match piece {
                [first, _, ..] if is_unspaced(first) => {
                    terms.extend(piece.windows(2).map(String::from_iter));
                }
                [stem @ .., 's'] if stem.len() > 2 => _ = terms.insert(String::from_iter(stem)),
                _ => _ = terms.insert(String::from_iter(piece)),
            }
        }
    }
    terms
}
