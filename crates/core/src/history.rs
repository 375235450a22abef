//! The model's view of a session.

use std::{ops::Deref, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Message;

/// A list of messages that is shared, not copied: a clone is a reference count.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline, description = "Messages, oldest first.")]
pub struct History(Arc<Vec<Message>>);

impl History {
    pub(crate) fn push(&mut self, message: Message) {
        Arc::make_mut(&mut self.0).push(message);
    }
}

/// Checks that each call is followed at once by its result, and each result follows its call.
pub(crate) fn check_pairing(messages: &[Message]) -> Result<(), String> {
    let mut open: Vec<&str> = Vec::new();
    for message in messages {
        if let Some(result) = message.result() {
            let Some(at) = open.iter().position(|id| *id == result.id) else {
                return Err(format!(
                    "the result `{}` does not follow its call",
                    result.id
                ));
            };
            open.remove(at);
        } else if open.is_empty() {
            open.extend(message.calls().map(|call| call.id.as_str()));
        } else {
            break;
        }
    }
    open.first().map_or(Ok(()), |id| {
        Err(format!("the call `{id}` has no result after it"))
    })
}

impl Deref for History {
    type Target = [Message];

    fn deref(&self) -> &[Message] {
        &self.0
    }
}

impl From<Vec<Message>> for History {
    fn from(messages: Vec<Message>) -> Self {
        Self(Arc::new(messages))
    }
}

impl FromIterator<Message> for History {
    fn from_iter<I: IntoIterator<Item = Message>>(messages: I) -> Self {
        Vec::from_iter(messages).into()
    }
}
