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
    place::{Place, may_show},
};

/// The disk is read on a blocking thread and hooks run on the runtime, this many files at a turn.
const BATCH: usize = 512;

/// What a search does with each thing that it may show.
pub(super) trait Visitor: Send + 'static {
    const TOOL: &'static str;
    /// Whether it shows folders and links too.
    const LISTS: bool;

    fn visit(&mut self, found: Found<'_>, listing: &mut Listing, stop: &CancellationToken);
}

pub(super) struct Found<'a> {
    pub(super) path: &'a Path,
    pub(super) is_folder: bool,
    /// Where the search began.
    pub(super) root: &'a Place,
}

struct Entry {
    path: PathBuf,
    /// Or why it could not be visited.
    kind: Result<FileType, String>,
}

/// Visits what is under `root` and is neither ignored nor hidden, until `listing` is full.
pub(super) async fn search<V: Visitor>(
    run: &Run,
    root: Place,
    depth: Option<usize>,
    visitor: V,
    listing: Listing,
) -> Result<Listing, String> {
    let mut state = (None, root, visitor, listing);
    let mut batch: Vec<Entry> = Vec::new();
    loop {
        (state, batch) = blocking::run(move |stop| {
            let (walker, root, visitor, listing) = &mut state;
            for Entry { path, kind } in &batch {
                if listing.is_full() || stop.is_cancelled() {
                    break;
                }
                match kind {
                    Ok(kind) => visitor.visit(
                        Found {
                            path,
                            is_folder: kind.is_dir(),
                            root,
                        },
                        listing,
                        stop,
                    ),
                    Err(why) => listing.fail(&root.name_of(path), why),
                }
            }
            let walker = match walker {
                Some(walker) => walker,
                None => walker.insert(walk::<V>(&root.real, depth)?),
            };
            let going_on = walker.take_while(|_| !listing.is_full() && !stop.is_cancelled());
            let next = going_on.flatten().take(BATCH).collect();
            Ok((state, next))
        })
        .await?;
        if batch.is_empty() {
            return Ok(state.3);
        }
        for entry in std::mem::take(&mut batch) {
            if is_visible(run, &entry, V::TOOL).await? {
                batch.push(entry);
            } else if !entry.kind.is_ok_and(|kind| kind.is_dir()) {
                state.3.hidden += 1;
            }
        }
    }
}

async fn is_visible(run: &Run, entry: &Entry, tool: &str) -> Result<bool, String> {
    let is_link = entry.kind.as_ref().is_ok_and(FileType::is_symlink);
    Ok(may_show(run, &entry.path, tool).await?
        && (!is_link || may_show(run, &resolve_path(&entry.path, Path::new("")), tool).await?))
}

/// All under `root` that no ignore file excludes, by name. Links are listed but not followed.
fn walk<V: Visitor>(
    root: &Path,
    depth: Option<usize>,
) -> Result<impl Iterator<Item = Option<Entry>> + use<V>, String> {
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
    Ok(walk.map(entry::<V>).chain(refused.map(Some)))
}

fn entry<V: Visitor>(walked: Result<ignore::DirEntry, ignore::Error>) -> Option<Entry> {
    let found = match walked {
        Ok(found) => found,
        Err(error) => return failure(&error),
    };
    let kind = found.file_type()?;
    let is_wanted = if V::LISTS {
        found.depth() > 0
    } else {
        kind.is_file()
    };
    is_wanted.then(|| Entry {
        path: found.into_path(),
        kind: Ok(kind),
    })
}

/// The place that could not be visited. A faulty line in an ignore file is passed over, as by git.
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
