//! From a text to an encoder's token ids, by its `tokenizer.json`.

use std::{borrow::Cow, path::Path};

use serde::Deserialize;
use serde_json::value::RawValue;
use tokenizers::{
    Encoding, Model, Normalizer, OffsetReferential, OffsetType, PostProcessor, PreTokenizedString,
    PreTokenizer, Token, Tokenizer,
};

use super::unigram::Unigram;
use crate::error::{Error, Result};

/// More than any window holds, so that a huge text is not tokenized only to be cut.
const MAX_BYTES: usize = 16 << 10;

/// Takes the place of a unigram model, which [`Unigram`] runs instead.
const EMPTY_MODEL: &str = r#"{"type": "WordLevel", "vocab": {}, "unk_token": ""}"#;

pub(super) struct EncoderTokenizer {
    /// Its stages are run one by one, so a text that spells a special token stays text.
    stages: Tokenizer,
    unigram: Option<Unigram>,
}

#[derive(Deserialize)]
struct File<'a> {
    #[serde(default)]
    added_tokens: Vec<Added>,
    #[serde(borrow)]
    normalizer: Option<&'a RawValue>,
    #[serde(borrow)]
    pre_tokenizer: Option<&'a RawValue>,
    #[serde(borrow)]
    post_processor: Option<&'a RawValue>,
    #[serde(borrow)]
    model: &'a RawValue,
}

#[derive(Deserialize)]
struct Added {
    content: String,
}

/// Only a unigram model's vocabulary is a list.
#[derive(Deserialize)]
struct Pieces<'a> {
    #[serde(borrow)]
    vocab: Vec<Piece<'a>>,
    unk_id: u32,
    #[serde(default)]
    byte_fallback: bool,
}

#[derive(Deserialize)]
struct Piece<'a>(#[serde(borrow)] Cow<'a, str>, f64);

impl EncoderTokenizer {
    pub(super) fn load(path: &Path) -> Result<Self> {
        let bytes =
            tenon_text::read_bytes(path, crate::MAX_JSON_BYTES).map_err(Error::reading(path))?;
        let file: File<'_> = serde_json::from_slice(&bytes).map_err(Error::reading(path))?;
        let pieces = serde_json::from_str::<Pieces<'_>>(file.model.get()).ok();
        let unigram = pieces.filter(|model| !model.byte_fallback).map(|model| {
            let pieces = model.vocab.iter().map(|piece| (&*piece.0, piece.1));
            let special = file.added_tokens.iter().map(|added| &*added.content);
            Unigram::new(pieces, special, model.unk_id)
        });
        // Parsed by the library's own entry point, so that its parsers are not compiled again here.
        let stages = format!(
            r#"{{"normalizer": {}, "pre_tokenizer": {}, "post_processor": {}, "model": {}}}"#,
            file.normalizer.unwrap_or(RawValue::NULL),
            file.pre_tokenizer.unwrap_or(RawValue::NULL),
            file.post_processor.unwrap_or(RawValue::NULL),
            if unigram.is_some() {
                EMPTY_MODEL
            } else {
                file.model.get()
            },
        );
        let stages = stages.parse().map_err(Error::reading(path))?;
        Ok(Self { stages, unigram })
    }

    /// At most `max_ids` ids, the special ones at both ends included.
    pub(super) fn encode(&self, text: &str, max_ids: usize) -> Result<Vec<u32>> {
        let mut text = PreTokenizedString::from(text[..text.floor_char_boundary(MAX_BYTES)].trim());
        if let Some(normalizer) = self.stages.get_normalizer() {
            text.normalize(|text| normalizer.normalize(text))?;
        }
        if let Some(splitter) = self.stages.get_pre_tokenizer() {
            splitter.pre_tokenize(&mut text)?;
        }
        let mut ids = Vec::new();
        for (word, ..) in text.get_splits(OffsetReferential::Normalized, OffsetType::None) {
            match &self.unigram {
                Some(unigram) => ids.extend(unigram.split(word)),
                None => {
                    let tokens = self.stages.get_model().tokenize(word)?;
                    ids.extend(tokens.iter().map(|token| token.id));
                }
            }
        }
        let Some(post_processor) = self.stages.get_post_processor() else {
            ids.truncate(max_ids);
            return Ok(ids);
        };
        ids.truncate(max_ids.saturating_sub(post_processor.added_tokens(false)));
        let tokens = ids.iter().map(|&id| Token::new(id, String::new(), (0, 0)));
        let framed =
            post_processor.process(Encoding::from_tokens(tokens.collect(), 0), None, true)?;
        Ok(framed.get_ids().to_vec())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_unigram_vocabulary_splits_as_the_tokenizers_library_does() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut text = |alphabet: &str, length| -> String {
            let length = random.usize(1..length);
            let letters: Vec<_> = alphabet.chars().collect();
            (0..length)
                .filter_map(|_| random.choice(&letters))
                .collect()
        };
        let pieces: std::collections::BTreeSet<_> = (0..80).map(|_| text("ab你好▁", 5)).collect();
        let mut vocab = vec![
            json!(["<s>", 0.0]),
            json!(["</s>", 0.0]),
            json!(["<unk>", 0.0]),
        ];
        vocab.extend(
            pieces
                .iter()
                .zip(2..)
                .map(|(piece, n)| json!([piece, -f64::from(n).ln()])),
        );
        let file = json!({
            "pre_tokenizer": { "type": "Metaspace", "replacement": "▁", "prepend_scheme": "always" },
            "post_processor": { "type": "BertProcessing", "cls": ["<s>", 0], "sep": ["</s>", 1] },
            "model": { "type": "Unigram", "unk_id": 2, "vocab": vocab },
        });
        let path = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&path, file.to_string()).unwrap();
        let ours = EncoderTokenizer::load(path.path()).unwrap();
        assert!(ours.unigram.is_some());
        let theirs = tokenizers::Tokenizer::from_file(&path).unwrap();
        let mut same = 0;
        for _ in 0..300 {
            let text = text("aab你好 z", 12);
            let expected = theirs.encode(text.trim(), true).unwrap();
            let mut ids = [ours.encode(&text, 99).unwrap(), expected.get_ids().to_vec()];
            same += usize::from(ids[0] == ids[1]);
            // The same pieces in another order have the same score.
            ids.iter_mut().for_each(|ids| ids.sort());
            assert_eq!(ids[0], ids[1], "{text:?}");
        }
        assert!(same > 290, "{same}");
        assert_eq!(ours.encode("a b a b a b a b a b", 4).unwrap().len(), 4);
    }
}
