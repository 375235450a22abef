//! Why an extension's process did not start.

use std::path::PathBuf;

/// Why an extension's manifest could not be read, or its process not started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProcessError {
    /// `extension.toml` is missing or wrong, or a file's header is.
    #[error("{}{}: {message}", file.display(), line.map_or_else(String::new, |line| format!(":{line}")))]
    #[non_exhaustive]
    Manifest {
        /// The file.
        file: PathBuf,
        /// The line, from 1, if the fault has one.
        line: Option<usize>,
        /// What is wrong.
        message: String,
    },
    /// This system cannot enforce the extension's permissions, so none of its code has run.
    #[error(
        "extension `{name}`: {source}. To run it with all of your own rights instead, \
        set `unconfined = true` under `[ext.{name}]` in your own config"
    )]
    #[non_exhaustive]
    Unconfinable {
        /// The extension.
        name: String,
        /// What the system lacks.
        source: tenon_confine::Error,
    },
    /// The process could not be started, or gave no valid answer to `initialize`.
    #[error("extension `{name}`: {message}")]
    #[non_exhaustive]
    Start {
        /// The extension.
        name: String,
        /// What went wrong, with the exit status and the last lines of stderr if there are any.
        message: String,
    },
}
