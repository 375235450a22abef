//! Why a method was not carried out.

use tenon_core::{ConfigError, Scope};

/// Why a method was not carried out. Each binding adds what its users can do about it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A parameter is missing, unknown or wrong.
    #[error("{0}")]
    BadParams(String),
    /// The extension is still loading.
    #[error("the extension is not installed yet")]
    NotInstalled,
    /// The method works only in a hook, a tool or a command.
    #[error("there is no run here")]
    NeedsRun,
    /// The call has no session, or no user, whose state it could reach.
    #[error("there is no {} here", .0.name())]
    NoOwner(Scope),
    /// The agent refused, or failed.
    #[error(transparent)]
    Agent(#[from] tenon_core::Error),
    /// The result has no JSON form.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

impl From<ConfigError> for Error {
    fn from(error: ConfigError) -> Self {
        Self::BadParams(error.to_string())
    }
}
