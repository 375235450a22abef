//! Copies an extension's files, with links as links.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::places::{at, wrong};
use crate::exit::Failure;

const MOST_FILES: usize = 100_000;
const MOST_BYTES: u64 = 2 << 30;

/// Copies the file, link or folder `from`, and of what is in it only what is `wanted`. Gives the
/// links that it made, by their paths in `to`.
pub fn tree(
    from: &Path,
    to: &Path,
    wanted: &dyn Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>, Failure> {
    let mut links = Vec::new();
    let mut files = 0;
    let mut bytes = 0;
    let mut left = vec![(from.to_owned(), to.to_owned())];
    while let Some((source, copy)) = left.pop() {
        let failed = |error: io::Error| at(&source, format!("cannot copy it: {error}"));
        let about = source.symlink_metadata().map_err(failed)?;
        files = files + 1;
        bytes = bytes + about.len();
        if files > MOST_FILES || bytes > MOST_BYTES {
            return Err(wrong(
                from,
                format!("it has over {MOST_FILES} files, or over 2 GB"),
            ));
        }
        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::FileTooLarge => at(&copy, error),
            _ => failed(error),
        };
        if about.is_symlink() {
            link(&source, &copy).map_err(failed)?;
            links.extend(copy.strip_prefix(to).map(Path::to_owned));
        } else if about.is_dir() {
            fs::create_dir(&copy).map_err(failed)?;
            for entry in fs::read_dir(&source).map_err(failed)? {
                let entry = entry.map_err(failed)?;
                if wanted(&entry.path()) {
                    left.push((entry.path(), copy.join(entry.file_name())));
                }
            }
        } else if about.is_file() {
            file(&source, &copy).map_err(failed)?;
        } else {
            return Err(wrong(&source, "it is not a file, a folder or a link"));
        }
    }
    Ok(links)
}

/// The copy is no easier to read than the original, and never set-user-ID or writable by others.
pub fn file(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = fs::File::open(from)?;
    let mut options = fs::File::options();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
        options.mode(source.metadata()?.mode() & 0o755 | 0o200);
    }
    io::copy(
        &mut source,
        &mut options.write(true).create_new(true).open(to)?,
    )
    .map(drop)
}

#[cfg(unix)]
fn link(from: &Path, to: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(fs::read_link(from)?, to)
}

#[cfg(not(unix))]
fn link(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::Error::other("links cannot be copied on this system"))
}
