//! Whether a passage is about a query at all. A ranking cannot tell: something always comes first.

use std::collections::HashSet;

use crate::{
    store::text::Snapshot,
    terms::{self, Word},
};

const MOST_WORDS: usize = 64;
/// A long message says more than any one passage could match, so only its rarest words are expected.
const EXPECTED_WORDS: usize = 10;
const EVERYDAY_WEIGHT: f32 = 0.3;
/// For a word of which only the start, or the characters, are there.
const LOOSE_MATCH: f32 = 0.7;

/// A query's words, each weighted by how rare it is.
pub(crate) struct Subject {
    words: Vec<(Word, f32)>,
    expected: f32,
    is_only_fillers: bool,
    passages: f32,
}

impl Subject {
    pub fn of(query: &str, snapshot: &Snapshot) -> tantivy::Result<Self> {
        let (all, has_subject) = terms::of_query(query);
        let passages = snapshot.rows.len() as f32;
        let mut words = Vec::new();
        for word in all.into_iter().take(MOST_WORDS) {
            // A word that no passage has is no rarer than one that a single passage has.
            let having = (snapshot.frequency(&word.terms[0])? as f32)
                .min(passages)
                .max(1.0);
            let share = if word.is_everyday() {
                EVERYDAY_WEIGHT
            } else {
                1.0
            };
            words.push((word, share * (1.0 + passages.max(1.0) / having).ln()));
        }
        words.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(Self {
            expected: words.iter().take(EXPECTED_WORDS).map(|word| word.1).sum(),
            is_only_fillers: !has_subject || words.iter().all(|(word, _)| word.is_everyday()),
            words,
            passages,
        })
    }

    pub fn terms(&self) -> impl Iterator<Item = &String> {
        self.words.iter().flat_map(|(word, _)| &word.terms)
    }

    /// How much of it a passage with `terms` has, from 0 to 1.
    pub fn coverage(&self, terms: impl Iterator<Item = String>) -> f32 {
        let terms: HashSet<_> = terms.collect();
        let matched = self.words.iter().map(|(word, weight)| {
            // The pair that reaches back to the word before is not the word's own.
            let pairs = word.terms[1..]
                .iter()
                .filter(|term| term.chars().count() > 2);
            let loose = pairs.filter(|term| {
                term.strip_prefix('#')
                    .is_none_or(|pair| word.terms[0].contains(pair))
            });
            match terms.contains(&word.terms[0]) {
                true => *weight,
                false if loose.clone().any(|term| terms.contains(term)) => weight * LOOSE_MATCH,
                false => 0.0,
            }
        });
        (matched.sum::<f32>() / self.expected.max(f32::MIN_POSITIVE)).min(1.0)
    }
}

/// Not worth listing, even to someone who asked for a search.
pub(crate) fn is_faint(coverage: f32, nearness: Option<f32>) -> bool {
    coverage == 0.0 && nearness.is_none_or(|nearness| nearness < 0.25)
}

/// Worth adding to a request unasked.
pub(crate) fn is_relevant(subject: &Subject, coverage: f32, nearness: Option<f32>) -> bool {
    // The more passages there are, the more of a query one of them has by chance.
    let chance = (subject.passages.max(1.0).ln() / 250f32.ln()).min(1.0);
    let enough_words = 0.3 + 0.2 * chance;
    let near_enough = 0.4 + 0.1 * chance;
    let evidence = match nearness {
        None => coverage / enough_words,
        Some(nearness) => {
            let words = coverage / enough_words;
            let meaning = nearness / near_enough;
            (words / 1.3).max(meaning).max((words + meaning) / 1.7)
        }
    };
    evidence >= 1.0 && !subject.is_only_fillers
}
