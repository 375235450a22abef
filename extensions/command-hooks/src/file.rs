//! The hooks of one file, and the project that they belong to.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use tenon_kit::resolve_path;

use crate::{
    activation::Dormant,
    formats,
    handler::{Dialect, Handler, short_hash},
    place::Home,
    reader, scripts,
};

const AGENT_FOLDERS: [&str; 4] = [".claude", ".codex", ".agents", ".tenon"];

/// The hooks of a Claude Code settings file, of Codex's `hooks.json` or `config.toml`, or in the
/// front matter of a skill or a sub-agent.
#[derive(Debug, Clone)]
pub struct HookFile {
    pub(crate) path: PathBuf,
    pub(crate) handlers: Vec<Handler>,
    pub(crate) warnings: Vec<String>,
    /// Its copy in the linked worktree that it applies in.
    twin: Option<PathBuf>,
    /// Why a skill's or an agent's hooks cannot be read.
    error: Option<String>,
}

/// Why a [`HookFile`] cannot be read.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{}:{line}: {message}", path.display())]
#[non_exhaustive]
pub struct ParseError {
    /// The file.
    pub path: PathBuf,
    /// The line, from 1.
    pub line: usize,
    /// What is wrong there.
    pub message: String,
}

impl HookFile {
    /// Reads `bytes`, the content of `path`. Settings other than hooks are passed over.
    ///
    /// A `.toml` file is Codex's, as is a `hooks.json` outside a `.claude` folder. A `.md` file is a
    /// skill's or a sub-agent's, whose hooks hold only once it is in use. Commands run in the folder
    /// that holds the file's `.claude` or `.codex`, unless that is the user's home.
    pub fn parse(path: impl AsRef<Path>, bytes: &[u8]) -> Result<Self, ParseError> {
        let path = path.as_ref();
        let is_codex = path.ends_with("hooks.json") && !path.ends_with(".claude/hooks.json");
        let dialect = if is_codex {
            Dialect::Codex
        } else {
            Dialect::Claude
        };
        Self::parse_as(path, bytes, dialect)
    }

    /// `of_json` is the dialect if the file is JSON.
    pub(crate) fn parse_as(
        path: &Path,
        bytes: &[u8],
        of_json: Dialect,
    ) -> Result<Self, ParseError> {
        let error_at = |(line, message): (usize, String)| ParseError {
            path: path.to_owned(),
            line,
            message: tenon_text::one_line(&message, 300),
        };
        let text = tenon_text::decode(bytes).map_err(|error| {
            let why = "this is not UTF-8 or UTF-16 text; save it as UTF-8";
            error_at((error.line, why.into()))
        })?;
        let text = tenon_text::unix_lines(&text);
        let (json, dialect) = match path.extension().and_then(|ending| ending.to_str()) {
            Some("toml") => (formats::from_toml(&text), Dialect::Codex),
            Some("md") => (formats::from_front_matter(&text), Dialect::Claude),
            _ => (Ok(text), of_json),
        };
        let mut file = reader::read(&json.map_err(error_at)?, dialect, Self::empty(path))?;
        if !file.is_empty() {
            let home = std::env::home_dir().map(|home| real(&home));
            let project = file.folder_above().filter(|it| Some(it) != home.as_ref());
            file.set_project(project.as_deref());
        }
        Ok(file)
    }

    fn empty(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            handlers: Vec::new(),
            warnings: Vec::new(),
            twin: None,
            error: None,
        }
    }

    /// Stands for a skill's or an agent's file whose hooks are wrong.
    pub(crate) fn unreadable(error: &ParseError) -> Self {
        Self {
            error: Some(error.to_string()),
            ..Self::empty(&error.path)
        }
    }

    /// The path that it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it has no hook to run. It may still have [`warnings`](Self::warnings).
    pub fn is_empty(&self) -> bool {
        self.handlers.is_empty()
    }

    /// What it asks for that is not done, each with its file and line.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The programs and scripts in `project_folder` that its commands name, sorted. Files that a
    /// command only reads or writes, such as a log, are left out.
    pub fn scripts(&self, project_folder: impl AsRef<Path>) -> Vec<PathBuf> {
        let of = |handler| scripts::in_project(handler, project_folder.as_ref());
        let mut all: Vec<_> = self.handlers.iter().flat_map(of).collect();
        all.sort();
        all.dedup();
        all
    }

    pub(crate) fn has_guards(&self) -> bool {
        self.handlers.iter().any(|it| it.event.is_guard())
    }

    /// The folder that holds its agent's folder.
    fn folder_above(&self) -> Option<PathBuf> {
        let is_agents = |folder: &&Path| AGENT_FOLDERS.iter().any(|it| folder.ends_with(it));
        let depth = if self.is_dormant() { usize::MAX } else { 1 };
        let agents = self.path.ancestors().skip(1).take(depth).find(is_agents)?;
        Some(real(agents.parent()?))
    }

    /// Where the paths in its `if` rules start.
    pub(crate) fn base(&self) -> PathBuf {
        let beside = || real(self.path.parent().unwrap_or(&self.path));
        self.folder_above().unwrap_or_else(beside)
    }

    pub(crate) fn set_project(&mut self, root: Option<&Path>) {
        for handler in &mut self.handlers {
            handler.home = root.map(|root| Home {
                root: root.to_owned(),
                folder: root.to_owned(),
            });
        }
    }

    pub(crate) fn move_to_worktree(&mut self, root: &Path, worktree: &Path) {
        let name = self.path.strip_prefix(root).ok();
        self.twin = name.map(|name| worktree.join(name));
        for handler in &mut self.handlers {
            handler.move_to_worktree(root, worktree);
        }
    }

    /// Keeps the hooks that name one of these scripts from running. A guard then fails, so that it
    /// does not just drop out.
    pub(crate) fn withhold(&mut self, unpinned: &[PathBuf]) {
        for handler in self.handlers.iter_mut().filter(|_| !unpinned.is_empty()) {
            let roots = handler.home.iter();
            let mut named = roots.flat_map(|home| scripts::in_project(handler, &home.root));
            let script = named.find(|script| unpinned.contains(script));
            handler.withheld = script.map(|script| {
                let script = script.display();
                format!("{script} is not trusted yet: look at it, then run `tenon trust`")
            });
        }
        let is_kept = |it: &Handler| it.withheld.is_none() || it.event.is_guard();
        self.handlers.retain(is_kept);
    }

    pub(crate) fn is_dormant(&self) -> bool {
        self.path.extension().is_some_and(|ending| ending == "md")
    }

    pub(crate) fn dormant_id(&self) -> Option<Arc<str>> {
        let id = || short_hash(&self.path.to_string_lossy()).into();
        self.is_dormant().then(id)
    }

    pub(crate) fn dormant(&self) -> Option<Dormant> {
        let paths = [&self.path].into_iter().chain(&self.twin);
        Some(Dormant {
            id: self.dormant_id()?,
            paths: paths.map(|path| real(path)).collect(),
            error: self.error.clone(),
            warnings: self.warnings.clone(),
        })
    }
}

fn real(path: &Path) -> PathBuf {
    resolve_path(".".as_ref(), path)
}
