//! What a user asks of an extension by name, such as `/compact`.

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{BoxError, Host, Run};

type Execute =
    dyn Fn(String, Run) -> BoxFuture<'static, Result<CommandReply, BoxError>> + Send + Sync;

pub(crate) struct Command {
    pub info: CommandInfo,
    pub host: Host,
    pub execute: Box<Execute>,
}

/// A command, as a front end lists it.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CommandInfo {
    /// Its name, without a slash.
    pub name: String,
    /// What it does.
    pub description: String,
    /// Whose it is.
    pub extension: String,
}

/// What a command asks its front end to do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CommandReply {
    /// Shown to the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Sent as the user's next message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
}

impl CommandReply {
    /// Has `prompt` sent as the user's next message.
    pub fn prompt(prompt: impl Into<String>) -> Self {
        Self {
            text: None,
            prompt: Some(prompt.into()),
        }
    }
}

impl From<String> for CommandReply {
    fn from(text: String) -> Self {
        Self {
            text: Some(text),
            prompt: None,
        }
    }
}

impl From<&str> for CommandReply {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<()> for CommandReply {
    fn from((): ()) -> Self {
        Self::default()
    }
}
