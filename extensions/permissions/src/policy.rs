//! All of an agent's rules, and what its hooks ask of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tenon_core::BoxError;
use tenon_kit::point::PathFilter;

use crate::judge::{Call, Judge, Judgement};
use crate::locations::Locations;
use crate::rule::{Level, Rule, SHELL};
use crate::shell;

#[derive(Clone, Debug, Default)]
pub(crate) struct Policy {
    /// Strongest first.
    pub rules: Vec<Arc<Rule>>,
    /// Tenon's own folders.
    pub own_folders: Vec<PathBuf>,
    /// What is protected as `.claude` is, such as the folder of a hook's script.
    pub protected: Vec<PathBuf>,
    /// Where the paths of ask and deny rules start, beside the workspace.
    pub projects: Vec<PathBuf>,
    /// The folders beside the workspace that a confined command may read.
    pub readable: Vec<PathBuf>,
}

impl Policy {
    /// The error quotes the rule, and says what is wrong with it.
    pub fn add(&mut self, level: Level, text: &str) -> Result<(), String> {
        let rule = Rule::parse(level, text).map_err(|why| {
            let level = level.key();
            let text = tenon_text::one_line(text, 80);
            let why = tenon_text::one_line(&why, 300);
            format!("cannot use the {level} rule `{text}`: {why}")
        })?;
        self.insert(rule);
        Ok(())
    }

    pub fn insert(&mut self, rule: Rule) {
        let is_before = |other: &Arc<Rule>| other.level >= rule.level;
        let index = self.rules.partition_point(is_before);
        self.rules.insert(index, Arc::new(rule));
    }

    /// The same with more allow rules. One that cannot be read allows nothing.
    pub fn allowing(&self, rules: &[String]) -> Self {
        let mut wider = self.clone();
        let rules = rules
            .iter()
            .flat_map(|rule| Rule::parse(Level::Allow, rule));
        rules.for_each(|rule| wider.insert(rule));
        wider
    }

    /// Whether it has an ask rule, a deny rule or one of Tenon's own folders.
    pub fn restricts(&self) -> bool {
        !self.own_folders.is_empty() || self.rules.iter().any(|rule| rule.restricts())
    }

    pub async fn judge(self: Arc<Self>, call: Call<'_>) -> Result<Judgement, BoxError> {
        if call.tool != SHELL {
            return Ok(self.judge_here(call));
        }
        // A line needs a deep stack, and may need a walk through the folders that it searches.
        let args = call.args.clone();
        let effects = call.effects.clone();
        let folder = call.folder.to_owned();
        let sandbox = call.sandbox;
        shell::on_thread(move || {
            let call = Call::new(SHELL, &args, &folder).effects(&effects);
            self.judge_here(Call { sandbox, ..call })
        })
        .await
    }

    /// For the shell, call this on a [`shell::thread`].
    pub fn judge_here(&self, call: Call<'_>) -> Judgement {
        Judge::new(self, &self.locations(call.folder), call.tool).call(&call)
    }

    pub fn locations(&self, folder: &Path) -> Locations {
        let mut locations = Locations::new(folder, &self.own_folders);
        let roots = self.projects.iter().map(|root| locations.real(root));
        locations.projects = roots.filter(|root| *root != locations.workspace).collect();
        let both = |path: &PathBuf| [path.clone(), locations.real(path)];
        locations.protected = self.protected.iter().flat_map(both).collect();
        locations
    }

    /// Why the search `by` may not show the file.
    pub fn hides(&self, path: &Path, by: &str, folder: &Path) -> Option<String> {
        Judge::new(self, &self.locations(folder), by).hides(path)
    }

    /// The same for a whole search.
    pub fn filter(&self, by: &str, folder: &Path) -> PathFilter {
        Judge::new(self, &self.locations(folder), by).filter()
    }
}
