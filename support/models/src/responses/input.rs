//! The wire form of the history. Each message is encoded once, as items with commas between them.
//! Items go without their ids, which the server would look up among responses that it never stored.

use bytes::Bytes;
use serde_json::{Value, json};
use tenon_core::model::Request;
use tenon_core::{Image, Message, Part, Role, ToolResult};

use super::dialect::Dialect;
use crate::wire::{self, EMPTY_MESSAGE, Fields, NO_OUTPUT, StablePrefix, Uncached, bytes};

/// How an item ends whose last field is a list of parts.
const LAST_PART_END: &[u8] = b"}]}";
const MARKED_END: &[u8] = br#","prompt_cache_breakpoint":{"mode":"explicit"}}]}"#;

/// One message's items.
struct Piece {
    is_input: bool,
    items: Bytes,
    /// How many messages come before it.
    after: usize,
}

/// The list of items.
pub(super) fn list(request: &Request, dialect: &Dialect) -> Vec<Bytes> {
    wire::blocks(&request.messages, &dialect.format, |rest| {
        write(&rest, request, dialect)
    })
}

fn write(rest: &Uncached, request: &Request, dialect: &Dialect) -> (Vec<u8>, StablePrefix) {
    let mut pieces = pieces(rest.messages, dialect);
    let marks @ [previous, _] = wire::cache_points(&pieces, |piece| piece.is_input, request);
    let notes = wire::notes(request);
    if notes.is_some() || pieces.is_empty() {
        let notes = user(&[Part::text(notes.unwrap_or_default())]);
        pieces.push(Piece {
            is_input: true,
            items: bytes(&notes).into(),
            after: rest.messages.len(),
        });
    }
    let room: usize = pieces.iter().map(|piece| piece.items.len() + 1).sum();
    let mut body = Vec::with_capacity(room + 3 * MARKED_END.len());
    let mut stable = StablePrefix::default();
    for (at, piece) in pieces.iter().enumerate() {
        if !piece.is_input && Some(at) < previous {
            stable.messages = piece.after;
            stable.bytes = body.len();
        }
        body.push(if at == 0 && rest.is_first { b'[' } else { b',' });
        match piece.items.strip_suffix(LAST_PART_END) {
            Some(open) if dialect.takes_marks && marks.contains(&Some(at)) => {
                body.extend_from_slice(open);
                body.extend_from_slice(MARKED_END);
            }
            _ => body.extend_from_slice(&piece.items),
        }
    }
    body.push(b']');
    (body, stable)
}

fn pieces(history: &[Message], dialect: &Dialect) -> Vec<Piece> {
    let mut pieces = Vec::with_capacity(history.len() + 1);
    let mut caller = None;
    for (after, message) in history.iter().enumerate() {
        let role = message.role();
        if role == Role::Assistant {
            caller = Some(message);
        }
        let items = message.encoded(&dialect.format, |message| match (message.result(), role) {
            (Some(one), _) => bytes(&result(one, caller, dialect)),
            (None, Role::Assistant) => wire::joined(&assistant(message.parts(), dialect)),
            (None, _) => bytes(&user(message.parts())),
        });
        if !items.is_empty() {
            let is_input = role != Role::Assistant;
            pieces.push(Piece {
                is_input,
                items,
                after,
            });
        }
    }
    pieces
}

fn user(parts: &[Part]) -> Value {
    let content = parts.iter().filter_map(|part| match part {
        Part::Text { text } if !text.is_empty() => Some(input_text(text)),
        Part::Image(image) => Some(input_image(image)),
        _ => None,
    });
    let mut content: Vec<Value> = content.collect();
    if content.is_empty() {
        content.push(input_text(EMPTY_MESSAGE));
    }
    json!({ "type": "message", "role": "user", "content": content })
}

fn result(result: &ToolResult, caller: Option<&Message>, dialect: &Dialect) -> Value {
    let parts = result.content.parts();
    let has_image = wire::has_image(parts);
    let text = wire::result_text(result, if has_image { "(an image)" } else { NO_OUTPUT });
    // Every compatible server accepts a string, but only a list of parts can hold an image or a
    // cache mark.
    let output = if has_image || dialect.takes_marks {
        let images = parts.iter().filter_map(|part| match part {
            Part::Image(image) => Some(input_image(image)),
            _ => None,
        });
        std::iter::once(input_text(&text)).chain(images).collect()
    } else {
        Value::from(text)
    };
    json!({ "type": "function_call_output", "call_id": wire::result_id(result, caller, &dialect.origin), "output": output })
}

fn assistant(parts: &[Part], dialect: &Dialect) -> Vec<Value> {
    let mut items = Vec::new();
    // Reasoning is refused unless what it led to follows it.
    let mut kept = 0;
    let mut latest_text = None;
    for part in parts {
        match part {
            Part::Text { text } if !text.trim().is_empty() => {
                latest_text = Some(items.len());
                let content = json!([{ "type": "output_text", "text": text }]);
                items.push(json!({ "type": "message", "role": "assistant", "content": content }));
                kept = items.len();
            }
            Part::Call(call) => {
                items.push(json!({
                    "type": "function_call",
                    "call_id": wire::call_id(call, &dialect.origin),
                    "name": wire::valid_name(&call.name),
                    "arguments": wire::arguments(call).to_string(),
                }));
                kept = items.len();
            }
            Part::Thinking { text, signature } => {
                items.extend(
                    dialect
                        .origin
                        .own(signature.as_ref())
                        .and_then(|signed| reasoning(text, signed)),
                );
            }
            Part::Opaque(opaque) => {
                let phase = dialect
                    .origin
                    .own(Some(opaque))
                    .and_then(|own| own.get("phase"));
                if let (Some(at), Some(phase)) = (latest_text, phase) {
                    items[at]["phase"] = phase.clone();
                }
            }
            _ => {}
        }
    }
    items.truncate(kept);
    items
}

/// Reasoning goes back as it came: encrypted with its summary, or from an open model, as plain text.
fn reasoning(text: &str, signed: &Fields) -> Option<Value> {
    let parts = |kind| match text {
        "" => json!([]),
        _ => json!([{ "type": kind, "text": text }]),
    };
    Some(match signed.get("encrypted_content") {
        Some(encrypted) => {
            json!({ "type": "reasoning", "summary": parts("summary_text"), "encrypted_content": encrypted })
        }
        None => {
            json!({ "type": "reasoning", "id": signed.get("plain_id")?, "summary": [], "content": parts("reasoning_text") })
        }
    })
}

fn input_text(text: &str) -> Value {
    json!({ "type": "input_text", "text": text })
}

fn input_image(image: &Image) -> Value {
    if let Some(text) = wire::image_stand_in(image) {
        return input_text(&text);
    }
    let url = format!("data:{};base64,{}", image.media_type, image.data);
    json!({ "type": "input_image", "image_url": url, "detail": "auto" })
}
