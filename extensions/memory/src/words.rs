//! Comparing and shortening short texts, in English and Chinese.

use std::collections::HashSet;

use tenon_core::model::{ends_within, estimate_tokens};

/// Ignored, since they differ between "I live in Lyon" and "The user lives in Lyon".
const STOP_WORDS: [&str; 30] = [
    "a", "am", "an", "and", "are", "as", "at", "be", "for", "has", "have", "her", "his", "i", "in",
    "is", "it", "m", "me", "my", "of", "on", "s", "that", "the", "their", "they", "to", "user",
    "with",
];

/// Whether `c` is of a script that puts no spaces between words.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{2ffff}')
}

/// The words that carry meaning, in order. Each two neighbouring Chinese characters are a word.
pub(crate) fn sequence(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace("用户", " ");
    let characters: Vec<char> = text.replace(['我', '的'], " ").chars().collect();
    let kind = |c: &char| (c.is_alphanumeric(), is_unspaced(*c));
    let mut words = Vec::new();
    for run in characters.chunk_by(|a, b| kind(a) == kind(b)) {
        match run.first().map(kind) {
            Some((true, true)) => {
                words.extend(run.windows(run.len().min(2)).map(String::from_iter));
            }
            Some((true, false)) => {
                let word = String::from_iter(run);
                if !STOP_WORDS.contains(&word.as_str()) {
                    let stem = word.strip_suffix('s').filter(|stem| stem.len() > 2);
                    words.push(stem.unwrap_or(&word).to_owned());
                }
            }
            _ => {}
        }
    }
    words
}

pub(crate) struct Words(HashSet<String>);

impl Words {
    pub fn of(text: &str) -> Self {
        Self(sequence(text).into_iter().collect())
    }

    /// How many of these words `other` has too, from 0 to 100.
    pub fn percent_in(&self, other: &Self) -> usize {
        self.shared_with(other) * 100 / self.0.len().max(1)
    }

    pub fn shared_with(&self, other: &Self) -> usize {
        self.0.intersection(&other.0).count()
    }

    pub fn without(&self, other: &Self) -> Self {
        Self(&self.0 - &other.0)
    }
}

/// `text` without differences of case, spacing or a final full stop, for comparing.
pub(crate) fn normalized(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").trim_end_matches(['.', '。']).to_lowercase()
}

/// The start and the end of `text`, in about `tokens`.
pub(crate) fn clip(text: &str, tokens: u64) -> String {
    if estimate_tokens(text) <= tokens {
        return text.to_owned();
    }
    let (head, tail) = ends_within(text, tokens / 2);
    format!("{head} […] {tail}")
}

/// Escapes the tags that frame texts in a prompt, so that `text` cannot open or close one.
pub(crate) fn escape_tags(text: &str) -> String {
    const TAGS: [&str; 6] = [
        "memory",
        "forgotten",
        "conversation",
        "user",
        "agent",
        "call",
    ];
    let mut pieces = text.split('<');
    let mut safe = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let name = piece.trim_start_matches(['/', ' ']);
        let name = name.split(|c: char| !c.is_ascii_alphanumeric()).next();
        let is_ours = |tag: &&str| name.is_some_and(|name| name.eq_ignore_ascii_case(tag));
        safe.extend([
            if TAGS.iter().any(is_ours) {
                "&lt;"
            } else {
                "<"
            },
            piece,
        ]);
    }
    safe
}
