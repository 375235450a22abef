//! Why a server did not do as asked.

use std::fmt;

use tenon_core::{Error, store::StoreError};

/// What sort of failure a [`Refusal`] is. Match on this; the status is for HTTP alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum RefusalKind {
    /// The request makes no sense.
    Invalid,
    /// It has no valid login.
    Unauthorized,
    /// The user may not do this.
    Forbidden,
    /// There is no such thing.
    NotFound,
    /// The route takes other methods.
    MethodNotAllowed,
    /// It does not fit the present state.
    Conflict,
    /// It is over a limit on size.
    TooLarge,
    /// It is over a limit on requests or runs.
    TooMany,
    /// A model, an extension or another service failed.
    Upstream,
    /// The store is down or the server is stopping, so trying again may work.
    Unavailable,
    /// Anything else.
    Failed,
}

/// Each kind's HTTP status, and its `code` in the API.
const KINDS: [(RefusalKind, u16, &str); 11] = [
    (RefusalKind::Failed, 500, "failed"),
    (RefusalKind::Invalid, 400, "invalid"),
    (RefusalKind::Unauthorized, 401, "unauthorized"),
    (RefusalKind::Forbidden, 403, "forbidden"),
    (RefusalKind::NotFound, 404, "not_found"),
    (RefusalKind::MethodNotAllowed, 405, "method_not_allowed"),
    (RefusalKind::Conflict, 409, "conflict"),
    (RefusalKind::TooLarge, 413, "too_large"),
    (RefusalKind::TooMany, 429, "too_many"),
    (RefusalKind::Upstream, 502, "bad_gateway"),
    (RefusalKind::Unavailable, 503, "unavailable"),
];

impl RefusalKind {
    fn in_http(self) -> (u16, &'static str) {
        let found = KINDS.into_iter().find(|(kind, ..)| *kind == self);
        let (_, status, code) = found.unwrap_or(KINDS[0]);
        (status, code)
    }

    /// Whether the fault lies with whoever asked.
    pub fn is_callers_fault(self) -> bool {
        !matches!(self, Self::Upstream | Self::Unavailable | Self::Failed)
    }
}

/// A failure as it passes between a server, its extensions and its workers.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Refusal {
    /// The HTTP status that a client gets for it.
    pub status: u16,
    /// What failed, and what to do.
    pub message: String,
}

impl Refusal {
    /// A refusal of this kind.
    pub fn of(kind: RefusalKind, message: impl fmt::Display) -> Self {
        let (status, _) = kind.in_http();
        Self::new(status, message)
    }

    /// A refusal with this HTTP status.
    pub fn new(status: u16, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self { status, message }
    }

    /// What sort of failure it is.
    pub fn kind(&self) -> RefusalKind {
        match KINDS.iter().find(|(_, status, _)| *status == self.status) {
            Some((kind, ..)) => *kind,
            None if self.status == 504 => RefusalKind::Upstream,
            None if (400..500).contains(&self.status) => RefusalKind::Invalid,
            None => RefusalKind::Failed,
        }
    }

    /// Its kind as a word, for clients.
    pub fn code(&self) -> &'static str {
        let (_, code) = self.kind().in_http();
        code
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

impl From<&Error> for RefusalKind {
    fn from(error: &Error) -> Self {
        match error {
            Error::Store(StoreError::Busy(_) | StoreError::Fenced(_)) => Self::Conflict,
            Error::Store(StoreError::Damaged(_)) => Self::Failed,
            Error::Store(_) => Self::Unavailable,
            Error::InvalidSessionId(_) | Error::Invalid(_) => Self::Invalid,
            Error::NoSuchApproval(_) => Self::NotFound,
            Error::MissingGuards(_) | Error::NothingToResume(_) => Self::Conflict,
            Error::Model(_) => Self::Upstream,
            _ => Self::Failed,
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match RefusalKind::from(&error) {
            kind @ RefusalKind::Unavailable => {
                Self::of(kind, format!("the store is not available: {error}"))
            }
            kind => Self::of(kind, error),
        }
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Error::from(error).into()
    }
}
