//! A memory as it was read, with the edits that are to be made to it.

use super::{
    entry::{Entry, now},
    ledger::{Change, Changed, Edit, Forgotten, Ledger},
    page::{INDEX, Page, page_name},
};
use crate::words::{Words, normalized};

/// An entry, with its page and its list item as written.
#[derive(Debug, Clone)]
pub(crate) struct LocatedEntry {
    pub page: String,
    pub item: String,
    pub entry: Entry,
}

pub(crate) struct WorkingCopy {
    /// The index first.
    pub pages: Vec<Page>,
    pub ledger: Ledger,
    /// The files that could not be read, and why.
    pub problems: Vec<String>,
    pub edits: Vec<Edit>,
    /// The files of the exchanges that these edits deal with.
    pub consumed: Vec<String>,
}

impl WorkingCopy {
    /// The page that a model or a person means by `name`.
    pub fn page(&self, name: &str) -> Option<&Page> {
        let exact = name;
        let name = page_name(name);
        let mut pages = self.pages.iter();
        pages
            .clone()
            .find(|page| page.name == exact)
            .or_else(|| pages.find(|page| page_name(&page.name) == name))
    }

    pub fn entries(&self) -> impl Iterator<Item = LocatedEntry> {
        self.pages.iter().flat_map(|page| {
            page.items().map(|item| LocatedEntry {
                page: page.name.clone(),
                item: item.to_owned(),
                entry: Entry::parse(item),
            })
        })
    }

    pub fn has(&self, located: &LocatedEntry) -> bool {
        self.page(&located.page)
            .is_some_and(|page| page.position(&located.item).is_some())
    }

    pub fn has_text(&self, text: &str) -> bool {
        let text = normalized(text);
        self.entries()
            .any(|located| normalized(&located.entry.text) == text)
    }

    pub fn add(&mut self, page: &str, item: String) {
        let page = self
            .page(page)
            .map_or_else(|| page_name(page), |page| page.name.clone());
        self.apply(Edit {
            page,
            old: None,
            new: Some(item),
            before: None,
        });
    }

    /// Removes `old`, and puts `new` in its place if there is one.
    pub fn replace(&mut self, old: &LocatedEntry, new: Option<String>) {
        let before = self.page(&old.page).and_then(|p| p.item_after(&old.item));
        self.apply(Edit {
            page: old.page.clone(),
            old: Some(old.item.clone()),
            before: before.map(str::to_owned),
            new,
        });
    }

    /// Keeps `edit` only if it changes something, and says whether it did.
    pub fn apply(&mut self, edit: Edit) -> bool {
        let known = self.pages.iter().position(|page| page.name == edit.page);
        let mut page = match known {
            Some(at) => self.pages[at].clone(),
            None => Page::blank(&edit.page, ""),
        };
        let unchanged = page.clone();
        edit.apply(&mut page);
        if edit.old == edit.new || page == unchanged {
            return false;
        }
        match known {
            Some(at) => self.pages[at] = page,
            None if page.name == INDEX => self.pages.insert(0, page),
            None => self.pages.push(page),
        }
        self.edits.push(edit);
        true
    }

    /// Keeps earlier sessions from bringing `text` back.
    pub fn block(&mut self, text: &str, run: &str) {
        self.unblock(text);
        self.ledger.forgotten.push(Forgotten {
            text: text.to_owned(),
            run: run.to_owned(),
            at: now(),
        });
    }

    pub fn unblock(&mut self, text: &str) {
        let text = normalized(text);
        self.ledger
            .forgotten
            .retain(|forgotten| normalized(&forgotten.text) != text);
    }

    /// What was forgotten or undone, and what was written here and then taken out by hand.
    pub fn forgotten(&self) -> Vec<Forgotten> {
        let mut written: Vec<Forgotten> = Vec::new();
        for change in &self.ledger.history {
            for Changed { old, new, .. } in change.edits.iter().map(Changed::from) {
                written.retain(|earlier| Some(&earlier.text) != old.as_ref());
                let run = change.run.clone();
                let at = change.at;
                written.extend(new.map(|text| Forgotten { text, run, at }));
            }
        }
        let present: Vec<_> = self.entries().map(|p| Words::of(&p.entry.text)).collect();
        written.extend(self.ledger.forgotten.iter().cloned());
        // A text that a current entry still contains is not forgotten.
        written.retain(|gone| {
            let gone = Words::of(&gone.text);
            !present.iter().any(|entry| gone.percent_in(entry) == 100)
        });
        written
    }

    /// Makes the edits so far one step for `undo`.
    pub fn record_change(&mut self, by: &str, run: &str) -> Vec<Changed> {
        if !self.edits.is_empty() {
            self.ledger.history.push(Change {
                by: by.to_owned(),
                run: run.to_owned(),
                at: now(),
                edits: self.edits.clone(),
            });
        }
        self.edits.iter().map(Changed::from).collect()
    }
}
