//! The workspace that a call is judged in.

use std::path::{Path, PathBuf};

/// Names whose content git, Tenon or another agent runs or trusts.
const PROTECTED_NAMES: [&str; 5] = [".git", ".tenon", ".claude", ".codex", ".mcp.json"];

pub(crate) struct Place {
    /// The workspace as it was given, which is where a shell believes that it starts.
    pub folder: PathBuf,
    /// Where that really is.
    pub workspace: PathBuf,
    pub home: Option<PathBuf>,
}

impl Place {
    pub fn new(folder: PathBuf, home: Option<PathBuf>) -> Self {
        let workspace = crate::resolve_path(&folder, Path::new("."));
        Self { folder, workspace, home }
    }

    /// Where `path` really leads.
    pub fn real(&self, path: &Path) -> PathBuf {
        crate::resolve_path(&self.workspace, path)
    }

    /// The protected file or folder that `path` is in, if any.
    pub fn protector(&self, path: &Path, protected: &[PathBuf]) -> Option<String> {
        // A workspace may itself lie under such a name, as a work tree in `.claude/` does.
        let own = path.strip_prefix(&self.workspace).unwrap_or(path);
        let named = PROTECTED_NAMES.into_iter().find(|name| {
            own.iter().any(|part| part.eq_ignore_ascii_case(name))
                || path.starts_with(self.real(Path::new(name)))
        });
        let given = || protected.iter().map(|folder| self.real(folder)).find(|f| path.starts_with(f));
        named.map(str::to_owned).or_else(|| given().map(|folder| self.shown(&folder)))
    }

    /// A path on one short line, from the workspace if it is inside.
    pub fn shown(&self, path: &Path) -> String {
        let short = path.strip_prefix(&self.workspace).unwrap_or(path);
        let short = if short.as_os_str().is_empty() { Path::new(".") } else { short };
        tenon_text::one_line(&short.to_string_lossy(), 160)
    }
}
