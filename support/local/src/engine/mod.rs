//! Tokens in, text out.

mod cache;
mod llama;
mod sampling;
mod tokenizer;
mod vocabulary;

use candle_core::Tensor;

use crate::{Stage, error::Result, progress::Monitor, weights::Gguf};
pub(crate) use cache::Cache;
use llama::Llama;
pub(crate) use sampling::Sampling;
pub(crate) use tokenizer::{check_tokenizer, read_tokenizer};
pub(crate) use vocabulary::{Turn, Vocabulary};

/// Prompts are read this many tokens at a time, which bounds memory and what a cancel loses.
const BATCH: usize = 64;
const MAX_HELD_TOKENS: usize = 16;

/// A loaded model.
pub(crate) struct Engine {
    llama: Llama,
    pub(crate) vocabulary: Vocabulary,
}

impl Engine {
    pub(crate) fn load(mut gguf: Gguf, monitor: &Monitor) -> Result<Self> {
        let vocabulary = Vocabulary::new(read_tokenizer(&gguf)?)?;
        let llama = Llama::load(&mut gguf, monitor)?;
        Ok(Self { llama, vocabulary })
    }

    pub(crate) fn window(&self) -> usize {
        self.llama.window
    }

    /// Reads whatever part of `prompt` is not in the cache, ready to write what follows.
    pub(crate) fn start<'a>(
        &'a self,
        prompt: &[u32],
        cache: &'a mut Cache,
        monitor: &'a Monitor,
    ) -> Result<Generator<'a>> {
        let reused = cache.rewind_for(prompt);
        let new = &prompt[reused..];
        let mut state = None;
        for (index, batch) in new.chunks(BATCH).enumerate() {
            monitor.report(Stage::Reading, (index * BATCH) as u64, new.len() as u64)?;
            state = Some(self.llama.read(batch, cache, monitor)?);
        }
        monitor.report(Stage::Reading, new.len() as u64, new.len() as u64)?;
        Ok(Generator {
            engine: self,
            cache,
            monitor,
            state,
            prompt_length: prompt.len(),
            reused,
            written: Vec::new(),
            shown: (0, 0),
        })
    }
}

/// Writes a reply, a token at a time.
pub(crate) struct Generator<'a> {
    engine: &'a Engine,
    cache: &'a mut Cache,
    monitor: &'a Monitor,
    /// The state after the prompt, until the first token is chosen.
    state: Option<Tensor>,
    pub(crate) prompt_length: usize,
    /// How many of the prompt's tokens came from the cache.
    pub(crate) reused: usize,
    written: Vec<u32>,
    /// The range of `written` that was last turned into text.
    shown: (usize, usize),
}

impl Generator<'_> {
    pub(crate) fn written(&self) -> usize {
        self.written.len()
    }

    /// The next token's text, which is empty in the middle of a character; `None` at the end.
    pub(crate) fn next(&mut self, sampling: Sampling) -> Result<Option<String>> {
        let Engine { llama, vocabulary } = self.engine;
        let state = match (self.state.take(), self.written.last()) {
            (Some(state), _) => state,
            (None, Some(&last)) => llama.read(&[last], self.cache, self.monitor)?,
            (None, None) => return Ok(None),
        };
        let token = sampling.pick(&llama.logits(&state)?)?;
        self.written.push(token);
        if vocabulary.ends_reply(token) {
            return Ok(None);
        }
        // Some decoders treat a text's first token specially, so the previous piece is kept as context.
        let (from, to) = self.shown;
        let before = vocabulary.decode(&self.written[from..to])?;
        let after = vocabulary.decode(&self.written[from..])?;
        // The bytes so far may be the start of a character. Bytes that never become one are let go.
        if after.ends_with(char::REPLACEMENT_CHARACTER) && self.written.len() - to < MAX_HELD_TOKENS
        {
            return Ok(Some(String::new()));
        }
        self.shown = (to, self.written.len());
        Ok(Some(
            after[after.floor_char_boundary(before.len())..].to_owned(),
        ))
    }
}
