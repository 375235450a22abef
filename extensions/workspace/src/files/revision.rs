//! Telling one state of a file from another.

use std::{io::ErrorKind, path::Path, time::UNIX_EPOCH};

use sha2::{Digest, Sha256};

use super::read_whole;

/// A revision is taken at each read and write, so a larger file goes by its size and time.
pub(super) const LARGEST_HASHED: u64 = 4 << 20;
const MISSING: &str = "none";

/// Stands for a file's content. Saving the same content again does not change it.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) struct Revision(pub String);

impl Revision {
    /// It blocks.
    pub fn of(path: &Path) -> Self {
        match read_whole(path, LARGEST_HASHED) {
            Ok(content) => Self::of_content(&content),
            Err(error) if error.kind() == ErrorKind::NotFound => Self(MISSING.into()),
            Err(_) => {
                let file = path.symlink_metadata().ok();
                let modified = file.as_ref().and_then(|file| file.modified().ok());
                let modified = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
                let size = file.map_or(0, |file| file.len());
                Self(format!(
                    "{size}@{}",
                    modified.unwrap_or_default().as_nanos()
                ))
            }
        }
    }

    /// Of the file at `path`, which has just been given `content`. It blocks.
    pub fn of_written(path: &Path, content: &[u8]) -> Self {
        if content.len() as u64 > LARGEST_HASHED {
            return Self::of(path);
        }
        Self::of_content(content)
    }

    pub fn of_content(content: &[u8]) -> Self {
        let digest = Sha256::digest(content);
        let start = digest[..12].iter();
        let number = start.fold(0, |number, byte| number << 8 | u128::from(*byte));
        Self(format!("{number:024x}"))
    }
}

/// Stands for a path in the journal, where its name may be a secret that would be masked.
pub(super) fn key_of(path: &Path) -> String {
    Revision::of_content(path.as_os_str().as_encoded_bytes()).0
}
