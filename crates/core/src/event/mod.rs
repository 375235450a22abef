//! What a run tells whoever watches it. Events only observe: nothing in a run waits for them.

mod observer;

use std::sync::Arc;

pub(crate) use observer::{Observer, ObserverCallback, Observers};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    ApprovalRequest, Notice, RunEnd, RunInfo, ToolResult, hook::HookFailed, journal::UsageRecord,
};

/// One thing that happened. In JSON, an object named by `type`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// This agent works on the session for the first time.
    #[non_exhaustive]
    SessionStart {
        /// The session.
        session: String,
        /// It had a history already.
        resumed: bool,
    },
    /// The session was ended or deleted, or the agent is shutting down.
    #[non_exhaustive]
    SessionEnd {
        /// The session.
        session: String,
    },
    /// A run begins, or goes on. Its message is stored by now.
    #[non_exhaustive]
    RunStart {
        /// The run.
        id: String,
        /// Its session.
        session: String,
        /// It had waited, or its process had died.
        resumed: bool,
    },
    /// The model is about to be called.
    #[non_exhaustive]
    StepStart {
        /// The step, from 1.
        step: u32,
    },
    /// More of the answer.
    #[non_exhaustive]
    Text {
        /// The piece.
        text: String,
    },
    /// More reasoning.
    #[non_exhaustive]
    Thinking {
        /// The piece.
        text: String,
    },
    /// An attempt failed: drop its text and thinking.
    #[non_exhaustive]
    Discard {
        /// Why.
        reason: String,
    },
    /// A call, once its arguments are final.
    #[non_exhaustive]
    ToolCall {
        /// The call's id.
        id: String,
        /// The tool.
        name: String,
        /// The arguments.
        args: Value,
        /// The extension that made it, if the model did not.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        caller: Option<String>,
    },
    /// A call that writes files is about to run.
    #[non_exhaustive]
    ToolPreview {
        /// The call's id.
        id: String,
        /// What it will change, such as a diff, as the `chunk` hooks left it.
        text: String,
    },
    /// What a running tool shows.
    #[non_exhaustive]
    ToolProgress {
        /// The call's id.
        id: String,
        /// The piece.
        text: String,
    },
    /// A call's one result.
    ToolResult(ToolResult),
    /// A call waits for a person.
    ApprovalNeeded(Box<ApprovalRequest>),
    /// An extension tells the user something.
    UserNotice(Notice),
    /// An extension sets its part of the status line.
    StatusLine(Notice),
    /// An extension failed.
    HookFailed(Box<HookFailed>),
    /// What a model call used, once that is stored.
    Usage(Box<UsageRecord>),
    /// The run is over, or waits.
    RunEnd(Box<RunEnd>),
    /// To each extension: its agent has started.
    Loaded,
    /// To each extension: its agent is shutting down. Nothing follows.
    Unloading,
    /// To an observer that fell behind: this many events were dropped here.
    #[non_exhaustive]
    Missed {
        /// How many.
        count: u64,
    },
    /// An event that an extension defined.
    #[serde(untagged)]
    Custom(Custom),
}

/// An event that an extension defined, in its JSON form.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Custom {
    /// Its name.
    #[serde(rename = "type")]
    pub name: String,
    /// Its fields.
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

/// An event of an extension's own: a struct, which reaches scripts and processes too.
pub trait CustomEvent: Serialize + JsonSchema {
    /// Its `type`.
    const NAME: &'static str;
}

macro_rules! names {
    ($($variant:ident $name:literal)*) => {
        impl Event {
            /// The names of the core's events.
            pub const NAMES: &'static [&'static str] = &[$($name),*];

            /// Its `type`.
            pub fn name(&self) -> &str {
                match self {
                    $(Self::$variant { .. } => $name,)*
                    Self::Custom(event) => &event.name,
                }
            }
        }
    };
}

names! {
    SessionStart "session_start" SessionEnd "session_end" RunStart "run_start"
    StepStart "step_start" Text "text" Thinking "thinking" Discard "discard"
    ToolCall "tool_call" ToolPreview "tool_preview" ToolProgress "tool_progress"
    ToolResult "tool_result" UserNotice "user_notice" StatusLine "status_line"
    ApprovalNeeded "approval_needed" HookFailed "hook_failed" Usage "usage" RunEnd "run_end"
    Loaded "loaded" Unloading "unloading" Missed "missed"
}

/// An event as an observer gets it. In JSON, the event with a `run` field.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Observed {
    /// What happened.
    #[serde(flatten)]
    pub event: Arc<Event>,
    /// The run, as it stood then. Some events happen outside any.
    pub run: Option<Arc<RunInfo>>,
}
