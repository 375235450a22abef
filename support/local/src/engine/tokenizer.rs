//! Finding and loading a model's tokenizer.

use candle_core::quantized::tokenizer::TokenizerFromGguf;
use tokenizers::{
    SplitDelimiterBehavior, Tokenizer,
    pre_tokenizers::{
        PreTokenizerWrapper,
        byte_level::ByteLevel,
        digits::Digits,
        sequence::Sequence,
        split::{Split, SplitPattern},
    },
};

use super::Vocabulary;
use crate::{
    error::{Error, Result},
    weights::Gguf,
};

const LLAMA3_WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

/// The file's own tokenizer or, if that cannot be rebuilt exactly, the `tokenizer.json` beside it.
/// The file's own comes first because a folder of downloads may hold another model's.
pub(crate) fn read_tokenizer(gguf: &Gguf) -> Result<Tokenizer> {
    if let Some(json) = gguf.text(Gguf::TOKENIZER_JSON) {
        return parse_tokenizer(json);
    }
    if let Some(tokenizer) = from_metadata(gguf)? {
        return Ok(tokenizer);
    }
    let beside = gguf.path.with_file_name("tokenizer.json");
    if !beside.exists() {
        return Err(Error::Unusable(format!(
            "{} has no tokenizer of a kind that Tenon can rebuild; put the model's tokenizer.json beside it",
            gguf.path.display()
        )));
    }
    parse_tokenizer(
        &tenon_text::read_up_to(&beside, crate::MAX_JSON_BYTES).map_err(Error::reading(&beside))?,
    )
}

/// Fails for a `tokenizer.json` that the engine could not use.
pub(crate) fn check_tokenizer(json: &str) -> Result<()> {
    Vocabulary::new(parse_tokenizer(json)?).map(drop)
}

fn parse_tokenizer(json: &str) -> Result<Tokenizer> {
    json.parse().map_err(|cause| {
        Error::Unusable(format!(
            "the model's tokenizer.json is not valid: {cause}; fetch it again"
        ))
    })
}

fn from_metadata(gguf: &Gguf) -> Result<Option<Tokenizer>> {
    if gguf.text("tokenizer.ggml.model") != Some("gpt2") {
        return Ok(None);
    }
    // candle does not know these ways of splitting words, and would add a space to every text.
    let bytes = |split_words| ByteLevel::new(false, true, split_words).into();
    let steps: Vec<PreTokenizerWrapper> = match gguf.text("tokenizer.ggml.pre") {
        Some("gpt-2") => vec![bytes(true)],
        Some("smollm") => vec![Digits::new(true).into(), bytes(true)],
        Some("llama-bpe" | "llama3") => {
            let pattern = SplitPattern::Regex(LLAMA3_WORDS.to_owned());
            let words = Split::new(pattern, SplitDelimiterBehavior::Isolated, false)?;
            vec![words.into(), bytes(false)]
        }
        _ => return Ok(None),
    };
    let mut tokenizer = Tokenizer::from_gguf(&gguf.content).map_err(Error::reading(&gguf.path))?;
    tokenizer.with_pre_tokenizer(Some(Sequence::new(steps)));
    Ok(Some(tokenizer))
}
