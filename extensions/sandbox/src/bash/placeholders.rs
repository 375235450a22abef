//! Empty folders that stand where a command must not make anything.
//!
//! Only what exists can be made read-only. Git ignores an empty folder.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs::{self, DirBuilder, File},
    io,
    path::{Path, PathBuf},
};

/// Sticky and read-only, which tells a placeholder from any folder of the user's, even after the
/// process that made it was killed.
#[cfg(unix)]
const PLACEHOLDER_MODE: u32 = 0o1500;

/// Keeps its placeholders there until it is dropped.
///
/// Removing one would lift its protection for a command of another session, so each user holds a
/// shared lock on the folder that they are in, and the last one out removes them.
#[derive(Default)]
pub(super) struct Placeholders(BTreeMap<PathBuf, (File, Vec<PathBuf>)>);

impl Placeholders {
    /// Makes sure that something is at `path`, and stays there.
    pub fn hold(&mut self, path: &Path) -> io::Result<()> {
        let Some(folder) = path.parent().filter(|folder| folder.is_dir()) else {
            return Ok(());
        };
        if fs::symlink_metadata(path).is_ok() && !is_placeholder(path) {
            return Ok(());
        }
        let (_, held) = match self.0.entry(folder.to_owned()) {
            Entry::Occupied(locked) => locked.into_mut(),
            Entry::Vacant(unlocked) => {
                let lock = File::open(folder)?;
                lock.lock_shared()?;
                unlocked.insert((lock, Vec::new()))
            }
        };
        held.push(path.to_owned());
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, PLACEHOLDER_MODE);
        use io::ErrorKind::{AlreadyExists, ReadOnlyFilesystem};
        match builder.create(path) {
            Err(error) if matches!(error.kind(), AlreadyExists | ReadOnlyFilesystem) => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                fail_if_owner(folder, error)
            }
            other => other,
        }
    }
}

/// Where this process cannot write, neither can a command, so no placeholder is needed. The
/// exception is a folder of this user's, whose mode the command could change: that gives `refusal`.
fn fail_if_owner(folder: &Path, refusal: io::Error) -> io::Result<()> {
    match fs::set_permissions(folder, fs::metadata(folder)?.permissions()) {
        Ok(()) => Err(refusal),
        Err(_) => Ok(()),
    }
}

#[cfg(unix)]
fn is_placeholder(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    fs::symlink_metadata(path)
        .is_ok_and(|found| found.is_dir() && found.mode() & 0o1777 == PLACEHOLDER_MODE)
}

#[cfg(not(unix))]
fn is_placeholder(_: &Path) -> bool {
    false
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        for (lock, held) in self.0.values() {
            if lock.unlock().is_ok() && lock.try_lock().is_ok() {
                let unused = held.iter().filter(|path| is_placeholder(path));
                // One that stays is removed after the next command.
                unused.for_each(|path| _ = fs::remove_dir(path));
                _ = lock.unlock();
            }
        }
    }
}
