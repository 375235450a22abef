//! What the core tells [`tracing`], beside the spans of a run, a model call and a tool.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use tracing::Span;

use crate::{Message, Part, Role, Run, journal::Record};

/// The key in a run's `metadata` of the W3C trace context that it continues.
pub const PARENT: &str = "traceparent";

static HAS_CONTENT: AtomicBool = AtomicBool::new(false);

/// Has all spans of this process carry messages, arguments, results and reasons, after the masks.
pub fn include_content() {
    HAS_CONTENT.store(true, Ordering::Relaxed);
}

/// Sets a field of `span`, if content was asked for.
pub(crate) fn add_content(span: &Span, field: &str, content: impl FnOnce() -> String) {
    if HAS_CONTENT.load(Ordering::Relaxed) && !span.is_disabled() {
        span.record(field, content());
    }
}

/// Gives a span to a hook that replied or failed. Only afterwards is it known that it did, so the
/// span says how long ago it began.
pub(crate) fn hook(record: &Record) {
    match record {
        Record::Hook(hook) => {
            let span = hook_span(&hook.extension, &hook.point, hook.call.as_deref());
            if span.is_disabled() {
                return;
            }
            span.record("tenon.hook.reply", hook.keys.join(","));
            span.record("began_micros_ago", hook.micros);
            if let Some(reason) = &hook.reason {
                add_content(&span, "tenon.hook.reason", || reason.clone());
            }
        }
        Record::HookFailed(failure) => {
            let span = hook_span(&failure.extension, &failure.point, failure.call.as_deref());
            fail(&span, failure.kind);
            add_content(&span, "tenon.hook.reason", || failure.error.clone());
        }
        _ => {}
    }
}

fn hook_span(extension: &str, point: &str, call: Option<&str>) -> Span {
    tracing::info_span!(
        "hook",
        otel.name = format!("hook {point} {extension}"),
        tenon.extension = extension,
        tenon.hook.point = point,
        gen_ai.tool.call.id = call,
        tenon.hook.reply = tracing::field::Empty,
        tenon.hook.reason = tracing::field::Empty,
        began_micros_ago = tracing::field::Empty,
        "error.type" = tracing::field::Empty,
    )
}

/// Marks `span` as failed, by the JSON name of `kind`. An error's message may quote content.
pub(crate) fn fail(span: &Span, kind: impl serde::Serialize) {
    if !span.is_disabled() {
        span.record("error.type", json!(kind).as_str());
    }
}

/// Messages in the form that OpenTelemetry's GenAI conventions give them.
pub(crate) fn messages<'a>(messages: impl IntoIterator<Item = &'a Message>) -> String {
    let each = |message: &Message| in_turn(message.role(), message.parts());
    Value::from_iter(messages.into_iter().map(each)).to_string()
}

/// Those since the model's last message. Earlier spans have the rest.
pub(crate) fn new_messages(history: &[Message]) -> String {
    let last = history.iter().rposition(|it| it.role() == Role::Assistant);
    messages(&history[last.map_or(0, |at| at + 1)..])
}

pub(crate) fn reply(run: &Run, parts: &[Part]) -> String {
    let reply = json!([in_turn(Role::Assistant, parts)]);
    run.masker().masked(reply).to_string()
}

fn in_turn(role: Role, parts: &[Part]) -> Value {
    let parts = parts.iter().filter_map(|part| match part {
        Part::Text { text } => Some(json!({ "type": "text", "content": text })),
        Part::Call(call) => Some(
            json!({ "type": "tool_call", "id": call.id, "name": call.name, "arguments": call.args }),
        ),
        Part::Result(result) => Some(
            json!({ "type": "tool_call_response", "id": result.id, "response": result.content.text() }),
        ),
        _ => None,
    });
    json!({ "role": role, "parts": Value::from_iter(parts) })
}
