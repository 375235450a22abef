//! Resolves the settings that extensions say are paths.

use std::path::{Path, PathBuf};

use tenon_kit::bundled::{Description, Role, Table};

use super::{Config, pattern, under_extension};
use crate::setup::Project;

impl Config {
    /// The extension's table, if it is set, with its paths resolved.
    pub(crate) fn resolved_table(&self, description: &Description) -> Option<Table> {
        let mut table = self.keys.ext.get(&description.name)?.clone();
        for (key, _, path) in self.paths(description) {
            if let Some(value) = pattern::value_mut(&mut table, &key) {
                *value = path.to_string_lossy().into();
            }
        }
        Some(table)
    }

    /// The resolved path at `key` in the extension's table, unless its text is blank.
    pub(crate) fn path_at(&self, description: &Description, key: &[&str]) -> Option<PathBuf> {
        let mut paths = self.paths(description).into_iter();
        let (_, text, path) = paths.find(|(other, ..)| other == key)?;
        (!text.trim().is_empty()).then_some(path)
    }

    /// The root of the project whose config sets `key`, or else the working folder.
    pub(crate) fn root_of(&self, key: &[&str]) -> &Path {
        let project = self.merged.project_of(key, &self.projects);
        project.map_or(&self.setup.folder, Project::root)
    }

    /// Each path's key, its text as it was written, and where it leads.
    fn paths(&self, description: &Description) -> Vec<(Vec<String>, &str, PathBuf)> {
        let Some(table) = self.keys.ext.get(&description.name) else {
            return Vec::new();
        };
        let mut paths = Vec::new();
        for described in &description.keys {
            for (key, text) in pattern::texts(table, &described.pattern) {
                let whole_key = under_extension(&description.name, &key);
                let path = self.resolve(&whole_key, text, described.role);
                paths.extend(path.map(|path| (key, text, path)));
            }
        }
        paths
    }

    fn resolve(&self, key: &[&str], text: &str, role: Role) -> Option<PathBuf> {
        let from = |base: &Path| self.setup.folders.expand(base, text.as_ref());
        // A table from `set_table` is in no file.
        let beside_file = || from(self.merged.folder_of(key).unwrap_or(&self.setup.folder));
        match role {
            Role::Path => Some(beside_file()),
            Role::PathIf(is_path) => is_path(text).then(beside_file),
            Role::ProjectPath => {
                let from_root = from(self.root_of(key));
                let is_only_beside_file = !from_root.exists() && beside_file().exists();
                Some(if is_only_beside_file {
                    beside_file()
                } else {
                    from_root
                })
            }
            _ => None,
        }
    }
}
