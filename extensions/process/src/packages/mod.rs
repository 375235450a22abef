//! The Python and npm packages that an extension declares, and the folder that they are put in.

mod install;
mod settings;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tenon_core::ConfigError;

use crate::Manifest;

const PYTHON_FOLDER: &str = "site-packages";
const NPM_FOLDER: &str = "node_modules";
/// Where `node_modules` in an extension's folder leads, for a program that is not on the SDK.
const NPM_LINK: &str = ".packages/node_modules";
const PYTHON_LOCK: &str = "python.lock";
const NPM_LOCK: &str = "npm.lock";
/// In each of the two folders: the dependencies that it was installed for, one to a line.
const INSTALLED: &str = ".installed";

/// The packages that an extension needs, by name and version as pip and npm take them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Dependencies {
    /// Such as `humanize>=4`.
    pub python: Vec<String>,
    /// Such as `ms@2`.
    pub npm: Vec<String>,
}

impl Dependencies {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.python.is_empty() && self.npm.is_empty()
    }

    /// Refuses options, paths and addresses: they would steer an installer that has the user's logins.
    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        let wrong_python = self.python.iter().find(|it| !is_python_requirement(it));
        let wrong_npm = self.npm.iter().find(|it| split_npm(it).is_none());
        let (wrong, example) = match (wrong_python, wrong_npm) {
            (Some(wrong), _) => (wrong, "humanize>=4"),
            (_, Some(wrong)) => (wrong, "ms@2"),
            _ => return Ok(()),
        };
        let why = format!("{wrong:?} is not a registry's package, such as \"{example}\"");
        Err(ConfigError::new(["dependencies"], why))
    }
}

fn is_made_of(text: &str, signs: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || signs.contains(c);
    text.chars().all(is_allowed)
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric()) && is_made_of(name, "-_.")
}

fn is_python_requirement(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && is_made_of(text, "-_.[],<>=!~*+;'\"() ")
}

/// The name and the range of `@scope/name@range`.
fn split_npm(text: &str) -> Option<(&str, &str)> {
    let (name, range) = match text.rsplit_once('@') {
        None | Some(("", _)) => (text, "*"),
        Some(both) => both,
    };
    let is_valid = match name.strip_prefix('@') {
        Some(scoped) => scoped.split('/').count() == 2 && scoped.split('/').all(is_name),
        None => is_name(name),
    };
    let is_range = !range.starts_with('.') && is_made_of(range, "-_.<>=^~*+| ");
    (is_valid && is_range).then_some((name, range))
}

/// Where an extension's packages are: `.packages` in its folder, or `NAME.packages` beside its file.
#[derive(Debug, Clone)]
pub struct Packages {
    extension: PathBuf,
    folder: PathBuf,
}

impl Packages {
    /// Those of the extension at `path`, installed or not.
    pub fn of(path: impl Into<PathBuf>) -> Self {
        let extension = path.into();
        let folder = if Manifest::is_single_file(&extension) {
            extension.with_extension("packages")
        } else {
            extension.join(".packages")
        };
        Self { extension, folder }
    }

    /// Their folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether `folder` is one that an installer filled. It changes only together with a lock file.
    pub fn is_installed_tree(folder: &Path) -> bool {
        let has_name = folder.ends_with(PYTHON_FOLDER) || folder.ends_with(NPM_FOLDER);
        let is_npm_link = || folder.read_link().is_ok_and(|to| to == Path::new(NPM_LINK));
        has_name && (folder.join(INSTALLED).is_file() || is_npm_link())
    }

    /// What installing writes.
    pub fn changed_paths(&self) -> [PathBuf; 2] {
        [self.folder.clone(), self.extension.join(NPM_FOLDER)]
    }

    /// The two files that pin their versions. Where one exists, installing follows it.
    pub fn locks(&self) -> [PathBuf; 2] {
        [PYTHON_LOCK, NPM_LOCK].map(|name| self.folder.join(name))
    }

    pub(crate) fn python_folder(&self) -> PathBuf {
        self.folder.join(PYTHON_FOLDER)
    }

    pub(crate) fn npm_folder(&self) -> PathBuf {
        self.folder.join(NPM_FOLDER)
    }

    /// The dependencies that are not installed as they are declared now.
    pub(crate) fn missing(&self, declared: &Dependencies) -> Vec<String> {
        let mut missing = Vec::new();
        for (wanted, folder) in [
            (&declared.python, self.python_folder()),
            (&declared.npm, self.npm_folder()),
        ] {
            let installed = tenon_text::read(&folder.join(INSTALLED)).unwrap_or_default();
            let is_missing = |it: &&String| !installed.lines().any(|line| line == *it);
            missing.extend(wanted.iter().filter(is_missing).cloned());
        }
        missing
    }
}
