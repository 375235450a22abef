//! What a session's inbox holds.

use serde::{Deserialize, Serialize};

use super::{Store, StoreError};
use crate::{Decision, Message, RunOptions, journal::Record};

/// What anyone may leave for a session's writer. A store keeps it as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mail {
    /// A user's message, which has passed `input`.
    #[non_exhaustive]
    Message {
        /// The message.
        message: Message,
        /// The options of the run that it starts.
        options: Box<RunOptions>,
        /// What the `input` hooks did to it.
        records: Vec<Record>,
    },
    /// A person's answer.
    #[non_exhaustive]
    Decision {
        /// The request's id.
        approval: String,
        /// The answer.
        decision: Decision,
    },
    /// Cancels a run, if it is still going.
    #[non_exhaustive]
    Cancel {
        /// The run's id.
        run: String,
    },
    /// Entries from someone without the lease.
    #[non_exhaustive]
    Note {
        /// The entries.
        records: Vec<Record>,
    },
}

impl Mail {
    /// If it is a message, the options of the run that it starts.
    pub fn options(&self) -> Option<&RunOptions> {
        match self {
            Self::Message { options, .. } => Some(options),
            _ => None,
        }
    }

    /// Whether it is a message with the idempotency key `key`.
    pub fn has_key(&self, key: &str) -> bool {
        let is_it =
            |record: &Record| matches!(record, Record::MessageKey { key: own } if own == key);
        matches!(self, Self::Message { records, .. } if records.iter().any(is_it))
    }

    /// Posts the answer to `approval`, and says whether it is the first.
    pub(crate) async fn decide(
        store: &dyn Store,
        session: &str,
        approval: &str,
        decision: Decision,
    ) -> Result<bool, StoreError> {
        let key = format!("decision:{approval}");
        let approval = approval.to_owned();
        let mail = Self::Decision { approval, decision };
        Ok(store.push(session, &mail, Some(&key)).await?.new)
    }

    pub(crate) fn decides(&self, id: &str) -> bool {
        matches!(self, Self::Decision { approval, .. } if approval == id)
    }
}

/// [`Mail`] in an inbox.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Posted {
    /// Its place in the inbox.
    pub id: u64,
    /// The mail.
    pub mail: Mail,
}

impl Posted {
    /// Mail, as a store reads it back.
    pub fn new(id: u64, mail: Mail) -> Self {
        Self { id, mail }
    }
}

/// What came of [`Store::push`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pushed {
    /// The mail's id; for a repeated key, the first one's.
    pub id: u64,
    /// False for a repeated key.
    pub new: bool,
}

impl Pushed {
    /// A store's answer.
    pub fn new(id: u64, new: bool) -> Self {
        Self { id, new }
    }
}
