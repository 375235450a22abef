//! What the text before the cursor could become: a command, its argument, or a file.

use std::path::{Path, PathBuf};

use super::{mentions, model::efforts, rewind::what_to_rewind, shell};

const MAX_FILES: usize = 100_000;
const MAX_OFFERED: usize = 200;

#[derive(Clone, PartialEq)]
pub struct Choice {
    pub text: String,
    pub description: String,
}

impl Choice {
    pub fn new(text: impl Into<String>, description: impl Into<String>) -> Self {
        let text = text.into();
        let description = description.into();
        Self { text, description }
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
    /// `None` until the user moves through the menu.
    pub picked: Option<usize>,
}

/// The candidates for completion.
#[derive(Default)]
pub struct Candidates {
    pub folder: PathBuf,
    pub commands: Vec<Choice>,
    pub models: Vec<Choice>,
    pub sessions: Vec<Choice>,
    /// The session's messages, as `/rewind` last listed them.
    pub messages: Vec<Choice>,
    pub files: Vec<String>,
}

impl Candidates {
    pub fn menu(&self, typed: &str) -> Option<Menu> {
        let (kind, start, choices) = match typed.split_once(' ') {
            Some(("/model", word)) => (Kind::Argument, 7, matching(&self.models, word)),
            Some(("/effort", word)) => {
                let mut choices = efforts();
                choices.retain(|choice| choice.text.starts_with(word));
                (Kind::Argument, 8, choices)
            }
            Some(("/resume", word)) => (Kind::Argument, 8, matching(&self.sessions, word)),
            Some(("/rewind", words)) => match words.split_once(' ') {
                None => (Kind::Argument, 8, matching(&self.messages, words)),
                Some((_, word)) => {
                    let mut choices = what_to_rewind();
                    choices.retain(|choice| choice.text.starts_with(word));
                    (Kind::Argument, typed.len() - word.len(), choices)
                }
            },
            None if typed.starts_with('/') => {
                let matches = self.commands.iter().filter(|c| c.text.starts_with(typed));
                let mut matches: Vec<_> = matches.cloned().collect();
                matches.sort_by_key(|choice| choice.text != typed);
                (Kind::Command, 0, matches)
            }
            _ if shell::parse(typed).is_some() => return None,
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

    /// First the entries of the typed folder, even if it is ignored or outside the project; then
    /// the project's files that match.
    fn files(&self, typed: &str) -> Vec<Choice> {
        let (folder, name) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
        let entries = std::fs::read_dir(mentions::place_of(folder, &self.folder)).into_iter();
        let listed = entries
            .flatten()
            .flatten()
            .take(MAX_FILES)
            .filter_map(|entry| {
                let entry_name = entry.file_name().into_string().ok()?;
                let fits = entry_name.starts_with(name)
                    && !(name.is_empty() && entry_name.starts_with('.'));
                fits.then(|| {
                    [
                        folder,
                        &entry_name,
                        if entry.path().is_dir() { "/" } else { "" },
                    ]
                    .concat()
                })
            });
        let mut paths: Vec<_> = listed.collect();
        paths.sort();
        paths.truncate(MAX_OFFERED);
        let wanted = typed.to_lowercase();
        let files = self.files.iter().filter(|_| !name.is_empty());
        let mut ranked: Vec<_> = files
            .filter_map(|path| Some((rank(&path.to_lowercase(), &wanted)?, path.len(), path)))
            .collect();
        ranked.sort();
        for (.., path) in ranked.into_iter().take(MAX_OFFERED) {
            if !paths.contains(path) {
                paths.push(path.clone());
            }
        }
        let choice = |path: &String| Choice::new(mentions::format(path), "");
        paths.iter().map(choice).collect()
    }
}

pub fn matching(choices: &[Choice], word: &str) -> Vec<Choice> {
    let word = word.trim().to_lowercase();
    let has_word = |text: &str| text.to_lowercase().contains(&word);
    let matches = choices
        .iter()
        .filter(|c| has_word(&c.text) || has_word(&c.description));
    matches.cloned().collect()
}

/// How well `path` matches. Lower is better, and `None` is no match.
fn rank(path: &str, wanted: &str) -> Option<usize> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let mut letters = path.chars();
    let has_letters = wanted.chars().all(|letter| letters.any(|c| c == letter));
    if !has_letters {
        None
    } else if name.starts_with(wanted) {
        Some(0)
    } else if name.contains(wanted) {
        Some(1)
    } else if path.contains(wanted) {
        Some(2)
    } else {
        Some(3)
    }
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
    let files = entries.flatten().take(MAX_FILES).filter_map(|entry| {
        let path = entry.path().strip_prefix(folder).ok()?.to_str()?;
        (!entry.file_type()?.is_dir()).then(|| path.to_owned())
    });
    files.collect()
}
