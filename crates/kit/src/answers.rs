//! Answers that last: how a front end saves an "always", and switches a session's mode.

use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_core::{Agent, ApprovalRequest, Ask, BoxError, Effects, RunOptions, async_trait};

/// In characters. A longer rule is unlikely to match again, and too long to review.
const MAX_RULE: usize = 160;

/// How long an "always" holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Lasting {
    /// In one session and its sub-agents, also after a resume.
    Session,
    /// In all of one user's sessions in a project.
    Project,
}

/// The allow rules under which `request` would not have been asked. `None` if any of those who
/// asked gave none, since it would then be asked again.
pub fn rules_for(request: &ApprovalRequest) -> Option<Vec<String>> {
    let mut rules: Vec<String> = Vec::new();
    let (by_tool, by_guards): (Vec<&Ask>, _) =
        request.asks.iter().partition(|ask| ask.by == "tool");
    for rule in by_guards.iter().flat_map(|ask| &ask.always) {
        if !rules.contains(rule) {
            rules.push(rule.clone());
        }
    }
    // A rule for the call's target answers for the tool too, and is narrower than one for the tool.
    let with_pattern = format!("{}(", request.name);
    if !by_tool.is_empty() && !rules.iter().any(|rule| rule.starts_with(&with_pattern)) {
        rules.push(rule_for_tool(&request.name, &request.effects)?);
    }
    let can_last = request.asks.iter().all(|ask| !ask.human_only)
        && by_guards.iter().all(|ask| !ask.always.is_empty())
        && rules.iter().all(|rule| can_be_reviewed(rule));
    (can_last && !rules.is_empty()).then_some(rules)
}

fn rule_for_tool(tool: &str, effects: &Effects) -> Option<String> {
    let mut paths: Vec<_> = effects.reads.iter().chain(&effects.writes).collect();
    paths.dedup();
    match (paths.as_slice(), effects.hosts.as_slice()) {
        ([], []) => Some(tool.to_owned()),
        ([], [host]) if !host.contains('*') => Some(format!("{tool}({host})")),
        ([path], []) => rule_for_path(tool, path),
        _ => None,
    }
}

/// The rule that allows `tool` one absolute path. There is none for hidden files, which hold keys
/// and start-up scripts, nor for the system's folders and a home, since it covers all that is in one.
pub fn rule_for_path(tool: &str, path: &Path) -> Option<String> {
    let text = path.to_str()?;
    let is_under = |folders: &[&str]| folders.iter().any(|folder| path.starts_with(folder));
    let least_depth = if is_under(&["/home", "/Users"]) { 4 } else { 3 };
    let is_ordinary = path.iter().count() >= least_depth
        && !is_under(&["/etc", "/dev", "/proc", "/sys", "/boot"])
        && !text.contains("/.")
        && !text.contains(['*', '?', '[', '{', '\\']);
    is_ordinary.then(|| format!("{tool}({text})"))
}

/// Whether a person who is shown this rule sees all that it says.
pub fn can_be_reviewed(rule: &str) -> bool {
    rule.chars().count() <= MAX_RULE
        && !rule.contains(char::is_control)
        && tenon_text::printable(rule) == rule
}

/// Keeps what a user has decided. `session` is always one that is no sub-agent's, and `options`
/// give its user and its folder.
#[async_trait]
pub trait AnswerStore: Send + Sync + 'static {
    /// Saves allow rules. They hold from the next call on, and lift no ask or deny rule.
    async fn save(
        &self,
        rules: &[String],
        lasting: Lasting,
        session: &str,
        options: &RunOptions,
    ) -> Result<(), BoxError>;

    /// The saved rules, oldest first.
    async fn saved(
        &self,
        lasting: Lasting,
        session: &str,
        options: &RunOptions,
    ) -> Result<Vec<String>, BoxError>;

    /// Removes a saved rule. Says whether it was there.
    async fn remove(
        &self,
        rule: &str,
        lasting: Lasting,
        session: &str,
        options: &RunOptions,
    ) -> Result<bool, BoxError>;

    /// Switches a session's [read-only mode](crate::mode), from its next call on.
    async fn set_read_only(&self, session: &str, read_only: bool) -> Result<(), BoxError>;

    /// Whether the session is in that mode.
    async fn is_read_only(&self, session: &str) -> Result<bool, BoxError>;
}

/// An agent's [`AnswerStore`], which an extension [contributes](tenon_core::Installer::contribute).
#[derive(Clone)]
pub struct Answers(Arc<dyn AnswerStore>);

impl Answers {
    /// Wraps a store, to contribute it.
    pub fn new(store: Arc<dyn AnswerStore>) -> Self {
        Self(store)
    }

    /// The agent's, if it has one.
    pub fn of(agent: &Agent) -> Option<Self> {
        let mut all = agent.contributions::<Self>();
        all.next().map(|(_, answers)| answers.clone())
    }

    /// Whether all of `rules` are saved, for the session or for its project.
    pub async fn has_saved(&self, rules: &[String], session: &str, options: &RunOptions) -> bool {
        let mut saved = Vec::new();
        for lasting in [Lasting::Session, Lasting::Project] {
            saved.extend(
                self.saved(lasting, session, options)
                    .await
                    .unwrap_or_default(),
            );
        }
        rules.iter().all(|rule| saved.contains(rule))
    }
}

impl std::ops::Deref for Answers {
    type Target = dyn AnswerStore;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}
