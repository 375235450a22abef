//! What a tool returns.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Content, Image, Part};

/// A tool's result. In JSON, a text, a list of parts, or `{content, is_error}`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Form")]
#[non_exhaustive]
pub struct Output {
    /// What the model is told.
    pub content: Content,
    /// Whether it is told that this is an error.
    pub is_error: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a text, a list of parts, or `{content, is_error}`"
)]
enum Form {
    Content(Content),
    Whole {
        content: Content,
        #[serde(default)]
        is_error: Option<bool>,
    },
}

impl From<Form> for Output {
    fn from(form: Form) -> Self {
        match form {
            Form::Content(content) => content.into(),
            Form::Whole { content, is_error } => Self {
                content,
                is_error: is_error.unwrap_or(false),
            },
        }
    }
}

impl Output {
    /// A result that tells the model of an error.
    pub fn error(content: impl Into<Content>) -> Self {
        Self {
            content: content.into(),
            is_error: true,
        }
    }
}

macro_rules! from_content {
    ($($type:ty),*) => {$(
        impl From<$type> for Output {
            fn from(content: $type) -> Self {
                Self { content: content.into(), is_error: false }
            }
        }
    )*};
}

from_content!(Content, String, &str, Image, Vec<Part>);

/// A string is taken as it is; anything else as its JSON text.
impl From<Value> for Output {
    fn from(value: Value) -> Self {
        match value {
            Value::String(text) => text.into(),
            other => other.to_string().into(),
        }
    }
}
