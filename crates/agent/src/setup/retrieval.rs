//! Retrieval and the wiki, each on when its table is set.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use tenon_core::AgentBuilder;
use tenon_index::Surroundings;
use tenon_rag::Rag;
use tenon_wiki::Wiki;

use super::{Config, config::Layer};

type Tables = std::collections::BTreeMap<String, Map<String, Value>>;

/// The variables that hold the keys of embeddings services.
pub(super) fn key_variables(layer: &Layer) -> impl Iterator<Item = String> {
    let variable = |name| layer.get(&["ext", name, "embeddings", "api_key_env"]);
    let set = ["rag", "wiki"].into_iter().filter_map(variable);
    set.filter_map(|value| value.as_str().map(str::to_owned))
}

impl Config {
    /// The table is a script's or a process's if one has that name.
    pub(super) fn has_table(&self, name: &str) -> bool {
        self.get(&["ext", name]).is_some() && self.found.iter().all(|found| found.name != name)
    }

    pub(super) fn with_retrieval(
        &self,
        mut builder: AgentBuilder,
        tables: &mut Tables,
    ) -> AgentBuilder {
        let variables = self.setup.variables.clone();
        let around =
            Surroundings::new(&self.setup.folders.cache).variables(move |name| variables(name));
        #[cfg(feature = "local")]
        let around = match self.setup.on_download.clone() {
            Some(show) => around.on_download(move |at| show(at)),
            None => around,
        };
        let mut embeddings = None;
        if let Some(table) = tables.get_mut("rag").filter(|_| self.has_table("rag")) {
            self.place_paths("rag", table);
            embeddings = table.get("embeddings").cloned();
            let rag = Rag::new([self.base_of(&["ext", "rag"])]);
            builder = builder.with_context_provider(rag.surroundings(around.clone()));
        }
        if let Some(table) = tables.get_mut("wiki").filter(|_| self.has_table("wiki")) {
            self.place_paths("wiki", table);
            if let Some(embeddings) = embeddings {
                table.entry("embeddings").or_insert(embeddings);
            }
            let wiki = Wiki::new(self.base_of(&["ext", "wiki"]).join("wiki"));
            builder = builder.with_context_provider(wiki.surroundings(around));
        }
        builder
    }

    fn place_paths(&self, name: &str, table: &mut Map<String, Value>) {
        for (key, value) in table {
            match (&**key, value) {
                ("paths", Value::Array(paths)) => paths
                    .iter_mut()
                    .for_each(|p| self.place(&["ext", name, key], p)),
                ("path" | "index", path) => self.place(&["ext", name, key], path),
                ("embeddings", Value::Object(embeddings)) => {
                    let path = embeddings.get_mut("path").into_iter();
                    path.for_each(|path| self.place(&["ext", name, key, "path"], path));
                }
                _ => {}
            }
        }
    }

    /// `docs` means the project's, though the file that says so is in `.tenon`. What only exists
    /// beside that file is taken from there, as other paths in config are.
    fn place(&self, key: &[&str], value: &mut Value) {
        let Some(path) = value.as_str().map(Path::new) else {
            return;
        };
        let [usual, beside] = [&self.base_of(key), self.merged.folder_of(key)]
            .map(|base| self.setup.folders.expand(base, path));
        let path = if !usual.exists() && beside.exists() {
            beside
        } else {
            usual
        };
        *value = path.to_string_lossy().into();
    }

    /// The root of the project whose config sets `key`, or else the working folder.
    fn base_of(&self, key: &[&str]) -> PathBuf {
        let folder = self.merged.folder_of(key);
        let mut roots = self.projects.iter().map(|project| project.root());
        let root = roots.find(|root| root.join(".tenon") == folder);
        root.unwrap_or(&self.setup.folder).to_owned()
    }
}
