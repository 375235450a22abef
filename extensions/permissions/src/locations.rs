//! The folders that a call is judged against: the workspace, the home folder and Tenon's own.

use std::path::{Path, PathBuf};

use tenon_kit::resolve_path;

use crate::shell::Start;

/// Names whose content git, Tenon or another agent runs or trusts.
pub(crate) const PROTECTED_NAMES: [&str; 5] = [".git", ".tenon", ".claude", ".codex", ".mcp.json"];

pub(crate) struct Locations {
    /// The workspace as it was given, which is where a shell believes that it starts.
    pub folder: PathBuf,
    /// Where that really is.
    pub workspace: PathBuf,
    pub home: Option<PathBuf>,
    /// Tenon's own folders, both as they were given and where they really are.
    pub own_folders: Vec<PathBuf>,
    /// The projects that the workspace lies in.
    pub projects: Vec<PathBuf>,
}

impl Locations {
    pub fn new(folder: &Path, own_folders: &[PathBuf]) -> Self {
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        let both = |own: &PathBuf| [own.clone(), resolve_path(&folder, own)];
        Self {
            workspace: resolve_path(&folder, Path::new(".")),
            home: std::env::home_dir(),
            own_folders: own_folders.iter().flat_map(both).collect(),
            projects: Vec::new(),
            folder,
        }
    }

    pub fn start(&self) -> Start {
        Start {
            folder: self.folder.clone(),
            home: self.home.clone(),
        }
    }

    /// Where `path` really leads.
    pub fn real(&self, path: &Path) -> PathBuf {
        resolve_path(&self.workspace, path)
    }

    /// The protected name that `path` is under, if any.
    pub fn protected_name(&self, path: &Path) -> Option<&'static str> {
        // A workspace may itself lie under such a name, as a work tree in `.claude/` does.
        let own = path.strip_prefix(&self.workspace).unwrap_or(path);
        PROTECTED_NAMES.into_iter().find(|name| {
            own.iter().any(|part| part.eq_ignore_ascii_case(name))
                || path.starts_with(self.real(Path::new(name)))
        })
    }

    /// A path on one short line, from the workspace if it is inside.
    pub fn shown(&self, path: &Path) -> String {
        let short = path.strip_prefix(&self.workspace).unwrap_or(path);
        let short = if short.as_os_str().is_empty() {
            Path::new(".")
        } else {
            short
        };
        tenon_text::one_line(&short.to_string_lossy(), 160)
    }
}
