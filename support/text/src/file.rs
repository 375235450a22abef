//! Reading files that may be huge, or never end.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read},
    path::Path,
};

use crate::{decode, unix_lines};

/// The most bytes in a file that a person wrote, such as a config or a script.
pub const LARGEST_WRITTEN: u64 = 4 << 20;

/// Reads a file that a person wrote, of up to [`LARGEST_WRITTEN`]: [`decode`]d, with [`unix_lines`].
pub fn read(path: &Path) -> io::Result<String> {
    read_up_to(path, LARGEST_WRITTEN)
}

/// As [`read`], for a file of up to `largest` bytes.
pub fn read_up_to(path: &Path, largest: u64) -> io::Result<String> {
    let text = decode(&read_bytes(path, largest)?)
        .map_err(|error| io::Error::new(ErrorKind::InvalidData, error))?;
    Ok(unix_lines(&text))
}

/// Reads a regular file of up to `largest` bytes, which is a whole number of MiB.
pub fn read_bytes(path: &Path, largest: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(checked_size(path, largest)? as usize);
    // The file may be growing, or report no length, as those in /proc do.
    File::open(path)?
        .take(largest.saturating_add(1))
        .read_to_end(&mut bytes)?;
    check_size(bytes.len() as u64, largest).map(|()| bytes)
}

/// Refuses `size` bytes as [`read_bytes`] would, so that nothing is written that cannot be read.
pub fn check_size(size: u64, largest: u64) -> io::Result<()> {
    if size <= largest {
        return Ok(());
    }
    let why = format!("it is larger than {} MB", largest >> 20);
    Err(io::Error::new(ErrorKind::FileTooLarge, why))
}

/// Refuses a folder with an ignore file that would stall a directory walk: a pipe, a device or a
/// huge file.
pub fn check_ignore_files(folder: &Path) -> Result<(), String> {
    for path in [".gitignore", ".ignore", ".git/info/exclude"].map(|name| folder.join(name)) {
        // A walk skips an ignore file that is a folder, is empty or cannot be opened.
        let is_skipped = || {
            path.is_dir()
                || path
                    .canonicalize()
                    .is_ok_and(|p| p == Path::new("/dev/null"))
        };
        if let Err(error) = checked_size(&path, LARGEST_WRITTEN)
            && error.raw_os_error().is_none()
            && !is_skipped()
        {
            return Err(format!("cannot use {}: {error}", path.display()));
        }
    }
    Ok(())
}

fn checked_size(path: &Path, largest: u64) -> io::Result<u64> {
    // Opening a pipe could wait for ever.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    check_size(metadata.len(), largest).map(|()| metadata.len())
}
