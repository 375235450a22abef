//! What a platform hears.

use schemars::JsonSchema;
use serde::Deserialize;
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
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Person {
    /// The platform's id for them, which they cannot choose.
    pub id: String,
    /// What they call themselves.
    #[serde(default)]
    pub name: String,
    /// They run this group. That lets them renew its session, and never approve a call.
    #[serde(default)]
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
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Incoming {
    /// The platform's id for it.
    pub id: String,
    /// When, by the platform's clock. A message with the id and time of an earlier one is dropped.
    #[serde(default)]
    pub time: u64,
    /// Who wrote it.
    pub sender: Person,
    /// Its plain text, less any mention of the bot.
    #[serde(default)]
    pub text: String,
    /// Whether it mentions the bot.
    #[serde(default)]
    pub mentions_bot: bool,
    /// What the channel needs to fetch each of its pictures.
    #[serde(default)]
    pub images: Vec<String>,
    /// Its files.
    #[serde(default)]
    pub files: Vec<Attachment>,
    /// Text that its sender passed on and did not type, such as a link's card. It is outside text.
    #[serde(default)]
    pub shared: Vec<String>,
    /// The id of the message that it quotes.
    pub quotes: Option<String>,
    /// That message itself, if the platform sends it along.
    pub quoted: Option<Quoted>,
    /// The platform's own event, which becomes the run's `channel_message`. Leave the content out:
    /// this is journaled without passing the `input` hooks.
    #[serde(default)]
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

    /// What tells it from all others. Platforms use ids again, such as after a restart.
    pub fn key(&self) -> String {
        format!("{}@{}", self.id, self.time)
    }
}

impl From<Incoming> for Event {
    fn from(message: Incoming) -> Self {
        Self::Message(Box::new(message))
    }
}

/// A message that another quotes.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Quoted {
    /// Who wrote it.
    pub sender: Person,
    /// Its plain text.
    #[serde(default)]
    pub text: String,
    /// Its pictures, as in a message.
    #[serde(default)]
    pub images: Vec<String>,
    /// Its files.
    #[serde(default)]
    pub files: Vec<Attachment>,
    /// Text that its sender passed on and did not type, such as a link's card. It is outside text.
    #[serde(default)]
    pub shared: Vec<String>,
}

impl Quoted {
    /// What `sender` wrote.
    pub fn new(sender: Person, text: impl Into<String>, images: Vec<String>) -> Self {
        let text = text.into();
        Self {
            sender,
            text,
            images,
            ..Self::default()
        }
    }
}

/// A file in a message.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Attachment {
    /// Its name.
    pub name: String,
    /// In bytes.
    pub size: Option<u64>,
    /// What the channel needs to fetch it.
    pub source: String,
}

impl Attachment {
    /// The file `name`, of unknown size.
    pub fn new(name: impl Into<String>, source: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            size: None,
            source: source.into(),
        }
    }
}
