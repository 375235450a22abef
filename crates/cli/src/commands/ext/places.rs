//! Where extensions and their settings are. Nothing is loaded here, so it works whatever is broken.

use std::{
    fmt::Display,
    fs,
    path::{Path, PathBuf},
};

use tenon_agent::{
    process::Manifest,
    setup::{Owner, Project, Setup, Standing},
};

use crate::exit::Failure;

/// A folder with a `config.toml` and an `extensions/`.
#[derive(Clone)]
pub struct Place {
    pub folder: PathBuf,
    pub owner: Owner,
    pub project: Option<Project>,
}

/// A script or a process in a [`Place`].
#[derive(Clone)]
pub struct Installed {
    pub name: String,
    pub path: PathBuf,
    pub place: Place,
}

impl Place {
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

    pub fn of(project: Project) -> Self {
        Self {
            folder: project.root().join(".tenon"),
            owner: Owner::Project,
            project: Some(project),
        }
    }

    /// All that apply in the working folder, in the order that their extensions load.
    pub fn all(setup: &Setup) -> Vec<Self> {
        let mut places = vec![Self::organisation(setup), Self::user(setup)];
        let projects = setup.projects().into_iter().map(Self::of);
        places.extend(projects.filter(|place| !is_same(&place.folder, &setup.folders().config)));
        places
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
            place: self.clone(),
        };
        let each = extensions_in(&self.extensions()).into_iter();
        each.map(installed).collect()
    }
}

pub fn installed(setup: &Setup) -> Vec<Installed> {
    let places = Place::all(setup);
    places.iter().flat_map(Place::installed).collect()
}

/// The name and path of each extension in `folder`, and of each link that leads nowhere.
pub fn extensions_in(folder: &Path) -> Vec<(String, PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    let named = |path: PathBuf| {
        let name = match is_script(&path) {
            true => path.file_stem(),
            false if is_process(&path) || !path.exists() => path.file_name(),
            false => None,
        };
        let name = name?.to_string_lossy().into_owned();
        (!name.starts_with(['.', '#'])).then_some((name, path))
    };
    paths.into_iter().filter_map(named).collect()
}

pub fn is_script(path: &Path) -> bool {
    let is_rhai = path
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("rhai"));
    is_rhai && !is_process(path)
}

pub fn is_process(path: &Path) -> bool {
    is_there(&path.join(Manifest::FILE))
}

/// A link counts, wherever it leads.
pub fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn is_same(a: &Path, b: &Path) -> bool {
    a == b || matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

/// The file of test cases of the extension at `path`.
pub fn cases_of(path: &Path) -> PathBuf {
    if is_script(path) {
        path.with_extension("test.toml")
    } else {
        path.join("test.toml")
    }
}

/// The record of where the extension at `path` came from. It stands beside a folder, not in it,
/// so that no source can bring its own.
pub fn origin_of(path: &Path) -> PathBuf {
    if is_script(path) {
        path.with_extension("lock")
    } else {
        path.with_added_extension("lock")
    }
}

/// An error about a file.
pub fn at(path: &Path, why: impl Display) -> Failure {
    Failure::failed(format!("{}: {why}", path.display()))
}

/// An error about a file that the user has to mend.
pub fn wrong(path: &Path, why: impl Display) -> Failure {
    Failure::usage(format!("{}: {why}", path.display()))
}
