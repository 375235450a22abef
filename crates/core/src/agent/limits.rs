//! The caps that keep a run finite.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ConfigError;

/// An agent's `[limits]`. Each cap that stops a run has its own [`ReasonKind`](crate::ReasonKind).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// Model calls in a run: 200.
    pub max_steps: u32,
    /// How long a hook may take, unless it declares its own time: 10 s.
    #[serde(with = "humantime_serde")]
    pub hook_timeout: Duration,
    /// Read-only calls that run side by side: 8.
    pub max_parallel_calls: usize,
    /// Denials of the same call in a run: 5. Four times as many steps in a row with every call
    /// denied stop it too.
    pub max_denials: u32,
    /// Times that `go_on` may keep a finished run going: 10.
    pub max_go_on: u32,
    /// Further attempts at one model call: 8.
    pub max_retries: u32,
    /// Times that `recover` may resume a run: 3.
    pub max_resumes: u32,
    /// How deeply calls made by tools and hooks may nest: 8.
    pub max_depth: u32,
    /// How long a call waits for approval before it counts as denied: for ever.
    #[serde(with = "humantime_serde")]
    pub approval_expiry: Option<Duration>,
    /// How long observers, and then tasks, get to end when the agent unloads: 3 s.
    #[serde(with = "humantime_serde")]
    pub shutdown_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_steps: 200,
            hook_timeout: Duration::from_secs(10),
            max_parallel_calls: 8,
            max_denials: 5,
            max_go_on: 10,
            max_retries: 8,
            max_resumes: 3,
            max_depth: 8,
            approval_expiry: None,
            shutdown_timeout: Duration::from_secs(3),
        }
    }
}

impl Limits {
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        let zeros = [
            ("max_steps", self.max_steps == 0),
            ("hook_timeout", self.hook_timeout.is_zero()),
            ("max_parallel_calls", self.max_parallel_calls == 0),
            ("max_denials", self.max_denials == 0),
        ];
        let zero = zeros.into_iter().find(|(_, is_zero)| *is_zero);
        zero.map_or(Ok(()), |(key, _)| {
            Err(ConfigError::new(["limits", key], "must be more than zero"))
        })
    }
}
