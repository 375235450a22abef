//! Whom a run is for, and how it is set up.

use std::{path::PathBuf, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::Usage;

/// Whom a run is for. The default is `user`, with no roles.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct User {
    /// The user's id.
    #[serde(rename = "user")]
    pub id: String,
    /// The user's roles.
    pub roles: Vec<String>,
}

impl User {
    /// The user `id`, with no roles.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            roles: Vec::new(),
        }
    }

    /// Adds a role.
    pub fn with_role(mut self, role: impl Into<String>) -> Self {
        self.roles.push(role.into());
        self
    }

    /// Whether the user has `role`.
    pub fn has_role(&self, role: &str) -> bool {
        self.roles.iter().any(|own| own == role)
    }
}

impl Default for User {
    fn default() -> Self {
        Self::new("user")
    }
}

/// How a run is set up. It journals these, and a resume uses them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct RunOptions {
    /// Whom it is for.
    #[serde(flatten)]
    pub user: User,
    /// Where its message came from, such as `cli`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    /// That channel's own form of the message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel_message: Option<Value>,
    /// The working folder. The default is the process's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    /// The preset. The default is the one that the session was last given, and else the agent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// How hard the model thinks, such as `low` or `high`. The default is the preset's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
    /// The only tools that its model and its children's may call. A name may end in `*`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    /// Replaces `limits.max_steps`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_steps: Option<u32>,
    /// The JSON Schema that the answer must fit. One that misses is sent back twice, and then the run fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    /// The user wrote only this many lines at the start of its message. The rest is outside text,
    /// such as piped input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub typed_lines: Option<usize>,
    /// A person is at hand, so the model and servers may put questions to them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub attended: bool,
    /// Anything else, for hooks to read.
    pub metadata: Map<String, Value>,
}

/// A run as it stands: the `run` field of every event that a script or a process gets.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RunInfo {
    /// The run's id.
    pub id: String,
    /// Its session; empty outside any.
    pub session: String,
    /// Its agent's name.
    pub agent: String,
    /// The step that it is in, from 1; 0 before the first.
    pub step: u32,
    /// How deeply this work is nested in calls.
    pub depth: u32,
    /// The call that it works for, if it is a child run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<crate::Parent>,
    /// It is a replay, which must change nothing.
    pub replay: bool,
    /// What it has used so far.
    pub usage: Usage,
    /// Its options.
    #[serde(flatten)]
    pub options: Arc<RunOptions>,
}
