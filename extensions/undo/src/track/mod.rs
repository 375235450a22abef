//! Telling what a run changes from what anyone else does, by looking before and after each call.

mod attribute;
mod calls;
mod coverage;
mod heartbeat;
mod spans;

use std::{path::PathBuf, sync::Arc};

use calls::Running;
use parking_lot::Mutex;
pub(crate) use spans::Recorded;

use crate::{
    UndoError,
    error::Result,
    git::Repositories,
    scan::{Purpose, Scan, Watcher},
    settings::Settings,
    store::{self, Owner, Store},
    tree::Listing,
};

/// A smaller tree is scanned in less time than it takes to stop watching it.
const SMALLEST_WATCHED: u64 = 500;
const MOST_WORKSPACES: usize = 4;

pub(crate) struct Tracker {
    pub settings: Settings,
    opened: Mutex<Option<(Store, Memory)>>,
}

/// What lasts from one piece of work to the next.
#[derive(Default)]
struct Memory {
    /// The one used last is at the end.
    workspaces: Vec<Workspace>,
    /// The store's last sweep when those were loaded.
    swept: i64,
    running: Running,
}

struct Workspace {
    folder: PathBuf,
    tree: Arc<Listing>,
    /// It has heard of every change since `tree` was made.
    watcher: Option<Watcher>,
}

/// The store, locked and in a transaction.
pub(crate) struct Work<'a> {
    pub store: &'a Store,
    pub settings: &'a Settings,
    memory: &'a mut Memory,
    /// So that a span can begin at the very state with which another ended.
    scanned: Option<(PathBuf, Arc<Listing>)>,
}

impl Tracker {
    pub fn new(settings: Settings) -> Self {
        let opened = Mutex::default();
        Self { settings, opened }
    }

    /// Whether it has a store. None is made only to find it empty.
    pub fn has_store(&self) -> bool {
        self.is_open() || self.settings.folder.as_deref().is_some_and(store::exists)
    }

    /// Whether this agent has used the store.
    pub fn is_open(&self) -> bool {
        self.opened.try_lock().is_none_or(|it| it.is_some())
    }

    /// Does `work` on a blocking thread, which goes on if this future is dropped.
    pub async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Work<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T, UndoError> {
        let tracker = self.clone();
        let done = tokio::task::spawn_blocking(move || tracker.in_transaction(work)).await;
        let done = done.map_err(|panic| self.failure(panic))?;
        done.map_err(|fault| self.failure(fault))
    }

    fn failure(&self, why: impl ToString) -> UndoError {
        let place = self.settings.folder.clone();
        UndoError::Store {
            place: place.unwrap_or_else(std::env::temp_dir),
            why: why.to_string(),
        }
    }

    fn in_transaction<T>(&self, work: impl FnOnce(&mut Work<'_>) -> Result<T>) -> Result<T> {
        let folder = self.settings.folder.as_deref();
        let mut opened = self.opened.lock();
        let _lock = folder.map(store::lock).transpose()?;
        let (store, memory) = match opened.take().filter(|(store, _)| !store.is_gone()) {
            Some(open) => opened.insert(open),
            None => opened.insert((Store::open(folder)?, Memory::default())),
        };
        let mut held = Work {
            store,
            settings: &self.settings,
            memory,
            scanned: None,
        };
        let done = store.begin().and_then(|()| {
            let done = work(&mut held)?;
            store.commit()?;
            Ok(done)
        });
        if done.is_err() {
            store.roll_back();
            memory.workspaces.clear();
        }
        done
    }
}

impl Work<'_> {
    /// A run's first look at its workspace.
    pub fn checkpoint(&mut self, owner: &Owner) -> Result<Arc<Listing>> {
        self.scan(owner, Purpose::Checkpoint, true)
    }

    /// The workspace as it is now.
    pub fn tree(&mut self, owner: &Owner) -> Result<Arc<Listing>> {
        match &self.scanned {
            Some((folder, tree)) if *folder == owner.folder => Ok(tree.clone()),
            _ => self.scan(owner, Purpose::Comparison, false),
        }
    }

    /// The workspace as it was last seen.
    fn latest_tree(&mut self, owner: &Owner) -> Result<Arc<Listing>> {
        let mut all = self.memory.workspaces.iter();
        match all.find(|known| known.folder == owner.folder) {
            Some(known) => Ok(known.tree.clone()),
            None => self.tree(owner),
        }
    }

    fn is_watched(&self, owner: &Owner) -> bool {
        let mut all = self.memory.workspaces.iter();
        all.any(|known| known.folder == owner.folder && known.watcher.is_some())
    }

    /// Unless `is_thorough`, it looks only where the watcher has heard something.
    fn scan(&mut self, owner: &Owner, purpose: Purpose, is_thorough: bool) -> Result<Arc<Listing>> {
        let mut workspace = self.take_workspace(owner)?;
        let touched = workspace.watcher.as_mut().and_then(Watcher::touched);
        let mut scan = Scan::new(self.store, self.settings, purpose);
        let is_large = workspace.tree.totals.entries >= SMALLEST_WATCHED;
        let new_watcher = || is_large.then(Watcher::new).flatten();
        scan.watcher = workspace.watcher.or_else(new_watcher);
        let roots = Repositories::of(&owner.folder).roots();
        let touched = touched.filter(|_| !is_thorough);
        let tree = scan.tree(&roots, &workspace.tree, touched.as_ref())?;
        if touched.is_none() {
            self.find_unheard(&owner.folder, &workspace.tree, &tree)?;
        }
        if purpose == Purpose::Checkpoint || tree.id != workspace.tree.id {
            self.store.set_latest_tree(owner, &tree)?;
        }
        let all = &mut self.memory.workspaces;
        all.drain(..(all.len() + 1).saturating_sub(MOST_WORKSPACES));
        all.push(Workspace {
            folder: workspace.folder,
            tree: tree.clone(),
            watcher: scan.watcher,
        });
        self.scanned = Some((owner.folder.clone(), tree.clone()));
        Ok(tree)
    }

    fn take_workspace(&mut self, owner: &Owner) -> Result<Workspace> {
        let swept = self.store.last_sweep()?;
        let all = &mut self.memory.workspaces;
        if std::mem::replace(&mut self.memory.swept, swept) != swept {
            all.clear();
        }
        Ok(match all.iter().position(|it| it.folder == owner.folder) {
            Some(index) => all.remove(index),
            None => Workspace {
                folder: owner.folder.clone(),
                tree: self.store.latest_tree(&owner.folder, &Arc::default())?,
                watcher: None,
            },
        })
    }
}
