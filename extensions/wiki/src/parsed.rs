//! What the pages said at an earlier run, so that each run need not read them all.

use std::{borrow::Cow, collections::HashMap, path::Path, sync::Arc};

use tenon_index::File;

use crate::{graph::Graph, page::Page};

/// Another version may read the same page otherwise.
const VERSION: &str = env!("CARGO_PKG_VERSION");
const FILE: &str = "pages.json";
const LARGEST: u64 = 1 << 30;
/// Fewer are read again sooner than all are saved.
const WORTH_SAVING: usize = 100;

/// Only a saving: whatever is wrong with the file, the pages are read instead.
pub(crate) struct Parsed<'a> {
    folder: &'a Path,
    /// By path, with the file's stamp. Loaded when first wanted.
    pages: Option<HashMap<String, (u64, Page)>>,
    missed: usize,
}

impl<'a> Parsed<'a> {
    pub fn in_folder(folder: &'a Path) -> Self {
        Self {
            folder,
            pages: None,
            missed: 0,
        }
    }

    /// The page in `file`, from `read` if it has changed.
    pub fn page(
        &mut self,
        file: &File,
        read: impl FnOnce() -> Result<Page, String>,
    ) -> Result<Arc<Page>, String> {
        let pages = self
            .pages
            .get_or_insert_with(|| load(self.folder).unwrap_or_default());
        match pages.remove(&*file.path.to_string_lossy()) {
            Some((stamp, page)) if stamp == file.stamp => Ok(Arc::new(page)),
            _ => read().inspect(|_| self.missed += 1).map(Arc::new),
        }
    }

    pub fn save(self, graph: &Graph) {
        // The index makes the folder, and says who may look into it.
        if self.missed < WORTH_SAVING || !self.folder.is_dir() {
            return;
        }
        let pages: HashMap<Cow<'_, str>, _> = graph
            .nodes
            .iter()
            .filter_map(|node| Some((node.path.to_string_lossy(), (node.stamp, node.readable()?))))
            .collect();
        if let Ok(bytes) = serde_json::to_vec(&(VERSION, pages)) {
            _ = tenon_workspace::write_atomically(&self.folder.join(FILE), &bytes);
        }
    }
}

fn load(folder: &Path) -> Option<HashMap<String, (u64, Page)>> {
    let bytes = tenon_text::read_bytes(&folder.join(FILE), LARGEST).ok()?;
    let (version, pages): (String, _) = serde_json::from_slice(&bytes).ok()?;
    (version == VERSION).then_some(pages)
}
