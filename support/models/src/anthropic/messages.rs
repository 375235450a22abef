//! The wire form of the history. Each message is encoded once, as blocks with commas between them.
//! Neighbours on the user's side share a wire message, so results lead whatever the user says next.

use bytes::Bytes;
use serde_json::{Value, json};
use tenon_core::model::Request;
use tenon_core::{Image, Message, Part, Role, ToolResult};

use super::dialect::Dialect;
use crate::wire::{self, EMPTY_MESSAGE, NO_OUTPUT, StablePrefix, Uncached, bytes};

/// Sent as the user's message between two of the model's, since the roles must alternate.
const CONTINUE: &str = "(go on)";

#[derive(Clone, Copy, PartialEq)]
enum Side {
    User,
    Assistant,
}

/// One message's blocks.
struct Piece {
    side: Side,
    blocks: Bytes,
    /// How many messages come before it.
    after: usize,
}

impl Piece {
    fn user_text(text: &str) -> Self {
        Self {
            side: Side::User,
            blocks: text_block(text).into(),
            after: 0,
        }
    }

    fn is_input(&self) -> bool {
        self.side == Side::User
    }
}

/// The list of messages, with `mark` on at most two of their blocks.
pub(super) fn list(request: &Request, dialect: &Dialect, mark: &[u8]) -> Vec<Bytes> {
    wire::blocks(&request.messages, &dialect.format, |rest| {
        write(&rest, request, dialect, mark)
    })
}

fn write(
    rest: &Uncached,
    request: &Request,
    dialect: &Dialect,
    mark: &[u8],
) -> (Vec<u8>, StablePrefix) {
    let mut pieces = pieces(rest.messages, dialect);
    let notes = wire::notes(request);
    // The API wants the user to speak first and last.
    if rest.is_first
        && pieces
            .first()
            .map_or(notes.is_none(), |first| !first.is_input())
    {
        pieces.insert(0, Piece::user_text(EMPTY_MESSAGE));
    }
    let [previous, last] = wire::cache_points(&pieces, Piece::is_input, request);
    let ends_with_user = pieces.last().is_some_and(Piece::is_input);
    let closing = notes.as_deref().or((!ends_with_user).then_some(CONTINUE));
    pieces.extend(closing.map(Piece::user_text));

    let room: usize = pieces.iter().map(|piece| piece.blocks.len() + 40).sum();
    let mut body = Vec::with_capacity(room + 2 * mark.len());
    let mut stable = StablePrefix::default();
    let mut open = (!rest.is_first).then_some(Side::User);
    for (at, piece) in pieces.iter().enumerate() {
        if !piece.is_input() && Some(at) < previous {
            stable.messages = piece.after;
            stable.bytes = body.len();
        }
        let between: &[u8] = match (open.replace(piece.side), piece.side) {
            (Some(open), side) if open == side => b",",
            (None, _) => br#"[{"role":"user","content":["#,
            (_, Side::User) => br#"]},{"role":"user","content":["#,
            (_, Side::Assistant) => br#"]},{"role":"assistant","content":["#,
        };
        body.extend_from_slice(between);
        let is_marked = [previous, last].contains(&Some(at));
        write_blocks(&piece.blocks, if is_marked { mark } else { b"" }, &mut body);
    }
    body.extend_from_slice(b"]}]");
    (body, stable)
}

/// Writes `blocks`, with `mark` inside the last.
pub(super) fn write_blocks(blocks: &[u8], mark: &[u8], body: &mut Vec<u8>) {
    body.extend_from_slice(blocks);
    body.pop();
    body.extend_from_slice(mark);
    body.push(b'}');
}

/// Nothing for blank text, which the API refuses.
pub(super) fn text_block(text: &str) -> Vec<u8> {
    self::text(text).as_ref().map(bytes).unwrap_or_default()
}

/// Whether the history ends inside a run of calls whose first message does not start with thinking.
pub(super) fn turn_began_unsigned(history: &[Message], dialect: &Dialect) -> bool {
    let has_calls = |message: &&Message| message.calls().next().is_some();
    let replies = history.iter().rev().filter(|message| {
        message.role() == Role::Assistant
            && (has_calls(message) || !message.text().trim().is_empty())
    });
    replies.take_while(has_calls).last().is_some_and(|first| {
        let blocks = first.encoded(&dialect.format, |first| {
            wire::joined(&assistant(first, dialect))
        });
        !blocks.starts_with(br#"{"type":"thinking""#)
            && !blocks.starts_with(br#"{"type":"redacted_thinking""#)
    })
}

fn pieces(history: &[Message], dialect: &Dialect) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::with_capacity(history.len() + 2);
    let mut caller = None;
    for (after, message) in history.iter().enumerate() {
        let side = if message.role() == Role::Assistant {
            caller = Some(message);
            Side::Assistant
        } else {
            Side::User
        };
        let blocks = message.encoded(&dialect.format, |message| match (message.result(), side) {
            (Some(one), _) => bytes(&result(one, caller, dialect)),
            (None, Side::Assistant) => wire::joined(&assistant(message, dialect)),
            (None, Side::User) => wire::joined(&content(message.parts(), EMPTY_MESSAGE)),
        });
        if blocks.is_empty() {
            continue;
        }
        // Repeats the filler that the request for this message ended with.
        if side == Side::Assistant && pieces.last().is_some_and(|last| !last.is_input()) {
            pieces.push(Piece::user_text(CONTINUE));
        }
        pieces.push(Piece {
            side,
            blocks,
            after,
        });
    }
    pieces
}

fn assistant(message: &Message, dialect: &Dialect) -> Vec<Value> {
    let mut blocks = Vec::new();
    // A message may not end in thinking, nor hold nothing else.
    let mut kept = 0;
    for part in message.parts() {
        let block = match part {
            Part::Text { text } => self::text(text),
            Part::Call(call) => Some(json!({
                "type": "tool_use",
                "id": wire::call_id(call, &dialect.origin),
                "name": wire::valid_name(&call.name),
                "input": wire::arguments(call),
            })),
            _ => None,
        };
        blocks.extend(thinking(part, dialect));
        if let Some(block) = block {
            blocks.push(block);
            kept = blocks.len();
        }
    }
    blocks.truncate(kept);
    blocks
}

/// The block for thinking that this model signed.
fn thinking(part: &Part, dialect: &Dialect) -> Option<Value> {
    let Part::Thinking { text, signature } = part else {
        return None;
    };
    let signed = dialect.origin.own(signature.as_ref())?;
    Some(match signed.get("redacted") {
        Some(data) => json!({ "type": "redacted_thinking", "data": data }),
        None => {
            json!({ "type": "thinking", "thinking": text, "signature": signed.get("signature")? })
        }
    })
}

fn result(result: &ToolResult, caller: Option<&Message>, dialect: &Dialect) -> Value {
    let parts = result.content.parts();
    let mut content = content(parts, NO_OUTPUT);
    let mut block = json!({ "type": "tool_result", "tool_use_id": wire::result_id(result, caller, &dialect.origin) });
    if result.is_error && wire::has_image(parts) {
        // The API takes only text beside the flag.
        content.splice(..0, text("Error:"));
    } else if result.is_error {
        block["is_error"] = true.into();
    }
    block["content"] = match &mut content[..] {
        // A string, since every compatible server accepts that.
        [only] if only["type"] == "text" => only["text"].take(),
        _ => content.into(),
    };
    block
}

fn content(parts: &[Part], if_empty: &str) -> Vec<Value> {
    let blocks = parts.iter().filter_map(|part| match part {
        Part::Text { text } => self::text(text),
        Part::Image(image) => Some(self::image(image)),
        _ => None,
    });
    let mut blocks: Vec<Value> = blocks.collect();
    if blocks.is_empty() {
        blocks.extend(text(if_empty));
    }
    blocks
}

fn image(image: &Image) -> Value {
    match wire::image_stand_in(image) {
        Some(text) => json!({ "type": "text", "text": text }),
        None => json!({
            "type": "image",
            "source": { "type": "base64", "media_type": image.media_type, "data": image.data },
        }),
    }
}

fn text(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }))
}
