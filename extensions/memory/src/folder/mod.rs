//! One user's memory on disk.

mod commit;
mod disk;
mod entry;
mod ledger;
mod page;
mod queue;
mod working_copy;

use std::path::{Path, PathBuf};

pub use entry::Entry;
pub(crate) use entry::{day_of, now, strip_list_marker};
pub use ledger::Changed;
pub(crate) use ledger::Forgotten;
pub(crate) use page::{Block, INDEX, Kind, Page, page_name};
use serde::Serialize;
use sha2::{Digest, Sha256};
pub(crate) use working_copy::{LocatedEntry, WorkingCopy};

use crate::error::{MemoryError, Result};

const MAX_PLAIN_NAME_LENGTH: usize = 32;

/// One user's memory. It needs no agent, and its methods block.
#[derive(Debug, Clone)]
pub struct MemoryFolder {
    path: PathBuf,
    name: String,
}

/// All that a [`MemoryFolder`] has.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Contents {
    /// The index first.
    pub pages: Vec<PageContents>,
    /// How many runs the curator has yet to read.
    pub pending: usize,
    /// How many changes can be undone.
    pub versions: usize,
    /// The files that could not be read, and why.
    pub problems: Vec<String>,
}

/// One Markdown file.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PageContents {
    /// Its name; `index` for `SKILL.md`.
    pub name: String,
    /// Its Markdown, less the front matter.
    pub text: String,
    /// The items of its lists.
    pub entries: Vec<Entry>,
}

/// What [`MemoryFolder::undo`] did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Undone {
    /// Whose change it was: `curator`, `remember` or `forget`.
    pub by: String,
    /// When that was made, in milliseconds since the Unix epoch.
    pub at: u64,
    /// What undoing it changed.
    pub changes: Vec<Changed>,
    /// What it would have changed too, had a person not edited the entry since.
    pub skipped: Vec<Changed>,
}

impl std::fmt::Display for Undone {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Undid a change of {} by `{}`.", day_of(self.at), self.by)?;
        self.changes
            .iter()
            .try_for_each(|change| write!(f, "\n{change}"))?;
        let mut skipped = self.skipped.iter();
        skipped.try_for_each(|change| write!(f, "\nNot done, as it was edited by hand: {change}"))
    }
}

/// A valid skill name that no other id has, also where the file system ignores case.
fn folder_name(user: &str) -> String {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_device = matches!(
        user.trim_end_matches(|c: char| c.is_ascii_digit()),
        "aux" | "com" | "con" | "lpt" | "nul" | "prn"
    );
    if (1..=MAX_PLAIN_NAME_LENGTH).contains(&user.len()) && user.chars().all(is_plain) && !is_device
    {
        return user.to_owned();
    }
    let letters = user.chars().map(|c| c.to_ascii_lowercase());
    let hint: String = letters.filter(|&c| is_plain(c)).take(16).collect();
    let hint = if hint.is_empty() { "user" } else { &hint };
    let hash = format!("{:x}", Sha256::digest(user));
    format!("{hint}-{}", &hash[..24])
}

impl MemoryFolder {
    /// The memory of `user`, under the folder that was given to
    /// [`SkillMemory`](crate::SkillMemory).
    pub fn new(root: impl AsRef<Path>, user: &str) -> Self {
        Self::named(root.as_ref(), folder_name(user))
    }

    fn named(root: &Path, name: String) -> Self {
        let path = root.join(&name);
        Self { path, name }
    }

    /// Where it is, or will be once it has something.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The path of an internal file.
    fn state_path(&self, name: &str) -> PathBuf {
        self.path.join(".state").join(name)
    }

    /// Reads it, and changes nothing.
    pub fn contents(&self) -> Result<Contents, MemoryError> {
        let copy = self.read()?;
        let pages = copy.pages.iter().map(|page| PageContents {
            name: page.name.clone(),
            text: page.body(),
            entries: page.items().map(Entry::parse).collect(),
        });
        let mut pending = self.pending_files()?;
        pending.retain(|file| !copy.consumed.contains(file));
        Ok(Contents {
            pages: pages.collect(),
            pending: pending.len(),
            versions: copy.ledger.history.len(),
            problems: copy.problems,
        })
    }

    /// Takes back the latest change by the curator or a tool, and keeps edits made by hand. Each
    /// call goes one further back. `None` if there is no change left.
    pub fn undo(&self) -> Result<Option<Undone>, MemoryError> {
        if !self.state_path("").exists() {
            return Ok(None);
        }
        self.change(|copy| {
            let Some(change) = copy.ledger.history.pop() else {
                return Ok(None);
            };
            let mut changes = Vec::new();
            let mut skipped = Vec::new();
            for edit in change.edits.iter().rev().map(ledger::Edit::reversed) {
                // The entry of a page that cannot be read would seem to have been edited by hand.
                self.read_page(&edit.page)?;
                let changed = Changed::from(&edit);
                changed.old.iter().for_each(|text| copy.block(text, ""));
                changed.new.iter().for_each(|text| copy.unblock(text));
                if copy.apply(edit) {
                    changes.push(changed)
                } else {
                    skipped.push(changed)
                }
            }
            Ok(Some(Undone {
                by: change.by,
                at: change.at,
                changes,
                skipped,
            }))
        })
    }

    /// Does `work` on a thread that may block.
    pub(crate) async fn run_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let folder = self.clone();
        let (sender, receiver) = tokio::sync::oneshot::channel();
        // Boxed, so that tokio's task code is compiled once and not for every caller.
        let job: Box<dyn FnOnce() + Send> = Box::new(move || drop(sender.send(work(&folder))));
        let finished = tokio::task::spawn_blocking(job).await;
        finished.map_err(MemoryError::refused)?;
        receiver.await.map_err(MemoryError::refused)?
    }
}
