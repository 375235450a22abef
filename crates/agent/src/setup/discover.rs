//! Finds the scripts and processes in an `extensions/` folder.

use std::path::{Path, PathBuf};

use serde::Serialize;
use tenon_process::Manifest;

use super::{Project, SetupError, files};

pub(super) const MANIFEST: &str = "extension.toml";

/// Whose folder an extension is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Owner {
    /// The organisation's: nobody else can configure or disable it.
    Organisation,
    /// The user's.
    User,
    /// A trusted project's.
    Project,
}

/// A script or a process in an `extensions/` folder.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Found {
    /// Its name.
    pub name: String,
    /// The script, or the process's folder or single file.
    pub path: PathBuf,
    /// Whose it is.
    pub owner: Owner,
    /// A script's bytes, as they were when its hash was checked.
    #[serde(skip)]
    pub(super) script: Option<Vec<u8>>,
}

impl Found {
    /// The script or process at `path`, if it is one.
    pub fn at(path: &Path, owner: Owner) -> Result<Option<Self>, SetupError> {
        Self::read(path, owner, None)
    }

    fn read(
        path: &Path,
        owner: Owner,
        project: Option<&Project>,
    ) -> Result<Option<Self>, SetupError> {
        let (name, script) = if files::is_there(&path.join(MANIFEST))?
            || files::is_there(&path.join(tenon_kit::bundled::Plugin::MANIFEST))?
        {
            (path.file_name(), None)
        } else if Manifest::is_single_file(path) {
            (path.file_stem(), None)
        } else if path
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("rhai"))
        {
            let bytes =
                project.map_or_else(|| files::read(path), |project| project.pinned(path))?;
            let gone = || SetupError::at(path, "there is no such file");
            (path.file_stem(), Some(bytes.ok_or_else(gone)?))
        } else {
            return Ok(None);
        };
        Ok(Some(Self {
            name: name.unwrap_or_default().to_string_lossy().into_owned(),
            path: path.to_owned(),
            owner,
            script,
        }))
    }
}

pub(super) fn discover(
    folder: &Path,
    owner: Owner,
    project: Option<&Project>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Found>, SetupError> {
    let mut found = Vec::new();
    for path in files::list(&folder.join("extensions"))? {
        if is_leftover(&path) || project.is_some_and(|it| it.is_shadowed(&path)) {
            continue;
        }
        match Found::read(&path, owner, project)? {
            Some(extension) => found.push(extension),
            None if !path.exists() => return Err(SetupError::at(&path, "the link leads nowhere")),
            None if is_companion(&path) => {}
            None => warnings.push(format!(
                "{} is not loaded: an extension is a `.rhai`, `.py`, `.ts` or `.mjs` file, or a folder with an `{MANIFEST}`",
                path.display()
            )),
        }
    }
    Ok(found)
}

/// A hidden, backup or lock file, such as editors leave behind.
pub(super) fn is_leftover(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(['.', '#']) || name.ends_with('~')
}

/// What belongs beside extensions: test cases, notes, a file's pages and packages, an editor's aids.
fn is_companion(path: &Path) -> bool {
    let ending = path.extension().and_then(|end| end.to_str());
    // Packages stay behind when their extension's file is deleted.
    if ending == Some("packages") {
        return true;
    }
    if ending == Some("pages") {
        let owners = ["rhai", "py", "ts", "mjs"].map(|end| path.with_extension(end));
        return owners.iter().any(|owner| owner.is_file());
    }
    // A `.ts` that is no extension has only declarations.
    let is_known = |end: &str| ["toml", "json", "md", "lock", "ts"].contains(&end);
    let is_generated = path.ends_with("node_modules") || path.ends_with("__pycache__");
    is_generated || (path.is_file() && ending.is_none_or(is_known))
}
