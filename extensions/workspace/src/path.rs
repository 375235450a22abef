//! Resolving the path that a call names, so that the gates and the tool see the same file.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

use parking_lot::Mutex;
use tenon_core::Run;
use tenon_kit::{point::MayRead, resolve_path};

/// Linux's `PATH_MAX`.
const LONGEST_PATH: usize = 4096;

/// Where a call's path led when the gates last saw it.
#[derive(Default)]
struct PathSeenByGates(Mutex<Option<PathBuf>>);

/// A file or folder that a call names.
#[derive(Clone)]
pub(crate) struct ResolvedPath {
    /// It has no links and no `..`.
    pub(crate) real: PathBuf,
    /// The working folder, also resolved.
    pub(crate) folder: PathBuf,
}

impl ResolvedPath {
    /// Where `typed` leads. It is remembered, to compare with where it leads at execution.
    pub(crate) fn for_gates(run: &Run, typed: &str) -> Result<Self, String> {
        let path = Self::resolve(run, typed)?;
        *run.scratch::<PathSeenByGates>().0.lock() = Some(path.real.clone());
        Ok(path)
    }

    /// Where `typed` leads, provided that the gates saw the same path.
    pub(crate) fn for_execution(run: &Run, typed: &str) -> Result<Self, String> {
        let path = Self::resolve(run, typed)?;
        let seen = run.scratch::<PathSeenByGates>().0.lock().clone();
        if seen.is_some_and(|seen| seen != path.real) {
            return Err(format!(
                "`{typed}` leads elsewhere than when the call was checked, so nothing was done"
            ));
        }
        if !path.is_link_free() {
            return Err(format!(
                "`{typed}` leads through too many links, or a loop of them"
            ));
        }
        Ok(path)
    }

    fn resolve(run: &Run, typed: &str) -> Result<Self, String> {
        if typed.contains('\0') || typed.len() > LONGEST_PATH {
            return Err(format!(
                "a path has at most {LONGEST_PATH} bytes, and no NUL character"
            ));
        }
        let path = match Path::new(typed).strip_prefix("~") {
            Ok(rest) => {
                let home = std::env::home_dir();
                home.ok_or("there is no home folder for `~` to stand for")?
                    .join(rest)
            }
            Err(_) => typed.into(),
        };
        let folder = working_folder(run);
        let real = resolve_path(&folder, &path);
        Ok(Self { real, folder })
    }

    /// Resolving gives up on a long chain of links, whose rest the system would then follow.
    pub(crate) fn is_link_free(&self) -> bool {
        tenon_kit::is_link_free(&self.real)
    }

    /// How `path` is named in a result: from the working folder if it is inside, on one line.
    pub(crate) fn name_of(&self, path: &Path) -> String {
        let name = path
            .strip_prefix(&self.folder)
            .unwrap_or(path)
            .to_string_lossy();
        let name = if name.is_empty() { "." } else { &name };
        tenon_text::printable(name).replace('\n', "\\n")
    }

    pub(crate) fn name(&self) -> String {
        self.name_of(&self.real)
    }

    pub(crate) fn cannot(&self, verb: &str, why: impl Display) -> String {
        format!("cannot {verb} `{}`: {why}", self.name())
    }
}

pub(crate) fn working_folder(run: &Run) -> PathBuf {
    resolve_path(run.folder(), Path::new(""))
}

/// Whether the `may_read` hooks let `by` show the file at `real`.
pub(crate) async fn may_show(run: &Run, real: &Path, by: &str) -> Result<bool, String> {
    if !run.is_hooked::<MayRead>() {
        return Ok(true);
    }
    let hidden_by = run.dispatch(&mut MayRead::new(real, by)).await;
    Ok(hidden_by.map_err(|error| error.to_string())?.is_none())
}
