//! A memory as it was read, with the edits that are to be made to it.

use super::{
    entry::{Entry, now},
    ledger::{Change, Changed, Edit, Forgotten, Ledger},
    page::{INDEX, Page, page_name},
};
use crate::words::{Words, plain};

/// An entry in its place.
#[derive(Debug, Clone)]
pub(crate) struct Placed {
    pub page: String,
    pub item: String,
    pub entry: Entry,
}

pub(crate) struct Draft {
    /// The index first.
    pub pages: Vec<Page>,
    pub ledger: Ledger,
    /// The files that could not be read, and why.
    pub problems: Vec<String>,
    pub edits: Vec<Edit>,
    /// The files of the exchanges that these edits deal with.
    pub consumed: Vec<String>,
}

impl Draft {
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

    pub fn entries(&self) -> impl Iterator<Item = Placed> {
        self.pages.iter().flat_map(|page| {
            page.items().map(|item| Placed {
                page: page.name.clone(),
                item: item.to_owned(),
                entry: Entry::parse(item),
            })
        })
    }

    pub fn has(&self, placed: &Placed) -> bool {
        self.page(&placed.page)
            .is_some_and(|page| page.position(&placed.item).is_some())
    }

    pub fn says(&self, text: &str) -> bool {
        let text = plain(text);
        self.entries()
            .any(|placed| plain(&placed.entry.text) == text)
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
    pub fn replace(&mut self, old: &Placed, new: Option<String>) {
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
    pub fn bar(&mut self, text: &str, run: &str) {
        self.lift_bar(text);
        self.ledger.forgotten.push(Forgotten {
            text: text.to_owned(),
            run: run.to_owned(),
            at: now(),
        });
    }

    pub fn lift_bar(&mut self, text: &str) {
        let text = plain(text);
        self.ledger
            .forgotten
            .retain(|forgotten| plain(&forgotten.text) != text);
    }

    /// What was forgotten or undone, and what was written here and then taken out by hand.
    pub fn barred(&self) -> Vec<Forgotten> {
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
        // What an entry still says, perhaps among other things, is not gone.
        written.retain(|gone| {
            let gone = Words::of(&gone.text);
            !present.iter().any(|entry| gone.percent_in(entry) == 100)
        });
        written
    }

    /// Makes the edits so far one step for `undo`.
    pub fn sign(&mut self, by: &str, run: &str) -> Vec<Changed> {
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
