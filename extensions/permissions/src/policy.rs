//! All of an agent's rules, and what its hooks ask of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;
use tenon_core::{BoxError, Effects};
use tenon_kit::point::{Fence, FenceReply};

use crate::judge::{Call, Judge, Ruling};
use crate::locations::Locations;
use crate::rule::{Level, Rule, SHELL};
use crate::shell;

#[derive(Clone, Debug, Default)]
pub(crate) struct Policy {
    /// Strongest first.
    pub rules: Vec<Rule>,
    /// Tenon's own folders.
    pub protected: Vec<PathBuf>,
    /// Where the paths of ask and deny rules start, beside the workspace.
    pub projects: Vec<PathBuf>,
}

impl Policy {
    /// The error quotes the rule, and says what is wrong with it.
    pub fn add(&mut self, level: Level, text: &str) -> Result<(), String> {
        let home = std::env::home_dir();
        let rule = Rule::parse(level, text, home.as_deref().and_then(Path::to_str));
        let rule = rule.map_err(|why| {
            let level = level.key();
            let text = tenon_text::one_line(text, 80);
            let why = tenon_text::one_line(&why, 300);
            format!("cannot use the {level} rule `{text}`: {why}")
        })?;
        let index = self.rules.partition_point(|other| other.level >= level);
        self.rules.insert(index, rule);
        Ok(())
    }

    /// Whether it has an ask rule, a deny rule or a protected folder.
    pub fn restricts(&self) -> bool {
        !self.protected.is_empty() || self.rules.iter().any(|rule| rule.level != Level::Allow)
    }

    pub async fn judge(self: Arc<Self>, call: Call<'_>, folder: &Path) -> Result<Ruling, BoxError> {
        if call.tool != SHELL {
            return Ok(self.judge_here(call, folder));
        }
        // A line needs a deep stack, and may need a walk through the folders that it searches.
        let args = json!({ "command": call.args.get("command") });
        let folder = folder.to_owned();
        let fenced = call.fenced;
        let (sender, ruling) = tokio::sync::oneshot::channel();
        shell::thread().spawn(move || {
            let effects = Effects::default();
            let call = Call::new(SHELL, &args, &effects).fenced(fenced);
            _ = sender.send(self.judge_here(call, &folder));
        })?;
        Ok(ruling
            .await
            .map_err(|_| "the check of the shell line crashed")?)
    }

    fn locations(&self, folder: &Path) -> Locations {
        let mut locations = Locations::new(folder, &self.protected);
        let roots = self.projects.iter().map(|root| locations.real(root));
        locations.projects = roots.filter(|root| *root != locations.workspace).collect();
        locations
    }

    /// For the shell, call this on a [`shell::thread`].
    pub fn judge_here(&self, call: Call<'_>, folder: &Path) -> Ruling {
        Judge::new(self, &self.locations(folder), call.tool).call(&call)
    }

    /// The paths to keep a confined command from, and why that is not enough, if it is not.
    pub fn fence(&self, fence: &Fence, folder: &Path) -> (FenceReply, Option<String>) {
        let plan = Judge::new(self, &self.locations(folder), SHELL).fence(fence);
        (plan.exceptions, plan.gap)
    }

    /// Why the search `by` may not show the file.
    pub fn hides(&self, path: &Path, by: &str, folder: &Path) -> Option<String> {
        Judge::new(self, &self.locations(folder), by).hides(path)
    }
}
