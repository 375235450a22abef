//! The events that front ends show.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use tenon_core::{
    ApprovalRequest, Decision, Event as CoreEvent, Message, Notice, Part, RunEnd, ToolResult,
    event::Custom, hook::HookFailed, journal::UsageRecord,
};

/// One thing that happened in a session. In JSON, an object named by `type`.
///
/// These are a run's own [events](tenon_core::Event), with the same JSON, and three that stand
/// for entries of the journal: `message`, `step_end` and `decided`.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schemars(rename = "SessionEvent")]
#[non_exhaustive]
pub enum Event {
    /// A run begins, or goes on.
    RunStart {
        /// The run.
        id: String,
        /// Its session.
        session: String,
        /// It had waited, or its process had died.
        resumed: bool,
    },
    /// A message joins the history, as the `input` hooks left it.
    Message {
        /// The user who sent it.
        author: Option<String>,
        /// The extension that added it, if no user did.
        extension: Option<String>,
        /// Its text.
        text: String,
        /// How many images it has.
        images: usize,
        /// When, in milliseconds since the Unix epoch.
        at: u64,
    },
    /// The model is about to be called.
    StepStart {
        /// The step, from 1.
        step: u32,
    },
    /// More of the answer.
    Text {
        /// The piece.
        text: String,
    },
    /// More reasoning.
    Thinking {
        /// The piece.
        text: String,
    },
    /// Drop the step's text and thinking so far.
    Discard {
        /// Why.
        reason: String,
    },
    /// The model's reply is stored, so its text is final.
    StepEnd {
        /// The step, from 1.
        step: u32,
    },
    /// A call, once its arguments are final.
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
    ToolPreview {
        /// The call's id.
        id: String,
        /// What it will change, such as a diff.
        text: String,
    },
    /// What a running tool shows.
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
    /// What a model call used.
    Usage(Box<UsageRecord>),
    /// The run is over, or waits.
    RunEnd(Box<RunEnd>),
    /// A call that waited has its answer.
    #[serde(untagged)]
    Decided(Decided),
    /// An event that an extension defined.
    #[serde(untagged)]
    #[schemars(skip)]
    Custom(Custom),
    /// An event of the core's that has no place in a transcript, such as `session_start`.
    #[serde(untagged)]
    #[schemars(skip)]
    Other(Box<CoreEvent>),
}

/// The answer to an approval.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Decided {
    /// What was decided, and by whom.
    #[serde(flatten)]
    pub decision: Decision,
    // A field and not serde's tag, since clients have always had it after the decision's keys.
    #[serde(rename = "type")]
    tag: DecidedTag,
    /// The approval's id.
    pub approval: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum DecidedTag {
    Decided,
}

impl Decided {
    /// `decision` answers `approval`.
    pub fn new(approval: String, decision: Decision) -> Self {
        Self {
            decision,
            tag: DecidedTag::Decided,
            approval,
        }
    }
}

impl Event {
    pub(crate) fn message(message: &Message, at: u64) -> Self {
        let is_image = |part: &&Part| matches!(part, Part::Image(_));
        Self::Message {
            author: message.author().map(String::from),
            extension: message.extension().map(String::from),
            text: message.text().into_owned(),
            images: message.parts().iter().filter(is_image).count(),
            at,
        }
    }
}

impl From<CoreEvent> for Event {
    fn from(event: CoreEvent) -> Self {
        match event {
            CoreEvent::RunStart {
                id,
                session,
                resumed,
                ..
            } => Self::RunStart {
                id,
                session,
                resumed,
            },
            CoreEvent::StepStart { step, .. } => Self::StepStart { step },
            CoreEvent::Text { text, .. } => Self::Text { text },
            CoreEvent::Thinking { text, .. } => Self::Thinking { text },
            CoreEvent::Discard { reason, .. } => Self::Discard { reason },
            CoreEvent::ToolCall {
                id,
                name,
                args,
                caller,
                ..
            } => Self::ToolCall {
                id,
                name,
                args,
                caller,
            },
            CoreEvent::ToolPreview { id, text, .. } => Self::ToolPreview { id, text },
            CoreEvent::ToolProgress { id, text, .. } => Self::ToolProgress { id, text },
            CoreEvent::ToolResult(result) => Self::ToolResult(result),
            CoreEvent::ApprovalNeeded(request) => Self::ApprovalNeeded(request),
            CoreEvent::UserNotice(notice) => Self::UserNotice(notice),
            CoreEvent::StatusLine(notice) => Self::StatusLine(notice),
            CoreEvent::HookFailed(failure) => Self::HookFailed(failure),
            CoreEvent::Usage(usage) => Self::Usage(usage),
            CoreEvent::RunEnd(end) => Self::RunEnd(end),
            CoreEvent::Custom(custom) => Self::Custom(custom),
            other => Self::Other(Box::new(other)),
        }
    }
}
