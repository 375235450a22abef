//! SentencePiece's unigram model. The `tokenizers` crate has one, but builds a trie of all pieces
//! when it loads, which for 250,000 of them would be most of the cost of a one-off search.

use std::collections::HashMap;

/// How much less likely than the rarest piece SentencePiece makes an unknown character.
const UNKNOWN_PENALTY: f64 = 10.0;

pub(super) struct Unigram {
    /// Each piece's id and log-probability.
    pieces: HashMap<Box<str>, (u32, f64)>,
    longest: usize,
    unknown: (u32, f64),
}

impl Unigram {
    pub(super) fn new<'a>(
        vocabulary: impl Iterator<Item = (&'a str, f64)>,
        special: impl Iterator<Item = &'a str>,
        unknown: u32,
    ) -> Self {
        let numbered = vocabulary.enumerate();
        let numbered = numbered.map(|(id, (piece, score))| (piece.into(), (id as u32, score)));
        let mut pieces: HashMap<Box<str>, _> = numbered.collect();
        special.for_each(|piece| _ = pieces.remove(piece));
        let rarest = pieces.values().map(|piece| piece.1).fold(0.0, f64::min);
        Self {
            longest: pieces.keys().map(|piece| piece.len()).max().unwrap_or(0),
            unknown: (unknown, rarest - UNKNOWN_PENALTY),
            pieces,
        }
    }

    /// The likeliest way to spell `word`.
    pub(super) fn split(&self, word: &str) -> Vec<u32> {
        // For each end: the best score so far, and the start and id of its last piece.
        let mut best = vec![(f64::NEG_INFINITY, 0, 0); word.len() + 1];
        best[0].0 = 0.0;
        for (start, _) in word.char_indices() {
            let before = best[start].0;
            let rest = &word[start..];
            let letters = rest
                .char_indices()
                .take_while(|(at, _)| *at <= self.longest);
            for (at, letter) in letters {
                let length = at + letter.len_utf8();
                let piece = self.pieces.get(&rest[..length]);
                if let Some(&(id, score)) = piece.or((at == 0).then_some(&self.unknown))
                    && before + score > best[start + length].0
                {
                    best[start + length] = (before + score, start, id);
                }
            }
        }
        let mut ids = Vec::new();
        let mut end = word.len();
        while end > 0 {
            ids.push(best[end].2);
            end = best[end].1;
        }
        ids.reverse();
        ids.dedup_by(|next, last| next == last && *next == self.unknown.0);
        ids
    }
}
