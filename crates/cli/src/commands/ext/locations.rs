//! Where extensions and their settings are on disk. Nothing is loaded here, so it works even if an
//! extension is broken.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tenon_agent::{
    process::{Manifest, Packages},
    setup::{Owner, Project, Setup, Standing},
};

use crate::exit::Failure;

pub const FILE_ENDINGS: [&str; 4] = ["rhai", "py", "ts", "mjs"];

/// A folder with a `config.toml` and an `extensions/`.
#[derive(Clone)]
pub struct Location {
    pub folder: PathBuf,
    pub owner: Owner,
    pub project: Option<Project>,
}

/// A script or a process in a [`Location`].
#[derive(Clone)]
pub struct Installed {
    pub name: String,
    pub path: PathBuf,
    pub location: Location,
}

impl Location {
    pub fn user(setup: &Setup) -> Self {
        Self::outside_projects(&setup.folders().config, Owner::User)
    }

    pub fn organisation(setup: &Setup) -> Self {
        Self::outside_projects(&setup.folders().organisation, Owner::Organisation)
    }

    fn outside_projects(folder: &Path, owner: Owner) -> Self {
        Self {
            folder: folder.to_owned(),
            owner,
            project: None,
        }
    }

    pub fn project(project: Project) -> Self {
        Self {
            folder: project.root().join(".tenon"),
            owner: Owner::Project,
            project: Some(project),
        }
    }

    /// All that apply in the working folder, in the order that their extensions load.
    pub fn all(setup: &Setup) -> Vec<Self> {
        let mut locations = vec![Self::organisation(setup), Self::user(setup)];
        let projects = setup.projects().into_iter().map(Self::project);
        locations.extend(
            projects.filter(|location| !is_same_file(&location.folder, &setup.folders().config)),
        );
        locations
    }

    pub fn config(&self) -> PathBuf {
        self.folder.join("config.toml")
    }

    pub fn extensions(&self) -> PathBuf {
        self.folder.join("extensions")
    }

    pub fn standing(&self) -> Result<Standing, Failure> {
        Ok(self
            .project
            .as_ref()
            .map_or(Ok(Standing::Trusted), Project::standing)?)
    }

    pub fn installed(&self) -> Vec<Installed> {
        let installed = |(name, path)| Installed {
            name,
            path,
            location: self.clone(),
        };
        let each = extensions_in(&self.extensions()).into_iter();
        each.map(installed).collect()
    }
}

pub fn installed(setup: &Setup) -> Vec<Installed> {
    let locations = Location::all(setup);
    locations.iter().flat_map(Location::installed).collect()
}

/// The name and path of each extension in `folder`, and of each link that leads nowhere.
pub fn extensions_in(folder: &Path) -> Vec<(String, PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    let named = |path: PathBuf| {
        let name = if is_file(&path) {
            path.file_stem()
        } else if is_process(&path) || is_plugin(&path) || !path.exists() {
            path.file_name()
        } else {
            None
        };
        let name = name?.to_string_lossy().into_owned();
        (!name.starts_with(['.', '#'])).then_some((name, path))
    };
    paths.into_iter().filter_map(named).collect()
}

/// The same for a folder that may hold other code too, such as a repository.
pub fn offered_in(folder: &Path) -> Vec<(String, PathBuf)> {
    let mut all = extensions_in(folder);
    all.retain(|(_, path)| !Manifest::is_single_file(path) || Manifest::imports_sdk(path));
    all
}

/// Whether `path` is named as an extension in one file: a script, or a process on an SDK.
pub fn is_file(path: &Path) -> bool {
    is_script(path) || Manifest::is_single_file(path)
}

pub fn is_script(path: &Path) -> bool {
    let is_rhai = path
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("rhai"));
    is_rhai && !is_process(path)
}

pub fn is_process(path: &Path) -> bool {
    exists_or_is_link(&path.join(Manifest::FILE))
}

pub fn is_plugin(path: &Path) -> bool {
    exists_or_is_link(&path.join(tenon_kit::bundled::Plugin::MANIFEST)) && !is_process(path)
}

/// Whether anything is at `path`, including a link that leads nowhere.
pub fn exists_or_is_link(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    a == b || matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

/// The file of test cases of the extension at `path`.
pub fn cases_file(path: &Path) -> PathBuf {
    if is_file(path) {
        path.with_extension("test.toml")
    } else {
        path.join("test.toml")
    }
}

/// The file that records where the extension at `path` came from. It is beside a process's folder,
/// not in it, so that a source cannot supply its own.
pub fn origin_file(path: &Path) -> PathBuf {
    if is_file(path) {
        path.with_extension("lock")
    } else {
        path.with_added_extension("lock")
    }
}

/// What belongs to the extension at `path` and stands beside it, whether or not it exists.
pub fn side_files(path: &Path) -> Vec<PathBuf> {
    let mut paths = vec![origin_file(path)];
    if is_file(path) {
        paths.extend([cases_file(path), path.with_extension("pages")]);
    }
    if Manifest::is_single_file(path) {
        paths.push(Packages::of(path).folder().to_owned());
    }
    paths
}
