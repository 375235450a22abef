//! Sessions as a list shows them, and choosing among them.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    ApprovalRequest, Outcome,
    journal::{Record, View},
};

/// A session, as a list shows it.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SessionSummary {
    /// Its id.
    pub id: String,
    /// When it began, in milliseconds since the Unix epoch.
    pub created: u64,
    /// When it last changed.
    pub updated: u64,
    /// How many entries its journal has.
    pub position: u64,
    /// What its journal comes to.
    #[serde(flatten)]
    pub digest: Digest,
}

impl SessionSummary {
    /// A session that began at `created` and has no entries.
    pub fn new(id: impl Into<String>, created: u64) -> Self {
        Self {
            id: id.into(),
            created,
            updated: created,
            position: 0,
            digest: Digest::default(),
        }
    }

    /// Whether it is a sub-agent's session, which runs only under its parent.
    pub fn is_child(&self) -> bool {
        self.digest.parent.is_some() || self.id.starts_with(crate::child::PREFIX)
    }

    /// Whether it has had entries or mail since it was listed as `earlier`.
    pub fn has_changed_since(&self, earlier: &Self) -> bool {
        self.updated != earlier.updated || self.position != earlier.position
    }
}

/// What a session's journal comes to, kept beside it so that listing reads no entries.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Digest {
    /// The start of its first message, unless it was renamed.
    pub title: String,
    /// Its latest run's id.
    pub run: Option<String>,
    /// That run's agent.
    pub agent: Option<String>,
    /// That run's user.
    pub user: Option<String>,
    /// That run's preset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// That run's folder. A child session has none, so that a folder's list leaves it out.
    pub folder: Option<PathBuf>,
    /// The session of the call that it works for, if it is a child. Its approvals are listed there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// How that run ended; none while it runs, or if its process died.
    pub outcome: Option<Outcome>,
    /// The calls that wait for a person.
    pub approvals: Vec<ApprovalRequest>,
}

impl Digest {
    /// What a journal with these records comes to. A store makes a damaged digest again with it.
    pub fn of(records: impl IntoIterator<Item = Record>) -> Self {
        let mut view = View::default();
        for record in records {
            view.apply(&record);
        }
        view.digest()
    }

    /// Whether its latest run has begun, and has neither ended nor begun to wait.
    pub fn is_running(&self) -> bool {
        self.run.is_some() && self.outcome.is_none()
    }
}

/// Which sessions to list. The default is all.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Only this one.
    pub id: Option<String>,
    /// Only this user's.
    pub user: Option<String>,
    /// Only those run in this folder.
    pub folder: Option<PathBuf>,
    /// Only those with calls that wait.
    pub with_approvals: bool,
    /// Only those that have mail, or are [running](Digest::is_running).
    pub unfinished: bool,
    /// Only the one in which the approval with this id waits. A store may ignore this, at a cost
    /// in speed.
    pub approval: Option<String>,
    /// Only those last changed before this time. A store may ignore this too.
    pub updated_before: Option<u64>,
    /// At most this many.
    pub limit: Option<usize>,
}

impl Filter {
    /// Whether `session` is wanted, the limit aside.
    pub fn matches(&self, session: &SessionSummary, has_mail: bool) -> bool {
        let digest = &session.digest;
        let waits_for = |id: &String| digest.approvals.iter().any(|request| request.id == *id);
        self.id.as_ref().is_none_or(|id| *id == session.id)
            && self.approval.as_ref().is_none_or(waits_for)
            && self
                .updated_before
                .is_none_or(|time| session.updated < time)
            && (self.user.is_none() || self.user == digest.user)
            && (self.folder.is_none() || self.folder == digest.folder)
            && !(self.with_approvals && digest.approvals.is_empty())
            && (!self.unfinished || has_mail || digest.is_running())
    }
}
