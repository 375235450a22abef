//! Where a message's answer goes.

use serde::{Deserialize, Serialize};
use tenon_core::RunOptions;

use crate::Conversation;

const METADATA: &str = "chat";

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
