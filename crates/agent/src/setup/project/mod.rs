//! A project's files are someone else's code: they load only as they were when they were trusted.

pub(super) mod pins;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use pins::Hashes;
use tenon_kit::bundled::{Description, ProjectFile};

use super::{
    Setup, SetupError,
    config::{self, Layer},
    discover::is_leftover,
    files,
};

const OWN_FOLDER: &str = ".tenon";

/// A folder with config, extensions or command hooks of its own.
#[derive(Debug, Clone)]
pub struct Project {
    root: PathBuf,
    pins: PathBuf,
    /// False where `.tenon` is the user's own folder.
    has_own_folder: bool,
    is_home: bool,
    /// They say which files they read.
    extensions: Arc<Vec<Description>>,
    /// Computed once, so that what a person was shown is what is trusted and loaded.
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

impl Setup {
    /// The project whose folder is `root`, whether or not it has any files yet.
    pub fn project_at(&self, root: &Path) -> Project {
        let folders = &self.folders;
        let root = canonical(root);
        Project {
            pins: pins::path(folders, &root),
            has_own_folder: canonical(&root.join(OWN_FOLDER)) != canonical(&folders.config),
            is_home: folders.home.as_deref().map(canonical).as_ref() == Some(&root),
            extensions: self.bundled.clone(),
            hashes: OnceLock::new(),
            root,
        }
    }

    /// The projects that apply in the working folder, outermost first: it and those above it in its
    /// repository, and any above that were trusted.
    pub fn projects(&self) -> Vec<Project> {
        let folder = canonical(&self.folder);
        let repository = folder.ancestors().position(|f| f.join(".git").exists());
        let mut projects = Vec::new();
        for (levels_up, root) in folder.ancestors().enumerate() {
            let project = self.project_at(root);
            let is_in_repository = levels_up <= repository.unwrap_or(0);
            if project.pins.exists() || (is_in_repository && !project.parts().is_empty()) {
                projects.push(project);
            }
        }
        projects.reverse();
        projects
    }
}

fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl Project {
    /// Its folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Its config, its extensions and the files that bundled ones read, by their paths in it. Nothing is hashed for this.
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

    /// Where its config, extensions and agent files are.
    pub(super) fn own_folder(&self) -> PathBuf {
        self.root.join(OWN_FOLDER)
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
        let Some(pinned) = self.hashes()?.get(&self.name_of(path)) else {
            return Ok(None);
        };
        let bytes = files::read(path)?.filter(|bytes| self.hash_of(path, bytes) == *pinned);
        let changed = || SetupError::at(path, "it changed while it was being loaded: try again");
        bytes.ok_or_else(changed).map(Some)
    }

    /// The files and folders whose change calls for a reload.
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
            let own = self.own_folder();
            parts.extend(Some(own.join(config::FILE)).filter(is_there));
            for folder in ["extensions", "agents"].map(|name| own.join(name)) {
                let inside = files::list(&folder).unwrap_or_else(|_| vec![folder]);
                parts.extend(inside.into_iter().filter(|path| !is_leftover(path)));
            }
        }
        for file in self.project_files() {
            let path = self.root.join(file.name);
            let is_users = self.is_home && file.user_key.is_some();
            if !is_users && is_there(&path) && !is_irrelevant(file, &path) {
                parts.push(path);
            }
        }
        parts
    }

    fn project_files(&self) -> impl Iterator<Item = &ProjectFile> {
        self.extensions.iter().flat_map(|it| &it.project_files)
    }

    fn project_file(&self, path: &Path) -> Option<&ProjectFile> {
        let name = self.name_of(path);
        self.project_files().find(|file| file.name == name)
    }

    /// What is pinned along with `part`. A part that is wrong is reported when it is loaded.
    fn scripts_of(&self, part: &Path) -> Vec<PathBuf> {
        let bytes = || files::read(part).ok().flatten().unwrap_or_default();
        if let Some(file) = self.project_file(part) {
            return (file.scripts)(part, &bytes(), &self.root);
        }
        let mut scripts = Vec::new();
        if part == self.own_folder().join(config::FILE) {
            let config = Layer::parse(part, &bytes()).unwrap_or_default();
            for extension in self.extensions.iter() {
                if let Some(pins) = extension.pins
                    && let Some(table) = config.get(&["ext", &extension.name])
                {
                    scripts.extend(pins(table, &self.root));
                }
            }
        }
        scripts
    }

    fn hashes(&self) -> Result<&Hashes, SetupError> {
        if let Some(hashes) = self.hashes.get() {
            return Ok(hashes);
        }
        let mut hashes = Hashes::new();
        for part in self.part_paths() {
            let name = self.name_of(&part);
            let file = self.project_file(&part);
            if file.is_some_and(|file| file.pinned_part.is_some()) {
                let bytes = files::read(&part)?.unwrap_or_default();
                hashes.insert(name.clone(), self.hash_of(&part, &bytes));
            }
            // A file that is too large to load is refused now, before time goes into hashing it.
            let ending = part.extension().and_then(|ending| ending.to_str());
            if matches!(ending, Some("toml" | "json" | "rhai")) && part.is_file() {
                files::read(&part)?;
            }
            let mut whole_files = Vec::new();
            if !hashes.contains_key(&name) {
                whole_files = files::walk(&part)?;
            }
            whole_files.extend(self.scripts_of(&part));
            for file in whole_files {
                let hash = pins::hash_file(&file)?;
                hashes.entry(self.name_of(&file)).or_insert(hash);
            }
        }
        Ok(self.hashes.get_or_init(|| hashes))
    }

    fn hash_of(&self, path: &Path, bytes: &[u8]) -> String {
        match self.project_file(path).and_then(|file| file.pinned_part) {
            Some(pinned_part) => pins::hash(&pinned_part(bytes)),
            None => pins::hash(bytes),
        }
    }

    fn name_of(&self, path: &Path) -> String {
        let inside = path.strip_prefix(&self.root).unwrap_or(path);
        inside
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/")
    }
}

/// A file that cannot be read is relevant, so that it is reported.
fn is_irrelevant(file: &ProjectFile, path: &Path) -> bool {
    let Some(is_irrelevant) = file.is_irrelevant else {
        return false;
    };
    matches!(files::read(path), Ok(Some(bytes)) if is_irrelevant(path, &bytes))
}
