//! JSON-RPC messages, one to a line.

use serde::Serialize;
use serde_json::{Map, Serializer, Value, json};

/// The longest line that a process may write.
pub(crate) const MAX_LINE: usize = 16 << 20;

/// The methods that the host calls. A process that writes one is only echoing its input.
const HOST_METHODS: [&str; 17] = [
    "initialize",
    "hook",
    "tool",
    "effects",
    "command",
    "follow",
    "http",
    "snapshot",
    "schedule",
    "chat_send",
    "chat_poll",
    "chat_quoted",
    "chat_download",
    "ping",
    "event",
    "cancel",
    "shutdown",
];

pub(crate) enum Incoming {
    Answer {
        id: Option<u64>,
        result: Result<Value, String>,
    },
    Callback {
        id: Option<Value>,
        method: String,
        params: Map<String, Value>,
    },
    /// Meant as a message, but not readable as one.
    Broken(String),
    NotAMessage,
}

/// The error that a callback gets.
#[derive(Debug)]
pub(crate) struct RpcError {
    code: i32,
    pub message: String,
}

impl RpcError {
    pub const UNKNOWN_METHOD: i32 = -32601;
    pub const BAD_PARAMS: i32 = -32602;
    pub const FAILED: i32 = -32000;
    pub const BAD_TOKEN: i32 = -32001;
    pub const UNTRUSTED: i32 = -32002;
    pub const WAITING: i32 = -32003;

    pub fn new(code: i32, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { code, message }
    }
}

pub(crate) fn parse(line: &[u8]) -> Incoming {
    let line = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line);
    let mut fields: Map<String, Value> = match serde_json::from_slice(line) {
        Ok(fields) => fields,
        Err(error) if is_meant_as_message(line) => {
            return Incoming::Broken(format!("wrote a message that is not JSON: {error}"));
        }
        Err(_) => return Incoming::NotAMessage,
    };
    let mut take = |key: &str| fields.swap_remove(key).filter(|value| !value.is_null());
    let id = take("id");
    if let Some(Value::String(method)) = take("method") {
        let params = match take("params") {
            Some(Value::Object(params)) => params,
            _ => Map::new(),
        };
        return if HOST_METHODS.contains(&method.as_str()) {
            Incoming::NotAMessage
        } else {
            Incoming::Callback { id, method, params }
        };
    }
    // A missing result is never read as null: that would let a printed object pass a guard.
    let result = match (take("error"), fields.swap_remove("result")) {
        (Some(error), _) => Err(message_of(&error)),
        (None, Some(result)) => Ok(result),
        (None, None) if fields.contains_key("jsonrpc") => {
            Err("its answer has neither `result` nor `error`; for no result, send null".into())
        }
        (None, None) => return Incoming::NotAMessage,
    };
    let id = id.and_then(|id| id.as_u64().or_else(|| id.as_str()?.parse().ok()));
    Incoming::Answer { id, result }
}

fn is_meant_as_message(line: &[u8]) -> bool {
    let mark = b"\"jsonrpc\"";
    is_object(line) && line.windows(mark.len()).any(|window| window == mark)
}

pub(crate) fn is_object(line: &[u8]) -> bool {
    line.trim_ascii_start().starts_with(b"{")
}

fn message_of(error: &Value) -> String {
    let message = error.get("message").unwrap_or(error);
    message
        .as_str()
        .map_or_else(|| error.to_string(), str::to_owned)
}

/// A request, or without an id a notification.
pub(crate) fn call(id: Option<u64>, method: &str, params: &Value) -> Vec<u8> {
    let id = id.map_or_else(String::new, |id| format!("\"id\":{id},"));
    let mut line = format!("{{\"jsonrpc\":\"2.0\",{id}\"method\":\"{method}\",\"params\":").into();
    append(&mut line, params);
    line.extend(b"}\n");
    line
}

pub(crate) fn answer(id: Value, result: Result<Value, RpcError>) -> Vec<u8> {
    let mut message = json!({ "jsonrpc": "2.0", "id": id });
    match result {
        Ok(result) => message["result"] = result,
        Err(RpcError { code, message: why }) => {
            message["error"] = json!({ "code": code, "message": why });
        }
    }
    let mut line = Vec::new();
    append(&mut line, &message);
    line.push(b'\n');
    line
}

fn append(line: &mut Vec<u8>, value: &Value) {
    // A `Value` always serialises, and a `Vec` takes any write.
    _ = value.serialize(&mut Serializer::with_formatter(line, OneLine));
}

/// Escapes the characters that some languages' line readers take for a line's end.
struct OneLine;

impl serde_json::ser::Formatter for OneLine {
    fn write_string_fragment<W>(&mut self, writer: &mut W, mut text: &str) -> std::io::Result<()>
    where
        W: ?Sized + std::io::Write,
    {
        if !text.is_ascii() {
            let is_break = |c| matches!(c, '\u{85}' | '\u{2028}' | '\u{2029}');
            while let Some((at, found)) = text.char_indices().find(|&(_, c)| is_break(c)) {
                write!(writer, "{}\\u{:04x}", &text[..at], u32::from(found))?;
                text = &text[at + found.len_utf8()..];
            }
        }
        writer.write_all(text.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unicode_line_breaks_are_escaped() {
        let params = json!({ "text": "你\u{2028}好\u{85}" });
        let line = String::from_utf8(call(None, "event", &params)).unwrap();
        assert!(line.contains(r"你\u2028好\u0085"), "{line}");
        assert_eq!(
            serde_json::from_str::<Value>(&line).unwrap()["params"],
            params
        );
    }
}
