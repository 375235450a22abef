//! Where a message was written, and where its answer goes.

use serde::{Deserialize, Serialize};
use tenon_core::RunOptions;

const METADATA: &str = "chat";

/// One bot's group, or its private chat with one person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Conversation {
    /// The [`Channel`](crate::Channel)'s name.
    pub channel: String,
    /// The bot's account.
    pub bot: String,
    /// Whether it is a group.
    pub is_group: bool,
    /// The group's id, or the person's.
    pub id: String,
}

impl Conversation {
    /// `bot`'s chat with `person`.
    pub fn private(channel: &str, bot: &str, person: &str) -> Self {
        Self {
            channel: channel.into(),
            bot: bot.into(),
            is_group: false,
            id: person.into(),
        }
    }

    /// A group that `bot` is in.
    pub fn group(channel: &str, bot: &str, group: &str) -> Self {
        Self {
            is_group: true,
            ..Self::private(channel, bot, group)
        }
    }

    /// What its stored state is kept under, and its sessions' ids begin with.
    pub(crate) fn key(&self) -> String {
        let kind = if self.is_group { "group" } else { "private" };
        let bot = escaped(&self.bot);
        let id = escaped(&self.id);
        format!("{}:{bot}:{kind}:{id}", self.channel)
    }

    pub(crate) fn session(&self, number: u64) -> String {
        format!("{}:{number}", self.key())
    }

    pub(crate) fn owns(&self, session: &str) -> bool {
        session
            .rsplit_once(':')
            .is_some_and(|(key, _)| key == self.key())
    }

    pub(crate) fn group_id(&self) -> Option<String> {
        self.is_group.then(|| self.id.clone())
    }
}

/// Fits any platform's id into a session's, and keeps different ones different.
fn escaped(id: &str) -> String {
    let escape = |byte: u8| match byte {
        b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'-' | b'_' => char::from(byte).to_string(),
        _ => format!(".{byte:02x}"),
    };
    id.bytes().map(escape).collect()
}

/// Kept in a run's options, so that whichever process ends the run can address its answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Address {
    #[serde(flatten)]
    pub conversation: Conversation,
    pub realm: String,
    /// The id of the message that began the run.
    pub message: Option<String>,
}

impl Address {
    pub fn of(options: &RunOptions) -> Option<Self> {
        Self::deserialize(options.metadata.get(METADATA)?).ok()
    }

    pub fn put_in(&self, options: &mut RunOptions) {
        options
            .metadata
            .insert(METADATA.into(), serde_json::json!(self));
    }

    /// The colon keeps it apart from every account of the server, whose names have none.
    pub fn user_id(&self, person: &str) -> String {
        format!("{}:{person}", self.realm)
    }

    /// The same bot's private chat with `user`, if they are on this platform.
    pub fn private_chat_with(&self, user: &str) -> Option<Self> {
        let person = user.strip_prefix(&self.realm)?.strip_prefix(':')?;
        let Conversation { channel, bot, .. } = &self.conversation;
        Some(Self {
            conversation: Conversation::private(channel, bot, person),
            realm: self.realm.clone(),
            message: None,
        })
    }
}
