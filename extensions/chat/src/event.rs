//! What a platform hears.

use serde_json::Value;

/// Something that happened in a conversation.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Event {
    /// Somebody wrote.
    Message(Box<Incoming>),
    /// Somebody poked the bot.
    Poke {
        /// Who.
        by: Person,
        /// When, by the platform's clock. It tells a repeated event from a new one.
        time: u64,
    },
    /// A message was taken back, so it is no longer kept for `read_context`.
    Recall {
        /// Its id.
        message: String,
    },
}

/// Somebody in a conversation.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Person {
    /// The platform's id for them, which they cannot choose.
    pub id: String,
    /// What they call themselves.
    pub name: String,
    /// They run this group. That lets them renew its session, and never approve a call.
    pub is_moderator: bool,
}

impl Person {
    /// The person `id`, with no name.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            ..Self::default()
        }
    }

    /// Sets the name.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }
}

/// A message from a person.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Incoming {
    /// The platform's id for it.
    pub id: String,
    /// When, by the platform's clock. A message with the id and time of an earlier one is dropped.
    pub time: u64,
    /// Who wrote it.
    pub sender: Person,
    /// Its plain text, less any mention of the bot.
    pub text: String,
    /// Whether it mentions the bot.
    pub mentions_bot: bool,
    /// What [`Channel::image`](crate::Channel::image) needs for each of its pictures.
    pub images: Vec<String>,
    /// The id of the message that it quotes.
    pub quotes: Option<String>,
    /// The platform's own event, which becomes the run's `channel_message`. Leave the content out:
    /// this is journaled without passing the `input` hooks.
    pub envelope: Value,
}

impl Incoming {
    /// A message of `text`.
    pub fn new(id: impl Into<String>, sender: Person, text: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            sender,
            text: text.into(),
            ..Self::default()
        }
    }

    /// Platforms use ids again, such as after a restart.
    pub(crate) fn key(&self) -> String {
        format!("{}@{}", self.id, self.time)
    }
}

impl From<Incoming> for Event {
    fn from(message: Incoming) -> Self {
        Self::Message(Box::new(message))
    }
}

/// A message that another quotes.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Quoted {
    /// Who wrote it.
    pub sender: Person,
    /// Its plain text.
    pub text: String,
    /// Its pictures, as in [`Incoming::images`].
    pub images: Vec<String>,
}

impl Quoted {
    /// What `sender` wrote.
    pub fn new(sender: Person, text: impl Into<String>, images: Vec<String>) -> Self {
        let text = text.into();
        Self {
            sender,
            text,
            images,
        }
    }
}
