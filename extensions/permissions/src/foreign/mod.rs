//! The rules that users already have, in Claude Code's and Codex's files.

mod claude_rule;
mod claude_settings;
mod codex;
mod starlark;

use std::path::{Path, PathBuf};

use tenon_kit::bundled::{Context, ProjectFile, SeenFile, Unapplied};

use crate::rule::{Level, Rule};
pub(crate) use claude_rule::{Anchors, ClaudeRule};

pub(crate) const FILES: [ProjectFile; 3] = [
    claude_settings::file(".claude/settings.json"),
    claude_settings::file(".claude/settings.local.json"),
    codex::FILE,
];
const NEEDS_TRUST: &str =
    "it would let more run, and the project is not trusted as it is: see `tenon trust`";

/// For one file, which may be a stranger's. Each rule costs time at every call.
const MAX_RULES: usize = 5000;

/// What the files come to.
#[derive(Debug, Default)]
pub(crate) struct Imported {
    pub rules: Vec<Rule>,
    /// The folders that may be read as the workspace is.
    pub folders: Vec<PathBuf>,
    pub mode: DefaultMode,
    /// Where the files that are links really are, so that they are protected there too.
    pub files: Vec<PathBuf>,
    pub unapplied: Vec<Unapplied>,
}

/// Those of Claude Code's modes that change anything here.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum DefaultMode {
    #[default]
    Other,
    AcceptEdits,
    Plan,
    DontAsk,
}

/// One file, and the folder that Tenon was started in.
struct Source<'a> {
    file: &'a SeenFile,
    folder: &'a Path,
    home: Option<&'a Path>,
    /// The [count](Imported::count) before this file.
    first: usize,
}

impl Imported {
    pub fn read(context: &dyn Context) -> Self {
        let program = context.program();
        Self::from_files(
            context.seen_files(),
            &program.folder,
            program.home.as_deref(),
        )
    }

    pub fn from_files(files: &[SeenFile], folder: &Path, home: Option<&Path>) -> Self {
        let mut imported = Self::default();
        for file in files {
            let first = imported.count();
            let source = Source {
                file,
                folder,
                home,
                first,
            };
            match tenon_text::decode(&file.bytes).map(|text| tenon_text::unix_lines(&text)) {
                Ok(text) if file.path.extension().is_some_and(|it| it == "rules") => {
                    codex::read(&text, &source, &mut imported);
                }
                Ok(text) => claude_settings::read(&text, &source, &mut imported),
                Err(error) => {
                    let unread = Unapplied::new(&file.path, error.to_string());
                    imported.unapplied.push(unread.guard());
                }
            }
            if !source.has_room(&imported) {
                let why = format!("only its first {MAX_RULES} rules are read");
                let rest = Unapplied::new(&file.path, why).key("the rest");
                imported.unapplied.push(rest.guard());
            }
            let real = file.path.canonicalize().ok();
            imported
                .files
                .extend(real.filter(|real| *real != file.path));
        }
        claude_settings::open_folders(&mut imported);
        imported
    }

    fn count(&self) -> usize {
        self.rules.len() + self.unapplied.len()
    }

    /// Adds what one rule of a file comes to, or says why it does not apply.
    fn add(
        &mut self,
        source: &Source<'_>,
        level: Level,
        text: &str,
        rules: Result<Vec<Rule>, String>,
    ) {
        match rules {
            Ok(rules) if rules.is_empty() => {
                source.skip(text, "Tenon has no such tool", false, self)
            }
            Ok(rules) => self.rules.extend(rules.into_iter().map(|rule| Rule {
                text: text.to_owned(),
                file: Some(source.name()),
                ..rule
            })),
            Err(why) => source.skip(text, &why, level != Level::Allow, self),
        }
    }
}

impl Source<'_> {
    fn has_room(&self, imported: &Imported) -> bool {
        imported.count() - self.first < MAX_RULES
    }

    /// The file as reasons name it.
    fn name(&self) -> String {
        let path = &self.file.path;
        let in_home = self.home.and_then(|home| path.strip_prefix(home).ok());
        let in_folder = path.strip_prefix(self.folder).ok();
        match (in_folder.filter(|_| self.file.project.is_some()), in_home) {
            (Some(inside), _) => inside.display().to_string(),
            (None, Some(inside)) => format!("~/{}", inside.display()),
            (None, None) => path.display().to_string(),
        }
    }

    fn skip(&self, key: &str, why: &str, is_guard: bool, imported: &mut Imported) {
        let mut unapplied = Unapplied::new(&self.file.path, why).key(key);
        unapplied.is_guard = is_guard;
        if self.has_room(imported) && !imported.unapplied.contains(&unapplied) {
            imported.unapplied.push(unapplied);
        }
    }
}

#[cfg(test)]
mod tests;
