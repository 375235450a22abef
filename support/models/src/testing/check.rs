//! What the validators of all formats share.

use std::collections::HashSet;

use serde_json::Value;

use super::{Received, anthropic, chat_completions, responses};
use crate::Api;

pub(super) type Checked<T = ()> = Result<T, String>;

pub(super) fn request(request: &Received, signer: Signer) -> Checked {
    let api = request
        .api()
        .ok_or("the path is not /v1/chat/completions, /v1/messages or /v1/responses")?;
    let body = &request.body;
    require(body.is_object(), "the body is not a JSON object")?;
    require(text(&body["model"]).is_some(), "`model` is missing")?;
    match api {
        Api::ChatCompletions => chat_completions::validate(body),
        Api::Anthropic => anthropic::validate(request, signer),
        Api::Responses => responses::validate(body, signer),
    }
}

/// Signs reasoning, so that a server knows its own without remembering it. It holds the port.
#[derive(Clone, Copy)]
pub(super) struct Signer(pub u16);

impl Signer {
    pub fn sign(self, api: Api, reasoning: &str) -> String {
        crate::wire::digest((self.0, api, reasoning))
    }
}

/// Checks a flat list of tools, whose schemas are under `schema_field`.
pub(super) fn tools(body: &Value, schema_field: &str) -> Checked {
    let Some(tools) = body.get("tools") else {
        return require(
            body.get("tool_choice").is_none(),
            "`tool_choice` needs `tools`",
        );
    };
    let mut names = HashSet::new();
    for tool in list(tools, "tools")? {
        let name = tool_name(&tool["name"])?;
        require(names.insert(name), &format!("two tools are called {name}"))?;
        let schema = &tool[schema_field];
        let is_plain = ["anyOf", "oneOf", "allOf"]
            .iter()
            .all(|key| schema.get(key).is_none());
        require(
            schema["type"] == "object" && is_plain,
            &format!("the `{schema_field}` of {name} is not a plain object's schema"),
        )?;
    }
    Ok(())
}

pub(super) fn tool_name(name: &Value) -> Checked<&str> {
    let name = name.as_str().unwrap_or_default();
    require(
        is_plain(name) && name.len() <= 64,
        &format!("{name:?} is not a valid tool name"),
    )?;
    Ok(name)
}

pub(super) fn is_plain(word: &str) -> bool {
    !word.is_empty()
        && word
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

pub(super) fn is_image_type(media_type: &str) -> bool {
    matches!(
        media_type,
        "image/png" | "image/jpeg" | "image/gif" | "image/webp"
    )
}

/// Refuses a field that is not among `known`, which has spaces between its names.
pub(super) fn only(object: &Value, known: &str) -> Checked {
    let mut names = object
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.keys());
    match names.find(|&name| !known.split(' ').any(|known| known == name)) {
        Some(name) => Err(format!("the field `{name}` is unknown")),
        None => Ok(()),
    }
}

/// The calls so far, and those that still wait for a result.
#[derive(Default)]
pub(super) struct Pairing<'a> {
    seen: HashSet<&'a str>,
    pub unanswered: Vec<&'a str>,
}

impl<'a> Pairing<'a> {
    pub fn call(&mut self, id: &'a str) -> Checked {
        self.unanswered.push(id);
        require(
            self.seen.insert(id),
            &format!("two calls have the id {id:?}"),
        )
    }

    pub fn result(&mut self, id: &Value) -> Checked {
        let call = self.unanswered.iter().position(|call| id == call);
        self.unanswered
            .remove(call.ok_or(format!("the result for {id} has no call waiting for it"))?);
        Ok(())
    }
}

pub(super) fn all_answered(unanswered: &[&str]) -> Checked {
    require(
        unanswered.is_empty(),
        &format!("the calls {unanswered:?} have no result"),
    )
}

pub(super) fn list<'a>(value: &'a Value, name: &str) -> Checked<&'a Vec<Value>> {
    value
        .as_array()
        .filter(|list| !list.is_empty())
        .ok_or(format!("`{name}` is missing or empty"))
}

pub(super) fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

pub(super) fn require(holds: bool, otherwise: &str) -> Checked {
    if holds {
        Ok(())
    } else {
        Err(otherwise.to_owned())
    }
}
