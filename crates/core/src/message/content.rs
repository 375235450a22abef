//! What a result holds.

use std::{borrow::Cow, fmt, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de};

use super::{Image, Part, joined_text};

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
    AgentInner(Vec<Part>),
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
