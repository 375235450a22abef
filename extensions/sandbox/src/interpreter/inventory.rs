//! What a scratch folder holds. Nothing here follows a link or opens anything but a folder.

use std::{
    collections::BTreeMap,
    fs::{self, Metadata},
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use crate::{private_folder, scratch::Scratch};

pub(super) const MOST_ENTRIES: usize = 20_000;
/// What even an empty file or a folder takes.
const BLOCK: u64 = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    File,
    Folder,
    Link,
    Special,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Entry {
    pub kind: Kind,
    pub length: u64,
    size_on_disk: u64,
    modified: Option<SystemTime>,
}

impl Entry {
    fn of(file: &Metadata) -> Self {
        let kind = match file.file_type() {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_dir() => Kind::Folder,
            kind if kind.is_symlink() => Kind::Link,
            _ => Kind::Special,
        };
        // Space can be reserved beyond a file's end.
        #[cfg(unix)]
        let size_on_disk = std::os::unix::fs::MetadataExt::blocks(file) * 512;
        #[cfg(not(unix))]
        let size_on_disk = file.len();
        Self {
            kind,
            length: file.len(),
            size_on_disk: size_on_disk.max(file.len()).max(BLOCK),
            modified: file.modified().ok(),
        }
    }
}

#[derive(Default)]
pub(super) struct Inventory(BTreeMap<PathBuf, Entry>);

impl Inventory {
    /// It fails if there are too many entries, or some cannot be seen: either could hide any size.
    pub fn take(scratch: &Scratch) -> io::Result<Self> {
        let mut entries = BTreeMap::new();
        let mut pending = vec![scratch.work(), scratch.home()];
        while let Some(folder) = pending.pop() {
            for entry in unless_gone(fs::read_dir(folder))?.into_iter().flatten() {
                let Some(entry) = unless_gone(entry)? else {
                    break;
                };
                let Some(file) = unless_gone(entry.metadata())? else {
                    continue;
                };
                pending.extend(file.is_dir().then(|| entry.path()));
                entries.insert(entry.path(), Entry::of(&file));
                if entries.len() > MOST_ENTRIES {
                    return Err(io::Error::other("there are too many files"));
                }
            }
        }
        Ok(Self(entries))
    }

    /// It may change modes, so no code may be running. `None` if the folder had to be emptied.
    pub fn take_or_reset(scratch: &Scratch) -> io::Result<Option<Self>> {
        let again = |_| {
            private_folder::restore_access(scratch.root());
            Self::take(scratch)
        };
        if let Ok(inventory) = Self::take(scratch).or_else(again) {
            return Ok(Some(inventory));
        }
        private_folder::remove(&scratch.work())?;
        private_folder::remove(&scratch.home())?;
        scratch.make().map(|()| None)
    }

    pub fn size(&self) -> u64 {
        self.0
            .values()
            .fold(0, |sum, entry| sum.saturating_add(entry.size_on_disk))
    }

    /// The files that are new or changed since `before`, sorted by name.
    pub fn since<'a>(&'a self, before: &'a Self) -> impl Iterator<Item = (&'a Path, Entry)> {
        let changed = self
            .0
            .iter()
            .filter(|(path, entry)| before.0.get(*path) != Some(entry));
        let all = changed.map(|(path, entry)| (path.as_path(), *entry));
        all.filter(|(_, entry)| entry.kind != Kind::Folder)
    }

    /// Removes what changed since `before`, largest first, until the rest fits. Gives the count.
    pub fn shrink(&mut self, before: &Self, limit: u64) -> io::Result<usize> {
        let changed = self
            .since(before)
            .map(|(path, e)| (e.size_on_disk, path.to_owned()));
        let mut changed: Vec<_> = changed.collect();
        changed.sort();
        let mut size = self.size();
        let mut removed = 0;
        while size > limit
            && let Some((size_on_disk, path)) = changed.pop()
        {
            fs::remove_file(&path)?;
            self.0.remove(&path);
            size = size.saturating_sub(size_on_disk);
            removed += 1;
        }
        Ok(removed)
    }
}

/// Running code removes and replaces things while they are being counted.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}
