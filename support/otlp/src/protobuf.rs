//! The few messages of `opentelemetry/proto/trace/v1` that are sent, by their field numbers.

use crate::context::Context;

const KIND_INTERNAL: u64 = 1;
const KIND_CLIENT: u64 = 3;
const STATUS_ERROR: u64 = 2;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Value {
    Text(String),
    Integer(i64),
}

pub(crate) struct Span {
    pub context: Context,
    pub parent: Option<u64>,
    pub name: String,
    /// It stands for a request to another service.
    pub is_client: bool,
    pub has_failed: bool,
    /// Nanoseconds since the Unix epoch.
    pub start: u64,
    pub end: u64,
    pub attributes: Vec<(&'static str, Value)>,
}

/// An `ExportTraceServiceRequest`.
pub(crate) fn request(resource: &[(String, String)], spans: &[Span]) -> Vec<u8> {
    let mut described = Message::default();
    for (key, text) in resource {
        described.bytes(1, key_value(key, &Value::Text(text.clone())));
    }
    let mut scope = Message::default();
    scope.bytes(1, "tenon").bytes(2, env!("CARGO_PKG_VERSION"));
    let mut scope_spans = Message::default();
    scope_spans.bytes(1, scope);
    for one in spans {
        scope_spans.bytes(2, span(one));
    }
    let mut resource_spans = Message::default();
    resource_spans.bytes(1, described).bytes(2, scope_spans);
    let mut request = Message::default();
    request.bytes(1, resource_spans);
    request.0
}

fn span(span: &Span) -> Message {
    let mut message = Message::default();
    message.bytes(1, span.context.trace.to_be_bytes());
    message.bytes(2, span.context.span.to_be_bytes());
    if let Some(parent) = span.parent {
        message.bytes(4, parent.to_be_bytes());
    }
    let kind = if span.is_client {
        KIND_CLIENT
    } else {
        KIND_INTERNAL
    };
    message.bytes(5, &span.name).number(6, kind);
    message.fixed(7, span.start).fixed(8, span.end);
    for (key, value) in &span.attributes {
        message.bytes(9, key_value(key, value));
    }
    if span.has_failed {
        message.bytes(15, Message::default().number(3, STATUS_ERROR));
    }
    message
}

fn key_value(key: &str, value: &Value) -> Message {
    let mut any = Message::default();
    match value {
        Value::Text(text) => any.bytes(1, text),
        Value::Integer(number) => any.number(3, number.cast_unsigned()),
    };
    let mut pair = Message::default();
    pair.bytes(1, key).bytes(2, any);
    pair
}

/// A message's fields so far. Each begins with its number and, in three bits, its wire type.
#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn number(&mut self, field: u64, number: u64) -> &mut Self {
        self.varint(field << 3).varint(number)
    }

    fn fixed(&mut self, field: u64, number: u64) -> &mut Self {
        self.varint(field << 3 | 1).0.extend(number.to_le_bytes());
        self
    }

    fn bytes(&mut self, field: u64, bytes: impl AsRef<[u8]>) -> &mut Self {
        let bytes = bytes.as_ref();
        self.varint(field << 3 | 2).varint(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
        self
    }

    fn varint(&mut self, mut number: u64) -> &mut Self {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
        self
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
