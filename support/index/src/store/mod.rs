//! What is on disk. All of it can be rebuilt from the files.

pub(crate) mod text;
pub(crate) mod vectors;

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
};

/// `None` if another process holds it. The system frees a lock when its holder is killed.
pub(crate) fn try_lock(folder: &Path, name: &str) -> io::Result<Option<File>> {
    // The index holds copies of the files, which other users may not be allowed to read.
    tenon_kit::files::create_private_folder(folder)?;
    let file = File::create(folder.join(name))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
