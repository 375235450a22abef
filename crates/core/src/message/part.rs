//! The pieces of a message.

use std::{borrow::Cow, fmt};

use base64::Engine;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Call, ToolResult};

/// A piece of a message.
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

pub(super) fn joined_text<'a>(parts: &'a [Part], separator: &str) -> Cow<'a, str> {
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
    /// The media type of a file that starts so, if it is an image that models take. Go by this, not
    /// by a label: a provider refuses a whole request over one wrongly labelled picture.
    pub fn media_type_of(start: &[u8]) -> Option<&'static str> {
        match start {
            [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
            [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
            // The others begin with letters, as a text might.
            _ if !start.contains(&0) => None,
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
            _ if start.starts_with(b"RIFF") && start.get(8..12) == Some(b"WEBP") => {
                Some("image/webp")
            }
            _ => None,
        }
    }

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
