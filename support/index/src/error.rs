use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

use tantivy::{
    TantivyError,
    directory::error::{LockError, OpenDirectoryError, OpenWriteError},
};

/// Why indexing or searching failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The index's own files cannot be read or written.
    #[error("cannot use the index in {}: {cause}", folder.display())]
    #[non_exhaustive]
    Storage {
        /// Where it is.
        folder: PathBuf,
        /// What the system said.
        cause: String,
    },
    /// The embedder failed or is missing. Searching by keywords still works.
    #[error("no embeddings: {0}")]
    Embedding(String),
    /// The work was cancelled. What was done is kept.
    #[error("indexing was stopped")]
    Stopped,
}

/// What the system said, such as that the disk is full. Tantivy's own message is a debug dump.
pub(crate) fn cause_of(error: &TantivyError) -> String {
    match error {
        TantivyError::IoError(io_error)
        | TantivyError::LockFailure(LockError::IoError(io_error), _)
        | TantivyError::OpenDirectoryError(OpenDirectoryError::IoError { io_error, .. })
        | TantivyError::OpenWriteError(OpenWriteError::IoError { io_error, .. }) => {
            io_error.to_string()
        }
        other => other.to_string(),
    }
}

impl Error {
    /// Makes a `Storage` error from its cause, for `map_err`.
    pub(crate) fn at<E: Display>(folder: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::Storage {
            folder: folder.to_owned(),
            cause: cause.to_string(),
        }
    }
}
