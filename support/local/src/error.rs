//! What can go wrong, and the kind of model error that it becomes.

use std::{fmt::Display, io, path::Path};

use tenon_core::model::{ModelError, ModelErrorKind};

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why the model could not be prepared or could not answer.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// The files are missing, damaged or of a kind that cannot run here.
    #[error("{0}")]
    Unusable(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Refused(String),
    /// A download failed in a way that a later attempt may not.
    #[error("{0}")]
    Network(String),
    #[error("{0}")]
    BadRequest(String),
    #[error(
        "the prompt has at least {tokens} tokens and the local model's window holds {window}; \
         shorten the prompt, start a new session or use a larger model"
    )]
    Overflow { tokens: usize, window: usize },
    #[error("the local model failed: {0}")]
    Compute(#[from] candle_core::Error),
    #[error("the local model's tokenizer failed: {0}")]
    Tokenizer(#[from] tokenizers::Error),
    #[error("the request was dropped")]
    Cancelled,
}

impl Error {
    /// For `map_err`: names the file that could not be read.
    pub(crate) fn reading<E: Display>(path: &Path) -> impl FnOnce(E) -> Self {
        move |cause| Self::Unusable(format!("cannot read {}: {cause}", path.display()))
    }

    /// For `map_err`: names the cache file that could not be written.
    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| {
            Self::Unusable(format!(
                "cannot write {}: {cause}; free some space, or set HF_HOME to another folder",
                path.display()
            ))
        }
    }
}

impl From<Error> for ModelError {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::NotFound(_) => ModelErrorKind::NotFound,
            Error::Refused(_) => ModelErrorKind::Auth,
            Error::Network(_) => ModelErrorKind::Network,
            Error::BadRequest(_) => ModelErrorKind::InvalidRequest,
            Error::Overflow { .. } => ModelErrorKind::Overflow,
            _ => ModelErrorKind::Other,
        };
        // candle appends a backtrace to its messages when RUST_BACKTRACE is set.
        let message = error.to_string();
        let line = message.lines().next().unwrap_or_default();
        Self::new(kind, tenon_text::one_line(line, 1000))
    }
}
