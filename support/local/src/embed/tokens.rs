//! From a text to an encoder's token ids, by its `tokenizer.json`.

use std::{borrow::Cow, path::Path};

use serde::Deserialize;
use serde_json::value::RawValue;
use tokenizers::{
    Encoding, Model, ModelWrapper, Normalizer, NormalizerWrapper, OffsetReferential, OffsetType,
    PostProcessor, PostProcessorWrapper, PreTokenizedString, PreTokenizer, PreTokenizerWrapper,
    Token,
};

use super::unigram::Unigram;
use crate::error::{Error, Result};

/// More than any window holds, so that a huge text is not tokenized only to be cut.
const MOST_BYTES: usize = 16 << 10;

/// The parts are used one by one, so a text that spells a special token stays text.
pub(super) struct Tokens {
    normalizer: Option<NormalizerWrapper>,
    splitter: Option<PreTokenizerWrapper>,
    vocabulary: Vocabulary,
    framer: Option<PostProcessorWrapper>,
}

enum Vocabulary {
    Unigram(Unigram),
    Other(Box<ModelWrapper>),
}

#[derive(Deserialize)]
struct File<'a> {
    #[serde(default)]
    added_tokens: Vec<Added>,
    normalizer: Option<NormalizerWrapper>,
    pre_tokenizer: Option<PreTokenizerWrapper>,
    post_processor: Option<PostProcessorWrapper>,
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

impl Tokens {
    pub(super) fn load(path: &Path) -> Result<Self> {
        let bytes =
            tenon_text::read_bytes(path, crate::LARGEST_JSON).map_err(Error::reading(path))?;
        let file: File<'_> = serde_json::from_slice(&bytes).map_err(Error::reading(path))?;
        let vocabulary = match serde_json::from_str::<Pieces<'_>>(file.model.get()) {
            Ok(model) if !model.byte_fallback => {
                let pieces = model.vocab.iter().map(|piece| (&*piece.0, piece.1));
                let special = file.added_tokens.iter().map(|added| &*added.content);
                Vocabulary::Unigram(Unigram::new(pieces, special, model.unk_id))
            }
            _ => Vocabulary::Other(
                serde_json::from_str(file.model.get()).map_err(Error::reading(path))?,
            ),
        };
        Ok(Self {
            normalizer: file.normalizer,
            splitter: file.pre_tokenizer,
            vocabulary,
            framer: file.post_processor,
        })
    }

    /// At most `most` ids, the special ones at both ends included.
    pub(super) fn of(&self, text: &str, most: usize) -> Result<Vec<u32>> {
        let mut text =
            PreTokenizedString::from(text[..text.floor_char_boundary(MOST_BYTES)].trim());
        if let Some(normalizer) = &self.normalizer {
            text.normalize(|text| normalizer.normalize(text))?;
        }
        if let Some(splitter) = &self.splitter {
            splitter.pre_tokenize(&mut text)?;
        }
        let mut ids = Vec::new();
        for (word, ..) in text.get_splits(OffsetReferential::Normalized, OffsetType::None) {
            match &self.vocabulary {
                Vocabulary::Unigram(pieces) => ids.extend(pieces.split(word)),
                Vocabulary::Other(model) => ids.extend(model.tokenize(word)?.iter().map(|t| t.id)),
            }
        }
        let Some(framer) = &self.framer else {
            ids.truncate(most);
            return Ok(ids);
        };
        ids.truncate(most.saturating_sub(framer.added_tokens(false)));
        let tokens = ids.iter().map(|&id| Token::new(id, String::new(), (0, 0)));
        let framed = framer.process(Encoding::from_tokens(tokens.collect(), 0), None, true)?;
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
        let ours = Tokens::load(path.path()).unwrap();
        assert!(matches!(ours.vocabulary, Vocabulary::Unigram(_)));
        let theirs = tokenizers::Tokenizer::from_file(&path).unwrap();
        let mut same = 0;
        for _ in 0..300 {
            let text = text("aab你好 z", 12);
            let expected = theirs.encode(text.trim(), true).unwrap();
            let mut ids = [ours.of(&text, 99).unwrap(), expected.get_ids().to_vec()];
            same += usize::from(ids[0] == ids[1]);
            // The same pieces in another order have the same score.
            ids.iter_mut().for_each(|ids| ids.sort());
            assert_eq!(ids[0], ids[1], "{text:?}");
        }
        assert!(same > 290, "{same}");
        assert_eq!(ours.of("a b a b a b a b a b", 4).unwrap().len(), 4);
    }
}
