//! The order and the rules by which both searches visit files.

use std::{
    fs::FileType,
    path::{Path, PathBuf},
    sync::mpsc,
};

use ignore::WalkBuilder;
use tenon_core::Run;
use tenon_kit::resolve_path;
use tokio_util::sync::CancellationToken;

use super::listing::Listing;
use crate::{
    blocking,
    instructions::repository_root,
    path::{ResolvedPath, may_show},
};

/// The disk is read on a blocking thread and hooks run on the runtime, this many files at a time.
const BATCH: usize = 512;

/// What a search does with each file that it may show.
pub(super) trait Visitor: Send {
    /// The tool's name, for the `may_read` hooks.
    fn tool(&self) -> &'static str;

    /// Whether it visits folders and links too.
    fn visits_folders(&self) -> bool;

    fn visit(&mut self, found: Found<'_>, listing: &mut Listing, stop: &CancellationToken);
}

pub(super) struct Found<'a> {
    pub(super) path: &'a Path,
    pub(super) is_folder: bool,
    /// Where the search began.
    pub(super) root: &'a ResolvedPath,
}

struct Entry {
    path: PathBuf,
    /// Its type, or why it could not be visited.
    kind: Result<FileType, String>,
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
    };
    loop {
        search = blocking::run(move |stop| {
            search.visit_batch(stop);
            search.read_batch(stop)?;
            Ok(search)
        })
        .await?;
        if search.batch.is_empty() {
            return Ok(search.listing);
        }
        for entry in std::mem::take(&mut search.batch) {
            if is_visible(run, &entry, tool).await? {
                search.batch.push(entry);
            } else if !entry.kind.is_ok_and(|kind| kind.is_dir()) {
                search.listing.hidden += 1;
            }
        }
    }
}

impl Search {
    fn visit_batch(&mut self, stop: &CancellationToken) {
        let root = &self.root;
        for Entry { path, kind } in &self.batch {
            if self.listing.is_full() || stop.is_cancelled() {
                break;
            }
            match kind {
                Ok(kind) => {
                    let is_folder = kind.is_dir();
                    let found = Found {
                        path,
                        is_folder,
                        root,
                    };
                    self.visitor.visit(found, &mut self.listing, stop);
                }
                Err(why) => self.listing.fail(&root.name_of(path), why),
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
    let is_link = entry.kind.as_ref().is_ok_and(FileType::is_symlink);
    Ok(may_show(run, &entry.path, tool).await?
        && (!is_link || may_show(run, &resolve_path(&entry.path, Path::new("")), tool).await?))
}

/// All under `root` that no ignore file excludes, by name. Links are listed but not followed.
fn walk(root: &Path, depth: Option<usize>, with_folders: bool) -> Result<Walker, String> {
    let mut above = root.ancestors().filter(|_| root.is_dir());
    above.try_for_each(tenon_text::check_ignore_files)?;
    let (refuse, refused) = mpsc::channel();
    let is_entered = move |entry: &ignore::DirEntry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        if is_folder && let Err(why) = tenon_text::check_ignore_files(entry.path()) {
            let path = entry.path().to_owned();
            let kind = Err(why);
            _ = refuse.send(Entry { path, kind });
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
        .sort_by_file_name(Ord::cmp)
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
        kind.is_file()
    };
    is_wanted.then(|| Entry {
        path: found.into_path(),
        kind: Ok(kind),
    })
}

/// The path that could not be visited. A faulty line in an ignore file is skipped, as by git.
fn failure(error: &ignore::Error) -> Option<Entry> {
    match error {
        ignore::Error::WithDepth { err, .. } => failure(err),
        ignore::Error::WithPath { path, err } => Some(Entry {
            path: path.clone(),
            kind: Err(err.io_error()?.kind().to_string()),
        }),
        _ => None,
    }
}
