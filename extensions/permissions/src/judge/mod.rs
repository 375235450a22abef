//! Applies the rules, and then the defaults, to one call.

mod fence;
mod files;
mod line;
mod tool;

use std::cell::OnceCell;

use serde_json::Value;
use tenon_core::Effects;

use crate::locations::Locations;
use crate::policy::Policy;
use crate::rule::{Level, Rule, SHELL};
use crate::shell;

/// More reasons than this would bury the question.
const MAX_REASONS: usize = 4;
/// The most work for one call, in folder entries or what takes about as long as one.
const BUDGET: usize = 200_000;

#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub tool: &'a str,
    pub args: &'a Value,
    pub effects: &'a Effects,
    /// A sandbox enforces the rules about files on it, and keeps it inside the workspace.
    pub fenced: bool,
}

impl<'a> Call<'a> {
    pub fn new(tool: &'a str, args: &'a Value, effects: &'a Effects) -> Self {
        Self {
            tool,
            args,
            effects,
            fenced: false,
        }
    }

    pub fn fenced(self, fenced: bool) -> Self {
        Self { fenced, ..self }
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Ruling {
    /// An allow rule covers the call.
    Allowed,
    /// No rule covers the call, and the defaults let it run.
    Free,
    Ask {
        reason: String,
        dangerous: bool,
    },
    Deny(String),
}

pub(crate) struct Judge<'a> {
    policy: &'a Policy,
    locations: &'a Locations,
    tool: &'a str,
    /// See [`Call::fenced`]. The defaults then have nothing to ask.
    fenced: bool,
    read_rules: OnceCell<files::FileRules<'a>>,
    write_rules: OnceCell<files::FileRules<'a>>,
    /// What is left of [`BUDGET`].
    budget: usize,
    denial: Option<String>,
    questions: Vec<String>,
    /// Shown only if there is a question.
    warnings: Vec<String>,
}

impl<'a> Judge<'a> {
    pub fn new(policy: &'a Policy, locations: &'a Locations, tool: &'a str) -> Self {
        Self {
            policy,
            locations,
            tool,
            fenced: false,
            read_rules: OnceCell::new(),
            write_rules: OnceCell::new(),
            budget: BUDGET,
            denial: None,
            questions: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn call(mut self, call: &Call<'_>) -> Ruling {
        self.fenced = call.fenced;
        let whole_tool_rule = self.own_rules().find(|rule| rule.pattern.is_none());
        if let Some(rule) = whole_tool_rule {
            self.restrict(rule.level, format!("`{}` matches {rule}", call.tool));
        }
        let allowed = match call.args.get("command").and_then(Value::as_str) {
            Some(line) if call.tool == SHELL => self.line(line),
            None if call.tool == SHELL => {
                self.ask("the call has no `command` to check".to_owned());
                false
            }
            _ => self.other_tool(call),
        };
        if let Some(denial) = self.denial {
            return Ruling::Deny(denial);
        }
        if self.questions.is_empty() {
            return if allowed || whole_tool_rule.is_some() {
                Ruling::Allowed
            } else {
                Ruling::Free
            };
        }
        let dangerous = !self.warnings.is_empty();
        // A warning already says why its command asks.
        let is_warned = |question: &String| {
            let subject = question.strip_suffix(shell::NOT_LISTED);
            subject.is_some_and(|subject| self.warnings.iter().any(|w| w.contains(subject)))
        };
        self.questions.retain(|question| !is_warned(question));
        let mut reasons = [self.warnings, self.questions].concat();
        if reasons.len() > MAX_REASONS {
            reasons.truncate(MAX_REASONS);
            reasons.push("and more".to_owned());
        }
        Ruling::Ask {
            reason: reasons.join("; "),
            dangerous,
        }
    }

    /// The rules that name this tool, strongest first.
    fn own_rules(&self) -> impl Iterator<Item = &'a Rule> + use<'a> {
        let tool = self.tool;
        self.policy
            .rules
            .iter()
            .filter(move |rule| rule.is_for(tool))
    }

    /// Whether a rule allows every call of this tool.
    fn allows_all(&self) -> bool {
        self.own_rules()
            .any(|rule| rule.level == Level::Allow && rule.pattern.is_none())
    }

    /// Does what a matching rule says, if that is to ask or to deny.
    fn restrict(&mut self, level: Level, reason: String) {
        match level {
            Level::Deny => drop(self.denial.get_or_insert(reason)),
            Level::Ask => self.ask(reason),
            Level::Allow => {}
        }
    }

    /// Takes `cost` from the budget. If too little is left, the call asks and this gives false.
    fn spend(&mut self, subject: &str, cost: usize) -> bool {
        let left = self.budget.checked_sub(cost);
        match left {
            Some(left) => self.budget = left,
            None => self.ask(format!("{subject} touches too much to check")),
        }
        left.is_some()
    }

    fn ask(&mut self, reason: String) {
        add_reason(&mut self.questions, reason);
    }

    fn warn(&mut self, subject: &str, danger: &str) {
        add_reason(&mut self.warnings, format!("dangerous: {subject} {danger}"));
    }
}

fn add_reason(reasons: &mut Vec<String>, reason: String) {
    if reasons.len() <= MAX_REASONS && !reasons.contains(&reason) {
        reasons.push(reason);
    }
}
