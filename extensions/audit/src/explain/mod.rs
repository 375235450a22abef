//! A journal as a tree of runs, steps and calls.

mod amounts;
mod build;
mod render;
mod tables;
mod totals;

use std::collections::{BTreeMap, btree_map};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use tenon_core::{
    Ask, CallStatus, Decision, Outcome, Reason, Source,
    journal::{Entry, Record, UsageRecord},
    model::Cut,
};
pub use totals::{ExtensionTotal, Spent};

use crate::{Act, Change};

/// Sub-agents' journals, by session.
type Children = BTreeMap<String, Vec<Entry>>;

/// Tells what happened in one journal, and what each extension did.
pub fn explain(entries: &[Entry]) -> Timeline {
    timeline(entries, Children::new())
}

/// The same with what its sub-agents did, at any depth. `read` gives a session's journal.
pub async fn explain_with_children<E, F: Future<Output = Result<Vec<Entry>, E>>>(
    entries: &[Entry],
    read: impl Fn(String) -> F,
) -> Result<Timeline, E> {
    let mut children = Children::new();
    let mut unread = child_sessions(entries);
    while let Some(session) = unread.pop() {
        if let btree_map::Entry::Vacant(place) = children.entry(session.clone()) {
            unread.extend(child_sessions(place.insert(read(session).await?)));
        }
    }
    Ok(timeline(entries, children))
}

fn child_sessions(entries: &[Entry]) -> Vec<String> {
    let sessions = entries.iter().filter_map(|entry| match &entry.record {
        Record::Child { session, .. } => Some(session.clone()),
        _ => None,
    });
    sessions.collect()
}

fn timeline(entries: &[Entry], mut children: Children) -> Timeline {
    let all = Vec::from_iter(entries.iter().chain(children.values().flatten()));
    let extensions = totals::by_extension(&all);
    let spent = totals::by_model(&all);
    Timeline {
        nodes: build::tree(entries, &mut children),
        extensions,
        spent,
    }
}

/// What [`explain`] gives.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Timeline {
    /// The runs, and what happened between them, in order.
    pub nodes: Vec<Node>,
    /// Each extension that guarded a run or did anything, by name.
    pub extensions: Vec<ExtensionTotal>,
    /// The model calls, by preset and purpose.
    pub spent: Vec<Spent>,
}

/// Something that happened, and what happened within it.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Node {
    /// The position of its first entry in the journal.
    pub position: u64,
    /// When, in milliseconds since the Unix epoch.
    pub at: u64,
    /// What it was.
    #[serde(flatten)]
    pub what: Happening,
    /// A run has steps, a step has calls, and a call has hooks, approvals, calls and a result.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Node>,
}

/// The kinds of [`Node`]. In JSON, an object named by `type`.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Happening {
    /// A run.
    #[non_exhaustive]
    Run {
        /// Its number in the session, from 1.
        number: u32,
        /// Its id.
        id: String,
        /// Its agent.
        agent: String,
        /// Whom it was for.
        user: String,
        /// Its preset.
        model: String,
        /// How it last ended; `None` if it is going, or its process died.
        outcome: Option<Outcome>,
    },
    /// One call of the model, and the calls that it made.
    #[non_exhaustive]
    Step {
        /// Its number in the run, from 1.
        number: u32,
    },
    /// A call of a tool.
    #[non_exhaustive]
    Call {
        /// Its id.
        id: String,
        /// The tool.
        name: String,
        /// The arguments, as the caller wrote them.
        args: Value,
        /// The extension that made it, if the model did not.
        caller: Option<String>,
    },
    /// A message to the model.
    #[non_exhaustive]
    Message {
        /// The user or the extension that it is from.
        from: String,
        /// Whether that is an extension.
        is_extension: bool,
        /// Its text.
        text: String,
        /// How many images it has.
        images: usize,
    },
    /// What the model said, beside its calls.
    #[non_exhaustive]
    Reply {
        /// The text.
        text: String,
        /// Why it was cut short.
        cut: Option<Cut>,
    },
    /// An attempt at a model call.
    Usage(Box<UsageRecord>),
    /// A hook replied, or an extension failed.
    Hook(Box<Act>),
    /// What the `tool_args` hooks made of a call's arguments, all together.
    #[non_exhaustive]
    Arguments {
        /// The differences.
        changes: Vec<Change>,
    },
    /// What another chain came to.
    #[non_exhaustive]
    Value {
        /// The point.
        point: String,
        /// The value.
        value: Value,
    },
    /// A call handed work to another agent, whose runs are within it.
    #[non_exhaustive]
    Child {
        /// That agent.
        agent: String,
        /// The session that has its runs.
        session: String,
    },
    /// The gates saw the call again.
    Recheck,
    /// A call needed approval.
    #[non_exhaustive]
    Approval {
        /// The request's id.
        id: String,
        /// Who asked, and why.
        asks: Vec<Ask>,
        /// It is an extension's question for the user, and no approval.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        question: bool,
        /// It is still open, and it is too late to approve it.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        expired: bool,
    },
    /// A person or a hook answered.
    #[non_exhaustive]
    Decision {
        /// The request's id.
        approval: String,
        /// The answer.
        decision: Decision,
        /// How long after the question.
        waited_millis: u64,
    },
    /// A call's result.
    #[non_exhaustive]
    Result {
        /// What became of the call.
        status: CallStatus,
        /// Whether it is an error.
        is_error: bool,
        /// Who refused the call or withheld its result.
        by: Option<String>,
        /// Where its text came from, if that was journaled.
        #[serde(skip_serializing_if = "Option::is_none")]
        source: Option<Source>,
        /// The start of its text.
        excerpt: String,
        /// About how many tokens it has.
        tokens: u64,
        /// How long the tool ran.
        micros: Option<u64>,
    },
    /// The start of the history was replaced.
    #[non_exhaustive]
    Rebase {
        /// Who did it.
        extension: String,
        /// How many messages went.
        replaced: usize,
        /// How many came in their place.
        messages: usize,
        /// About how many tokens those have.
        tokens: u64,
    },
    /// The session began as a copy of another.
    #[non_exhaustive]
    Fork {
        /// The other.
        from: String,
        /// How many messages it had.
        messages: usize,
    },
    /// An entry of an extension's own. Its `summary`, `call`, `tokens` and `micros` are used.
    #[non_exhaustive]
    Entry {
        /// The extension.
        extension: String,
        /// Its name for this kind of entry.
        kind: String,
        /// The entry.
        data: Value,
    },
    /// The run went on after its process died, or after an error.
    #[non_exhaustive]
    Resumed {
        /// The error.
        error: Option<Reason>,
    },
    /// The run ended or waits, or a message was turned away before any.
    #[non_exhaustive]
    End {
        /// How.
        outcome: Outcome,
        /// Why, unless the model simply answered.
        reason: Option<Reason>,
        /// The answer, as the user got it.
        text: String,
        /// The approvals that it waits for.
        approvals: Vec<String>,
        /// How long after the run's start.
        millis: Option<u64>,
    },
}
