//! All pages as they are at one moment, and where their links lead.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use icu_normalizer::ComposingNormalizerBorrowed;
use tenon_index::File;

use crate::{
    cache::PageCache,
    page::{Page, decode, is_page},
};

/// A page, or an attachment.
pub(crate) struct Node {
    pub path: PathBuf,
    /// Its path in the wiki, with `/`, and a page's without `.md`.
    pub name: String,
    /// Its folder's name, [`normalized`].
    folder: String,
    pub stamp: u64,
    /// `None` for an attachment.
    pub page: Option<Result<Arc<Page>, String>>,
    /// The other pages that it links to, and that link to it.
    pub links: Vec<usize>,
    pub backlinks: Vec<usize>,
}

impl Node {
    pub fn readable(&self) -> Option<&Page> {
        self.page.as_ref()?.as_deref().ok()
    }
}

/// A `usize` in it is a position in `nodes`.
#[derive(Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    by_path: HashMap<PathBuf, usize>,
    /// By the whole name, [`normalized`].
    by_name: HashMap<String, Vec<usize>>,
    /// For each end of a name that follows a `/`, the node nearest the top that has it.
    by_suffix: HashMap<String, usize>,
    by_normalized_suffix: HashMap<String, usize>,
    by_alias: HashMap<String, usize>,
}

/// A name as it is compared: in lower case, and in NFC, since macOS decomposes accents in names.
pub(crate) fn normalized(name: &str) -> String {
    let name = ComposingNormalizerBorrowed::new_nfc().normalize(name.trim());
    let name = name.to_lowercase().replace('\\', "/");
    name.strip_suffix(".md").unwrap_or(&name).to_owned()
}

impl Graph {
    /// Reads only the pages that have changed since `old`. It blocks.
    pub fn build(
        root: &Path,
        files: Vec<File>,
        old: Arc<Self>,
        mut cache: PageCache<'_>,
    ) -> Arc<Self> {
        let known = |file: &File| {
            old.position(&file.path)
                .map(|at| &old.nodes[at])
                .filter(|node| node.stamp == file.stamp)
        };
        if files.len() == old.nodes.len() && files.iter().all(|file| known(file).is_some()) {
            return old;
        }
        let mut graph = Self::default();
        for file in files {
            let read = || cache.page(&file, || Ok(Page::parse(&decode(&file.bytes()?)?)));
            let page = match known(&file) {
                Some(node) => node.page.clone(),
                None => (is_page(&file.path) || file.problem.is_some()).then(read),
            };
            graph.add(root, file, page);
        }
        for from in 0..graph.nodes.len() {
            let links = graph.nodes[from]
                .readable()
                .into_iter()
                .flat_map(|page| &page.links);
            let targets: Vec<_> = links
                .filter_map(|link| graph.resolve(&link.page, Some(from)))
                .collect();
            for to in targets {
                let is_new = graph.nodes[to].backlinks.last() != Some(&from);
                if to != from && is_new && graph.nodes[to].page.is_some() {
                    graph.nodes[from].links.push(to);
                    graph.nodes[to].backlinks.push(from);
                }
            }
        }
        cache.save(&graph);
        Arc::new(graph)
    }

    fn add(&mut self, root: &Path, file: File, page: Option<Result<Arc<Page>, String>>) {
        let at = self.nodes.len();
        let inside = file.path.strip_prefix(root).unwrap_or(&file.path);
        let name = if is_page(inside) {
            inside.with_extension("")
        } else {
            inside.to_owned()
        };
        let name = name
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/");
        let whole = normalized(&name);
        let depth = |name: &str| name.matches('/').count();
        for (suffixes, name) in [
            (&mut self.by_suffix, &name),
            (&mut self.by_normalized_suffix, &whole),
        ] {
            for (slash, _) in name.match_indices('/') {
                let best = suffixes.entry(name[slash + 1..].to_owned()).or_insert(at);
                if self
                    .nodes
                    .get(*best)
                    .is_some_and(|best| depth(name) < depth(&best.name))
                {
                    *best = at;
                }
            }
        }
        let folder = whole.rsplit_once('/').unwrap_or_default().0.to_owned();
        self.by_name.entry(whole).or_default().push(at);
        for alias in page.iter().flatten().flat_map(|page| &page.aliases) {
            self.by_alias.entry(normalized(alias)).or_insert(at);
        }
        self.by_path.insert(file.path.clone(), at);
        self.nodes.push(Node {
            path: file.path,
            name,
            folder,
            stamp: file.stamp,
            page,
            links: Vec::new(),
            backlinks: Vec::new(),
        });
    }

    pub fn position(&self, path: &Path) -> Option<usize> {
        self.by_path.get(path).copied()
    }

    /// Where a link on the page `from` leads: to the file at that path from the page's folder, or
    /// from the top; else to the one nearest the top whose path ends with it; else to an alias.
    pub fn resolve(&self, target: &str, from: Option<usize>) -> Option<usize> {
        let wanted = normalized(target);
        if wanted.is_empty() {
            return from;
        }
        let spelled = target.trim_end_matches(".md");
        let inside = |folder: &str| {
            let named = self.by_name.get(&joined(folder, &wanted))?.iter();
            named.min_by_key(|&&at| !self.nodes[at].name.ends_with(spelled))
        };
        let folder = from.map_or("", |from| &self.nodes[from].folder);
        let found = inside(folder)
            .or_else(|| inside(""))
            .or_else(|| self.by_suffix.get(spelled))
            .or_else(|| self.by_normalized_suffix.get(&wanted))
            .or_else(|| self.by_alias.get(&wanted));
        found.copied()
    }
}

/// `path` from `folder`, with `.` and `..` resolved.
fn joined(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    let folder = if path.starts_with('/') { "" } else { folder };
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
