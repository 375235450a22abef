//! Which files there are, and whether each has changed.

use std::{
    fs::{self, Metadata},
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use ignore::{
    DirEntry, WalkBuilder,
    gitignore::{Gitignore, GitignoreBuilder},
};
use tenon_kit::resolve_path;

/// Files and folders, less what is hidden, what `.gitignore` or `.ignore` names, and exclusions.
#[derive(Debug, Clone)]
pub struct Sources {
    roots: Vec<PathBuf>,
    exclude: Vec<String>,
    excluded: Gitignore,
}

/// A file among [`Sources`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct File {
    /// Its path, with links resolved.
    pub path: PathBuf,
    /// Changes when the file does.
    pub stamp: u64,
    /// Why it cannot be read, if that is known already.
    pub problem: Option<String>,
    pub(crate) size: u64,
}

impl Sources {
    /// These files and folders. They need not exist yet.
    pub fn new(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let real = |path: &Path| resolve_path(Path::new("."), path);
        let mut roots: Vec<_> = paths.into_iter().map(|p| real(p.as_ref())).collect();
        roots.sort();
        roots.dedup();
        Self {
            roots,
            exclude: Vec::new(),
            excluded: Gitignore::empty(),
        }
    }

    /// Leaves out what these patterns match, as if each folder's `.gitignore` had them.
    pub fn exclude(mut self, patterns: &[String]) -> Result<Self, String> {
        self.exclude.extend_from_slice(patterns);
        let mut builder = GitignoreBuilder::new("");
        for pattern in &self.exclude {
            builder.add_line(None, pattern).map_err(|e| e.to_string())?;
        }
        self.excluded = builder.build().map_err(|error| error.to_string())?;
        Ok(self)
    }

    /// The files and folders, with links resolved.
    pub fn roots(&self) -> &[PathBuf] {
        &self.roots
    }

    pub(crate) fn identity(&self) -> String {
        let roots = self.roots.iter().map(|root| root.to_string_lossy());
        let exclude = self.exclude.iter().map(Into::into);
        roots.chain(exclude).collect::<Vec<_>>().join("\0")
    }

    /// Every file, sorted. It blocks. Links are not followed: one in a cloned folder may lead to
    /// the user's keys.
    pub fn files(&self) -> Vec<File> {
        let mut files = Vec::new();
        for root in &self.roots {
            let mut above = root.ancestors().filter(|_| root.is_dir());
            if let Err(why) = above.try_for_each(tenon_text::check_ignore_files) {
                files.push(unreadable(root.clone(), why));
                continue;
            }
            let excluded = self.excluded.clone();
            let base = root.clone();
            let (skip, skipped) = std::sync::mpsc::channel();
            let is_wanted = move |entry: &DirEntry| {
                let path = entry.path().strip_prefix(&base).unwrap_or(entry.path());
                let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
                let is_wanted = !excluded.matched(path, is_folder).is_ignore();
                if is_wanted
                    && is_folder
                    && let Err(why) = tenon_text::check_ignore_files(entry.path())
                {
                    _ = skip.send(unreadable(entry.path().to_owned(), why));
                    return false;
                }
                is_wanted
            };
            // A folder that was asked for by name is wanted, whatever an ignore file above it says.
            let mut walk = WalkBuilder::new(root);
            walk.parents(false).git_global(false).require_git(false);
            for entry in walk.filter_entry(is_wanted).build() {
                files.extend(entry.map_or_else(|e| Some(walk_error(root, &e)), |e| self.file(e)));
            }
            files.extend(skipped.try_iter());
        }
        files.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        files.dedup_by(|a, b| a.path == b.path);
        files
    }

    fn file(&self, entry: DirEntry) -> Option<File> {
        let kind = entry.file_type()?;
        let path = entry.into_path();
        let problem = if kind.is_dir() {
            return None;
        } else if kind.is_symlink() {
            let real = resolve_path(Path::new("."), &path);
            if self.roots.iter().any(|root| real.starts_with(root)) {
                return None;
            }
            "it is a link that leads out of the indexed paths".to_owned()
        } else if !kind.is_file() {
            "it is not a regular file".to_owned()
        } else if path.to_str().is_none() {
            "its name is not valid Unicode".to_owned()
        } else {
            match fs::metadata(&path) {
                Err(error) => error.to_string(),
                Ok(metadata) => {
                    return Some(File {
                        path,
                        stamp: stamp(&metadata),
                        problem: None,
                        size: metadata.len(),
                    });
                }
            }
        };
        Some(unreadable(path, problem))
    }
}

fn unreadable(path: PathBuf, problem: String) -> File {
    File {
        path,
        stamp: crate::hash(problem.as_bytes()),
        problem: Some(problem),
        size: 0,
    }
}

fn walk_error(root: &Path, error: &ignore::Error) -> File {
    let path = match error {
        ignore::Error::WithPath { path, .. } => path,
        ignore::Error::WithDepth { err, .. } => return walk_error(root, err),
        _ => root,
    };
    let kind = error.io_error().map(|error| match error.kind() {
        std::io::ErrorKind::NotFound => "it does not exist".to_owned(),
        other => other.to_string(),
    });
    unreadable(path.to_owned(), kind.unwrap_or_else(|| error.to_string()))
}

/// It goes up when files would give other passages, or be skipped no longer. They are then read
/// again, while the index stays usable and keeps its vectors.
const READING_VERSION: u64 = 2;

fn stamp(metadata: &Metadata) -> u64 {
    // The system's clock for files ticks this coarsely, so a write just after ours could get the
    // same time. Once it has passed, what is read is at least as new as the stamp.
    const TICK: Duration = Duration::from_millis(10);
    let modified = metadata.modified().unwrap_or(UNIX_EPOCH);
    if let Ok(age) = SystemTime::now().duration_since(modified) {
        std::thread::sleep(TICK.saturating_sub(age));
    }
    let since = modified.duration_since(UNIX_EPOCH).unwrap_or_default();
    // Copying tools restore the time of modification, but cannot set this one.
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        [metadata.ctime() as u64, metadata.ctime_nsec() as u64]
    };
    #[cfg(not(unix))]
    let changed = [0, 0];
    let parts = [
        READING_VERSION,
        metadata.len(),
        since.as_nanos() as u64,
        changed[0],
        changed[1],
    ];
    crate::hash(parts.map(u64::to_le_bytes).as_flattened())
}
