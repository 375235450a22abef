//! Most servers put each piece of an answer in the same JSON, which need be parsed only once.

use std::borrow::Cow;

use super::chunk::{Choice, Chunk, Delta};
use crate::wire::Text;

/// What stood before and after the string of the last chunk that brought nothing but text.
#[derive(Default)]
pub(super) struct Envelope {
    before: String,
    after: String,
}

impl Envelope {
    /// `chunk` was parsed from `json`.
    pub fn learn(&mut self, chunk: &Chunk<'_>, json: &str) {
        let around = only_text(chunk).and_then(|text| around_string(text, json));
        if let Some((before, after)) = around {
            before.clone_into(&mut self.before);
            after.clone_into(&mut self.after);
        }
    }

    /// The text of `json`, if that is this envelope around one value.
    pub fn open<'a>(&self, json: &'a str) -> Option<Text<'a>> {
        if self.before.is_empty() {
            return None;
        }
        let inside = json.strip_prefix(&self.before)?.strip_suffix(&self.after)?;
        serde_json::from_str(inside).ok()
    }
}

/// Every field is named, so that a new one cannot be overlooked here.
fn only_text<'a>(chunk: &Chunk<'a>) -> Option<&'a str> {
    let Chunk {
        choices: Some(choices),
        usage: None,
        error: None,
    } = chunk
    else {
        return None;
    };
    let [
        Some(Choice {
            delta: Some(delta),
            message: None,
            finish_reason,
            usage: None,
            error: None,
        }),
    ] = choices.as_slice()
    else {
        return None;
    };
    let Delta {
        content: Text::String(Cow::Borrowed(text)),
        refusal,
        reasoning_content,
        reasoning,
        tool_calls: None,
        reasoning_details: None,
        extra_content: None,
    } = delta
    else {
        return None;
    };
    let others = [finish_reason, refusal, reasoning_content, reasoning];
    let has_others = others.iter().any(|other| !other.as_str().is_empty());
    (!has_others && !text.is_empty()).then_some(text)
}

/// What stands outside the quotation marks of `text`, which is borrowed from `json`.
fn around_string<'a>(text: &str, json: &'a str) -> Option<(&'a str, &'a str)> {
    let start = text.as_ptr().addr().checked_sub(json.as_ptr().addr())?;
    let before = json.get(..start)?.strip_suffix('"')?;
    let after = json.get(start + text.len()..)?.strip_prefix('"')?;
    Some((before, after))
}
