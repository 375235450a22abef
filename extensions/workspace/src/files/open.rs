//! Opening only what is safe to read.

use std::{
    fs::{self, File, Metadata, OpenOptions},
    io::{self, Read},
    path::Path,
};

/// Opens a regular file, by a path with no links. A pipe or a device could block for ever, or never end.
pub(crate) fn regular(path: &Path) -> io::Result<File> {
    require_regular(&fs::metadata(path)?)?;
    let file = without_blocking().read(true).open(path)?;
    // It may have been replaced in between.
    require_regular(&file.metadata()?)?;
    Ok(file)
}

pub(super) fn without_blocking() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        libc::O_NONBLOCK | libc::O_NOCTTY | libc::O_NOFOLLOW,
    );
    options
}

pub(super) fn require_regular(metadata: &Metadata) -> io::Result<()> {
    if metadata.is_file() {
        Ok(())
    } else if metadata.is_dir() {
        Err(io::Error::other("it is a folder; list it with glob"))
    } else {
        Err(io::Error::other(
            "it is a pipe, socket or device, not a regular file",
        ))
    }
}

/// A whole regular file, if it has at most `limit` bytes.
pub(super) fn whole(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = regular(path)?;
    let mut bytes = Vec::new();
    let fits = file.metadata()?.len() <= limit
        && file.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit;
    if fits {
        Ok(bytes)
    } else {
        let message = format!("it is larger than {} MB", limit >> 20);
        Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
    }
}
