//! The files that a confined line plainly destroys, which it may do unasked only if undo has them.

use std::path::{Path, PathBuf};

use tenon_kit::{tree::Tree, wildcard};

use super::Judge;
use crate::shell::{self, Action, Destroyed, Reach, Step, Word};

pub(crate) struct Destruction {
    /// The command, as a reason names it.
    pub subject: String,
    /// They exist.
    pub paths: Vec<PathBuf>,
    pub spares_ignored: bool,
    /// An ordinary write, which does not ask for the sole reason that undo is off.
    pub is_overwrite: bool,
}

impl Judge<'_> {
    pub(super) fn note_destruction(&mut self, step: &Step, earlier: &[Step], line: &str) {
        let (destroyed, subject) = match &step.action {
            Action::Run(command) => (shell::destruction(command, earlier), command.shown()),
            Action::Write(word) if is_truncated(word, line) => {
                let destroyed = Destroyed {
                    paths: vec![word.clone()],
                    reach: Reach::Overwritten,
                };
                let shown = tenon_text::one_line(&word.source, 100);
                (Some(destroyed), format!("> {shown}"))
            }
            _ => return,
        };
        let Some(destroyed) = destroyed else {
            return;
        };
        let subject = format!("`{subject}`");
        let reach = &destroyed.reach;
        if *reach == Reach::Remote {
            self.is_irreversible = true;
            return self.ask(format!("undo cannot take back {subject}"));
        }
        let mut paths = Vec::new();
        for folder in step.folders.iter() {
            for word in destroyed.paths.iter().filter(|it| !is_temporary(it, line)) {
                let words = shell::expand(word, folder, &mut self.budget);
                let found = |one: &Word| self.destroyed_path(one, word, folder, reach);
                paths.extend(words.iter().filter_map(found));
            }
        }
        if let Reach::Named(name) = reach {
            paths = paths
                .iter()
                .flat_map(|it| self.named_under(it, name))
                .collect();
        }
        if !paths.is_empty() {
            self.destructions.push(Destruction {
                subject,
                paths,
                spares_ignored: *reach == Reach::TreeWithoutIgnored,
                is_overwrite: *reach == Reach::Overwritten,
            });
        }
    }

    /// What is at `word`, one of those that `typed` expands to, if the command would destroy it.
    fn destroyed_path(
        &self,
        word: &Word,
        typed: &Word,
        folder: Option<&Path>,
        reach: &Reach,
    ) -> Option<PathBuf> {
        if *reach == Reach::Overwritten {
            let path = self.target(word, folder)?.real;
            return (path.is_file() && path.starts_with(&self.locations.workspace)).then_some(path);
        }
        let takes_folders = !matches!(reach, Reach::Entry | Reach::Content);
        let Some(target) = self.target(word, folder) else {
            // In a loop or after `xargs`, one word stands for every file there.
            return Some(self.folder_above(typed, folder));
        };
        let keeps_links = *reach != Reach::Content && !word.text.ends_with('/');
        let spelled = folder.unwrap_or(Path::new("/")).join(&word.text);
        let path = match spelled.parent().zip(spelled.file_name()) {
            Some((parent, name)) if keeps_links => self.locations.real(parent).join(name),
            _ => target.real,
        };
        let is_folder = path.symlink_metadata().ok()?.is_dir();
        (takes_folders || !is_folder).then_some(path)
    }

    /// The folder that a word stays in, whatever its variables and globs turn into.
    fn folder_above(&self, word: &Word, folder: Option<&Path>) -> PathBuf {
        let known = word.text.split(['\0', '*', '?', '[']).next();
        let known = known.and_then(|start| start.rsplit_once('/'));
        let above = Word::literal(known.map_or(".", |(above, _)| above));
        let target = self.target(&above, folder);
        target.map_or_else(|| self.locations.workspace.clone(), |target| target.real)
    }

    fn named_under(&self, folder: &Path, pattern: &str) -> Vec<PathBuf> {
        let workspace = &self.locations.workspace;
        let is_named = |path: &Path| {
            let name = path.file_name().unwrap_or_default();
            wildcard::matches(pattern, &name.to_string_lossy())
        };
        let search = || Tree::of(workspace).find(&format!("find/{pattern}"), &is_named);
        let Some(Ok(mut found)) = folder.starts_with(workspace).then(search) else {
            return vec![folder.to_owned()];
        };
        found.paths.retain(|path| path.starts_with(folder));
        found.paths
    }
}

/// Whether the line sends output to `word` other than with `>>`.
fn is_truncated(word: &Word, line: &str) -> bool {
    line.match_indices(&*word.source).any(|(at, _)| {
        let operator = line[..at].trim_end();
        operator.ends_with(['>', '|']) && !operator.ends_with(">>")
    })
}

/// Whether the word begins with a variable that holds a temporary folder.
fn is_temporary(word: &Word, line: &str) -> bool {
    let Some(rest) = word.source.trim_start_matches('"').strip_prefix('$') else {
        return false;
    };
    let mut names = rest
        .trim_start_matches('{')
        .split(|c: char| !c.is_alphanumeric() && c != '_');
    let name = names.next().unwrap_or_default();
    let is_made = |quote: &str| line.contains(&format!("{name}={quote}$(mktemp"));
    name == "TMPDIR" || is_made("") || is_made("\"")
}
