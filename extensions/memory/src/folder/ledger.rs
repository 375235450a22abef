//! What is kept beside the pages: the change under way, earlier changes, and what was forgotten.

use serde::{Deserialize, Serialize};

use super::{entry::Entry, page::Page};

const MAX_CHANGES: usize = 50;
const MAX_FORGOTTEN: usize = 200;

/// Adds, replaces or removes one item. Applying it twice is the same as once, and it names the
/// item by its text, so it neither needs nor disturbs the rest of the page.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Edit {
    pub page: String,
    pub old: Option<String>,
    pub new: Option<String>,
    /// The item that followed, so that an undo puts this one back in its place.
    pub before: Option<String>,
}

impl Edit {
    pub fn apply(&self, page: &mut Page) {
        match (&self.old, &self.new) {
            (None, Some(new)) => page.add(new, self.before.as_deref()),
            (Some(old), Some(new)) if page.position(old).is_some() => {
                page.add(new, Some(old));
                page.remove(old);
            }
            (Some(old), None) => page.remove(old),
            _ => {}
        }
    }

    pub fn reversed(&self) -> Self {
        let mut edit = self.clone();
        std::mem::swap(&mut edit.old, &mut edit.new);
        edit
    }
}

/// What a change did to one entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Changed {
    /// Its page; `index` for `SKILL.md`.
    pub page: String,
    /// What it said before; none if it was added.
    pub old: Option<String>,
    /// What it says now; none if it was removed.
    pub new: Option<String>,
}

impl From<&Edit> for Changed {
    fn from(edit: &Edit) -> Self {
        let text = |item: &Option<String>| item.as_ref().map(|item| Entry::parse(item).text);
        Self {
            page: edit.page.clone(),
            old: text(&edit.old),
            new: text(&edit.new),
        }
    }
}

impl std::fmt::Display for Changed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let page = &self.page;
        match (&self.old, &self.new) {
            (Some(old), Some(new)) => write!(f, "~ {page}: {old} → {new}"),
            (Some(old), None) => write!(f, "- {page}: {old}"),
            (None, new) => write!(f, "+ {page}: {}", new.as_deref().unwrap_or_default()),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Change {
    /// `curator`, or a tool.
    pub by: String,
    pub run: String,
    pub at: u64,
    pub edits: Vec<Edit>,
}

/// A text that earlier sessions may not bring back.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Forgotten {
    pub text: String,
    /// The run that removed it. Its message names the text, which does not count as stating it
    /// again.
    pub run: String,
    pub at: u64,
}

/// A committed change that may not have reached every page yet.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Unfinished {
    pub edits: Vec<Edit>,
    /// The files of the exchanges that it has dealt with.
    pub consumed: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    pub unfinished: Option<Unfinished>,
    /// Oldest first.
    pub history: Vec<Change>,
    pub forgotten: Vec<Forgotten>,
}

impl Ledger {
    pub fn trim(&mut self) {
        self.history
            .drain(..self.history.len().saturating_sub(MAX_CHANGES));
        self.forgotten
            .drain(..self.forgotten.len().saturating_sub(MAX_FORGOTTEN));
    }
}
