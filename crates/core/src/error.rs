//! What can go wrong, at build time and at run time.

use crate::{ConfigError, Reason, RunEnd, hook::HookFailed, model::ModelError, store::StoreError};

/// Any error. Hooks and tools return it, so `?` works on everything inside them.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why an operation on a session or a run did not succeed.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The run ended as `failed`. The session can go on.
    #[error("{}", .0.reason.as_ref().map_or("the run failed", |reason| &reason.message))]
    Failed(Box<RunEnd>),
    /// The store refused or broke.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A model call failed, and no hook asked for another attempt.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// A hook failed at a point where that fails the run.
    #[error("{0}")]
    Hook(Box<HookFailed>),
    /// A hook or a limit stopped the work.
    #[error("{}", .0.message)]
    Stopped(Reason),
    /// Something outside any hook or tool panicked.
    #[error("panicked: {0}")]
    Panic(String),
    /// The session id is empty, too long or has other characters than it may.
    #[error("{0:?} is not a session id: use up to 128 bytes of letters, digits and - _ . : @")]
    InvalidSessionId(String),
    /// The session has neither a run nor a message.
    #[error("session `{0}` has nothing to resume: send it a message")]
    NothingToResume(String),
    /// The run began under guards that this agent does not have.
    #[error(
        "the run began under guards that are not loaded now: {}. Load them, or send a new message",
        .0.join(", ")
    )]
    MissingGuards(Vec<String>),
    /// The approval is unknown, decided, superseded or expired.
    #[error("no approval `{0}` is waiting: it is unknown, decided, superseded or expired")]
    NoSuchApproval(String),
    /// A question has no answer yet. Return this: whatever asked is run again once it has one.
    #[error("the question waits for the user's answer")]
    Waiting,
    /// An extension asked for more than its trust level allows.
    #[error("{0}")]
    Untrusted(String),
    /// A typed answer was asked for, and the run gave none that fits.
    #[error("the run gave no answer of the type asked for: {why}")]
    #[non_exhaustive]
    NoAnswer {
        /// What it gave instead.
        why: String,
        /// How the run ended.
        end: Box<RunEnd>,
    },
    /// The request makes no sense, and why.
    #[error("{0}")]
    Invalid(String),
}

impl From<HookFailed> for Error {
    fn from(failure: HookFailed) -> Self {
        Self::Hook(Box::new(failure))
    }
}

/// Why an agent could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// A setting is unknown or wrong.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// An extension could not be installed.
    #[error("extension `{name}`: {message}")]
    #[non_exhaustive]
    Extension {
        /// The extension.
        name: String,
        /// What is wrong with it.
        message: String,
    },
    /// No model was given.
    #[error("the agent has no model: call `.model(…)` on its builder")]
    NoModel,
}
