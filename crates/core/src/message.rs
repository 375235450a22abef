//! What a conversation is made of.

use std::{borrow::Cow, fmt, sync::Arc};

use base64::Engine;
use bytes::Bytes;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de};
use serde_json::Value;

/// One message of a conversation. It never changes, so a clone is a reference count.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(description = "One message of a conversation.")]
pub struct Message(Arc<Body>);

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Body {
    /// Whose turn it is.
    role: Role,
    /// Its content, in order.
    parts: Box<[Part]>,
    /// The user who wrote it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    author: Option<String>,
    /// The extension that added it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    extension: Option<String>,
    #[serde(skip)]
    wire: Mutex<Option<(Box<str>, Bytes)>>,
}

/// Whose turn a [`Message`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Text and images from a user, or from an extension.
    User,
    /// The model's text, thinking and calls.
    Assistant,
    /// One `result` part. These follow their assistant message at once, in call order.
    Tool,
}

impl Message {
    /// A message of any parts.
    pub fn new(role: Role, parts: Vec<Part>) -> Self {
        Self::signed(role, parts, None, None)
    }

    /// A user's text.
    pub fn user(text: impl Into<String>) -> Self {
        Self::new(Role::User, vec![Part::text(text)])
    }

    /// The model's text.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::new(Role::Assistant, vec![Part::text(text)])
    }

    /// A call's result.
    pub fn tool(result: ToolResult) -> Self {
        Self::new(Role::Tool, vec![Part::Result(result)])
    }

    pub(crate) fn signed(
        role: Role,
        parts: Vec<Part>,
        author: Option<String>,
        extension: Option<String>,
    ) -> Self {
        Self(Arc::new(Body {
            role,
            parts: parts.into(),
            author,
            extension,
            wire: Mutex::default(),
        }))
    }

    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// Whose turn this is.
    pub fn role(&self) -> Role {
        self.0.role
    }

    /// The content, in order.
    pub fn parts(&self) -> &[Part] {
        &self.0.parts
    }

    /// The id of the user who wrote it.
    pub fn author(&self) -> Option<&str> {
        self.0.author.as_deref()
    }

    /// The extension that added it.
    pub fn extension(&self) -> Option<&str> {
        self.0.extension.as_deref()
    }

    /// The text parts, joined; for a tool message, the result's text.
    pub fn text(&self) -> Cow<'_, str> {
        match self.result() {
            Some(result) => result.content.text(),
            None => joined_text(self.parts(), ""),
        }
    }

    /// The calls that the model made in it.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.parts().iter().filter_map(|part| match part {
            Part::Call(call) => Some(call),
            _ => None,
        })
    }

    /// The result that a tool message carries.
    pub fn result(&self) -> Option<&ToolResult> {
        match self.parts() {
            [Part::Result(result)] => Some(result),
            _ => None,
        }
    }

    /// The message as a model client sends it, encoded once however many requests repeat it.
    ///
    /// `format` must name everything besides the message that `encode` depends on. Only the latest
    /// format is kept.
    pub fn encoded(&self, format: &str, encode: impl FnOnce(&Self) -> Vec<u8>) -> Bytes {
        let mut wire = self.0.wire.lock();
        match &*wire {
            Some((cached, bytes)) if **cached == *format => bytes.clone(),
            _ => {
                let bytes = Bytes::from(encode(self).into_boxed_slice());
                *wire = Some((format.into(), bytes.clone()));
                bytes
            }
        }
    }
}

impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (&self.0, &other.0);
        Arc::ptr_eq(a, b)
            || (a.role, &a.author, &a.extension, &a.parts)
                == (b.role, &b.author, &b.extension, &b.parts)
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}{:?}", self.role(), self.parts())
    }
}

/// A piece of a [`Message`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Plain text.
    Text {
        /// The text.
        text: String,
    },
    /// A picture.
    Image(Image),
    /// The model's reasoning.
    Thinking {
        /// The reasoning.
        text: String,
        /// What its provider needs to take it back. Thinking that a hook altered has none, and a
        /// client sends back only thinking that carries its own signature.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        signature: Option<Opaque>,
    },
    /// The model asks for a tool.
    Call(Call),
    /// What came of a call.
    Result(ToolResult),
    /// A provider's own data about the message.
    Opaque(Opaque),
}

impl Part {
    /// A text part.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }
}

impl From<Image> for Part {
    fn from(image: Image) -> Self {
        Self::Image(image)
    }
}

/// Calls or results where only content belongs would break the history's pairing.
pub(crate) fn check_content(parts: &[Part]) -> Result<(), String> {
    let is_content = |part: &Part| matches!(part, Part::Text { .. } | Part::Image(_));
    let refusal = || "only text and image parts can stand here".into();
    parts
        .iter()
        .all(is_content)
        .then_some(())
        .ok_or_else(refusal)
}

fn joined_text<'a>(parts: &'a [Part], separator: &str) -> Cow<'a, str> {
    if let [Part::Text { text }] = parts {
        return Cow::Borrowed(text);
    }
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text { text } => Some(text.as_str()),
        _ => None,
    });
    Cow::Owned(texts.collect::<Vec<_>>().join(separator))
}

/// A picture, carried in the message itself.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// The file's bytes, in base64.
    pub data: String,
}

impl Image {
    /// An image from its file's bytes.
    pub fn new(media_type: impl Into<String>, bytes: &[u8]) -> Self {
        let data = base64::engine::general_purpose::STANDARD.encode(bytes);
        Self {
            media_type: media_type.into(),
            data,
        }
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Image({}, {} base64 bytes)",
            self.media_type,
            self.data.len()
        )
    }
}

/// Data that only one provider understands: stored, and sent back to that provider alone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Opaque {
    /// Names who may get it back; the model client chooses the name.
    pub provider: String,
    /// The data.
    pub data: Value,
}

impl Opaque {
    /// Data for `provider`.
    pub fn new(provider: impl Into<String>, data: Value) -> Self {
        Self {
            provider: provider.into(),
            data,
        }
    }
}

/// A tool call, as the model wrote it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Call {
    /// Tenon's own id, which the loop assigns.
    #[serde(default)]
    pub id: String,
    /// The tool.
    pub name: String,
    /// The arguments; `{}` if they are `malformed`.
    pub args: Value,
    /// The provider's id, kept only for the wire. The loop drops one that is empty, or repeated
    /// within the message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_id: Option<String>,
    /// What the provider wants back with this call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Opaque>,
    /// Why the call could not be read. It never runs, and the model is told this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub malformed: Option<String>,
}

impl Call {
    /// A call of the tool `name`.
    pub fn new(name: impl Into<String>, args: Value) -> Self {
        let name = name.into();
        Self {
            id: String::new(),
            name,
            args,
            provider_id: None,
            opaque: None,
            malformed: None,
        }
    }

    /// A call that could not be read, and why.
    pub fn malformed(name: impl Into<String>, why: impl Into<String>) -> Self {
        Self {
            malformed: Some(why.into()),
            ..Self::new(name, Value::Object(Default::default()))
        }
    }

    /// The id to send to a provider.
    pub fn wire_id(&self) -> &str {
        self.provider_id.as_deref().unwrap_or(&self.id)
    }
}

/// The one result of a [`Call`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolResult {
    /// The call's id.
    pub id: String,
    /// The tool.
    pub name: String,
    /// What the model is told.
    pub content: Content,
    /// Whether the model is told that it is an error.
    pub is_error: bool,
    /// How the call ended.
    pub status: CallStatus,
    /// The call's id at its provider.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_id: Option<String>,
}

impl ToolResult {
    /// The result of a call that ran well.
    pub fn new(call: &Call, content: impl Into<Content>) -> Self {
        Self {
            id: call.id.clone(),
            name: call.name.clone(),
            content: content.into(),
            is_error: false,
            status: CallStatus::Ran,
            provider_id: call.provider_id.clone(),
        }
    }

    /// The same as its call's [`Call::wire_id`].
    pub fn wire_id(&self) -> &str {
        self.provider_id.as_deref().unwrap_or(&self.id)
    }
}

/// How a call ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallStatus {
    /// The tool ran, or a `tool_run` hook answered for it. It may still be an error.
    Ran,
    /// The tool ran, but a `tool_output` hook failed or aborted, so nobody gets its result.
    Withheld,
    /// A hook or a person refused it.
    Denied,
    /// It did not run because a hook before it failed.
    HookFailed,
    /// Its arguments were malformed or did not fit the schema.
    Invalid,
    /// No such tool is on offer.
    UnknownTool,
    /// It needed a person, and could not wait for one.
    NeedsApproval,
    /// The run was cancelled.
    Cancelled,
    /// The run was stopped, or failed, before it could run.
    Aborted,
    /// A new message arrived before it could run.
    Superseded,
    /// It had started when its process died. It never runs again by itself.
    UnknownOutcome,
}

/// The text and images of a result. In JSON, a string or a list of parts. A clone is a reference
/// count.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Content(Arc<[Part]>);

impl Content {
    /// The parts, in order.
    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    /// The text parts, a line apart.
    pub fn text(&self) -> Cow<'_, str> {
        joined_text(&self.0, "\n")
    }

    pub(crate) fn is_blank(&self) -> bool {
        let is_blank = |part: &Part| matches!(part, Part::Text { text } if text.trim().is_empty());
        self.0.iter().all(is_blank)
    }

    /// The same content with each text part rewritten.
    pub fn map_text(&self, mut rewrite: impl FnMut(&str) -> String) -> Self {
        let rewritten = self.0.iter().map(|part| match part {
            Part::Text { text } => Part::text(rewrite(text)),
            other => other.clone(),
        });
        Self(rewritten.collect())
    }
}

impl From<Vec<Part>> for Content {
    fn from(parts: Vec<Part>) -> Self {
        Self(parts.into())
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self([Part::Text { text }].into())
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Image> for Content {
    fn from(image: Image) -> Self {
        Self([image.into()].into())
    }
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum ContentForm {
    Text(String),
    Parts(Vec<Part>),
}

impl Serialize for Content {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.parts() {
            [Part::Text { text }] => text.serialize(serializer),
            parts => parts.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

/// An untagged enum would copy each text twice, and not say what is wrong with a part.
struct ContentVisitor;

impl<'de> de::Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a list of content parts")
    }

    fn visit_str<E>(self, text: &str) -> Result<Content, E> {
        Ok(text.into())
    }

    fn visit_string<E>(self, text: String) -> Result<Content, E> {
        Ok(text.into())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, parts: A) -> Result<Content, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(parts)).map(Content::from)
    }
}

impl JsonSchema for Content {
    fn schema_name() -> Cow<'static, str> {
        "Content".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let mut schema = ContentForm::json_schema(generator);
        let about = "A text, or a list of text and image parts.";
        schema.insert("description".into(), about.into());
        schema
    }
}
