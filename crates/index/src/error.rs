use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

/// Why indexing or searching failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The index's own files cannot be read or written.
    #[error("cannot use the index in {}: {cause}", folder.display())]
    Storage {
        /// Where it is.
        folder: PathBuf,
        /// What the system said.
        cause: String,
    },
    /// No vectors are to be had. Searching by keywords still works.
    #[error("no embeddings: {0}")]
    Embedding(String),
    /// The work was given up before its end. What was done is kept.
    #[error("indexing was stopped")]
    Stopped,
}

impl Error {
    /// For `map_err`.
    pub(crate) fn at<E: Display>(folder: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::Storage {
            folder: folder.to_owned(),
            cause: cause.to_string(),
        }
    }
}
