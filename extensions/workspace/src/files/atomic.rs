//! Replacing a file so that it is never seen, or left, half written.

use std::{
    fs::{self, File, Metadata},
    io::{self, ErrorKind, Write},
    path::Path,
};

use super::open;

/// What a write took the place of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Replaced {
    Nothing,
    File,
    /// A file with other names, which still have the old content.
    HardLink,
}

/// Writes the file at `path`, which has no links in it, so that it is never seen or left half
/// written. It makes missing folders, and keeps an old file's mode and owner. It blocks.
pub fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    write(path, content).map(drop)
}

/// Writes the file at `path`, which has no links in it.
pub(super) fn write(path: &Path, content: &[u8]) -> io::Result<Replaced> {
    let old = replaceable(path)?;
    let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    // A new file gets what the umask allows; a replacement is private until it has the old mode.
    #[cfg(unix)]
    if old.is_none() {
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let mut draft = builder
        .prefix(".tenon-")
        .tempfile_in(folder)
        .map_err(|error| error.kind())?;
    draft.as_file_mut().write_all(content)?;
    if let Some(old) = &old {
        take_over(draft.as_file(), old)?;
    }
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(match old {
        None => Replaced::Nothing,
        #[cfg(unix)]
        Some(old) if std::os::unix::fs::MetadataExt::nlink(&old) > 1 => Replaced::HardLink,
        Some(_) => Replaced::File,
    })
}

/// The file that is there now, if any. A rename would replace even a read-only file or a device.
fn replaceable(path: &Path) -> io::Result<Option<Metadata>> {
    let old = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        found => found?,
    };
    open::require_regular(&old)?;
    match open::without_blocking().write(true).open(path) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(error),
        _ => Ok(Some(old)),
    }
}

fn take_over(draft: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root can give a file away, and others only to a group of their own.
        let _ = fchown(draft, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(draft, None, Some(old.gid())));
    }
    draft.set_permissions(old.permissions())
}
