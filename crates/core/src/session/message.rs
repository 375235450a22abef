//! What a user sends, and what becomes of it.

use crate::{Error, Part, RunEnd, message::check_content};

/// A user's message, before the `input` hooks. A text converts into one.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct UserMessage {
    /// What the user wrote.
    pub text: String,
    /// Images and further texts.
    pub attachments: Vec<Part>,
    /// An idempotency key: a message with a key that its session has seen is not stored again. If
    /// the first belongs to the latest run, [`Session::run`](super::Session::run) gives that run's end.
    pub key: Option<String>,
}

impl UserMessage {
    /// A message of `text`.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    /// Adds an image or a further text.
    pub fn attach(mut self, part: impl Into<Part>) -> Self {
        self.attachments.push(part.into());
        self
    }

    /// Sets the idempotency key.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        if self.text.trim().is_empty() && self.attachments.is_empty() {
            return Err(Error::Invalid("the message is empty".into()));
        }
        check_content(&self.attachments)
            .map_err(|why| Error::Invalid(format!("attachments: {why}")))
    }
}

impl From<String> for UserMessage {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl From<&str> for UserMessage {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

/// What [`Session::submit`](super::Session::submit) did with a message.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Submitted {
    /// It is stored in the inbox.
    Queued,
    /// The session has seen its key before.
    Duplicate,
    /// An `input` hook answered, rejected or ignored it.
    TurnedAway(Box<RunEnd>),
}
