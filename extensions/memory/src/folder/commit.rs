//! Reading and changing a folder as a whole.
//!
//! A change is committed by one write, to the ledger. The pages are written afterwards, and whoever
//! finds a change unfinished completes it, so a process may die at any point.

use std::{collections::BTreeSet, path::PathBuf};

use super::{
    MemoryFolder,
    disk::{self, Lock, Staged},
    ledger::{Ledger, Unfinished},
    page::{INDEX, Page},
    working_copy::WorkingCopy,
};
use crate::error::{MemoryError, Result};

const INDEX_FILE: &str = "SKILL.md";
const LEDGER: &str = "ledger.json";
const LOCK: &str = "write.lock";
const MAX_TRIES: usize = 20;

impl MemoryFolder {
    /// Reads the memory, and writes nothing. A file that cannot be read is left out, and named in
    /// `problems`.
    pub(crate) fn read(&self) -> Result<WorkingCopy> {
        let _lock = Lock::share(&self.state_path(LOCK))?;
        let ledger = disk::read_json::<Ledger>(&self.state_path(LEDGER));
        let problem = ledger.as_ref().err().map(ToString::to_string);
        let mut copy = self.load(ledger.ok().flatten().unwrap_or_default())?;
        copy.problems.extend(problem);
        if let Some(unfinished) = copy.ledger.unfinished.clone() {
            for edit in unfinished.edits {
                copy.apply(edit);
            }
            copy.consumed = unfinished.consumed;
        }
        Ok(copy)
    }

    /// Runs `decide` on the current pages, and stores all of its edits. If it fails, none is
    /// stored.
    pub(crate) fn change<T>(
        &self,
        decide: impl FnOnce(&mut WorkingCopy) -> Result<T>,
    ) -> Result<T> {
        disk::make_folder(&self.state_path(""))?;
        let _lock = Lock::take(&self.state_path(LOCK))?;
        disk::remove_drafts(&self.path);
        disk::remove_drafts(&self.state_path(""));
        let mut ledger = disk::read_json(&self.state_path(LEDGER))?.unwrap_or_default();
        self.finish(&mut ledger)?;
        let mut copy = self.load(ledger)?;
        let decided = decide(&mut copy)?;
        // A change that could not be finished would stand in the way of every later one.
        for page in copy.edits.iter().flat_map(|edit| [&edit.page, INDEX]) {
            self.read_page(page)?;
        }
        let mut ledger = copy.ledger;
        let edits = copy.edits;
        let consumed = copy.consumed;
        ledger.unfinished = Some(Unfinished { edits, consumed });
        ledger.trim();
        disk::write_json(&self.state_path(LEDGER), &ledger)?;
        self.finish(&mut ledger)?;
        Ok(decided)
    }

    /// Completes a change that a killed process had committed. It fails if the ledger cannot be
    /// used.
    pub(crate) fn recover(&self) -> Result<()> {
        let ledger = disk::read_json::<Ledger>(&self.state_path(LEDGER))?;
        if ledger.is_some_and(|ledger| ledger.unfinished.is_some()) {
            self.change(|_| Ok(()))
        } else {
            Ok(())
        }
    }

    fn finish(&self, ledger: &mut Ledger) -> Result<()> {
        let Some(Unfinished { edits, consumed }) = ledger.unfinished.take() else {
            return Ok(());
        };
        let edit = |page: &mut Page| {
            let name = page.name.clone();
            let own = edits.iter().filter(|edit| edit.page == name);
            own.for_each(|edit| edit.apply(page));
        };
        let mut others: BTreeSet<_> = edits.iter().map(|edit| edit.page.as_str()).collect();
        others.remove(INDEX);
        for page in &others {
            self.rewrite(page, edit)?;
        }
        if !edits.is_empty() {
            self.rewrite(INDEX, |index| {
                edit(index);
                for page in &others {
                    index.set_link(page, self.page_path(page).is_ok_and(|path| path.exists()));
                }
            })?;
        }
        consumed
            .iter()
            .try_for_each(|file| self.remove_exchange(file))?;
        disk::write_json(&self.state_path(LEDGER), ledger)
    }

    /// An editor takes no lock, so the file is looked at again just before it is replaced.
    fn rewrite(&self, name: &str, edit: impl Fn(&mut Page)) -> Result<()> {
        let path = self.page_path(name)?;
        for _ in 0..MAX_TRIES {
            let found = self.read_page(name)?;
            let mut page = found
                .clone()
                .unwrap_or_else(|| Page::blank(name, &self.name));
            edit(&mut page);
            if found.as_ref() == Some(&page) {
                return Ok(());
            }
            page.add_front_matter(&self.name);
            let is_kept = name == INDEX || !page.is_blank();
            let staged = is_kept.then(|| Staged::new(&path, &page.bytes()));
            let staged = staged.transpose()?;
            if self.read_page(name)? == found {
                return staged.map_or_else(|| disk::remove(&path), Staged::put_in_place);
            }
        }
        Err(MemoryError::at(&path, "another program keeps changing it"))
    }

    fn load(&self, ledger: Ledger) -> Result<WorkingCopy> {
        let mut pages = Vec::new();
        let mut problems = Vec::new();
        let files = disk::names(&self.path)?;
        let others = files.iter().filter(|file| *file != INDEX_FILE);
        let (clashing, others): (Vec<_>, Vec<_>) = others
            .filter_map(|file| file.strip_suffix(".md"))
            .partition(|name| *name == INDEX);
        if !clashing.is_empty() {
            let why = format!("the index is {INDEX_FILE}: give this page another name");
            problems.push(MemoryError::at(&self.path.join("index.md"), why).to_string());
        }
        for name in [INDEX].into_iter().chain(others) {
            match self.read_page(name) {
                Ok(page) => pages.extend(page),
                Err(error) => problems.push(error.to_string()),
            }
        }
        Ok(WorkingCopy {
            pages,
            ledger,
            problems,
            edits: Vec::new(),
            consumed: Vec::new(),
        })
    }

    pub(super) fn read_page(&self, name: &str) -> Result<Option<Page>> {
        let path = self.page_path(name)?;
        let Some(bytes) = disk::read(&path)? else {
            return Ok(None);
        };
        let text = tenon_text::decode(&bytes).map_err(|error| MemoryError::at(&path, error))?;
        let has_bom = bytes.starts_with(b"\xEF\xBB\xBF");
        Ok(Some(Page::parse(name, &text, has_bom)))
    }

    /// The name may come from the ledger, which may have come with a project.
    fn page_path(&self, name: &str) -> Result<PathBuf> {
        match name {
            INDEX => Ok(self.path.join(INDEX_FILE)),
            _ if name.contains(std::path::is_separator) => {
                let why = format!("{name:?} is not the name of a page");
                Err(MemoryError::at(&self.state_path(LEDGER), why))
            }
            _ => Ok(self.path.join(format!("{name}.md"))),
        }
    }
}
