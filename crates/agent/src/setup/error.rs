//! Why no agent could be set up.

use std::{fmt::Display, path::Path, path::PathBuf};

use tenon_core::store::StoreError;

/// One line that names the cause, with its file and line where there are any.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// A setting, a file or an extension is wrong.
    #[error("{0}")]
    Invalid(String),
    /// An extension does not load, or its table is wrong.
    #[error("{message}")]
    #[non_exhaustive]
    Extension {
        /// The extension.
        name: String,
        /// The whole line.
        message: String,
    },
    /// A project's files are no longer those that were trusted.
    #[error(
        "the project {} has changed since it was trusted ({}): look at the change, then run `tenon trust` there",
        root.display(), first_few(files)
    )]
    #[non_exhaustive]
    ProjectChanged {
        /// The project's folder.
        root: PathBuf,
        /// The files that were added, changed or removed.
        files: Vec<String>,
    },
    /// The store could not be opened.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl SetupError {
    pub(super) fn at(path: &Path, why: impl Display) -> Self {
        Self::Invalid(format!("{}: {why}", path.display()))
    }

    pub(super) fn of_extension(name: &str, why: impl Display) -> Self {
        let name = name.to_owned();
        let message = why.to_string();
        Self::Extension { name, message }
    }

    pub(super) fn from_display(why: impl Display) -> Self {
        Self::Invalid(why.to_string())
    }
}

pub(super) fn first_few(names: &[String]) -> String {
    const SHOWN: usize = 4;
    let shown = names[..names.len().min(SHOWN)].join(", ");
    match names.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Why a setting or a file cannot be used in this build.
#[allow(dead_code, reason = "a build with every feature lacks nothing")]
pub(super) fn lacks_feature(feature: &str) -> String {
    format!(
        "this program was built without the `{feature}` feature, which this needs: \
         build it with `--features {feature}`"
    )
}
