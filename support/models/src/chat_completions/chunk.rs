//! What a server sends: a streamed chunk, or a whole completion. Text is borrowed from the event
//! unless it has escapes, and anything may be missing or null. What is rare is boxed, since these are
//! moved several times for each delta.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::wire::Text;

#[derive(Deserialize)]
pub(super) struct Chunk<'a> {
    #[serde(borrow)]
    pub choices: Option<Vec<Option<Choice<'a>>>>,
    pub usage: Option<Box<Value>>,
    pub error: Option<Box<Value>>,
}

#[derive(Deserialize)]
pub(super) struct Choice<'a> {
    #[serde(borrow)]
    pub delta: Option<Delta<'a>>,
    #[serde(borrow)]
    pub message: Option<Box<Delta<'a>>>,
    #[serde(borrow, default)]
    pub finish_reason: Text<'a>,
    /// Where Kimi puts it.
    pub usage: Option<Box<Value>>,
    /// Where OpenRouter puts an upstream's.
    pub error: Option<Box<Value>>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct Delta<'a> {
    #[serde(borrow)]
    pub content: Text<'a>,
    #[serde(borrow)]
    pub refusal: Text<'a>,
    #[serde(borrow)]
    pub reasoning_content: Text<'a>,
    #[serde(borrow)]
    pub reasoning: Text<'a>,
    #[serde(borrow)]
    pub tool_calls: Option<Vec<Option<CallDelta<'a>>>>,
    /// OpenRouter's signed or encrypted reasoning.
    pub reasoning_details: Option<Vec<Value>>,
    /// Gemini's signature, when it belongs to no call.
    pub extra_content: Option<Box<Value>>,
}

#[derive(Deserialize)]
pub(super) struct CallDelta<'a> {
    pub index: Option<i64>,
    #[serde(borrow, default)]
    pub id: Text<'a>,
    #[serde(rename = "type")]
    _type: Option<serde::de::IgnoredAny>,
    #[serde(borrow)]
    pub function: Option<Function<'a>>,
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct Function<'a> {
    #[serde(borrow)]
    pub name: Text<'a>,
    #[serde(borrow)]
    pub arguments: Text<'a>,
}
