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
    let quarters = text.chars().map(|c| if c.is_ascii() { 1 } else { 4 });
    quarters.sum::<u64>().div_ceil(4)
}

/// A provider's counts for one step's request.
#[derive(Debug, Clone, PartialEq)]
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
        (texts.map(|text| estimate_tokens(text)))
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
