//! Parsed pages, kept on disk so that each run need not read them all again.

use std::{borrow::Cow, collections::HashMap, path::Path, sync::Arc};

use tenon_index::File;

use crate::{graph::Graph, page::Page};

/// Another version may parse the same page differently.
const VERSION: &str = env!("CARGO_PKG_VERSION");
const FILE: &str = "pages.json";
const MAX_BYTES: u64 = 1 << 30;
/// With fewer misses than this, parsing them again is quicker than saving the whole cache.
const MIN_MISSES_TO_SAVE: usize = 100;

/// If anything is wrong with its file, the pages are parsed instead.
pub(crate) struct PageCache<'a> {
    folder: &'a Path,
    /// By path, with the file's stamp. Loaded on first use.
    pages: Option<HashMap<String, (u64, Page)>>,
    misses: usize,
}

impl<'a> PageCache<'a> {
    pub fn in_folder(folder: &'a Path) -> Self {
        Self {
            folder,
            pages: None,
            misses: 0,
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
            _ => read().inspect(|_| self.misses += 1).map(Arc::new),
        }
    }

    pub fn save(self, graph: &Graph) {
        // The folder is left to the index to create, which makes it private.
        if self.misses < MIN_MISSES_TO_SAVE || !self.folder.is_dir() {
            return;
        }
        let pages: HashMap<Cow<'_, str>, _> = graph
            .nodes
            .iter()
            .filter_map(|node| Some((node.path.to_string_lossy(), (node.stamp, node.readable()?))))
            .collect();
        if let Ok(bytes) = serde_json::to_vec(&(VERSION, pages)) {
            _ = tenon_kit::files::overwrite(&self.folder.join(FILE), &bytes);
        }
    }
}

fn load(folder: &Path) -> Option<HashMap<String, (u64, Page)>> {
    let bytes = tenon_text::read_bytes(&folder.join(FILE), MAX_BYTES).ok()?;
    let (version, pages): (String, _) = serde_json::from_slice(&bytes).ok()?;
    (version == VERSION).then_some(pages)
}
