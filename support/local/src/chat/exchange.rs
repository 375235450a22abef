//! A history, grouped by the user's questions.

use tenon_core::{Call, CallStatus, Message, Part, Role, ToolResult};

use crate::error::{Error, Result};

/// A user's message and all that came of it.
#[derive(Default)]
pub(super) struct Exchange<'a> {
    pub(super) question: String,
    /// What extensions added after the question, such as retrieved passages.
    pub(super) attached: Vec<String>,
    pub(super) steps: Vec<Step<'a>>,
    pub(super) answer: String,
}

/// One message's calls, each with its result.
pub(super) type Step<'a> = Vec<(&'a Call, &'a ToolResult)>;

impl<'a> Exchange<'a> {
    pub(super) fn split(messages: &'a [Message]) -> Vec<Self> {
        let mut exchanges = Vec::new();
        let mut current: Option<Self> = None;
        for (index, message) in messages.iter().enumerate() {
            let text = || text(message.parts());
            match (message.role(), &mut current) {
                (Role::User, Some(open)) if message.extension().is_some() && open.is_new() => {
                    open.attached.push(text());
                }
                (Role::User, _) => {
                    exchanges.extend(current.replace(Self {
                        question: text(),
                        ..Self::default()
                    }));
                }
                (Role::Assistant, _) if message.calls().next().is_some() => {
                    let results = messages[index + 1..].iter().map_while(Message::result);
                    current
                        .get_or_insert_default()
                        .steps
                        .push(message.calls().zip(results).collect());
                }
                (Role::Assistant, _) => current.get_or_insert_default().answer += &text(),
                _ => {}
            }
        }
        exchanges.extend(current);
        exchanges
    }

    fn is_new(&self) -> bool {
        self.steps.is_empty() && self.answer.is_empty()
    }

    /// Whether tools are on offer: for a new question, and once more to mend an invalid call.
    /// Given further rounds, a small model repeats itself or makes changes that nobody asked for.
    pub(super) fn may_call(&self) -> bool {
        match self.steps.as_slice() {
            [step] => step
                .iter()
                .all(|(_, result)| result.status == CallStatus::Invalid),
            _ => self.is_new(),
        }
    }
}

/// The text, with a note for each image. An image earlier in a session must not block the session.
pub(super) fn text(parts: &[Part]) -> String {
    let pieces = parts.iter().filter_map(|part| match part {
        Part::Text { text } => Some(text.as_str()),
        Part::Image(_) => Some("[an image, which the local model cannot see]"),
        _ => None,
    });
    pieces.collect::<Vec<_>>().join("\n")
}

/// Fails if the user's latest message has an image.
pub(super) fn refuse_images(messages: &[Message]) -> Result<()> {
    let is_users =
        |message: &&Message| message.role() == Role::User && message.extension().is_none();
    let parts = messages
        .iter()
        .rfind(is_users)
        .map_or(&[][..], Message::parts);
    if parts.iter().any(|part| matches!(part, Part::Image(_))) {
        return Err(Error::BadRequest(
            "the local model cannot see images; send text only, or choose a model that can"
                .to_owned(),
        ));
    }
    Ok(())
}
