//! Applies the rules, and then the defaults, to one call.

mod destruction;
mod fence;
mod files;
mod line;
mod search;
mod tool;

use std::cell::OnceCell;
use std::path::Path;
use std::sync::LazyLock;

use serde_json::Value;
use tenon_core::{Effects, ToolProfile};

pub(crate) use destruction::Destruction;
pub(crate) use fence::FencePlan;

use crate::locations::Locations;
use crate::policy::Policy;
use crate::rule::{Level, Rule, SHELL};
use crate::shell;

/// More reasons than this would bury the question.
const MAX_REASONS: usize = 4;
/// The most work for one call, in folder entries or what takes about as long as one.
const BUDGET: usize = 200_000;

static NO_EFFECTS: LazyLock<Effects> = LazyLock::new(Effects::default);
static NO_PROFILE: LazyLock<ToolProfile> = LazyLock::new(ToolProfile::default);

/// A call, as rules are matched against it.
#[derive(Clone, Copy)]
#[must_use]
pub struct Call<'a> {
    pub(crate) tool: &'a str,
    pub(crate) args: &'a Value,
    pub(crate) folder: &'a Path,
    pub(crate) effects: &'a Effects,
    pub(crate) profile: &'a ToolProfile,
    pub(crate) sandbox: Sandbox,
}

impl<'a> Call<'a> {
    /// A call of the tool that Tenon names `tool`, in the working folder `folder`.
    pub fn new(tool: &'a str, args: &'a Value, folder: &'a Path) -> Self {
        Self {
            tool,
            args,
            folder,
            effects: &NO_EFFECTS,
            profile: &NO_PROFILE,
            sandbox: Sandbox::None,
        }
    }

    /// Sets what the tool says that it touches.
    pub fn effects(self, effects: &'a Effects) -> Self {
        Self { effects, ..self }
    }

    /// Sets what the tool says about itself.
    pub fn profile(self, profile: &'a ToolProfile) -> Self {
        Self { profile, ..self }
    }
}

/// How much of the rules a sandbox enforces on a shell line.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Sandbox {
    /// None that can be relied on.
    #[default]
    None,
    /// All but that git has a copy of a restricted file. The line runs nothing that could show it,
    /// unless git does.
    ExceptGit,
    /// Those about files, and it keeps the line inside the workspace. The defaults then have
    /// nothing to ask.
    Whole,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Ruling {
    /// An allow rule covers the call.
    Allowed,
    /// No rule covers the call, and the defaults let it run.
    Free,
    Ask {
        reason: String,
        cause: Cause,
    },
    Deny(String),
}

/// Why a call asks. Of several causes, the last here counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    Default,
    /// It touches what guards or Tenon itself rely on.
    Protection,
    /// An ask rule matches, or an ask or deny rule may.
    Rule,
}

pub(crate) struct Judgement {
    pub ruling: Ruling,
    /// If it asks, a yes may do lasting harm.
    pub is_dangerous: bool,
    /// Allow rules that may end the question. There are none for a dangerous command.
    pub suggestions: Vec<String>,
    /// What a confined line would destroy, with no rule to allow it.
    pub destructions: Vec<Destruction>,
    /// The ask rules for the files that the call names.
    pub asked_rules: Vec<String>,
}

pub(crate) struct Judge<'a> {
    policy: &'a Policy,
    locations: &'a Locations,
    tool: &'a str,
    profile: &'a ToolProfile,
    sandbox: Sandbox,
    read_rules: OnceCell<files::FileRules<'a>>,
    write_rules: OnceCell<files::FileRules<'a>>,
    /// What is left of [`BUDGET`].
    budget: usize,
    denial: Option<String>,
    questions: Vec<String>,
    cause: Cause,
    /// Shown only if there is a question.
    warnings: Vec<String>,
    /// It destroys something beyond this machine.
    is_irreversible: bool,
    suggestions: Vec<String>,
    destructions: Vec<Destruction>,
    asked_rules: Vec<String>,
}

impl<'a> Judge<'a> {
    pub fn new(policy: &'a Policy, locations: &'a Locations, tool: &'a str) -> Self {
        Self {
            policy,
            locations,
            tool,
            profile: &NO_PROFILE,
            sandbox: Sandbox::None,
            read_rules: OnceCell::new(),
            write_rules: OnceCell::new(),
            budget: BUDGET,
            denial: None,
            questions: Vec::new(),
            cause: Cause::Default,
            warnings: Vec::new(),
            is_irreversible: false,
            suggestions: Vec::new(),
            destructions: Vec::new(),
            asked_rules: Vec::new(),
        }
    }

    pub fn call(mut self, call: &Call<'a>) -> Judgement {
        self.sandbox = call.sandbox;
        self.profile = call.profile;
        let whole_tool_rule = self.own_rules().find(|rule| rule.pattern.is_none());
        if let Some(rule) = whole_tool_rule {
            self.restrict(rule.level, format!("`{}` matches {rule}", call.tool));
        }
        let allows_hosts = self.hosts(&call.effects.hosts);
        let allowed = match call.args.get("command").and_then(Value::as_str) {
            Some(line) if call.tool == SHELL => {
                self.shell_arguments(call.args);
                self.line(line)
            }
            None if call.tool == SHELL => {
                self.ask_unchecked("the call has no `command` to check".to_owned());
                false
            }
            _ => self.other_tool(call, allows_hosts),
        };
        if !self.warnings.is_empty() {
            self.suggestions.clear();
        }
        Judgement {
            ruling: self.ruling(allowed || whole_tool_rule.is_some()),
            is_dangerous: self.is_irreversible || !self.warnings.is_empty(),
            suggestions: self.suggestions,
            destructions: self.destructions,
            asked_rules: self.asked_rules,
        }
    }

    fn ruling(&self, is_allowed: bool) -> Ruling {
        if let Some(denial) = &self.denial {
            return Ruling::Deny(denial.clone());
        }
        if self.questions.is_empty() {
            return if is_allowed {
                Ruling::Allowed
            } else {
                Ruling::Free
            };
        }
        // A warning already says why its command asks.
        let is_warned = |question: &String| {
            let subject = question.strip_suffix(shell::NOT_LISTED);
            subject.is_some_and(|subject| self.warnings.iter().any(|w| w.contains(subject)))
        };
        let questions = self.questions.iter().filter(|it| !is_warned(it));
        let reasons = self.warnings.iter().chain(questions);
        let mut reasons: Vec<&str> = reasons.map(String::as_str).collect();
        if reasons.len() > MAX_REASONS {
            reasons.truncate(MAX_REASONS);
            reasons.push("and more");
        }
        Ruling::Ask {
            reason: reasons.join("; "),
            cause: self.cause,
        }
    }

    fn is_fenced(&self) -> bool {
        self.sandbox == Sandbox::Whole
    }

    fn rules(&self) -> impl Iterator<Item = &'a Rule> + use<'a> {
        self.policy.rules.iter().map(|rule| &**rule)
    }

    /// The rules that name this tool, strongest first.
    fn own_rules(&self) -> impl Iterator<Item = &'a Rule> + use<'a> {
        let tool = self.tool;
        let profile = self.profile;
        self.rules()
            .filter(move |rule| rule.is_for_tool(tool, profile))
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
            Level::Ask => self.ask_for(Cause::Rule, reason),
            Level::Allow => {}
        }
    }

    /// Takes `cost` from the budget. If too little is left, this gives false, and the call asks
    /// unless a sandbox holds the rules about its files.
    fn spend(&mut self, subject: &str, cost: usize) -> bool {
        let left = self.budget.checked_sub(cost);
        match left {
            Some(left) => self.budget = left,
            None if self.is_fenced() => {}
            None => self.ask_unchecked(format!("{subject} touches too much to check")),
        }
        left.is_some()
    }

    fn ask(&mut self, reason: String) {
        self.ask_for(Cause::Default, reason);
    }

    /// Asks about what cannot be checked, which any rule for commands or files might match.
    fn ask_unchecked(&mut self, reason: String) {
        if self.restricts_commands() || self.restricts_files() {
            self.ask_for(Cause::Rule, reason);
        } else {
            self.ask(reason);
        }
    }

    fn ask_for(&mut self, cause: Cause, reason: String) {
        self.cause = self.cause.max(cause);
        add_once(&mut self.questions, reason);
    }

    fn warn(&mut self, subject: &str, danger: &str) {
        add_once(&mut self.warnings, format!("dangerous: {subject} {danger}"));
    }

    fn suggest(&mut self, rule: Option<String>) {
        rule.into_iter()
            .for_each(|rule| add_once(&mut self.suggestions, rule));
    }
}

/// It keeps one more than are shown, which says that there were more.
fn add_once(texts: &mut Vec<String>, text: String) {
    if texts.len() <= MAX_REASONS && !texts.contains(&text) {
        texts.push(text);
    }
}
