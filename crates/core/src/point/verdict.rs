//! What a guard replies at `tool_gate`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Ask, hook::Reply};

/// A guard's word on a call. Any denial wins, and nothing undoes it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "VerdictKeys", into = "VerdictKeys")]
#[non_exhaustive]
pub enum Verdict {
    /// No objection.
    #[default]
    Pass,
    /// It needs approval, for this reason. The chain goes on.
    Ask(String),
    /// It needs a person's approval, for this reason: no hook or flag can answer.
    AskHuman(String),
    /// It needs approval, on these terms. The chain goes on.
    Question(Question),
    /// It does not run, for this reason.
    Deny(String),
    /// It does not run, and the run ends, for this reason.
    Abort(String),
}

impl Verdict {
    /// [`Verdict::Ask`].
    pub fn ask(reason: impl Into<String>) -> Self {
        Self::Ask(reason.into())
    }

    /// [`Verdict::AskHuman`].
    pub fn ask_human(reason: impl Into<String>) -> Self {
        Self::AskHuman(reason.into())
    }

    /// [`Verdict::Deny`].
    pub fn deny(reason: impl Into<String>) -> Self {
        Self::Deny(reason.into())
    }

    /// [`Verdict::Abort`].
    pub fn abort(reason: impl Into<String>) -> Self {
        Self::Abort(reason.into())
    }
}

/// A guard's question, with who may answer it and how a yes can be made to last.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Question {
    reason: String,
    human_only: bool,
    user_may_answer: bool,
    dangerous: bool,
    always: Vec<String>,
}

impl Question {
    /// Asks for this reason, as [`Verdict::Ask`] does.
    pub fn new(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            human_only: false,
            user_may_answer: false,
            dangerous: false,
            always: Vec::new(),
        }
    }

    /// No hook or flag can answer.
    pub fn human_only(mut self) -> Self {
        self.human_only = true;
        self
    }

    /// On a server, the run's own user may answer, and not only an admin.
    pub fn user_may_answer(mut self) -> Self {
        self.user_may_answer = true;
        self
    }

    /// A yes may do harm that cannot be undone, so it is shown as a warning.
    pub fn dangerous(mut self) -> Self {
        self.dangerous = true;
        self
    }

    /// Adds an allow rule for an "always" answer to save. With all of them, the guard does not ask.
    pub fn always(mut self, rule: impl Into<String>) -> Self {
        self.always.push(rule.into());
        self
    }

    pub(crate) fn asked_by(self, by: &str) -> Ask {
        Ask {
            by: by.to_owned(),
            reason: self.reason,
            human_only: self.human_only,
            user_may_answer: self.user_may_answer,
            dangerous: self.dangerous,
            always: self.always,
        }
    }
}

impl From<Question> for Verdict {
    fn from(question: Question) -> Self {
        if question.user_may_answer || question.dangerous || !question.always.is_empty() {
            Self::Question(question)
        } else if question.human_only {
            Self::AskHuman(question.reason)
        } else {
            Self::Ask(question.reason)
        }
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct VerdictKeys {
    /// The call does not run, for this reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    deny: Option<String>,
    /// The call needs approval, for this reason. The chain goes on.
    #[serde(skip_serializing_if = "Option::is_none")]
    ask: Option<String>,
    /// With `ask`: no hook or flag can answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    human_only: Option<bool>,
    /// With `ask`: on a server, the run's own user may answer, and not only an admin.
    #[serde(skip_serializing_if = "Option::is_none")]
    user_may_answer: Option<bool>,
    /// With `ask`: a yes may do harm that cannot be undone, so it is shown as a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    dangerous: Option<bool>,
    /// With `ask`: the allow rules that an "always" answer saves.
    #[serde(skip_serializing_if = "Option::is_none")]
    always: Option<Vec<String>>,
    /// The call does not run, and the run ends, for this reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    abort: Option<String>,
}

impl TryFrom<VerdictKeys> for Verdict {
    type Error = &'static str;

    fn try_from(keys: VerdictKeys) -> Result<Self, Self::Error> {
        let human_only = keys.human_only.unwrap_or(false);
        let user_may_answer = keys.user_may_answer.unwrap_or(false);
        let dangerous = keys.dangerous.unwrap_or(false);
        let always = keys.always.unwrap_or_default();
        Ok(match (keys.abort, keys.deny, keys.ask) {
            (Some(reason), ..) => Self::Abort(reason),
            (_, Some(reason), _) => Self::Deny(reason),
            (.., Some(reason)) => Self::from(Question {
                reason,
                human_only,
                user_may_answer,
                dangerous,
                always,
            }),
            _ if human_only => return Err("`human_only` needs `ask`, with a reason"),
            _ if user_may_answer => return Err("`user_may_answer` needs `ask`, with a reason"),
            _ if dangerous => return Err("`dangerous` needs `ask`, with a reason"),
            _ if !always.is_empty() => return Err("`always` needs `ask`, with a reason"),
            _ => Self::Pass,
        })
    }
}

impl From<Verdict> for VerdictKeys {
    fn from(verdict: Verdict) -> Self {
        let mut keys = Self::default();
        match verdict {
            Verdict::Pass => {}
            Verdict::Ask(reason) => keys.ask = Some(reason),
            Verdict::AskHuman(reason) => {
                keys.ask = Some(reason);
                keys.human_only = Some(true);
            }
            Verdict::Question(question) => {
                keys.ask = Some(question.reason);
                keys.human_only = question.human_only.then_some(true);
                keys.user_may_answer = question.user_may_answer.then_some(true);
                keys.dangerous = question.dangerous.then_some(true);
                keys.always = Some(question.always).filter(|rules| !rules.is_empty());
            }
            Verdict::Deny(reason) => keys.deny = Some(reason),
            Verdict::Abort(reason) => keys.abort = Some(reason),
        }
        keys
    }
}

impl Reply for Verdict {
    fn keys(&self) -> Vec<String> {
        match self {
            Self::Pass => Vec::new(),
            Self::Question(question) if !question.human_only => vec!["ask".into()],
            Self::Ask(_) => vec!["ask".into()],
            Self::AskHuman(_) | Self::Question(_) => vec!["ask".into(), "human_only".into()],
            Self::Deny(_) => vec!["deny".into()],
            Self::Abort(_) => vec!["abort".into()],
        }
    }

    fn is_pass(&self) -> bool {
        matches!(self, Self::Pass)
    }

    fn reason(&self) -> Option<&str> {
        match self {
            Self::Pass => None,
            Self::Question(question) => Some(&question.reason),
            Self::Ask(why) | Self::AskHuman(why) | Self::Deny(why) | Self::Abort(why) => Some(why),
        }
    }
}
