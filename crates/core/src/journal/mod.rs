//! The truth about a session: append-only entries. The model's context is a view of them.

mod custom;
mod snapshot;
mod view;
mod writer;

use std::{path::PathBuf, time::Duration};

pub use custom::KeepLatest;
pub(crate) use custom::parse_record;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub(crate) use view::{OpenCall, View};
pub(crate) use writer::{Journal, OnStored};

use crate::{
    ApprovalRequest, Call, Decision, Message, Reason, RunEnd, RunOptions, ToolResult,
    hook::HookFailed,
    model::{Cut, ModelError, Price, Usage},
};

/// A [`Record`] in its place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Entry {
    /// Its number in the session, from 1.
    pub position: u64,
    /// When it happened, in milliseconds since the Unix epoch.
    pub at: u64,
    /// What happened.
    #[serde(flatten)]
    pub record: Record,
}

impl Entry {
    /// An entry, as a store reads it back.
    pub fn new(position: u64, at: u64, record: Record) -> Self {
        Self {
            position,
            at,
            record,
        }
    }
}

/// One thing that happened in a session. In JSON, an object named by `type`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Record {
    /// A run began.
    RunStart(Box<RunStart>),
    /// The run went on, after waiting or after its process died.
    RunResume,
    /// A message from a user or an extension joined the history.
    #[non_exhaustive]
    Message {
        /// The message, as `input` left it.
        message: Message,
    },
    /// The idempotency key of the user's message that follows.
    #[non_exhaustive]
    MessageKey {
        /// The key.
        key: String,
    },
    /// An `input` hook answered, rejected or ignored a message, which is not kept.
    TurnedAway(Box<RunEnd>),
    /// The model's message joined the history: one step.
    #[non_exhaustive]
    Step {
        /// The message, as `chunk` and `response` left it.
        message: Message,
        /// Why it was cut short.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cut: Option<Cut>,
    },
    /// An attempt at a model call ended.
    Usage(Box<UsageRecord>),
    /// A hook replied with something.
    Hook(HookRecord),
    /// An extension failed.
    HookFailed(Box<HookFailed>),
    /// What a chain came to, if no other entry holds that. Not repeated within a run.
    #[non_exhaustive]
    FinalValue {
        /// The point.
        point: String,
        /// The call that it was about.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        call: Option<String>,
        /// The value.
        value: Value,
    },
    /// An extension or a program made a call.
    #[non_exhaustive]
    NestedCall {
        /// The call.
        call: Box<Call>,
        /// Who made it.
        caller: String,
        /// The call whose tool or hook made it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        parent: Option<String>,
        /// How deeply it is nested, from 1.
        depth: u32,
    },
    /// The `tool_args` chain has run.
    #[non_exhaustive]
    CallArgs {
        /// The call's id.
        call: String,
        /// The final arguments, if they are not the caller's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        args: Option<Value>,
        /// A secret in them is masked, so the chain runs again if the call goes on from here.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        masked: bool,
    },
    /// A call is about to be checked again: after a resume, or after another call's side effects.
    #[non_exhaustive]
    Recheck {
        /// The call's id.
        call: String,
    },
    /// A call needed approval, or an extension asked the user.
    Asked(Box<ApprovalRequest>),
    /// A person or a hook answered.
    #[non_exhaustive]
    Decided {
        /// The request's id.
        approval: String,
        /// The answer.
        decision: Decision,
    },
    /// A call with side effects is about to run. It is on disk before the tool starts.
    #[non_exhaustive]
    CallStarted {
        /// The call's id.
        call: String,
        /// What it will write, such as a diff, as the `chunk` hooks left it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        preview: Option<String>,
    },
    /// A tool suspended itself.
    #[non_exhaustive]
    CallSuspended {
        /// The call's id.
        call: String,
        /// What it gets back.
        state: Value,
        /// What it waits for.
        approvals: Vec<ApprovalRequest>,
    },
    /// A call started a child run.
    #[non_exhaustive]
    Child {
        /// The call's id.
        call: String,
        /// The child's session.
        session: String,
        /// The child's name.
        agent: String,
    },
    /// What an attempt of a child run, at any depth, adds to this run's total. The `usage` entry
    /// for it is in the child's session.
    #[non_exhaustive]
    ChildUsage {
        /// That session.
        session: String,
        /// The counts.
        usage: Usage,
    },
    /// A call's one result.
    #[non_exhaustive]
    CallResult {
        /// The result, as `tool_output` left it.
        result: ToolResult,
        /// Who refused the call or withheld its result.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<String>,
        /// How long the tool ran.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        micros: Option<u64>,
    },
    /// The `step_end` chain has run.
    #[non_exhaustive]
    StepEnd {
        /// The run has its answer.
        finished: bool,
        /// A hook kept the run going.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        go_on: bool,
    },
    /// A `recover` hook carried the run past an error.
    #[non_exhaustive]
    Recovered {
        /// The error.
        error: Reason,
    },
    /// The start of the history was replaced. Earlier entries stay as they are.
    #[non_exhaustive]
    Rebase {
        /// Who did it.
        extension: String,
        /// How many messages were replaced.
        replaced: usize,
        /// What stands in their place.
        messages: Vec<Message>,
    },
    /// The session began as a copy of another's history.
    #[non_exhaustive]
    Fork {
        /// The other session.
        from: String,
        /// Its history then.
        messages: Vec<Message>,
        /// The folder that it ran in.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        folder: Option<PathBuf>,
        /// The preset that it was last given.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<String>,
    },
    /// An entry of an extension's own.
    #[non_exhaustive]
    Custom {
        /// The extension.
        extension: String,
        /// Its name for this kind of entry.
        kind: String,
        /// The entry.
        data: Value,
    },
    /// The run ended, or began to wait.
    RunEnd(Box<RunEnd>),
}

impl Record {
    pub(crate) fn decided(request: &ApprovalRequest, decision: Decision) -> Self {
        let approval = request.id.clone();
        Self::Decided { approval, decision }
    }

    /// Whether a power cut must not lose it. Input and decisions are synced in the inbox.
    fn needs_sync(&self) -> bool {
        matches!(
            self,
            Self::CallStarted { .. } | Self::RunEnd(_) | Self::Fork { .. }
        )
    }
}

/// All that a resume needs to know of a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RunStart {
    /// The run's id.
    pub id: String,
    /// The agent's name.
    pub agent: String,
    /// Where the agent came from, in its host's own terms.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub origin: Value,
    /// The preset that it uses.
    pub model: String,
    /// Its options.
    pub options: RunOptions,
    /// The extensions that it may not go on without.
    pub guards: Vec<String>,
    /// The call that it works for, if it is a child run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<crate::Parent>,
    /// It has no message of its own: it takes up a run that was cancelled, stopped or failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub continues: bool,
}

impl RunStart {
    pub(crate) fn effective_options(&self) -> RunOptions {
        let mut options = self.options.clone();
        options.model = Some(self.model.clone());
        options
    }
}

/// What one hook replied. The text that it replaced is not kept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct HookRecord {
    /// Whose hook.
    pub extension: String,
    /// Where.
    pub point: String,
    /// The keys of its reply.
    pub keys: Vec<String>,
    /// The reason that it gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The call that it was about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// The hooks that did not run because it ended the chain.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
    /// About how many tokens it added to the context.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// For `chunk`: how many pieces of the message it changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pieces: Option<u64>,
    /// How long it took.
    pub micros: u64,
}

impl HookRecord {
    pub(crate) fn new(extension: &str, point: &str, keys: Vec<String>, took: Duration) -> Self {
        Self {
            extension: extension.to_owned(),
            point: point.to_owned(),
            keys,
            reason: None,
            call: None,
            skipped: Vec::new(),
            tokens: None,
            pieces: None,
            micros: crate::clock::micros(took),
        }
    }
}

/// One attempt at a model call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct UsageRecord {
    /// The preset that served it.
    pub model: String,
    /// Its provider.
    pub provider: String,
    /// The provider's name for it.
    pub name: String,
    /// The request's purpose.
    pub purpose: String,
    /// The user that it was for.
    pub user: String,
    /// The counts that the provider gave.
    pub usage: Usage,
    /// The price at the time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    /// The cost, if the provider reported one. It is used rather than the price.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<ModelError>,
    /// It failed after some of the reply had come.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub broke_off: bool,
    /// How long it took.
    pub millis: u64,
}

impl UsageRecord {
    /// An attempt that failed before any count was given is taken to have used nothing.
    pub(crate) fn counts(&self) -> bool {
        self.error.is_none() || self.usage != Usage::default()
    }
}
