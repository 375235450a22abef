//! Chat formats: from a conversation to tokens, and back to text.

use tokenizers::Tokenizer;

use crate::error::{Error, Result};

/// No vocabulary packs more into an average token, so longer text is refused untokenised.
const MAX_BYTES_PER_TOKEN: usize = 64;

/// A piece of a conversation, before it becomes tokens.
pub(crate) struct Turn {
    role: &'static str,
    text: String,
}

impl Turn {
    pub(crate) fn system(text: impl Into<String>) -> Self {
        Self {
            role: "system",
            text: text.into(),
        }
    }

    pub(crate) fn user(text: impl Into<String>) -> Self {
        Self {
            role: "user",
            text: text.into(),
        }
    }

    pub(crate) fn assistant(text: impl Into<String>) -> Self {
        Self {
            role: "assistant",
            text: text.into(),
        }
    }
}

/// Turns conversations into tokens, and tokens into text.
pub(crate) struct Vocabulary {
    tokenizer: Tokenizer,
    markup: Markup,
}

/// The special tokens that frame a turn.
#[derive(Clone, Copy)]
enum Markup {
    ChatMl {
        start: u32,
        end: u32,
    },
    Llama3 {
        begin: u32,
        header: u32,
        header_end: u32,
        end: u32,
    },
}

impl Markup {
    fn of(tokenizer: &Tokenizer) -> Option<Self> {
        let id = |token| tokenizer.token_to_id(token);
        if let (Some(start), Some(end)) = (id("<|im_start|>"), id("<|im_end|>")) {
            return Some(Self::ChatMl { start, end });
        }
        Some(Self::Llama3 {
            begin: id("<|begin_of_text|>")?,
            header: id("<|start_header_id|>")?,
            header_end: id("<|end_header_id|>")?,
            end: id("<|eot_id|>")?,
        })
    }
}

impl Vocabulary {
    pub(crate) fn new(mut tokenizer: Tokenizer) -> Result<Self> {
        let markup = Markup::of(&tokenizer).ok_or_else(|| {
            Error::Unusable(
                "the model uses neither the ChatML nor the Llama 3 chat format; choose an \
                 instruct model that does, or serve this one with Ollama or llama.cpp"
                    .to_owned(),
            )
        })?;
        // Text that spells a marker must stay text. Some files do not flag their markers as special.
        let markers = tokenizer.get_added_tokens_decoder().into_values();
        let markers = markers.filter(|token| token.content.starts_with("<|") && !token.special);
        tokenizer
            .add_special_tokens(markers.map(|token| token.special(true)).collect::<Vec<_>>())?;
        tokenizer.set_encode_special_tokens(true);
        tokenizer.with_padding(None).with_truncation(None)?;
        Ok(Self { tokenizer, markup })
    }

    /// Plain text's tokens: never a special one.
    fn encode(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false)?.get_ids().to_vec())
    }

    /// The byte at which each of the text's tokens starts.
    pub(crate) fn token_starts(&self, text: &str) -> Result<Vec<usize>> {
        let encoding = self.tokenizer.encode(text, false)?;
        Ok(encoding
            .get_offsets()
            .iter()
            .map(|(start, _)| *start)
            .collect())
    }

    pub(super) fn decode(&self, tokens: &[u32]) -> Result<String> {
        Ok(self.tokenizer.decode(tokens, true)?)
    }

    /// The conversation, and the assistant's next turn up to `opening`. Leaves room in `window`.
    pub(crate) fn prompt(&self, turns: &[Turn], opening: &str, window: usize) -> Result<Vec<u32>> {
        let fits = |tokens| {
            if tokens < window {
                Ok(())
            } else {
                Err(Error::Overflow { tokens, window })
            }
        };
        fits(turns.iter().map(|turn| turn.text.len()).sum::<usize>() / MAX_BYTES_PER_TOKEN)?;
        let mut tokens = match self.markup {
            Markup::ChatMl { .. } => Vec::new(),
            Markup::Llama3 { begin, .. } => vec![begin],
        };
        for turn in turns {
            self.open(turn.role, &mut tokens)?;
            tokens.extend(self.encode(&turn.text)?);
            tokens.push(self.end_of_turn());
            if let Markup::ChatMl { .. } = self.markup {
                tokens.extend(self.encode("\n")?);
            }
        }
        self.open("assistant", &mut tokens)?;
        tokens.extend(self.encode(opening)?);
        fits(tokens.len())?;
        Ok(tokens)
    }

    fn open(&self, role: &str, tokens: &mut Vec<u32>) -> Result<()> {
        match self.markup {
            Markup::ChatMl { start, .. } => {
                tokens.push(start);
                tokens.extend(self.encode(&format!("{role}\n"))?);
            }
            Markup::Llama3 {
                header, header_end, ..
            } => {
                tokens.push(header);
                tokens.extend(self.encode(role)?);
                tokens.push(header_end);
                tokens.extend(self.encode("\n\n")?);
            }
        }
        Ok(())
    }

    fn end_of_turn(&self) -> u32 {
        let (Markup::ChatMl { end, .. } | Markup::Llama3 { end, .. }) = self.markup;
        end
    }

    /// Whether a reply is over. Any special token counts: none has a place inside an answer.
    pub(super) fn ends_reply(&self, token: u32) -> bool {
        let added = self
            .tokenizer
            .get_added_vocabulary()
            .get_added_tokens_decoder();
        token == self.end_of_turn() || added.get(&token).is_some_and(|token| token.special)
    }
}
