//! Which paths a checkpoint leaves out because they are large and git ignores them.
//!
//! Rules are read only when something is new or large, so an unchanged tree costs none.

use std::{
    cell::OnceCell,
    fs,
    path::{Path, PathBuf},
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::{
    expendable::is_expendable,
    git::{self, index::Tracked},
    state::nanoseconds,
    store::Store,
    tree::Totals,
};

const SMALL_FILE: u64 = 1 << 20;
/// The entries and the bytes up to which a folder is copied, whatever it holds.
const SMALL_FOLDER: (u64, u64) = (200, 5 << 20);
/// The same for one that cannot be made again.
const DATA_FOLDER: (u64, u64) = (5000, 128 << 20);
const RULES: &str = ".gitignore";
const LARGEST_RULES: u64 = 1 << 20;

pub(super) fn is_small(folder: Totals) -> bool {
    is_within(folder, SMALL_FOLDER)
}

fn is_within(folder: Totals, (entries, bytes): (u64, u64)) -> bool {
    folder.entries <= entries && folder.bytes <= bytes
}

/// The folders from the top of the repository down to the one that is being scanned.
pub(super) struct Ignored<'a> {
    levels: Vec<Level>,
    store: &'a Store,
    workspace: PathBuf,
    expendable: &'a [String],
}

#[derive(Default)]
struct Level {
    folder: PathBuf,
    git_folder: OnceCell<Option<PathBuf>>,
    rules: OnceCell<Gitignore>,
    tracked: OnceCell<Tracked>,
    is_ignored: OnceCell<bool>,
    is_copied: OnceCell<bool>,
}

impl<'a> Ignored<'a> {
    pub fn new(store: &'a Store, expendable: &'a [String]) -> Self {
        Self {
            levels: Vec::new(),
            store,
            workspace: PathBuf::new(),
            expendable,
        }
    }

    /// For a scan that is about to enter `root`.
    pub fn above(root: &Path, store: &'a Store, expendable: &'a [String]) -> Self {
        let mut ignored = Self::new(store, expendable);
        root.clone_into(&mut ignored.workspace);
        let is_top = |folder: &Path| git::folder_of(folder).is_some();
        let depth = root.ancestors().position(is_top).unwrap_or(0);
        let folders: Vec<_> = root.ancestors().skip(1).take(depth).collect();
        for folder in folders.into_iter().rev() {
            ignored.enter(folder);
        }
        // Whoever works in an ignored folder cares about what is in it.
        if ignored.outermost().is_some() || matches(&ignored.levels, root, true) {
            ignored.levels.clear();
        }
        ignored
    }

    pub fn enter(&mut self, folder: &Path) {
        self.levels.push(Level::new(folder));
    }

    pub fn leave(&mut self) {
        self.levels.pop();
    }

    /// `path` is in the folder that was entered last. `size` is `None` for a folder.
    pub fn leaves_out(&self, path: &Path, size: Option<u64>) -> bool {
        let is_copied = match (self.outermost(), size) {
            (Some(level), _) => *level.is_copied.get_or_init(|| self.fits(&level.folder)),
            (None, Some(..=SMALL_FILE)) => true,
            (None, _) if !self.is_ignored(&self.levels, path, size.is_none()) => true,
            (None, Some(_)) => !is_expendable(path, &self.workspace, self.expendable),
            (None, None) => self.fits(path),
        };
        !is_copied && !self.is_tracked(path)
    }

    /// Whether an ignored folder is copied.
    fn fits(&self, folder: &Path) -> bool {
        if is_expendable(folder, &self.workspace, self.expendable) {
            measure(folder, SMALL_FOLDER)
        } else {
            measure(folder, DATA_FOLDER)
        }
    }

    /// The first of the entered folders that is ignored.
    fn outermost(&self) -> Option<&Level> {
        let mut levels = self.levels.iter().enumerate();
        let found = levels.find(|(depth, level)| {
            let is_ignored = || self.is_ignored(&self.levels[..*depth], &level.folder, true);
            *level.is_ignored.get_or_init(is_ignored)
        });
        found.map(|(_, level)| level)
    }

    /// A rule that a run wrote does not count for what the user had before it. Otherwise the model
    /// could take any folder out of the checkpoints, and then delete it.
    fn is_ignored(&self, levels: &[Level], path: &Path, is_folder: bool) -> bool {
        if !matches(levels, path, is_folder) {
            return false;
        }
        let born = path.symlink_metadata().and_then(|it| it.created());
        let born = born.map_or(0, nanoseconds);
        let rules_then = |level: &Level| self.rules_before_runs(&level.folder, born);
        let earlier: Vec<_> = levels.iter().map(rules_then).collect();
        if earlier.iter().all(Option::is_none) {
            return true;
        }
        let changes = self.store.changes_to(path).unwrap_or_default();
        if changes.first().is_some_and(|it| it.before.is_missing()) {
            return true;
        }
        let as_it_was = levels.iter().zip(earlier).map(|(level, text)| {
            let then = Level::new(&level.folder);
            if let Some(text) = text {
                then.rules.get_or_init(|| then.compile(&text));
            }
            then
        });
        matches(&as_it_was.collect::<Vec<_>>(), path, is_folder)
    }

    /// What a folder's rules were before runs changed them after `time`. `None` if none did, or if
    /// the user has saved them since.
    fn rules_before_runs(&self, folder: &Path, time: i64) -> Option<Vec<u8>> {
        let file = folder.join(RULES);
        let changes = self.store.changes_to(&file).ok()?;
        let first = changes.iter().find(|change| change.at >= time)?;
        let content = |digest: Option<_>| match digest {
            Some(digest) => self.store.content(&digest).unwrap_or_default(),
            None => Vec::new(),
        };
        let left = changes.last()?.after.digest();
        let is_as_left = left.is_none() || content(left) == read_rules(&file);
        is_as_left.then(|| content(first.before.digest()))
    }

    fn is_tracked(&self, path: &Path) -> bool {
        let mut levels = self.levels.iter().rev();
        let Some((top, git_folder)) = levels.find_map(|it| Some((it, it.git_folder()?))) else {
            return false;
        };
        let tracked = top.tracked.get_or_init(|| Tracked::read(git_folder));
        tracked.reaches(path.strip_prefix(&top.folder).unwrap_or(path))
    }
}

impl Level {
    fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            ..Self::default()
        }
    }

    fn git_folder(&self) -> Option<&Path> {
        let found = self.git_folder.get_or_init(|| git::folder_of(&self.folder));
        found.as_deref()
    }

    fn rules(&self) -> &Gitignore {
        let own = || read_rules(&self.folder.join(RULES));
        self.rules.get_or_init(|| self.compile(&own()))
    }

    /// The repository's own exclusions, if this is its top, and then `own`.
    fn compile(&self, own: &[u8]) -> Gitignore {
        let exclude = |folder| read_rules(&git::common_folder(folder).join("info/exclude"));
        let excluded = self.git_folder().map(exclude).unwrap_or_default();
        let mut rules = GitignoreBuilder::new(&self.folder);
        for text in [&excluded[..], own].map(String::from_utf8_lossy) {
            for line in text.trim_start_matches('\u{feff}').lines() {
                _ = rules.add_line(None, line);
            }
        }
        rules.build().unwrap_or_else(|_| Gitignore::empty())
    }
}

/// A rule that cannot be read only has more covered.
fn read_rules(file: &Path) -> Vec<u8> {
    tenon_text::read_bytes(file, LARGEST_RULES).unwrap_or_default()
}

/// The innermost rule decides, and those outside a repository do not reach into it.
fn matches(levels: &[Level], path: &Path, is_folder: bool) -> bool {
    for level in levels.iter().rev() {
        let found = level.rules().matched(path, is_folder);
        if !found.is_none() || level.git_folder().is_some() {
            return found.is_ignore();
        }
    }
    false
}

/// Whether a folder is within `limit`. It stops counting as soon as it is not.
fn measure(folder: &Path, limit: (u64, u64)) -> bool {
    let mut totals = Totals::default();
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            totals.entries += 1;
            match entry.metadata() {
                Ok(found) if found.is_dir() => folders.push(entry.path()),
                Ok(found) => totals.bytes = totals.bytes.saturating_add(found.len()),
                Err(_) => {}
            }
            if !is_within(totals, limit) {
                return false;
            }
        }
    }
    true
}
