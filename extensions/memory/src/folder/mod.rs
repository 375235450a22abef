//! One user's memory on disk.

mod commit;
mod disk;
mod draft;
mod entry;
mod ledger;
mod page;
mod queue;

use std::path::{Path, PathBuf};

pub(crate) use draft::{Draft, Placed};
pub use entry::Entry;
pub(crate) use entry::{day_of, now, unmarked};
pub use ledger::Changed;
pub(crate) use ledger::Forgotten;
pub(crate) use page::{Block, INDEX, Kind, Page, page_name};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::error::{MemoryError, Result};

const LONGEST_PLAIN_NAME: usize = 32;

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
    if (1..=LONGEST_PLAIN_NAME).contains(&user.len()) && user.chars().all(is_plain) && !is_device {
        return user.to_owned();
    }
    let letters = user.chars().map(|c| c.to_ascii_lowercase());
    let hint: String = letters.filter(|&c| is_plain(c)).take(16).collect();
    let hint = if hint.is_empty() { "user" } else { &hint };
    let hash = format!("{:x}", Sha256::digest(user));
    format!("{hint}-{}", &hash[..24])
}

impl MemoryFolder {
    /// That of `user`, under the folder that was given to [`SkillMemory`](crate::SkillMemory).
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

    /// A file that is not for people.
    fn own(&self, name: &str) -> PathBuf {
        self.path.join(".state").join(name)
    }

    /// Reads it, and changes nothing.
    pub fn contents(&self) -> Result<Contents, MemoryError> {
        let draft = self.read()?;
        let pages = draft.pages.iter().map(|page| PageContents {
            name: page.name.clone(),
            text: page.body(),
            entries: page.items().map(Entry::parse).collect(),
        });
        let mut pending = self.pending_files()?;
        pending.retain(|file| !draft.consumed.contains(file));
        Ok(Contents {
            pages: pages.collect(),
            pending: pending.len(),
            versions: draft.ledger.history.len(),
            problems: draft.problems,
        })
    }

    /// Takes back the latest change by the curator or a tool, and keeps edits made by hand. Each
    /// call goes one further back. `None` if there is no change left.
    pub fn undo(&self) -> Result<Option<Undone>, MemoryError> {
        if !self.own("").exists() {
            return Ok(None);
        }
        self.change(|draft| {
            let Some(change) = draft.ledger.history.pop() else {
                return Ok(None);
            };
            let mut changes = Vec::new();
            let mut skipped = Vec::new();
            for edit in change.edits.iter().rev().map(ledger::Edit::reversed) {
                // The entry of a page that cannot be read would seem to have been edited by hand.
                self.read_page(&edit.page)?;
                let changed = Changed::from(&edit);
                changed.old.iter().for_each(|text| draft.bar(text, ""));
                changed.new.iter().for_each(|text| draft.lift_bar(text));
                if draft.apply(edit) {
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
    pub(crate) async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let folder = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&folder)).await;
        done.map_err(MemoryError::refused)?
    }
}
