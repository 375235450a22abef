//! From a `NAME` or a `PATH` on the command line to extensions.

use std::path::{Path, PathBuf};

use tenon_agent::setup::{Found, Owner, Setup, Standing};

use super::places::{self, Installed, wrong};
use crate::{args::Common, exit::Failure, terminal};

const WHAT: &str = "an extension is a `.rhai` file, or a folder with an `extension.toml`";

/// The extensions that `target` stands for; without one, all that are installed. One that a project
/// has takes that project's trust, unless its path is given.
pub fn resolve(
    common: &Common,
    setup: &Setup,
    target: Option<&Path>,
) -> Result<Vec<Found>, Failure> {
    let mut installed = places::installed(setup);
    if let Some(target) = target {
        installed.retain(|installed| target.as_os_str() == &*installed.name);
        if installed.is_empty() {
            return by_path(setup, target);
        }
    }
    let mut found = Vec::new();
    for installed in installed {
        match (mistrust(common, &installed)?, target) {
            (None, _) => found.push(read(&installed.path, installed.place.owner)?),
            (Some(why), Some(_)) => return Err(Failure::usage(why)),
            (Some(why), None) => terminal::warn(why),
        }
    }
    Ok(found)
}

fn mistrust(common: &Common, installed: &Installed) -> Result<Option<String>, Failure> {
    if common.trust {
        return Ok(None);
    }
    let why = match installed.place.standing()? {
        Standing::Trusted => return Ok(None),
        Standing::Untrusted => "is not trusted",
        _ => "has changed since it was trusted",
    };
    Ok(Some(format!(
        "`{}` is not loaded, since its project {why}: run `tenon trust`, pass --trust, or give its path, {}",
        installed.name,
        installed.path.display()
    )))
}

fn by_path(setup: &Setup, target: &Path) -> Result<Vec<Found>, Failure> {
    let installed = places::installed(setup);
    if !places::is_there(target) {
        if target.components().count() > 1 || target.extension().is_some() {
            return Err(wrong(target, "there is no such file or folder"));
        }
        let name = target.to_string_lossy();
        let hint = tenon_text::did_you_mean(&name, installed.iter().map(|i| i.name.as_str()));
        let why = format!("there is no script or process `{name}`{hint}");
        return Err(Failure::usage(why));
    }
    let path = extension_around(&whole(target)?);
    let mut paths = vec![path.clone()];
    if !places::is_script(&path) && !places::is_process(&path) {
        let inside = places::extensions_in(&path).into_iter();
        paths = inside.map(|(_, path)| path).collect();
    }
    if paths.is_empty() {
        return Err(wrong(target, WHAT));
    }
    let found = |path: &PathBuf| match installed.iter().find(|i| places::is_same(&i.path, path)) {
        Some(installed) => read(&installed.path, installed.place.owner),
        // As a project's, it gets no data of an installed extension that has its name.
        None => read(path, Owner::Project),
    };
    paths.iter().map(found).collect()
}

/// An absolute path that ends in a name.
pub fn whole(path: &Path) -> Result<PathBuf, Failure> {
    let whole = match path.file_name() {
        Some(_) => std::path::absolute(path),
        None => path.canonicalize(),
    };
    Ok(whole
        .map_err(|error| wrong(path, error))?
        .components()
        .collect())
}

/// A case file, or a file in a process's folder, stands for its extension.
fn extension_around(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match (name.strip_suffix(".test.toml"), path.parent()) {
        (Some(script), _) => path.with_file_name(format!("{script}.rhai")),
        (None, Some(folder))
            if path.is_file() && !places::is_script(path) && places::is_process(folder) =>
        {
            folder.to_owned()
        }
        _ => path.to_owned(),
    }
}

pub fn read(path: &Path, owner: Owner) -> Result<Found, Failure> {
    let why = if path.exists() {
        WHAT
    } else {
        "there is no such file or folder"
    };
    Found::at(path, owner)?.ok_or_else(|| wrong(path, why))
}
