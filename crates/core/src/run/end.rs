//! How a run ends, and why.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ApprovalRequest, Error, Part, hook::HookFailed, model::Usage, store::StoreError};

/// The ways in which a run ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It has its answer.
    Done,
    /// It waits for a person, and can be resumed.
    Waiting,
    /// A limit or a hook stopped it.
    Stopped,
    /// It was cancelled.
    Cancelled,
    /// It hit an error.
    Failed,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Done => "done",
            Self::Waiting => "waiting",
            Self::Stopped => "stopped",
            Self::Cancelled => "cancelled",
            Self::Failed => "failed",
        })
    }
}

/// What came of a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RunEnd {
    /// The run's id.
    pub id: String,
    /// Its session.
    pub session: String,
    /// How it ended.
    pub outcome: Outcome,
    /// The answer, as `deliver` left it; empty unless it is done.
    pub text: String,
    /// What goes with the answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Part>,
    /// Why it ended, unless the model simply answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// The calls that wait for a person.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<ApprovalRequest>,
    /// How many steps it took.
    pub steps: u32,
    /// What it used.
    pub usage: Usage,
}

impl RunEnd {
    /// An end with no answer, steps or usage.
    pub fn new(id: &str, session: &str, outcome: Outcome, reason: Option<Reason>) -> Self {
        Self {
            id: id.to_owned(),
            session: session.to_owned(),
            outcome,
            text: String::new(),
            attachments: Vec::new(),
            reason,
            approvals: Vec::new(),
            steps: 0,
            usage: Usage::default(),
        }
    }
}

/// Why a run ended as it did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Reason {
    /// For programs.
    pub kind: ReasonKind,
    /// For people.
    pub message: String,
    /// The extension that caused it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// That extension's own words, without the lead that `message` gives them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Never stored: a run that has lost its lease can store nothing.
    #[serde(skip)]
    is_fenced: bool,
}

/// The kinds of [`Reason`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReasonKind {
    /// An `input` hook rejected the message.
    Rejected,
    /// An `input` hook ignored it, or its key was not new.
    Ignored,
    /// An `input` hook answered it.
    Answered,
    /// It is stored, behind another user's run that waits.
    Queued,
    /// A `deliver` hook suppressed the answer.
    Suppressed,
    /// The provider cut the answer short.
    Cut,
    /// The answer missed the output schema, also when it was sent back.
    Schema,
    /// A hook said `stop`.
    Stopped,
    /// A hook said `abort`.
    Aborted,
    /// A hook failed.
    HookFailed,
    /// `limits.max_steps`.
    StepLimit,
    /// `limits.max_denials`.
    DenialLimit,
    /// `limits.max_go_on`.
    GoOnLimit,
    /// `limits.max_retries`.
    RetryLimit,
    /// `limits.max_resumes`.
    ResumeLimit,
    /// Its user sent a new message.
    Superseded,
    /// A model call failed.
    Model,
    /// The store failed.
    Store,
    /// Something panicked.
    Panic,
    /// Any other error.
    Error,
}

impl Reason {
    /// A reason, which the extension `by` caused, if any did.
    pub fn new(kind: ReasonKind, message: impl Into<String>, by: Option<&str>) -> Self {
        Self {
            kind,
            message: message.into(),
            by: by.map(str::to_owned),
            detail: None,
            is_fenced: false,
        }
    }

    /// Why a message has no run yet: it is stored behind another user's run that waits.
    pub fn queued() -> Self {
        let why = "the message is stored, and waits until another user's run has ended";
        Self::new(ReasonKind::Queued, why, None)
    }

    /// Why a message gets no run: its idempotency key is not new.
    pub fn duplicate() -> Self {
        let why = "the session has had a message with this key already";
        Self::new(ReasonKind::Ignored, why, None)
    }

    /// Whether the run failed because another writer took its session over.
    pub fn is_fenced(&self) -> bool {
        self.is_fenced
    }

    pub(crate) fn from_hook(kind: ReasonKind, by: &str, verb: &str, why: &str) -> Self {
        let colon = if why.is_empty() { "" } else { ": " };
        Self {
            detail: (!why.is_empty()).then(|| why.to_owned()),
            ..Self::new(kind, format!("{verb} by `{by}`{colon}{why}"), Some(by))
        }
    }

    pub(crate) fn stopped_by(by: &str, why: &str) -> Self {
        Self::from_hook(ReasonKind::Stopped, by, "stopped", why)
    }

    pub(crate) fn aborted_by(by: &str, why: &str) -> Self {
        Self::from_hook(ReasonKind::Aborted, by, "aborted", why)
    }

    pub(crate) fn superseded() -> Self {
        Self::new(ReasonKind::Superseded, "superseded by a new message", None)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<&HookFailed> for Reason {
    fn from(failure: &HookFailed) -> Self {
        let by = Some(failure.extension.as_str());
        Self::new(ReasonKind::HookFailed, failure.to_string(), by)
    }
}

impl From<&Error> for Reason {
    fn from(error: &Error) -> Self {
        let kind = match error {
            Error::Stopped(reason) => return reason.clone(),
            Error::Hook(failure) => return (&**failure).into(),
            Error::Model(_) => ReasonKind::Model,
            Error::Store(_) => ReasonKind::Store,
            Error::Panic(_) => ReasonKind::Panic,
            _ => ReasonKind::Error,
        };
        Self {
            is_fenced: matches!(error, Error::Store(StoreError::Fenced(_))),
            ..Self::new(kind, error.to_string(), None)
        }
    }
}

/// How the loop returns, if not with an error.
pub(crate) enum Exit {
    Waiting,
    Delivered(Box<RunEnd>),
}
