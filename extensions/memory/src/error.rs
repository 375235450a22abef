//! What can go wrong.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

/// Why a memory could not be read or changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MemoryError {
    /// A file cannot be read, understood or written.
    #[error("{}: {why}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        why: String,
    },
    /// The work was refused, or could not be started.
    #[error("{0}")]
    Refused(String),
}

impl MemoryError {
    pub(crate) fn at(path: &Path, why: impl Display) -> Self {
        let path = path.to_owned();
        let why = why.to_string();
        Self::File { path, why }
    }

    pub(crate) fn refused(why: impl Display) -> Self {
        Self::Refused(why.to_string())
    }
}

pub(crate) type Result<T, E = MemoryError> = std::result::Result<T, E>;
