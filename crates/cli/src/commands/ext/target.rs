//! From a `NAME` or a `PATH` on the command line to extensions.

use std::path::{Path, PathBuf};

use tenon_agent::setup::{Found, Owner, Setup, Standing};

use super::locations::{self, Installed};
use crate::{args::Common, exit::Failure, terminal};

const NOT_AN_EXTENSION: &str =
    "an extension is a `.rhai`, `.py`, `.ts` or `.mjs` file, or a folder with an `extension.toml`";

/// The extensions that `target` names, or without one all that are installed. A project's extension
/// needs that project to be trusted, unless its path is given.
pub fn resolve(
    common: &Common,
    setup: &Setup,
    target: Option<&Path>,
) -> Result<Vec<Found>, Failure> {
    let mut installed = locations::installed(setup);
    if let Some(target) = target {
        installed.retain(|installed| target.as_os_str() == &*installed.name);
        if installed.is_empty() {
            return by_path(setup, target);
        }
    }
    let mut found = Vec::new();
    for installed in installed {
        match (why_untrusted(common, &installed)?, target) {
            (None, _) => found.push(read(&installed.path, installed.location.owner)?),
            (Some(why), Some(_)) => return Err(Failure::usage(why)),
            (Some(why), None) => terminal::warn(why),
        }
    }
    Ok(found)
}

fn why_untrusted(common: &Common, installed: &Installed) -> Result<Option<String>, Failure> {
    if common.trust {
        return Ok(None);
    }
    let why = match installed.location.standing()? {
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
    let installed = locations::installed(setup);
    if !locations::exists_or_is_link(target) {
        if target.components().count() > 1 || target.extension().is_some() {
            return Err(Failure::bad_file(target, "there is no such file or folder"));
        }
        let name = target.to_string_lossy();
        let hint = tenon_text::did_you_mean(&name, installed.iter().map(|i| i.name.as_str()));
        let why = format!("there is no script or process `{name}`{hint}");
        return Err(Failure::usage(why));
    }
    let path = owning_extension(&absolute(target)?);
    let mut paths = vec![path.clone()];
    if !locations::is_file(&path) && !locations::is_process(&path) && !locations::is_plugin(&path) {
        let inside = locations::offered_in(&path).into_iter();
        paths = inside.map(|(_, path)| path).collect();
    }
    if paths.is_empty() {
        return Err(Failure::bad_file(target, NOT_AN_EXTENSION));
    }
    let found = |path: &PathBuf| match installed
        .iter()
        .find(|i| locations::is_same_file(&i.path, path))
    {
        Some(installed) => read(&installed.path, installed.location.owner),
        // Loaded as a project's, it cannot reach the data of an installed extension of the same
        // name.
        None => read(path, Owner::Project),
    };
    paths.iter().map(found).collect()
}

/// An absolute path that ends in a name.
pub fn absolute(path: &Path) -> Result<PathBuf, Failure> {
    let absolute = match path.file_name() {
        Some(_) => std::path::absolute(path),
        None => path.canonicalize(),
    };
    Ok(absolute
        .map_err(|error| Failure::bad_file(path, error))?
        .components()
        .collect())
}

/// A case file, or a file in a process's folder, stands for its extension.
fn owning_extension(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match (name.strip_suffix(".test.toml"), path.parent()) {
        (Some(stem), _) => {
            let files =
                locations::FILE_ENDINGS.map(|end| path.with_file_name(format!("{stem}.{end}")));
            let found = files.iter().find(|file| file.exists());
            found.unwrap_or(&files[0]).clone()
        }
        (None, Some(folder))
            if path.is_file() && !locations::is_script(path) && locations::is_process(folder) =>
        {
            folder.to_owned()
        }
        _ => path.to_owned(),
    }
}

pub fn read(path: &Path, owner: Owner) -> Result<Found, Failure> {
    let why = if path.exists() {
        NOT_AN_EXTENSION
    } else {
        "there is no such file or folder"
    };
    Found::at(path, owner)?.ok_or_else(|| Failure::bad_file(path, why))
}
