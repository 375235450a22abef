//! What is on disk. All of it can be made again from the files.

pub(crate) mod text;
pub(crate) mod vectors;

use std::{
    fs::{self, File, TryLockError},
    io,
    path::Path,
};

/// `None` if another holds it. The system frees a lock when its holder is killed.
pub(crate) fn try_lock(folder: &Path, name: &str) -> io::Result<Option<File>> {
    let mut builder = fs::DirBuilder::new();
    // It holds copies of the files, whoever may read those.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let file = File::create(folder.join(name))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
