//! Applies the rules, and then the defaults, to one call.

mod files;
mod line;
mod tool;

use std::cell::OnceCell;
use std::path::PathBuf;

use serde_json::Value;

use crate::place::Place;
use crate::rule::{Level, Rule, SHELL};

/// More reasons than this would bury the question.
const MAX_REASONS: usize = 4;

pub(crate) struct Policy {
    /// Strongest first.
    pub rules: Vec<Rule>,
    pub protected: Vec<PathBuf>,
}

pub(crate) struct Call<'a> {
    pub tool: &'a str,
    pub args: &'a Value,
    pub reads: &'a [PathBuf],
    pub writes: &'a [PathBuf],
    pub hosts: &'a [String],
}

#[derive(Debug, PartialEq)]
pub(crate) enum Ruling {
    /// An allow rule covers the call.
    Allowed,
    /// Nothing speaks against the call.
    Free,
    Ask(String),
    Deny(String),
}

pub(crate) struct Judge<'a> {
    policy: &'a Policy,
    place: &'a Place,
    tool: &'a str,
    read_rules: OnceCell<files::FileRules<'a>>,
    write_rules: OnceCell<files::FileRules<'a>>,
    /// How many more folder entries may be looked at.
    entries: usize,
    denial: Option<String>,
    questions: Vec<String>,
    /// Said only if there is a question.
    warnings: Vec<String>,
}

impl<'a> Judge<'a> {
    pub fn new(policy: &'a Policy, place: &'a Place, tool: &'a str) -> Self {
        Self {
            policy,
            place,
            tool,
            read_rules: OnceCell::new(),
            write_rules: OnceCell::new(),
            entries: 100_000,
            denial: None,
            questions: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// For the shell, this needs a stack of [`STACK_SIZE`](crate::shell::STACK_SIZE).
    pub fn call(mut self, call: &Call<'_>) -> Ruling {
        let whole = self.own_rules().find(|rule| rule.pattern.is_none());
        if let Some(rule) = whole {
            self.restrict(rule, format!("`{}` matches {rule}", call.tool));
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
            return if allowed || whole.is_some() { Ruling::Allowed } else { Ruling::Free };
        }
        let mut reasons = [self.warnings, self.questions].concat();
        if reasons.len() > MAX_REASONS {
            reasons.truncate(MAX_REASONS);
            reasons.push("and more".to_owned());
        }
        Ruling::Ask(reasons.join("; "))
    }

    /// The rules that name this tool, strongest first.
    fn own_rules(&self) -> impl Iterator<Item = &'a Rule> + use<'a> {
        let tool = self.tool;
        self.policy.rules.iter().filter(move |rule| rule.is_for(tool))
    }

    /// Whether a rule allows every call of this tool.
    fn allows_all(&self) -> bool {
        self.own_rules().any(|rule| rule.level == Level::Allow && rule.pattern.is_none())
    }

    /// Does what a matching rule says, if that is to ask or to deny.
    fn restrict(&mut self, rule: &Rule, reason: String) {
        match rule.level {
            Level::Deny => drop(self.denial.get_or_insert(reason)),
            Level::Ask => self.ask(reason),
            Level::Allow => {}
        }
    }

    fn ask(&mut self, reason: String) {
        note(&mut self.questions, reason);
    }

    fn warn(&mut self, subject: &str, danger: &str) {
        note(&mut self.warnings, format!("dangerous: {subject} {danger}"));
    }
}

fn note(reasons: &mut Vec<String>, reason: String) {
    if reasons.len() <= MAX_REASONS && !reasons.contains(&reason) {
        reasons.push(reason);
    }
}
