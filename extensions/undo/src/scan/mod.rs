//! Finding the present state of files, and copying into the store what is new.

mod folder;
mod ignored;
mod touched;
#[cfg_attr(not(target_os = "linux"), path = "no_watcher.rs")]
mod watcher;

use std::{
    cell::OnceCell,
    ffi::CStr,
    os::fd::{AsFd, BorrowedFd},
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use ignored::Ignored;
use rustix::fs::FileType;
pub(crate) use touched::Touched;
pub(crate) use watcher::Watcher;

use crate::{
    disk::{self, OwnFiles, Status},
    error::{Fault, Result},
    git,
    settings::Settings,
    state::{Gap, Stamp, State, now},
    store::Store,
    tree::{Below, Entry, Listing, Totals, as_name},
};

/// A tree is held in memory, at about 150 bytes an entry.
const MOST_ENTRIES: u64 = 500_000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// A run's first look, which decides anew what is covered.
    Checkpoint,
    /// A later one, for which all that was covered stays so.
    Comparison,
    /// Single paths, which are covered wherever they are.
    Paths,
}

/// What has become of an entry.
enum Found {
    Same,
    Gone,
    New(Entry),
}

pub(crate) struct Scan<'a> {
    store: &'a Store,
    settings: &'a Settings,
    purpose: Purpose,
    /// Told of each folder before that is read. It is dropped if it cannot follow one.
    pub watcher: Option<Watcher>,
    began: i64,
    clock: Instant,
    used: Totals,
    most_bytes: u64,
    own_files: OnceCell<OwnFiles>,
    root: PathBuf,
    /// The entry that is being looked at.
    path: PathBuf,
    depth: usize,
    /// The git folder that it is in.
    repository: Option<PathBuf>,
    ignored: Ignored<'a>,
}

impl<'a> Scan<'a> {
    pub fn new(store: &'a Store, settings: &'a Settings, purpose: Purpose) -> Self {
        Self {
            store,
            settings,
            purpose,
            watcher: None,
            began: now(),
            clock: Instant::now(),
            used: Totals::default(),
            most_bytes: u64::MAX,
            own_files: OnceCell::new(),
            root: PathBuf::new(),
            path: PathBuf::new(),
            depth: 0,
            repository: None,
            ignored: Ignored::new(store, &settings.expendable),
        }
    }

    /// The tree of `roots`: the workspace, and then git folders. With `touched`, all else is taken
    /// to be as in `old`.
    pub fn tree(
        &mut self,
        roots: &[PathBuf],
        old: &Arc<Listing>,
        touched: Option<&Touched>,
    ) -> Result<Arc<Listing>> {
        self.used = old.totals;
        // Filling the disk would stop the journal too.
        let room = self.used.bytes.saturating_add(self.store.free_space() / 2);
        self.most_bytes = self.settings.max_workspace().min(room);
        let mut entries = Vec::new();
        let mut is_same = roots.len() == old.entries.len();
        for (number, root) in roots.iter().enumerate() {
            let name = as_name(root);
            let known = old.get(&name);
            self.repository = (number > 0).then(|| root.clone());
            let found = match (touched, known) {
                (Some(touched), Some(known)) if !touched.has(&name) && is_in_place(known) => {
                    Found::Same
                }
                _ => {
                    self.ignored = Ignored::above(root, self.store, &self.settings.expendable);
                    self.at(root, known, touched.and_then(|it| it.below(&name)))?
                }
            };
            let entry = match (found, known) {
                (Found::Same, Some(known)) => known.clone(),
                (Found::New(entry), _) => {
                    is_same = false;
                    Entry { name, ..entry }
                }
                _ => {
                    is_same &= known.is_some_and(|known| known.state.is_missing());
                    Entry::missing(name)
                }
            };
            entries.push(entry);
        }
        if is_same {
            return Ok(old.clone());
        }
        self.store.add_listing(entries)
    }

    /// What is at one path, without what is in it. The entry's name is the whole path.
    pub fn single(&mut self, path: &Path) -> Result<Entry> {
        let name = as_name(path);
        Ok(match self.at(path, None, None)? {
            Found::New(entry) => Entry { name, ..entry },
            _ => Entry::missing(name),
        })
    }

    fn at(&mut self, path: &Path, old: Option<&Entry>, touched: Option<&Touched>) -> Result<Found> {
        path.clone_into(&mut self.root);
        path.clone_into(&mut self.path);
        let mut look = || {
            let Some((folder, name)) = disk::open_parent(path)? else {
                return Ok(Found::Gone);
            };
            match disk::status(folder.as_fd(), &name)? {
                Some(status) => self.entry(folder.as_fd(), &name, &status, old, touched),
                None => Ok(Found::Gone),
            }
        };
        match look() {
            Err(Fault::Io(_)) => Ok(Found::New(Entry {
                state: State::Uncovered(Gap::Unreadable, Stamp::default()),
                ..Entry::missing(as_name(path))
            })),
            found => found,
        }
    }

    /// Looks at `name`, which is at `self.path`.
    fn entry(
        &mut self,
        folder: BorrowedFd<'_>,
        name: &CStr,
        status: &Status,
        old: Option<&Entry>,
        touched: Option<&Touched>,
    ) -> Result<Found> {
        self.used.entries += u64::from(old.is_none());
        let (state, below) = if status.is_folder() {
            let below = self.folder(folder, name, status, old, touched)?;
            (State::Folder(status.access), below)
        } else {
            (self.file(folder, name, status, old)?, Below::Nothing)
        };
        let is_fresh = status.stamp.is_too_fresh_at(self.began);
        let is_same = old.is_some_and(|old| {
            (old.stamp, old.is_fresh) == (status.stamp, is_fresh)
                && old.state == state
                && old.below == below
        });
        if is_same {
            return Ok(Found::Same);
        }
        Ok(Found::New(Entry {
            name: name.to_owned(),
            state,
            stamp: status.stamp,
            is_fresh,
            below,
        }))
    }

    /// The state of anything but a folder.
    fn file(
        &mut self,
        folder: BorrowedFd<'_>,
        name: &CStr,
        status: &Status,
        old: Option<&Entry>,
    ) -> Result<State> {
        let uncovered = |gap| State::Uncovered(gap, status.stamp);
        let old = old.filter(|old| old.gap().is_none());
        if let Some(gap) = self.file_gap(status, old) {
            return Ok(uncovered(gap));
        }
        if status.kind == FileType::Symlink {
            let target = rustix::fs::readlinkat(folder, name, Vec::new());
            return Ok(target.map_or(uncovered(Gap::Unreadable), State::Link));
        }
        let Ok(content) = disk::read(folder, name, status.stamp.size) else {
            return Ok(uncovered(Gap::Unreadable));
        };
        let is_index = name == c"index" && self.is_in_git_folder(folder);
        let digest = self.store.add_content(&content, is_index)?;
        self.used.bytes = self.bytes_with(status, old);
        Ok(State::File(status.access, digest))
    }

    fn file_gap(&self, status: &Status, old: Option<&Entry>) -> Option<Gap> {
        let size = status.stamp.size;
        if !matches!(status.kind, FileType::RegularFile | FileType::Symlink) {
            Some(Gap::Special)
        } else if self.is_excluded() || self.own_files.get_or_init(OwnFiles::now).has(status) {
            Some(Gap::Own)
        } else if (old.is_none() || self.purpose == Purpose::Checkpoint)
            && self.is_ignored(Some(size))
        {
            Some(Gap::Ignored)
        } else if size > self.settings.max_file {
            Some(Gap::TooLarge)
        } else if self.bytes_with(status, old) > self.most_bytes.max(self.used.bytes) {
            Some(Gap::NoRoom)
        } else {
            self.exhausted().filter(|_| old.is_none())
        }
    }

    fn bytes_with(&self, file: &Status, old: Option<&Entry>) -> u64 {
        let others = self.used.bytes.saturating_sub(old.map_or(0, Entry::bytes));
        others.saturating_add(file.stamp.size)
    }

    /// Why nothing new can be covered any more.
    fn exhausted(&self) -> Option<Gap> {
        if self.purpose == Purpose::Paths {
            None
        } else if self.used.entries > MOST_ENTRIES {
            Some(Gap::NoRoom)
        } else {
            (self.clock.elapsed() > self.settings.time_limit).then_some(Gap::NoTime)
        }
    }

    fn is_excluded(&self) -> bool {
        let mut excluded = self.settings.excluded.iter();
        excluded.any(|excluded| self.path.as_os_str() == excluded.as_os_str())
    }

    fn is_ignored(&self, size: Option<u64>) -> bool {
        let is_exempt = self.depth == 0 || self.repository.is_some();
        !is_exempt && self.ignored.leaves_out(&self.path, size)
    }

    /// It goes by the path alone, so that a file has the same digest in every kind of scan.
    fn is_in_git_folder(&self, folder: BorrowedFd<'_>) -> bool {
        let has_head = || disk::status(folder, c"HEAD").is_ok_and(|head| head.is_some());
        self.path.iter().any(|name| name == git::FOLDER) || has_head()
    }
}

/// Whether a root is still the folder that is watched. Nothing is heard when one is moved away.
fn is_in_place(root: &Entry) -> bool {
    let status = disk::status(rustix::fs::CWD, &root.name);
    matches!(status, Ok(Some(status)) if status.stamp.inode == root.stamp.inode)
}
