//! The database's files, which only their owner may read.
//!
//! Nothing here opens the database itself: closing any descriptor of a file drops all the POSIX
//! locks that SQLite holds on it in this process.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use super::fault::Fault;

/// Gives the file's real path, so that all its names share one set of locks, and none is taken
/// for a URI or for `:memory:`.
pub(super) fn find_or_create(path: &Path) -> Result<PathBuf, Fault> {
    let path = std::path::absolute(path)?;
    // Each time the log is looked at first: it is made after the database has its first page.
    let has_logged = fs::metadata(log_of(&path)).is_ok_and(|log| log.len() > 0);
    if !path.try_exists()? {
        if has_logged {
            return Err(log_without_database(&path, "missing"));
        }
        create(&path)?;
    }
    let real = path.canonicalize()?;
    let has_log = log_of(&real).try_exists()?;
    let found = fs::metadata(&real)?;
    if !found.is_file() {
        let why = "it is not a file; name one, such as sessions.db";
        return Err(Fault::Other(why.to_owned()));
    }
    // SQLite takes a file of one byte for an empty one, and would overwrite it.
    if found.len() == 1 {
        return Err(Fault::NotOurs);
    }
    if found.len() == 0 && has_log {
        return Err(log_without_database(&real, "empty"));
    }
    Ok(real)
}

/// SQLite would start a new database, and delete the log with the latest sessions in it.
fn log_without_database(database: &Path, state: &str) -> Fault {
    Fault::Other(format!(
        "it is {state}, but its log {} is still there; put the database back, or move the log away \
         to start with no sessions or to restore a backup",
        log_of(database).display()
    ))
}

/// SQLite would create the file readable by all; its other files copy this one's mode.
fn create(path: &Path) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    create_folder(folder)?;
    let closed = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    match closed.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
        _ => Ok(()),
    }
}

pub(super) fn create_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

pub(super) fn create_file(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

/// Takes others' rights off a database that was copied or restored, where the file system can.
#[cfg(unix)]
pub(super) fn make_private(database: &Path) {
    use std::os::unix::fs::PermissionsExt;
    for path in ["", "-wal", "-shm"].map(|suffix| beside(database, suffix)) {
        let mode = fs::metadata(&path).map_or(0, |found| found.permissions().mode());
        if mode & 0o077 != 0 {
            fs::set_permissions(&path, fs::Permissions::from_mode(mode & 0o700)).ok();
        }
    }
}

#[cfg(not(unix))]
pub(super) fn make_private(_: &Path) {}

pub(super) fn log_of(database: &Path) -> PathBuf {
    beside(database, "-wal")
}

pub(super) fn lock_folder(database: &Path) -> PathBuf {
    beside(database, "-locks")
}

fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
