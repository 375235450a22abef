//! The folder, its index and its links.

use std::{path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use tenon_core::{BoxError, Run};
use tenon_index::{Index, Viewer};

use crate::{
    cache::PageCache,
    graph::{Graph, Node},
};

/// An agent's wiki. [`Wiki`](crate::Wiki) contributes it, for a front end's own commands.
#[derive(Clone)]
pub struct Vault {
    pub(crate) root: PathBuf,
    pub(crate) index: Index,
    pub(crate) context_tokens: u64,
    graph: Arc<Mutex<Arc<Graph>>>,
}

impl Vault {
    pub(crate) fn new(index: Index, context_tokens: u64) -> Self {
        Self {
            root: index.sources().roots().first().cloned().unwrap_or_default(),
            index,
            context_tokens,
            graph: Arc::default(),
        }
    }

    /// The index of its pages.
    pub fn index(&self) -> &Index {
        &self.index
    }

    /// The pages as they are now.
    pub(crate) async fn graph(&self) -> Result<Arc<Graph>, BoxError> {
        let vault = self.clone();
        let read = move || {
            let mut graph = vault.graph.lock();
            let files = if vault.root.is_dir() {
                vault.index.sources().files()
            } else {
                Vec::new()
            };
            let cache = PageCache::in_folder(vault.index.folder());
            *graph = Graph::build(&vault.root, files, graph.clone(), cache);
            graph.clone()
        };
        Ok(tokio::task::spawn_blocking(read).await?)
    }
}

/// The first `limit` of `pages` that `may_read` lets `tool` show.
pub(crate) async fn visible<'a>(
    run: &Run,
    tool: &str,
    graph: &'a Graph,
    pages: &[usize],
    limit: usize,
) -> Result<Vec<&'a Node>, BoxError> {
    let mut nodes = Vec::new();
    for &at in pages {
        if nodes.len() == limit {
            break;
        } else if Viewer::may_read(run, &graph.nodes[at].path, tool).await? {
            nodes.push(&graph.nodes[at]);
        }
    }
    Ok(nodes)
}

pub(crate) async fn read_page(path: PathBuf) -> std::io::Result<Vec<u8>> {
    let read = move || tenon_text::read_bytes(&path, tenon_text::LARGEST_WRITTEN);
    tokio::task::spawn_blocking(read).await?
}

impl Node {
    pub(crate) fn link(&self) -> String {
        format!("[[{}]]", tenon_text::one_line(&self.name, 500))
    }

    pub(crate) async fn text(&self) -> Result<String, String> {
        let cannot = |why: &str| format!("cannot read {}: {why}", self.link());
        match &self.page {
            None => Err(cannot("it is an attachment, not a page")),
            Some(Err(why)) => Err(cannot(why)),
            Some(Ok(_)) => {
                let bytes = read_page(self.path.clone()).await;
                let text = bytes
                    .map_err(|e| e.to_string())
                    .and_then(|b| crate::page::decode(&b));
                text.map_err(|why| cannot(&why))
            }
        }
    }
}
