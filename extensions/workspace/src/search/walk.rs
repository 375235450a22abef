//! The order and the rules by which both searches visit files.

use std::{
    fs::FileType,
    path::{Path, PathBuf},
    sync::mpsc,
};

use ignore::WalkBuilder;
use tenon_core::Run;
use tenon_kit::{
    point::{HiddenPaths, PathFilter},
    resolve_path,
};
use tokio_util::sync::CancellationToken;

use super::listing::Listing;
use crate::{
    blocking,
    instructions::repository_root,
    path::{ResolvedPath, may_show},
};

/// The disk is read on a blocking thread and hooks run on the runtime, this many files at a time.
const BATCH: usize = 1024;
/// The hooks are asked about this many of the files that they are known to hide, so that the journal
/// says why.
const MOST_EXPLAINED: usize = 10;

/// What a search does with each file that it may show.
pub(super) trait Visitor: Send {
    /// The tool's name, for the `may_read` hooks.
    fn tool(&self) -> &'static str;

    /// Whether it visits folders too.
    fn visits_folders(&self) -> bool;

    fn visit(&mut self, found: Found<'_>, listing: &mut Listing, stop: &CancellationToken);
}

pub(super) struct Found<'a> {
    pub(super) path: &'a Path,
    pub(super) is_folder: bool,
    /// Where it leads, if it is a link.
    pub(super) target: Option<&'a Path>,
    /// Where the search began.
    pub(super) root: &'a ResolvedPath,
}

struct Entry {
    path: PathBuf,
    /// Its type, or why it could not be visited.
    kind: Result<FileType, String>,
    /// Where it leads, if it is a link.
    target: Option<PathBuf>,
    /// `None` until the hooks have been asked.
    is_visible: Option<bool>,
}

impl Entry {
    fn new(path: PathBuf, kind: Result<FileType, String>) -> Self {
        let is_link = kind.as_ref().is_ok_and(FileType::is_symlink);
        Self {
            target: is_link.then(|| resolve_path(&path, Path::new(""))),
            path,
            kind,
            is_visible: None,
        }
    }
}

/// `None` is an entry that the visitor does not want. It still gives a chance to cancel.
type Walker = Box<dyn Iterator<Item = Option<Entry>> + Send>;

/// A search under way, which moves between the runtime and a blocking thread.
struct Search {
    root: ResolvedPath,
    depth: Option<usize>,
    visitor: Box<dyn Visitor>,
    listing: Listing,
    walker: Option<Walker>,
    batch: Vec<Entry>,
    /// What the hooks hide, if they can all say so beforehand.
    hides: Option<PathFilter>,
    explained: usize,
}

/// Visits what is under `root` and is neither ignored nor hidden, until `listing` is full.
pub(super) async fn search(
    run: &Run,
    root: ResolvedPath,
    depth: Option<usize>,
    visitor: Box<dyn Visitor>,
    listing: Listing,
) -> Result<Listing, String> {
    let tool = visitor.tool();
    let mut search = Search {
        root,
        depth,
        visitor,
        listing,
        walker: None,
        batch: Vec::new(),
        hides: HiddenPaths::of(run, tool),
        explained: 0,
    };
    loop {
        search = blocking::run(move |stop| {
            search.visit_batch(stop);
            search.read_batch(stop)?;
            search.filter_batch();
            Ok(search)
        })
        .await?;
        if search.batch.is_empty() {
            return Ok(search.listing);
        }
        for entry in search.batch.iter_mut().filter(|it| it.is_visible.is_none()) {
            entry.is_visible = Some(is_visible(run, entry, tool).await?);
        }
    }
}

impl Search {
    fn visit_batch(&mut self, stop: &CancellationToken) {
        let root = &self.root;
        for entry in &self.batch {
            let path = &entry.path;
            let is_folder = entry.kind.as_ref().is_ok_and(FileType::is_dir);
            if entry.is_visible != Some(true) {
                self.listing.hidden += u64::from(!is_folder);
            } else if self.listing.is_full() {
                // The hidden files are still counted, or the count would tell where each one is.
                continue;
            } else if let Err(why) = &entry.kind {
                self.listing.fail(&root.name_of(path), why);
            } else {
                let found = Found {
                    path,
                    is_folder,
                    target: entry.target.as_deref(),
                    root,
                };
                self.visitor.visit(found, &mut self.listing, stop);
            }
        }
    }

    fn filter_batch(&mut self) {
        let Some(hides) = &self.hides else { return };
        for entry in &mut self.batch {
            let is_hidden = hides(&entry.path) || entry.target.as_deref().is_some_and(hides);
            if is_hidden && self.explained < MOST_EXPLAINED {
                self.explained += 1;
            } else {
                entry.is_visible = Some(!is_hidden);
            }
        }
    }

    fn read_batch(&mut self, stop: &CancellationToken) -> Result<(), String> {
        let walker = match &mut self.walker {
            Some(walker) => walker,
            none => none.insert(walk(
                &self.root.real,
                self.depth,
                self.visitor.visits_folders(),
            )?),
        };
        let entries = walker.take_while(|_| !self.listing.is_full() && !stop.is_cancelled());
        self.batch = entries.flatten().take(BATCH).collect();
        Ok(())
    }
}

async fn is_visible(run: &Run, entry: &Entry, tool: &str) -> Result<bool, String> {
    for path in [Some(&entry.path), entry.target.as_ref()]
        .into_iter()
        .flatten()
    {
        if !may_show(run, path, tool).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// All under `root` that no ignore file excludes, by name. Links are listed but not followed.
fn walk(root: &Path, depth: Option<usize>, with_folders: bool) -> Result<Walker, String> {
    let mut above = root.ancestors().filter(|_| root.is_dir());
    above.try_for_each(tenon_text::check_ignore_files)?;
    let (refuse, refused) = mpsc::channel();
    let is_entered = move |entry: &ignore::DirEntry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        if is_folder && let Err(why) = tenon_text::check_ignore_files(entry.path()) {
            _ = refuse.send(Entry::new(entry.path().to_owned(), Err(why)));
            return false;
        }
        true
    };
    let walk = WalkBuilder::new(root)
        .hidden(false)
        // In a repository, this keeps the ignore files of the folders above it from applying.
        .require_git(repository_root(root).is_some())
        .filter_entry(move |entry| entry.file_name() != ".git" && is_entered(entry))
        .max_depth(depth)
        // Only neighbours are compared, so this is by name, without taking each path apart.
        .sort_by_file_path(|left, right| left.as_os_str().cmp(right.as_os_str()))
        .build();
    let refused = std::iter::from_fn(move || refused.try_recv().ok());
    let entries = walk.map(move |walked| entry(walked, with_folders));
    Ok(Box::new(entries.chain(refused.map(Some))))
}

fn entry(walked: Result<ignore::DirEntry, ignore::Error>, with_folders: bool) -> Option<Entry> {
    let found = match walked {
        Ok(found) => found,
        Err(error) => return failure(&error),
    };
    let kind = found.file_type()?;
    let is_wanted = if with_folders {
        found.depth() > 0
    } else {
        kind.is_file() || kind.is_symlink()
    };
    is_wanted.then(|| Entry::new(found.into_path(), Ok(kind)))
}

/// The path that could not be visited. A faulty line in an ignore file is skipped, as by git.
fn failure(error: &ignore::Error) -> Option<Entry> {
    match error {
        ignore::Error::WithDepth { err, .. } => failure(err),
        ignore::Error::WithPath { path, err } => {
            let why = err.io_error()?.kind().to_string();
            Some(Entry::new(path.clone(), Err(why)))
        }
        _ => None,
    }
}
