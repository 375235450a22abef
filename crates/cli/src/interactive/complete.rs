//! What the text before the cursor could become: a command, its argument, or a file.

use std::path::{Path, PathBuf};

use super::mentions;

const MOST_FILES: usize = 100_000;
const MOST_OFFERED: usize = 200;

#[derive(Clone, PartialEq)]
pub struct Choice {
    pub text: String,
    pub about: String,
}

impl Choice {
    pub fn new(text: impl Into<String>, about: impl Into<String>) -> Self {
        let text = text.into();
        let about = about.into();
        Self { text, about }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Command,
    Argument,
    File,
    History,
}

pub struct Menu {
    pub kind: Kind,
    /// Where the text that a choice replaces begins.
    pub start: usize,
    pub choices: Vec<Choice>,
    /// Only once the user has moved.
    pub picked: Option<usize>,
}

/// All that can be completed.
#[derive(Default)]
pub struct Known {
    pub folder: PathBuf,
    pub commands: Vec<Choice>,
    pub models: Vec<Choice>,
    pub sessions: Vec<Choice>,
    pub files: Vec<String>,
}

impl Known {
    pub fn menu(&self, typed: &str) -> Option<Menu> {
        let (kind, start, choices) = match typed.split_once(' ') {
            Some(("/model", word)) => (Kind::Argument, 7, holding(&self.models, word)),
            Some(("/resume", word)) => (Kind::Argument, 8, holding(&self.sessions, word)),
            None if typed.starts_with('/') => {
                let fitting = self.commands.iter().filter(|c| c.text.starts_with(typed));
                let mut fitting: Vec<_> = fitting.cloned().collect();
                fitting.sort_by_key(|choice| choice.text != typed);
                (Kind::Command, 0, fitting)
            }
            _ => {
                let (start, path) = mentions::unfinished(typed)?;
                (Kind::File, start, self.files(path))
            }
        };
        Some(Menu {
            kind,
            start,
            choices,
            picked: None,
        })
    }

    /// What the named folder holds, even if it is ignored or elsewhere; then the project's files.
    fn files(&self, typed: &str) -> Vec<Choice> {
        let (folder, name) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
        let entries = std::fs::read_dir(self.folder.join(folder)).into_iter();
        let listed = entries
            .flatten()
            .flatten()
            .take(MOST_FILES)
            .filter_map(|entry| {
                let own = entry.file_name().into_string().ok()?;
                let fits = own.starts_with(name) && !(name.is_empty() && own.starts_with('.'));
                fits.then(|| [folder, &own, if entry.path().is_dir() { "/" } else { "" }].concat())
            });
        let mut paths: Vec<_> = listed.collect();
        paths.sort();
        paths.truncate(MOST_OFFERED);
        let wanted = typed.to_lowercase();
        let files = self.files.iter().filter(|_| !name.is_empty());
        let mut ranked: Vec<_> = files
            .filter_map(|path| Some((rank(&path.to_lowercase(), &wanted)?, path.len(), path)))
            .collect();
        ranked.sort();
        for (.., path) in ranked.into_iter().take(MOST_OFFERED) {
            if !paths.contains(path) {
                paths.push(path.clone());
            }
        }
        let choice = |path: &String| Choice::new(mentions::written(path), "");
        paths.iter().map(choice).collect()
    }
}

pub fn holding(choices: &[Choice], word: &str) -> Vec<Choice> {
    let word = word.trim().to_lowercase();
    let holds = |text: &str| text.to_lowercase().contains(&word);
    let fitting = choices.iter().filter(|c| holds(&c.text) || holds(&c.about));
    fitting.cloned().collect()
}

/// Lower is better: the name begins with it, has it, the path has it, or has its letters in order.
fn rank(path: &str, wanted: &str) -> Option<usize> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let mut letters = path.chars();
    let has_letters = wanted.chars().all(|letter| letters.any(|c| c == letter));
    let ways = has_letters.then(|| {
        [
            name.starts_with(wanted),
            name.contains(wanted),
            path.contains(wanted),
            true,
        ]
    });
    ways?.iter().position(|&fits| fits)
}

/// The files under `folder` that Git does not ignore.
pub fn walk(folder: &Path) -> Vec<String> {
    let is_safe = |folder: &Path| tenon_text::check_ignore_files(folder).is_ok();
    if !folder.ancestors().all(is_safe) {
        return Vec::new();
    }
    let is_wanted = move |entry: &ignore::DirEntry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        entry.file_name() != ".git" && (!is_folder || is_safe(entry.path()))
    };
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.hidden(false).require_git(false);
    let entries = walk.filter_entry(is_wanted).build();
    let files = entries.flatten().take(MOST_FILES).filter_map(|entry| {
        let path = entry.path().strip_prefix(folder).ok()?.to_str()?;
        (!entry.file_type()?.is_dir()).then(|| path.to_owned())
    });
    files.collect()
}
