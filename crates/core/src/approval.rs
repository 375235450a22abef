//! Questions for a person, and their answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Effects, Error, UserQuestion, WaitingCommand, clock, mask::Masker};

/// One reason why a call needs approval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Ask {
    /// The extension that asked, or `tool` if the tool itself did.
    pub by: String,
    /// Why.
    pub reason: String,
    /// No hook or flag can answer it.
    #[serde(default)]
    pub human_only: bool,
    /// On a server, the run's own user may answer it, and not only an admin.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub user_may_answer: bool,
    /// A yes may do harm that cannot be undone, so it is shown as a warning.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dangerous: bool,
    /// The allow rules that an "always" answer saves, under which it would not have been asked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub always: Vec<String>,
}

impl Ask {
    /// Who asks when the tool itself does. No extension may take this name.
    pub const BY_TOOL: &'static str = "tool";

    /// Whether whoever may answer this may answer `other` too.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.by == other.by
            && (self.human_only || !other.human_only)
            && (other.user_may_answer || !self.user_may_answer)
    }
}

/// A call that waits for a person's approval, or an extension's question that waits for an answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// What a decision quotes.
    pub id: String,
    /// The session that waits.
    pub session: String,
    /// The call's id.
    pub call: String,
    /// The tool; or a command, with its slash.
    pub name: String,
    /// The arguments that it would get.
    pub args: Value,
    /// What it would touch.
    pub effects: Effects,
    /// Who asked, and why.
    pub asks: Vec<Ask>,
    /// When it was asked, in milliseconds since the Unix epoch.
    pub time: u64,
    /// When it can no longer be approved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<u64>,
    /// What the extension that `asks` names wants to know, if this is no approval. Declining it
    /// does not refuse the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<UserQuestion>,
    /// The command that has the question, if no call has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<Box<WaitingCommand>>,
}

impl ApprovalRequest {
    /// Whether it is too late to approve it.
    pub fn is_expired(&self) -> bool {
        self.expires.is_some_and(|time| time <= clock::now())
    }

    /// Whether `decision` is the sort of answer that this takes.
    pub(crate) fn check_answer(&self, decision: &Decision) -> Result<(), Error> {
        match (&self.question, &decision.answer) {
            (Some(question), _) => question.check_answer(decision).map_err(Error::Invalid),
            (None, Some(_)) => Err(Error::Invalid(
                "this is an approval, which takes no answer: approve or deny it".into(),
            )),
            (None, None) => Ok(()),
        }
    }

    /// `decision`, ready to be stored. An asker must never get a placeholder for what was typed.
    pub(crate) fn checked(&self, decision: Decision, masker: &Masker) -> Result<Decision, Error> {
        self.check_answer(&decision)?;
        let masked = masker.masked(decision.clone());
        if masked.answer != decision.answer {
            let why = "the answer has a secret in it, and answers are stored: leave the secret out";
            return Err(Error::Invalid(why.into()));
        }
        Ok(masked)
    }

    /// Whether an answer to this also answers `asks`. A reason's wording may change between two
    /// runs of a gate; who asks, and what the call touches, may not.
    pub(crate) fn covers(&self, args: &Value, effects: &Effects, asks: &[Ask]) -> bool {
        let was_asked = |ask: &Ask| self.asks.iter().any(|old| old.covers(ask));
        self.args == *args && self.effects.touches_same(effects) && asks.iter().all(was_asked)
    }
}

/// The answer to an [`ApprovalRequest`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Decision {
    /// Whether the call may run; for a question, whether it was answered and not declined.
    pub approve: bool,
    /// Who decided: a user, or the extension whose hook did.
    pub by: String,
    /// Why. The model is told the reason for a denial.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// When, in milliseconds since the Unix epoch.
    pub time: u64,
    /// What was chosen or typed, for a question that takes more than a yes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
}

impl Decision {
    /// `by` lets the call run, once.
    pub fn approve(by: impl Into<String>) -> Self {
        Self {
            approve: true,
            ..Self::deny(by)
        }
    }

    /// `by` answers a question with a choice or a text.
    pub fn answer(by: impl Into<String>, answer: impl Into<String>) -> Self {
        Self {
            answer: Some(answer.into()),
            ..Self::approve(by)
        }
    }

    /// `by` refuses the call, or declines the question.
    pub fn deny(by: impl Into<String>) -> Self {
        Self {
            approve: false,
            by: by.into(),
            reason: None,
            time: clock::now(),
            answer: None,
        }
    }

    /// Adds the reason.
    pub fn because(self, reason: impl Into<String>) -> Self {
        Self {
            reason: Some(reason.into()).filter(|reason| !reason.is_empty()),
            ..self
        }
    }

    pub(crate) fn expired() -> Self {
        Self::deny("tenon").because("nobody approved it in time")
    }
}
