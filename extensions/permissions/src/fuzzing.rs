//! The way in for `fuzz/`.

use std::path::Path;

use serde_json::Value;
use tenon_core::{Effects, point::Verdict};
use tenon_kit::{bundled::SeenFile, wildcard};

use crate::foreign::{FILES, Imported};
use crate::judge::{Call, Ruling, Sandbox};
use crate::policy::Policy;
use crate::rule::{Level, SHELL};
use crate::shell::Summary;

/// Rules, with no agent around them.
#[derive(Clone, Default)]
pub struct Rules(Policy);

impl Rules {
    /// Adds a rule to the list called `list`.
    pub fn with(mut self, list: &str, rule: &str) -> Result<Self, String> {
        let mut levels = Level::ALL.into_iter();
        let level = levels.find(|level| level.key() == list);
        self.0.add(level.ok_or("there is no such list")?, rule)?;
        Ok(self)
    }

    /// The rules in a file of Claude Code's or Codex's, in the project `folder`.
    pub fn imported(folder: &Path, name: &str, text: &str, is_trusted: bool) -> Self {
        let mut file = SeenFile::default();
        file.path = folder.join(name);
        file.project = Some(folder.to_owned());
        file.bytes = text.into();
        file.is_trusted = is_trusted;
        let imported = Imported::from_files(&[file], folder, None);
        let mut policy = Policy {
            readable: imported.folders,
            ..Policy::default()
        };
        for rule in imported.rules {
            policy.insert(rule);
        }
        Self(policy)
    }

    /// Whether they let anything more run, or be read.
    pub fn grant(&self) -> bool {
        !self.0.readable.is_empty() || self.0.rules.iter().any(|rule| !rule.restricts())
    }

    /// Judges a call. For `bash`, do so on a [`thread`].
    pub fn judge(&self, tool: &str, args: &Value, effects: &Effects, folder: &Path) -> Verdict {
        self.verdict(Call::new(tool, args, folder).effects(effects))
    }

    /// The same for a call of `bash` that a sandbox confines.
    pub fn judge_confined(&self, args: &Value, folder: &Path) -> Verdict {
        let mut call = Call::new(SHELL, args, folder);
        call.sandbox = Sandbox::Whole;
        self.verdict(call)
    }

    fn verdict(&self, call: Call<'_>) -> Verdict {
        match self.0.judge_here(call).ruling {
            Ruling::Allowed | Ruling::Free => Verdict::Pass,
            Ruling::Ask { reason, .. } => Verdict::Ask(reason),
            Ruling::Deny(reason) => Verdict::Deny(reason),
        }
    }
}

/// Whether such a file is used without asking for trust.
pub fn needs_no_trust(name: &str, text: &str) -> bool {
    let mut files = FILES.iter();
    let file = files.find(|file| wildcard::matches(file.name, name));
    let is_irrelevant = file.and_then(|file| file.is_irrelevant);
    is_irrelevant.is_some_and(|test| test(Path::new(name), text.as_bytes()))
}

/// Whether read-only mode takes `line` to change nothing. Call this on a [`thread`].
pub fn only_reads(line: &str, folder: &Path) -> bool {
    Summary::of(line, &Policy::default().locations(folder)).only_reads
}

/// A thread with the stack that shell lines get.
pub fn thread() -> std::thread::Builder {
    crate::shell::thread()
}
