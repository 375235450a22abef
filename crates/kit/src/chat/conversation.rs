//! Where a message was written.

use serde::{Deserialize, Serialize};

/// One bot's group, or its private chat with one person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Conversation {
    /// The [`Channel`](super::Channel)'s name.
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
    pub fn key(&self) -> String {
        let kind = if self.is_group { "group" } else { "private" };
        let bot = escaped(&self.bot);
        let id = escaped(&self.id);
        format!("{}:{bot}:{kind}:{id}", self.channel)
    }

    /// The id of its session of this number.
    pub fn session(&self, number: u64) -> String {
        format!("{}:{number}", self.key())
    }

    /// Whether `session` is one of its own.
    pub fn owns(&self, session: &str) -> bool {
        session
            .rsplit_once(':')
            .is_some_and(|(key, _)| key == self.key())
    }

    /// Its id, if it is a group.
    pub fn group_id(&self) -> Option<String> {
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
