//! Copies an extension's files, with links as links.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::exit::Failure;

const MAX_FILES: usize = 100_000;
const MAX_BYTES: u64 = 2 << 30;

/// Copies the file, link or folder `from`, leaving out entries that are not `wanted`. Returns the
/// links that it made, relative to `to`.
pub fn tree(
    from: &Path,
    to: &Path,
    wanted: &dyn Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>, Failure> {
    let mut links = Vec::new();
    let mut files = 0;
    let mut bytes = 0;
    let mut pending = vec![(from.to_owned(), to.to_owned())];
    while let Some((source, copy)) = pending.pop() {
        let failed =
            |error: io::Error| Failure::file_error(&source, format!("cannot copy it: {error}"));
        let metadata = source.symlink_metadata().map_err(failed)?;
        files += 1;
        bytes += metadata.len();
        if files > MAX_FILES || bytes > MAX_BYTES {
            return Err(Failure::bad_file(
                from,
                format!("it has over {MAX_FILES} files, or over 2 GB"),
            ));
        }
        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::FileTooLarge => {
                Failure::file_error(&copy, error)
            }
            _ => failed(error),
        };
        if metadata.is_symlink() {
            link(&source, &copy).map_err(failed)?;
            links.extend(copy.strip_prefix(to).map(Path::to_owned));
        } else if metadata.is_dir() {
            fs::create_dir(&copy).map_err(failed)?;
            for entry in fs::read_dir(&source).map_err(failed)? {
                let entry = entry.map_err(failed)?;
                if wanted(&entry.path()) {
                    pending.push((entry.path(), copy.join(entry.file_name())));
                }
            }
        } else if metadata.is_file() {
            file(&source, &copy).map_err(failed)?;
        } else {
            return Err(Failure::bad_file(
                &source,
                "it is not a file, a folder or a link",
            ));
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
