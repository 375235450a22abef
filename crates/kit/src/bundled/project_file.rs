//! Files that an extension reads in a project.

use std::path::{Path, PathBuf};

use tenon_core::BoxError;

/// A function of a file's path and bytes.
type Reader<T> = fn(&Path, &[u8]) -> T;
type Filter = fn(&[u8]) -> Vec<u8>;

/// A file that an extension reads in each trusted project. Trusting the project pins it, and the
/// scripts that it runs. The functions get its path and its bytes.
#[derive(Debug, Clone, Copy)]
pub struct ProjectFile {
    /// Its path from the project's root, with `/` between folders.
    pub name: &'static str,
    /// Gives its warnings, or an error that names the file.
    pub check: Reader<Result<Vec<String>, BoxError>>,
    /// The scripts that it runs in the project at the last argument. None if it cannot be read,
    /// which `check` reports.
    pub scripts: fn(&Path, &[u8], &Path) -> Vec<PathBuf>,
    /// For a file that is shared with other programs: whether it has nothing for this extension,
    /// and so needs no trust.
    pub is_irrelevant: Option<Reader<bool>>,
    /// For such a file: the part of it to pin.
    pub pinned_part: Option<Filter>,
    /// If set, the copy in the user's home is the user's and no project's. It is read when this key
    /// of the extension's table is true.
    pub user_key: Option<&'static str>,
}

impl ProjectFile {
    /// A file that is pinned whole, runs no scripts and is not checked.
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            check: |_, _| Ok(Vec::new()),
            scripts: |_, _, _| Vec::new(),
            is_irrelevant: None,
            pinned_part: None,
            user_key: None,
        }
    }
}
