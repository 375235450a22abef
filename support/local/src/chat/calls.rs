//! Calls as SmolLM2's model card has them: `<tool_call>[{"name": …, "arguments": {…}}]</tool_call>`.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};
use tenon_core::{Call, model::ToolSpec};

use super::tools::spaced_json;

const LIST_OPENING: &str = "<tool_call>[";
/// Written for the model, which carries on with a tool's name.
pub(super) const CALL_OPENING: &str = "<tool_call>[{\"name\": \"";

pub(super) enum Choice<'a> {
    Undecided,
    Tool(&'a str),
    /// The stand-in for answering directly, or a name that the model made up.
    NoTool,
}

/// What `text`, which starts with [`CALL_OPENING`], has chosen so far.
pub(super) fn choice<'a>(text: &str, tools: &'a [Arc<ToolSpec>]) -> Choice<'a> {
    let written = &text[CALL_OPENING.len()..];
    let mut names = tools.iter().map(|tool| tool.name.as_str());
    match written.split_once('"') {
        Some((name, _)) => names
            .find(|known| *known == name)
            .map_or(Choice::NoTool, Choice::Tool),
        None if names.any(|known| known.starts_with(written)) => Choice::Undecided,
        None => Choice::NoTool,
    }
}

pub(super) fn render<'a>(calls: impl IntoIterator<Item = (&'a str, &'a Value)>) -> String {
    let calls = calls
        .into_iter()
        .map(|(name, args)| serde_json::json!({"name": name, "arguments": args}));
    format!("<tool_call>{}</tool_call>", spaced_json(&calls.collect()))
}

#[derive(Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
struct WrittenCall {
    name: String,
    #[serde(default, alias = "parameters")]
    arguments: Map<String, Value>,
}

enum End {
    /// More text may follow.
    Open,
    /// The text stops inside a call.
    MidCall,
    Closed,
    Invalid(serde_json::Error),
}

/// The whole calls at the start of `text`. The list ends at a repeat, or at a call of another
/// tool: that one would guess at the first tool's result, which the model has not seen.
fn read(text: &str) -> (Vec<WrittenCall>, End) {
    let mut calls: Vec<WrittenCall> = Vec::new();
    let mut rest = &text[LIST_OPENING.len()..];
    loop {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<WrittenCall>();
        let call = match values.next() {
            Some(Ok(call)) => call,
            Some(Err(error)) if error.is_eof() => return (calls, End::MidCall),
            Some(Err(error)) => return (calls, End::Invalid(error)),
            None => return (calls, End::Open),
        };
        if calls.contains(&call) || calls.first().is_some_and(|first| first.name != call.name) {
            return (calls, End::Closed);
        }
        calls.push(call);
        rest = rest[values.byte_offset()..].trim_start();
        match rest.strip_prefix(',').map(str::trim_start) {
            Some(next) if !next.starts_with(']') => rest = next,
            None if rest.is_empty() => return (calls, End::Open),
            _ => return (calls, End::Closed),
        }
    }
}

/// Whether more text could change nothing.
pub(super) fn is_finished(text: &str) -> bool {
    matches!(read(text).1, End::Closed | End::Invalid(_))
}

/// The calls of `tool` in `text`. One that cannot be read is kept as malformed.
pub(super) fn parse(text: &str, tool: &str, cut: bool) -> Vec<Call> {
    let (calls, end) = read(text);
    let fault = match end {
        End::Open | End::Closed => None,
        End::MidCall if cut => {
            Some("the call was cut off by the limit on output tokens".to_owned())
        }
        End::MidCall => Some("the call's JSON ends too early".to_owned()),
        End::Invalid(error) => Some(format!("the call is not valid: {error}")),
    };
    calls
        .into_iter()
        .map(|call| Call::new(call.name, call.arguments.into()))
        .chain(fault.map(|why| Call::malformed(tool, why)))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_of_calls_ends_at_a_repeat_or_at_another_tool() {
        let a = json!({"path": "a]}"});
        let b = json!({"path": "b"});
        for third in ["read", "write"] {
            let text = render([
                ("read", &a),
                ("read", &b),
                (third, &a),
                ("read", &json!({})),
            ]);
            let expected = [Call::new("read", a.clone()), Call::new("read", b.clone())];
            assert_eq!(parse(&text, "read", false), expected);
        }
    }

    #[test]
    fn a_call_is_not_finished_at_any_point_before_its_list_closes() {
        let text = render([(
            "write",
            &json!({"text": "你\"}]</tool_call>\n", "at": [-1.5, null, true]}),
        )]);
        let closed = text.len() - "</tool_call>".len();
        for end in (CALL_OPENING.len()..=text.len()).filter(|&end| text.is_char_boundary(end)) {
            assert_eq!(is_finished(&text[..end]), end >= closed, "{}", &text[..end]);
        }
    }
}
