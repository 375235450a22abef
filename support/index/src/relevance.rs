//! Whether a passage is about a query at all. A ranking cannot tell: something always comes first.

use std::collections::HashSet;

use crate::{
    store::text::Snapshot,
    terms::{self, QueryWords, Word},
};

const MAX_WORDS: usize = 64;
/// A long message says more than any one passage could match, so only its rarest words are expected.
const EXPECTED_WORDS: usize = 10;
const COMMON_WORD_WEIGHT: f32 = 0.3;
/// The credit for a word of which a passage has only the prefix, or a pair of characters.
const LOOSE_MATCH: f32 = 0.7;

/// A query's words, each weighted by how rare it is.
pub(crate) struct WeightedQuery {
    words: Vec<(Word, f32)>,
    /// The weight that counts as a full match.
    expected: f32,
    /// It has only stop words and common words.
    is_vague: bool,
    passages: f32,
}

impl WeightedQuery {
    pub fn of(query: &str, snapshot: &Snapshot) -> tantivy::Result<Self> {
        let QueryWords {
            words: all,
            has_subject,
        } = terms::of_query(query);
        let passages = snapshot.rows.len() as f32;
        let mut words = Vec::new();
        for word in all.into_iter().take(MAX_WORDS) {
            // A word that no passage has is no rarer than one that a single passage has.
            let frequency = (snapshot.frequency(&word.terms[0])? as f32)
                .min(passages)
                .max(1.0);
            let share = if word.is_common() {
                COMMON_WORD_WEIGHT
            } else {
                1.0
            };
            words.push((word, share * (1.0 + passages.max(1.0) / frequency).ln()));
        }
        words.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(Self {
            expected: words.iter().take(EXPECTED_WORDS).map(|word| word.1).sum(),
            is_vague: !has_subject || words.iter().all(|(word, _)| word.is_common()),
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
            // A pair of characters that starts in the previous word does not count for this one.
            let pairs = word.terms[1..]
                .iter()
                .filter(|term| term.chars().count() > 2);
            let mut loose = pairs.filter(|term| {
                term.strip_prefix('#')
                    .is_none_or(|pair| word.terms[0].contains(pair))
            });
            if terms.contains(&word.terms[0]) {
                *weight
            } else if loose.any(|term| terms.contains(term)) {
                weight * LOOSE_MATCH
            } else {
                0.0
            }
        });
        (matched.sum::<f32>() / self.expected.max(f32::MIN_POSITIVE)).min(1.0)
    }
}

/// Not worth listing, even to someone who asked for a search.
pub(crate) fn is_negligible(coverage: f32, similarity: Option<f32>) -> bool {
    coverage == 0.0 && similarity.is_none_or(|similarity| similarity < 0.25)
}

/// Good enough to add to a request automatically.
pub(crate) fn is_relevant(query: &WeightedQuery, coverage: f32, similarity: Option<f32>) -> bool {
    // The more passages there are, the more of a query one of them has by chance.
    let chance = (query.passages.max(1.0).ln() / 250f32.ln()).min(1.0);
    let enough_words = 0.3 + 0.2 * chance;
    let similar_enough = 0.4 + 0.1 * chance;
    let evidence = match similarity {
        None => coverage / enough_words,
        Some(similarity) => {
            let words = coverage / enough_words;
            let meaning = similarity / similar_enough;
            (words / 1.3).max(meaning).max((words + meaning) / 1.7)
        }
    };
    evidence >= 1.0 && !query.is_vague
}
