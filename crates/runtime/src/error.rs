//! Why a runtime did not do as asked.

use tenon_core::store::StoreError;
use tenon_kit::serving::{Refusal, RefusalKind};

/// Why a [`Runtime`](crate::Runtime) did not do as asked, or a stream ended early.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The session or its store refused.
    #[error(transparent)]
    Session(#[from] tenon_core::Error),
    /// The user is at `max_runs_per_user`, which is this.
    #[error(
        "you have as many runs going as `ext.server.max_runs_per_user` allows ({0}): \
        try again when one has ended"
    )]
    TooManyRunsOfUser(usize),
    /// The runtime is at `max_runs`, which is this.
    #[error(
        "the server has as many runs going as `ext.server.max_runs` allows ({0}): \
        try again when one has ended"
    )]
    TooManyRuns(usize),
    /// The runtime is at its capacity, which is this.
    #[error(
        "the server has as many runs going as its limit on open files allows ({0}): \
        try again when one has ended"
    )]
    AtCapacity(usize),
    /// The runtime takes no more work.
    #[error("the server is stopping")]
    Stopping,
    /// The runtime has stopped, and so has this stream.
    #[error("the server is stopping; a run that is not finished goes on when it is back")]
    Stopped,
    /// The session was deleted while it was followed.
    #[error("the session was deleted")]
    Deleted,
    /// A worker was given a session that is not in its store.
    #[error("the worker's store has no such session: give it the server's `store`")]
    WrongStore,
    /// One of the runtime's own tasks panicked.
    #[error("{0}")]
    Crashed(String),
    /// A worker, the way to one, or a follower's access check refused.
    #[error(transparent)]
    Refused(#[from] Refusal),
}

impl Error {
    /// What sort of failure it is.
    pub fn kind(&self) -> RefusalKind {
        match self {
            Self::Session(error) => error.into(),
            Self::TooManyRunsOfUser(_) | Self::TooManyRuns(_) | Self::AtCapacity(_) => {
                RefusalKind::TooMany
            }
            Self::Stopping | Self::Stopped => RefusalKind::Unavailable,
            Self::Deleted => RefusalKind::NotFound,
            Self::WrongStore => RefusalKind::Conflict,
            Self::Crashed(_) => RefusalKind::Failed,
            Self::Refused(refusal) => refusal.kind(),
        }
    }

    /// Whether another writer has the session, or has just taken it.
    pub(crate) fn is_contention(&self) -> bool {
        use StoreError::{Busy, Fenced};
        matches!(
            self,
            Self::Session(tenon_core::Error::Store(Busy(_) | Fenced(_)))
        )
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Session(error.into())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::Session(error) => error.into(),
            Error::Refused(refusal) => refusal,
            other => Self::of(other.kind(), other),
        }
    }
}
