//! Which parts of each value are text. Names, ids and paths are not: the core goes by them.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::{Masker, Pass};
use crate::{
    ApprovalRequest, Ask, CallStatus, CommandReply, Content, Decision, Event, Message, Part,
    Reason, RunEnd, ToolResult, UserQuestion,
    hook::HookFailed,
    journal::{Record, UsageRecord},
};

/// A longer value is no token, so it is not searched a second time with its key.
const LONGEST_KEYED_VALUE: usize = 2048;

/// A value with text in it.
pub(crate) trait Maskable {
    fn mask(&mut self, pass: &mut Pass<'_>);
}

impl Maskable for String {
    fn mask(&mut self, pass: &mut Pass<'_>) {
        if let Some(masked) = pass.replace(self) {
            *self = masked;
        }
    }
}

impl Maskable for Cow<'_, str> {
    fn mask(&mut self, pass: &mut Pass<'_>) {
        if let Some(masked) = pass.replace(self) {
            *self = masked.into();
        }
    }
}

impl<T: Maskable> Maskable for Option<T> {
    fn mask(&mut self, pass: &mut Pass<'_>) {
        self.iter_mut().for_each(|item| item.mask(pass));
    }
}

impl<T: Maskable> Maskable for Vec<T> {
    fn mask(&mut self, pass: &mut Pass<'_>) {
        self.iter_mut().for_each(|item| item.mask(pass));
    }
}

impl Maskable for Value {
    fn mask(&mut self, pass: &mut Pass<'_>) {
        match self {
            Self::String(text) => text.mask(pass),
            Self::Array(items) => items.mask(pass),
            Self::Object(fields) => mask_fields(fields, pass),
            _ => {}
        }
    }
}

fn mask_fields(fields: &mut Map<String, Value>, pass: &mut Pass<'_>) {
    let mut renamed = Vec::new();
    for (key, field) in fields.iter_mut() {
        mask_field(key, field, pass);
        renamed.extend(pass.replace(key).map(|masked| (key.clone(), masked)));
    }
    for (key, masked) in renamed {
        let field = fields.shift_remove(&key);
        fields.insert(masked, field.unwrap_or_default());
    }
}

/// Some secrets are known only by the name that they stand under.
pub(super) fn mask_field(key: &str, field: &mut Value, pass: &mut Pass<'_>) {
    field.mask(pass);
    let Value::String(text) = field else {
        return;
    };
    if text.len() <= LONGEST_KEYED_VALUE {
        let lead = format!("{key}=");
        if let Some(masked) = pass.replace(&format!("{lead}{text}")) {
            *text = masked.strip_prefix(&lead).unwrap_or(&masked).to_owned();
        }
    }
}

/// `None` if nothing changes, so that parts which are shared stay so.
fn masked_parts(parts: &[Part], pass: &mut Pass<'_>) -> Option<Vec<Part>> {
    let mut masked = None;
    for (index, part) in parts.iter().enumerate() {
        if let Some(part) = masked_part(part, pass) {
            masked.get_or_insert_with(|| parts.to_vec())[index] = part;
        }
    }
    masked
}

fn masked_part(part: &Part, pass: &mut Pass<'_>) -> Option<Part> {
    match part {
        Part::Text { text } => pass.replace(text).map(Part::text),
        Part::Thinking { text, .. } => Some(Part::Thinking {
            text: pass.replace(text)?,
            signature: None,
        }),
        Part::Result(result) => {
            let content = masked_parts(result.content.parts(), pass)?;
            let mut result = result.clone();
            result.content = content.into();
            Some(Part::Result(result))
        }
        Part::Call(_) | Part::Image(_) | Part::Opaque(_) => None,
    }
}

impl Maskable for Part {
    fn mask(&mut self, pass: &mut Pass<'_>) {
        if let Some(masked) = masked_part(self, pass) {
            *self = masked;
        }
    }
}

impl Maskable for Content {
    fn mask(&mut self, pass: &mut Pass<'_>) {
        if let Some(parts) = masked_parts(self.parts(), pass) {
            *self = parts.into();
        }
    }
}

impl Maskable for Message {
    fn mask(&mut self, pass: &mut Pass<'_>) {
        if let Some(parts) = masked_parts(self.parts(), pass) {
            *self = self.with_parts(parts);
        }
    }
}

/// Says which fields of each struct have text.
macro_rules! text_fields {
    ($($type:ty: $($field:ident),*;)*) => {$(
        impl Maskable for $type {
            fn mask(&mut self, pass: &mut Pass<'_>) {
                $(self.$field.mask(pass);)*
            }
        }
    )*};
}

text_fields! {
    CommandReply: text, prompt;
    Decision: reason, answer;
    HookFailed: error;
    Reason: message, detail;
    RunEnd: text, attachments, reason, approvals;
    ToolResult: content;
    UserQuestion: text, choices;
}

impl Maskable for UsageRecord {
    fn mask(&mut self, pass: &mut Pass<'_>) {
        if let Some(error) = &mut self.error {
            error.message.mask(pass);
        }
    }
}

impl Maskable for Ask {
    fn mask(&mut self, pass: &mut Pass<'_>) {
        self.reason.mask(pass);
        // A rule with a placeholder in it would match nothing, so none is offered.
        if self.always.iter().any(|rule| pass.replace(rule).is_some()) {
            self.always.clear();
        }
    }
}

/// Its arguments are masked as it is made, when it is known which of them the model wrote.
impl Maskable for ApprovalRequest {
    fn mask(&mut self, pass: &mut Pass<'_>) {
        self.asks.mask(pass);
        self.question.mask(pass);
        self.effects.preview.mask(pass);
    }
}

/// There is no catch-all arm, so that a new kind of entry has to say what text it has.
impl Maskable for Record {
    fn mask(&mut self, pass: &mut Pass<'_>) {
        match self {
            Self::Message { message, .. } | Self::Step { message, .. } => message.mask(pass),
            Self::Rebase { messages, .. } | Self::Fork { messages, .. } => messages.mask(pass),
            Self::TurnedAway(end) | Self::RunEnd(end) => end.mask(pass),
            Self::Usage(attempt) => attempt.mask(pass),
            Self::Hook(hook) => hook.reason.mask(pass),
            Self::HookFailed(failure) => failure.mask(pass),
            Self::FinalValue { value, .. } | Self::Custom { data: value, .. } => value.mask(pass),
            // A nested call never goes on from the journal, so its real arguments are not needed.
            Self::NestedCall { call, .. } => call.args.mask(pass),
            Self::Asked(request) => request.mask(pass),
            Self::Decided { decision, .. } => decision.mask(pass),
            Self::CallSuspended { approvals, .. } => approvals.mask(pass),
            Self::CallResult { result, .. } => result.mask(pass),
            Self::Recovered { error, .. } => error.mask(pass),
            Self::CallStarted { preview, .. } => preview.mask(pass),
            // Masked as it is made, like the arguments of a question.
            Self::CallArgs { .. } => {}
            Self::RunStart(_)
            | Self::RunResume
            | Self::MessageKey { .. }
            | Self::Recheck { .. }
            | Self::Child { .. }
            | Self::ChildUsage { .. }
            | Self::StepEnd { .. } => {}
        }
    }
}

impl Maskable for Event {
    fn mask(&mut self, pass: &mut Pass<'_>) {
        match self {
            Self::Discard { reason: text } | Self::ToolPreview { text, .. } => text.mask(pass),
            Self::ApprovalNeeded(request) => request.mask(pass),
            Self::HookFailed(failure) => failure.mask(pass),
            Self::Usage(attempt) => attempt.mask(pass),
            Self::RunEnd(end) => end.mask(pass),
            Self::Custom(event) => mask_fields(&mut event.fields, pass),
            // Only a `chunk` hook can find a secret that is split between two pieces.
            Self::Text { .. } | Self::Thinking { .. } | Self::ToolProgress { .. } => {}
            // Masked together with their entries.
            Self::ToolCall { .. } | Self::ToolResult(_) => {}
            // Masked before they are cut short.
            Self::UserNotice(_) | Self::StatusLine(_) => {}
            Self::SessionStart { .. }
            | Self::SessionEnd { .. }
            | Self::RunStart { .. }
            | Self::StepStart { .. }
            | Self::Loaded
            | Self::Unloading
            | Self::Missed { .. } => {}
        }
    }
}

/// A journal that was written without masks has extensions' messages and refusals as they were
/// given. The rest of its history has passed hooks, and is too much to search at every run.
pub(crate) fn mask_stored(record: &mut Record, masker: &Masker) {
    let messages = match record {
        Record::CallResult { result, .. } if result.status != CallStatus::Ran => {
            masker.apply(result);
            return;
        }
        Record::Message { message, .. } => std::slice::from_mut(message),
        Record::Rebase { messages, .. } | Record::Fork { messages, .. } => messages.as_mut_slice(),
        _ => return,
    };
    for message in messages.iter_mut().filter(|it| it.extension().is_some()) {
        masker.apply(message);
    }
}

/// The same for a message of a stored history.
pub(crate) fn mask_stored_message(message: Message, masker: &Masker) -> Message {
    let is_refusal = |result: &ToolResult| result.status != CallStatus::Ran;
    if message.extension().is_some() || message.result().is_some_and(is_refusal) {
        return masker.masked(message);
    }
    message
}
