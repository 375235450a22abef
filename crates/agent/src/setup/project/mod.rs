//! A project's files are someone else's code: they load only as they were when they were trusted.

pub(super) mod pins;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use pins::Hashes;
use serde_json::Value;
use tenon_command_hooks::HookFile;

use super::{Folders, SetupError, discover::is_leftover, files, mcp};

pub(super) const HOOK_FILES: [&str; 3] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
];

/// A folder with config, extensions or command hooks of its own.
#[derive(Debug, Clone)]
pub struct Project {
    root: PathBuf,
    pins: PathBuf,
    /// False where `.tenon` is the user's own folder.
    has_own_folder: bool,
    /// False in the user's home, whose hooks are the user's.
    has_own_hooks: bool,
    /// Taken once, so that what a person was shown is what is trusted and loaded.
    hashes: OnceLock<Hashes>,
}

/// Whether a [`Project`] may be loaded.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Standing {
    /// It was never trusted.
    Untrusted,
    /// It is as it was when it was trusted.
    Trusted,
    /// These files were added, changed or removed since.
    Changed(Vec<String>),
}

impl Project {
    /// The project whose folder is `root`, whether or not it has any files yet.
    pub fn at(root: &Path, folders: &Folders) -> Self {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let root = real(root);
        Self {
            pins: pins::path(folders, &root),
            has_own_folder: real(&root.join(".tenon")) != real(&folders.config),
            has_own_hooks: folders.home.as_deref().map(real).as_ref() != Some(&root),
            hashes: OnceLock::new(),
            root,
        }
    }

    /// The projects that apply in `folder`, outermost first: it and those above it in its
    /// repository, and any above that were trusted.
    pub fn around(folder: &Path, folders: &Folders) -> Vec<Self> {
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let repository = folder.ancestors().position(|f| f.join(".git").exists());
        let each = folder.ancestors().map(|root| Self::at(root, folders));
        let applying = each.enumerate().filter(|(up, project)| {
            project.pins.exists() || (*up <= repository.unwrap_or(0) && !project.parts().is_empty())
        });
        let mut projects: Vec<_> = applying.map(|(_, project)| project).collect();
        projects.reverse();
        projects
    }

    /// Its folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Its config, extensions and files of hooks, by their paths in it. Nothing is hashed for this.
    pub fn parts(&self) -> Vec<String> {
        self.part_paths()
            .iter()
            .map(|path| self.name_of(path))
            .collect()
    }

    /// Every file that trusting it pins.
    pub fn files(&self) -> Result<Vec<String>, SetupError> {
        Ok(self.hashes()?.keys().cloned().collect())
    }

    /// Compares its files with those that were trusted.
    pub fn standing(&self) -> Result<Standing, SetupError> {
        let Some(pinned) = pins::load(&self.pins)? else {
            return Ok(Standing::Untrusted);
        };
        let now = self.hashes()?;
        let names: BTreeSet<_> = now.keys().chain(pinned.keys()).collect();
        let changed = names.into_iter().filter(|n| now.get(*n) != pinned.get(*n));
        let changed: Vec<_> = changed.cloned().collect();
        Ok(if changed.is_empty() {
            Standing::Trusted
        } else {
            Standing::Changed(changed)
        })
    }

    /// Trusts its files as they are.
    pub fn trust(&self) -> Result<(), SetupError> {
        match self.hashes()? {
            hashes if hashes.is_empty() => self.distrust().map(drop),
            hashes => pins::save(&self.pins, &self.root, hashes),
        }
    }

    /// Forgets that it was trusted. Says whether it was.
    pub fn distrust(&self) -> Result<bool, SetupError> {
        let was_trusted = files::is_there(&self.pins)?;
        if was_trusted {
            std::fs::remove_file(&self.pins).map_err(|error| SetupError::at(&self.pins, error))?;
        }
        Ok(was_trusted)
    }

    pub(super) fn has_own_folder(&self) -> bool {
        self.has_own_folder
    }

    /// One hash for all its files.
    pub(super) fn digest(&self) -> Result<String, SetupError> {
        Ok(pins::hash(format!("{:?}", self.hashes()?).as_bytes()))
    }

    /// The file's bytes, if they are those that were hashed.
    pub(super) fn pinned(&self, path: &Path) -> Result<Option<Vec<u8>>, SetupError> {
        let name = self.name_of(path);
        let Some(pinned) = self.hashes()?.get(&name) else {
            return Ok(None);
        };
        let bytes = files::read(path)?.filter(|bytes| hash_of(&name, bytes) == *pinned);
        let changed = || SetupError::at(path, "it changed while it was being loaded: try again");
        bytes.ok_or_else(changed).map(Some)
    }

    pub(super) fn hook_files(&self) -> Result<Vec<HookFile>, SetupError> {
        let mut parsed = Vec::new();
        for path in HOOK_FILES.map(|name| self.root.join(name)) {
            if let Some(bytes) = self.pinned(&path)? {
                parsed.push(HookFile::parse(&path, &bytes).map_err(SetupError::from_display)?);
            }
        }
        Ok(parsed)
    }

    /// All that a change to which matters, as paths that may be folders.
    pub(super) fn watched(&self, is_trusted_anyway: bool) -> Vec<PathBuf> {
        if !is_trusted_anyway && !self.pins.exists() {
            return vec![self.pins.clone()];
        }
        let mut paths = self.part_paths();
        let scripts: Vec<_> = paths
            .iter()
            .flat_map(|path| self.scripts_of(path))
            .collect();
        paths.extend(scripts);
        paths.push(self.pins.clone());
        paths
    }

    fn part_paths(&self) -> Vec<PathBuf> {
        // What cannot be read counts as there, so that it is reported and not passed over.
        let is_there = |path: &PathBuf| files::is_there(path).unwrap_or(true);
        let mut parts = Vec::new();
        if self.has_own_folder {
            parts.extend(Some(self.root.join(".tenon/config.toml")).filter(is_there));
            for folder in [".tenon/extensions", ".tenon/agents"].map(|name| self.root.join(name)) {
                let inside = files::list(&folder).unwrap_or_else(|_| vec![folder]);
                parts.extend(inside.into_iter().filter(|path| !is_leftover(path)));
            }
        }
        parts.extend(Some(self.root.join(mcp::FILE)).filter(is_there));
        let has_hooks = |path: &PathBuf| match files::read(path) {
            Ok(None) => false,
            Ok(Some(bytes)) => !HookFile::parse(path, &bytes)
                .is_ok_and(|file| file.is_empty() && file.warnings().is_empty()),
            Err(_) => true,
        };
        if self.has_own_hooks {
            parts.extend(
                HOOK_FILES
                    .map(|name| self.root.join(name))
                    .into_iter()
                    .filter(has_hooks),
            );
        }
        parts
    }

    fn scripts_of(&self, path: &Path) -> Vec<PathBuf> {
        let is_hook_file = HOOK_FILES.contains(&self.name_of(path).as_str());
        let bytes = is_hook_file
            .then(|| files::read(path).ok().flatten())
            .flatten();
        let file = bytes.and_then(|bytes| HookFile::parse(path, &bytes).ok());
        let of_servers = || mcp::scripts(path, &self.root);
        let mut scripts = file.map_or_else(of_servers, |file| file.scripts(&self.root));
        scripts.extend(super::openapi::specs_with_credentials(path, &self.root));
        scripts
    }

    fn hashes(&self) -> Result<&Hashes, SetupError> {
        if let Some(hashes) = self.hashes.get() {
            return Ok(hashes);
        }
        let mut hashes = Hashes::new();
        for part in self.part_paths() {
            let name = self.name_of(&part);
            if HOOK_FILES.contains(&name.as_str()) {
                let bytes = files::read(&part)?.unwrap_or_default();
                hashes.insert(name.clone(), hash_of(&name, &bytes));
            }
            // One that is too large to load is refused before the time that hashing it takes.
            let ending = part.extension().and_then(|ending| ending.to_str());
            if matches!(ending, Some("toml" | "json" | "rhai")) && part.is_file() {
                files::read(&part)?;
            }
            let others = if hashes.contains_key(&name) {
                self.scripts_of(&part)
            } else {
                [files::walk(&part)?, self.scripts_of(&part)].concat()
            };
            for file in others {
                let hash = pins::hash_file(&file)?;
                hashes.entry(self.name_of(&file)).or_insert(hash);
            }
        }
        Ok(self.hashes.get_or_init(|| hashes))
    }

    fn name_of(&self, path: &Path) -> String {
        let inside = path.strip_prefix(&self.root).unwrap_or(path);
        inside
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/")
    }
}

/// Other agents keep adding to `permissions` in their settings, which Tenon does not read.
fn hash_of(name: &str, bytes: &[u8]) -> String {
    if HOOK_FILES.contains(&name)
        && let Ok(Value::Object(mut settings)) = serde_json::from_slice(bytes)
    {
        settings.shift_remove("permissions");
        return pins::hash(Value::Object(settings).to_string().as_bytes());
    }
    pins::hash(bytes)
}
