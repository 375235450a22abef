//! One command of a hook file, and when it applies.

use std::{path::PathBuf, time::Duration};

use fancy_regex::Regex;

use crate::condition::Condition;

/// The events that are run, under their own names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    PreToolUse,
    PostToolUse,
    UserPromptSubmit,
    Stop,
    SessionStart,
    SessionEnd,
    PreCompact,
}

impl Event {
    pub const ALL: [Self; 7] = [
        Self::PreToolUse,
        Self::PostToolUse,
        Self::UserPromptSubmit,
        Self::Stop,
        Self::SessionStart,
        Self::SessionEnd,
        Self::PreCompact,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::PreToolUse => "PreToolUse",
            Self::PostToolUse => "PostToolUse",
            Self::UserPromptSubmit => "UserPromptSubmit",
            Self::Stop => "Stop",
            Self::SessionStart => "SessionStart",
            Self::SessionEnd => "SessionEnd",
            Self::PreCompact => "PreCompact",
        }
    }

    pub fn has_matcher(self) -> bool {
        !matches!(self, Self::UserPromptSubmit | Self::Stop)
    }

    pub fn is_about_a_call(self) -> bool {
        matches!(self, Self::PreToolUse | Self::PostToolUse)
    }

    pub fn default_timeout(self, dialect: Dialect) -> Duration {
        Duration::from_millis(match (self, dialect) {
            (Self::SessionEnd, _) => 1500,
            (Self::UserPromptSubmit, Dialect::Claude) => 30_000,
            _ => 600_000,
        })
    }
}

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
}

impl Handler {
    /// The whole command, on one line.
    pub fn label(&self) -> String {
        let words = [&self.command]
            .into_iter()
            .chain(self.args.iter().flatten());
        let words: Vec<_> = words.map(String::as_str).collect();
        tenon_text::one_line(&words.join(" "), 120)
    }

    pub fn location(&self) -> String {
        format!("{}:{}", self.file.display(), self.line)
    }

    pub fn is_same_command(&self, other: &Self) -> bool {
        self.command == other.command
            && self.args == other.args
            && self.background == other.background
    }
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

    /// Tenon's own name for a tool, the last of several, counts only where it is spelled out: a
    /// pattern that excludes `Read` must not match through `read_file`.
    pub fn matches_tool(&self, names: &[String]) -> bool {
        let names = match (self, names) {
            (Self::Pattern(_), [theirs @ .., _]) if !theirs.is_empty() => theirs,
            _ => names,
        };
        names.iter().any(|name| self.matches(name))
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
