//! The folders that a shell may be in, as `cd` moves it.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use tenon_kit::without_dots;

use super::Word;

const MAX_FOLDERS: usize = 8;
const MAX_LENGTH: usize = 512;

/// Never empty. `None` stands for a folder that is known only when the line runs.
#[derive(Clone, PartialEq)]
pub(crate) struct Folders(Vec<Option<Rc<Path>>>);

impl Folders {
    pub(super) fn at(folder: &Path) -> Self {
        Self(vec![Some(folder.into())])
    }

    pub(super) fn unknown() -> Self {
        Self(vec![None])
    }

    pub fn iter(&self) -> impl Iterator<Item = Option<&Path>> {
        self.0.iter().map(Option::as_deref)
    }

    pub(super) fn add(&mut self, other: &Self) {
        other
            .0
            .iter()
            .for_each(|folder| self.insert(folder.clone()));
    }

    fn insert(&mut self, folder: Option<Rc<Path>>) {
        // Comparing bytes is many times quicker than comparing a path's parts.
        let has = |wanted: Option<&Path>| {
            self.iter()
                .any(|own| own.map(Path::as_os_str) == wanted.map(Path::as_os_str))
        };
        if has(folder.as_deref()) {
            return;
        }
        if self.0.len() < MAX_FOLDERS {
            self.0.push(folder);
        } else if !has(None) {
            self.0.push(None);
        }
    }

    /// Where a change to `target` leads. After a link, `..` may go back or up, so both are kept.
    pub(super) fn enter(&self, target: &Word) -> Self {
        if !target.is_literal() || target.text == "-" {
            return Self::unknown();
        }
        let target = Path::new(&target.text);
        let mut entered = Self(Vec::new());
        for folder in self.iter() {
            let folder = folder.or(target.is_absolute().then_some(target));
            let physical = folder.map(|folder| folder.join(target));
            let physical = physical.filter(|path| path.as_os_str().len() <= MAX_LENGTH);
            let logical = physical.as_deref().map(without_dots);
            let real = |path: &Option<PathBuf>| path.as_ref()?.canonicalize().ok();
            if physical != logical && real(&physical) != real(&logical) {
                entered.insert(physical.map(Rc::from));
            }
            entered.insert(logical.map(Rc::from));
        }
        entered
    }
}
