//! One command of a hook file, and when it applies.

use std::{path::PathBuf, sync::Arc, time::Duration};

use fancy_regex::Regex;
use sha2::{Digest, Sha256};
use tenon_kit::bundled::Plugin;

use crate::{condition::Condition, event::Event, place::Home};

/// The program that a file was written for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Claude,
    Codex,
}

#[derive(Debug, Clone)]
pub(crate) struct Handler {
    pub event: Event,
    pub dialect: Dialect,
    pub matcher: Matcher,
    pub condition: Option<Condition>,
    pub command: String,
    /// With these, `command` is a program and no shell is involved.
    pub args: Option<Vec<String>>,
    pub timeout: Duration,
    /// Nothing waits for it, so it decides nothing.
    pub background: bool,
    pub file: PathBuf,
    pub line: usize,
    /// `None` for the user's own hooks, which belong to no project.
    pub home: Option<Home>,
    pub plugin: Option<Arc<Plugin>>,
    /// The id of its skill's or its agent's file. It holds only once that is in use.
    pub dormant_in: Option<Arc<str>>,
    /// It runs for the first event that it lets through, and no later one.
    pub once: bool,
    /// Python is not to look for modules in the project.
    pub has_safe_path: bool,
    /// Why it must not be started.
    pub withheld: Option<String>,
}

impl Handler {
    /// The command, and its arguments if it has any.
    pub fn words(&self) -> Vec<&str> {
        let args = self.args.iter().flatten();
        let words = [&self.command].into_iter().chain(args);
        words.map(String::as_str).collect()
    }

    /// The whole command, on one line.
    pub fn label(&self) -> String {
        tenon_text::one_line(&self.words().join(" "), 120)
    }

    /// Tells it from other hooks, in any process.
    pub fn id(&self) -> String {
        let file = self.file.display();
        let words = self.words();
        short_hash(&format!("{file}\n{}\n{words:?}", self.event.name()))
    }

    pub fn location(&self) -> String {
        format!("{}:{}", self.file.display(), self.line)
    }

    pub fn is_same_command(&self, other: &Self) -> bool {
        self.command == other.command
            && self.args == other.args
            && self.background == other.background
            // In another project the same words name another script.
            && self.home == other.home
            && self.plugin_folder() == other.plugin_folder()
    }

    pub fn plugin_folder(&self) -> Option<&PathBuf> {
        self.plugin.as_ref().map(|plugin| &plugin.folder)
    }
}

pub(crate) fn short_hash(text: &str) -> String {
    let digest = Sha256::digest(text);
    digest[..16].iter().map(|b| format!("{b:02x}")).collect()
}

#[derive(Debug, Clone)]
pub(crate) enum Matcher {
    All,
    Names(Vec<String>),
    Pattern(Regex),
}

impl Matcher {
    pub fn parse(text: &str) -> Result<Self, String> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_- ,|".contains(c);
        if matches!(text.trim(), "" | "*") {
            return Ok(Self::All);
        }
        if text.chars().all(is_plain) {
            let names = text.split([',', '|']).map(|name| name.trim().to_owned());
            return Ok(Self::Names(names.collect()));
        }
        let invalid = |error| format!("the matcher {text:?} is not a regular expression: {error}");
        Regex::new(text).map(Self::Pattern).map_err(invalid)
    }

    pub fn matches(&self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::Names(names) => names.iter().any(|own| own == name),
            // A guard whose pattern gives up is run rather than skipped.
            Self::Pattern(pattern) => pattern.is_match(name).unwrap_or(true),
        }
    }
}
