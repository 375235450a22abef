//! Why a server did not do as asked.

use std::fmt;

use tenon_core::{Error, store::StoreError};

/// An HTTP status, and the reason for people.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Refusal {
    /// Such as 429 for a limit, or 503 for a store that is down.
    pub status: u16,
    /// What failed, and what to do.
    pub message: String,
}

impl Refusal {
    /// A refusal with this status.
    pub fn new(status: u16, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self { status, message }
    }

    /// The status as a word, for programs.
    pub fn code(&self) -> &'static str {
        match self.status {
            401 => "unauthorized",
            403 => "forbidden",
            404 => "not_found",
            405 => "method_not_allowed",
            409 => "conflict",
            413 => "too_large",
            429 => "too_many",
            400..500 => "invalid",
            502 | 504 => "bad_gateway",
            503 => "unavailable",
            _ => "failed",
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Busy(_) | StoreError::Fenced(_) => Self::new(409, error),
            _ => Self::new(503, format!("the store is not available: {error}")),
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Store(error) => return error.into(),
            Error::InvalidSessionId(_) | Error::Invalid(_) => 400,
            Error::NoSuchApproval(_) => 404,
            Error::MissingGuards(_) | Error::NothingToResume(_) => 409,
            Error::Model(_) => 502,
            _ => 500,
        };
        Self::new(status, error)
    }
}
