//! How big things are, in tokens.

use crate::{
    Call, Message, Part,
    model::{Request, ToolSpec, Usage},
};

/// What a provider's template puts around a message, a call or a tool.
const FRAME: u64 = 10;
/// Providers scale a picture down to about this.
const IMAGE: u64 = 1200;

/// A rough count that needs no tokenizer: four ASCII characters, or one other, to a token.
pub fn estimate_tokens(text: &str) -> u64 {
    if text.is_ascii() {
        return (text.len() as u64).div_ceil(4);
    }
    text.chars().map(quarters_of).sum::<u64>().div_ceil(4)
}

/// The start and the end of `text`, each of at most `tokens` by [`estimate_tokens`].
pub fn ends_within(text: &str, tokens: u64) -> (&str, &str) {
    let fitting = |characters: &mut dyn Iterator<Item = char>| -> usize {
        let mut quarters = 0;
        let fitting = characters.take_while(|&character| {
            quarters += quarters_of(character);
            quarters <= tokens.saturating_mul(4)
        });
        fitting.map(char::len_utf8).sum()
    };
    let (head, rest) = text.split_at(fitting(&mut text.chars()));
    (head, &rest[rest.len() - fitting(&mut rest.chars().rev())..])
}

fn quarters_of(character: char) -> u64 {
    if character.is_ascii() { 1 } else { 4 }
}

/// A provider's counts for one step's request.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Counted {
    /// How many of the history's messages it had.
    pub messages: usize,
    /// The preset that served it.
    pub model: String,
    /// The counts.
    pub usage: Usage,
}

impl Request {
    /// Roughly how many tokens it has.
    pub fn estimate_tokens(&self) -> u64 {
        let texts = self.notes.iter().chain([&self.instructions]);
        texts
            .map(|text| estimate_tokens(text))
            .chain(self.tools.iter().map(|tool| tool.estimate_tokens()))
            .chain(self.messages.iter().map(Message::estimate_tokens))
            .sum()
    }
}

impl ToolSpec {
    /// Roughly how many tokens it takes in a request.
    pub fn estimate_tokens(&self) -> u64 {
        let texts = [&self.name, &self.description, &self.parameters.to_string()];
        FRAME + texts.map(|text| estimate_tokens(text)).iter().sum::<u64>()
    }
}

impl Message {
    /// Roughly how many tokens it takes in a request.
    pub fn estimate_tokens(&self) -> u64 {
        FRAME + in_parts(self.parts())
    }
}

impl Call {
    /// Roughly how many tokens it takes in a request.
    pub fn estimate_tokens(&self) -> u64 {
        FRAME + estimate_tokens(&self.name) + estimate_tokens(&self.args.to_string())
    }
}

fn in_parts(parts: &[Part]) -> u64 {
    let tokens = parts.iter().map(|part| match part {
        Part::Text { text } | Part::Thinking { text, .. } => estimate_tokens(text),
        Part::Image(_) => IMAGE,
        Part::Call(call) => call.estimate_tokens(),
        Part::Result(result) => in_parts(result.content.parts()),
        Part::Opaque(_) => 0,
    });
    tokens.sum()
}
