//! Finds repositories, and whether one has stored a file that the rules hide.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use tenon_kit::git::{self, path_in};

/// For all of a workspace's repositories. One that takes longer may hold anything.
const TIME_LIMIT: Duration = Duration::from_secs(4);
const MAX_REMEMBERED: usize = 1000;

/// By the repository's git folder, and the key of what was looked for.
static SEARCHES: Mutex<BTreeMap<(PathBuf, String), Search>> = Mutex::new(BTreeMap::new());

pub(crate) struct Repository {
    /// Its working tree.
    pub root: PathBuf,
    git_folder: PathBuf,
    /// The main project's git folder, which differs in a linked worktree.
    common_folder: PathBuf,
}

/// The hidden files that a repository's objects hold, or may hold.
pub(crate) struct StoredCopy {
    /// One of them. `None` if git could not tell in time.
    pub file: Option<PathBuf>,
    /// Those that are in the index.
    pub tracked: Vec<PathBuf>,
    pub objects: PathBuf,
    /// Git runs hooks there, which may run the workspace's scripts.
    pub has_hooks: bool,
}

#[derive(Clone)]
struct Search {
    /// When the index had last changed. A file enters the history through it.
    index_time: Option<SystemTime>,
    tracked: Vec<PathBuf>,
    /// A file that the objects hold.
    stored: Result<Option<PathBuf>, Unknown>,
}

impl Repository {
    pub fn around(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(Self::at)
    }

    pub fn at(root: &Path) -> Option<Self> {
        let git_folder = git::folder_of(root)?;
        let common_folder = path_in(&git_folder.join("commondir"), "");
        Some(Self {
            root: root.to_owned(),
            common_folder: common_folder.unwrap_or_else(|| git_folder.clone()),
            git_folder,
        })
    }

    /// The root of its main project. Anyone can write a `.git` file, so the main project must name
    /// this worktree in turn.
    pub fn main_root(&self) -> &Path {
        let is_linked = self.git_folder.parent() == Some(&self.common_folder.join("worktrees"))
            && self.common_folder.ends_with(".git")
            && path_in(&self.git_folder.join("gitdir"), "") == Some(self.root.join(".git"));
        let main = self.common_folder.parent().filter(|_| is_linked);
        main.unwrap_or(&self.root)
    }

    fn search(&self, known: Option<Search>, matches: Matcher<'_>, deadline: Instant) -> Search {
        let index = self.git_folder.join("index").metadata();
        let index_time = index.and_then(|index| index.modified()).ok();
        let earlier = match known {
            Some(known) if known.index_time == index_time => return known,
            known => known.map(|known| known.stored),
        };
        let tracked = self.listed(Listing::Index, matches, deadline);
        let first = |paths: Vec<PathBuf>| paths.into_iter().next();
        let mut stored = tracked.clone().map(first);
        if stored == Ok(None) {
            let in_history = || self.listed(Listing::History, matches, deadline).map(first);
            stored = earlier.unwrap_or_else(in_history);
        }
        Search {
            index_time,
            tracked: tracked.unwrap_or_default(),
            stored,
        }
    }

    fn has_hooks(&self) -> bool {
        let hooks = self.common_folder.join("hooks").read_dir();
        let mut hooks = hooks.into_iter().flatten().flatten();
        let config = tenon_text::read(&self.common_folder.join("config")).unwrap_or_default();
        hooks.any(|hook| hook.path().extension().is_none())
            || config.to_lowercase().contains("hookspath")
    }

    /// The first paths in a listing that match.
    fn listed(
        &self,
        listing: Listing,
        matches: Matcher<'_>,
        deadline: Instant,
    ) -> Result<Vec<PathBuf>, Unknown> {
        let time_left = deadline
            .checked_duration_since(Instant::now())
            .ok_or(Unknown)?;
        let mut git = self.git(listing).ok_or(Unknown)?.spawn().or(Err(Unknown))?;
        let output = BufReader::new(git.stdout.take().ok_or(Unknown)?);
        let (done, is_done) = mpsc::channel();
        std::thread::scope(|scope| {
            let ending = std::thread::Builder::new().spawn_scoped(scope, move || {
                if is_done.recv_timeout(time_left).is_err() {
                    _ = git.kill();
                }
                git.wait().is_ok_and(|status| status.success())
            });
            let ending = ending.or(Err(Unknown))?;
            let entries = output.split(listing.separator()).map_while(Result::ok);
            let paths = entries.filter_map(|entry| Some(self.root.join(listing.path(&entry)?)));
            let found: Vec<_> = paths
                .filter(|it| matches(it))
                .take(listing.enough())
                .collect();
            if found.len() < listing.enough() {
                _ = done.send(());
            }
            drop(done);
            let has_listed_all = ending.join().unwrap_or(false);
            (!found.is_empty() || has_listed_all)
                .then_some(found)
                .ok_or(Unknown)
        })
    }

    /// The repository's own config cannot make these start a program.
    fn git(&self, listing: Listing) -> Option<Command> {
        let mut git = git::command(&self.git_folder, &self.root)?;
        git.args(listing.arguments());
        Some(git)
    }
}

type Matcher<'a> = &'a dyn Fn(&Path) -> bool;

#[derive(Clone, PartialEq)]
struct Unknown;

#[derive(Clone, Copy)]
enum Listing {
    Index,
    History,
}

impl Listing {
    fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Index => &["ls-files", "-z"],
            Self::History => &[
                "rev-list",
                "--all",
                "--reflog",
                "--objects",
                "--missing=allow-any",
            ],
        }
    }

    fn enough(self) -> usize {
        match self {
            Self::Index => 1000,
            Self::History => 1,
        }
    }

    fn separator(self) -> u8 {
        match self {
            Self::Index => b'\0',
            Self::History => b'\n',
        }
    }

    /// In the history, an object's path follows its hash.
    fn path(self, entry: &[u8]) -> Option<String> {
        let entry = String::from_utf8_lossy(entry);
        let path = match self {
            Self::Index => &entry,
            Self::History => entry.split_once(' ')?.1,
        };
        (!path.is_empty()).then(|| path.to_owned())
    }
}

impl StoredCopy {
    /// One for each repository that has stored a path which `matches`. The history is read once in
    /// a process for each `key`, and the index whenever it changes. Unless `looks`, neither is.
    pub fn find(
        repositories: &[Repository],
        key: &str,
        matches: Matcher<'_>,
        looks: bool,
    ) -> Vec<Self> {
        let deadline = Instant::now() + TIME_LIMIT;
        let copy_in = |repository: &Repository| {
            let key = (repository.git_folder.clone(), key.to_owned());
            let objects = repository.common_folder.join("objects");
            let mut search = SEARCHES.lock().get(&key).cloned();
            if looks && objects.is_dir() {
                let current = repository.search(search, matches, deadline);
                let mut searches = SEARCHES.lock();
                if searches.len() >= MAX_REMEMBERED {
                    searches.clear();
                }
                searches.insert(key, current.clone());
                search = Some(current);
            }
            let search = search?;
            Some(Self {
                file: search.stored.transpose()?.ok(),
                tracked: search.tracked,
                objects,
                has_hooks: repository.has_hooks(),
            })
        };
        repositories.iter().filter_map(copy_in).collect()
    }
}
