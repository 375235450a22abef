//! OpenAI Responses: what the API refuses when it has stored nothing, and how a reply is sent.

use serde_json::{Value, json};

use super::check::{self, Checked, Pairing, Signer, all_answered, list, only, require, text};
use super::reply::{Call, Counts, Writer, named_event};
use crate::Api;
use crate::wire::{self, string};

const FIELDS: &str = "model input instructions tools tool_choice parallel_tool_calls max_tool_calls stream stream_options \
    store include reasoning text temperature top_p top_logprobs max_output_tokens metadata service_tier truncation user \
    safety_identifier prompt_cache_key prompt_cache_options prompt_cache_retention context_management moderation";

pub(super) struct ResponseWriter {
    /// Set if the request asked for encrypted reasoning.
    signer: Option<Signer>,
    output: Vec<Value>,
    /// The item that is open, as it started, and its text so far.
    open: Option<(Value, String)>,
}

impl ResponseWriter {
    pub fn new(body: &Value, signer: Signer) -> Self {
        let is_asked = wire::list(&body["include"])
            .iter()
            .any(|name| name == "reasoning.encrypted_content");
        Self {
            signer: is_asked.then_some(signer),
            output: Vec::new(),
            open: None,
        }
    }

    fn open(&mut self, mut item: Value) -> Vec<String> {
        let is_open = self
            .open
            .as_ref()
            .is_some_and(|(open, _)| open["type"] == item["type"]);
        if is_open && item["type"] != "function_call" {
            return Vec::new();
        }
        let mut events = self.close("completed");
        item["id"] = format!("item_{}", self.output.len()).into();
        events.push(self.item_event("added", &item));
        self.open = Some((item, String::new()));
        events
    }

    fn close(&mut self, status: &str) -> Vec<String> {
        let Some((mut item, text)) = self.open.take() else {
            return Vec::new();
        };
        item["status"] = status.into();
        match string(&item["type"]) {
            "message" => {
                item["content"] =
                    json!([{ "type": "output_text", "text": text, "annotations": [] }])
            }
            "reasoning" => {
                item["summary"] = json!([{ "type": "summary_text", "text": text }]);
                item["encrypted_content"] = self
                    .signer
                    .map(|signer| signer.sign(Api::Responses, &text))
                    .into();
            }
            _ => item["arguments"] = text.into(),
        }
        let event = self.item_event("done", &item);
        self.output.push(item);
        vec![event]
    }

    fn item_event(&self, what: &str, item: &Value) -> String {
        named_event(
            &json!({ "type": format!("response.output_item.{what}"), "output_index": self.output.len(), "item": item }),
        )
    }

    fn delta(&mut self, what: &str, delta: &str) -> Option<String> {
        let (item, text) = self.open.as_mut()?;
        *text += delta;
        Some(named_event(&json!({
            "type": format!("response.{what}.delta"), "output_index": self.output.len(), "item_id": item["id"], "delta": delta,
        })))
    }

    fn response_event(&self, what: &str, status: &str, mut response: Value) -> String {
        response["id"] = "resp_mock".into();
        response["status"] = status.into();
        response["output"] = self.output.clone().into();
        named_event(&json!({ "type": format!("response.{what}"), "response": response }))
    }
}

impl Writer for ResponseWriter {
    fn start(&mut self, _counts: Option<Counts>) -> Vec<String> {
        vec![self.response_event("created", "in_progress", json!({}))]
    }

    fn text(&mut self, text: &str) -> Vec<String> {
        let mut events =
            self.open(json!({ "type": "message", "role": "assistant", "content": [] }));
        events.extend(self.delta("output_text", text));
        events
    }

    fn reasoning(&mut self, text: &str) -> Vec<String> {
        let mut events = self.open(json!({ "type": "reasoning", "summary": [] }));
        events.extend(self.delta("reasoning_summary_text", text));
        events
    }

    fn call(&mut self, call: &Call) -> Vec<String> {
        let mut events = self.open(json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": "" }));
        events.extend(
            call.halves()
                .into_iter()
                .filter_map(|half| self.delta("function_call_arguments", half)),
        );
        events
    }

    fn error(&mut self, status: u16, message: &str) -> Vec<String> {
        let code = match status {
            429 => "rate_limit_exceeded",
            400..500 => "invalid_prompt",
            503 | 529 => "server_is_overloaded",
            _ => "server_error",
        };
        vec![self.response_event(
            "failed",
            "failed",
            json!({ "error": { "code": code, "message": message } }),
        )]
    }

    fn end(&mut self, reason: &str, counts: Option<Counts>) -> Vec<String> {
        let (status, details) = match reason {
            "length" => ("incomplete", json!({ "reason": "max_output_tokens" })),
            "content_filter" => ("incomplete", json!({ "reason": reason })),
            _ => ("completed", Value::Null),
        };
        let usage = counts.map(|counts| {
            let (read, written) = counts.cached.unzip();
            let details = json!({ "cached_tokens": read, "cache_write_tokens": written });
            json!({ "input_tokens": counts.prompt, "input_tokens_details": details, "output_tokens": counts.completion })
        });
        let mut events = self.close(status);
        events.push(self.response_event(
            status,
            status,
            json!({ "incomplete_details": details, "usage": usage }),
        ));
        events
    }
}

pub(super) fn validate(body: &Value, signer: Signer) -> Checked {
    only(body, FIELDS)?;
    require(
        body["max_output_tokens"]
            .as_u64()
            .is_none_or(|limit| limit >= 16),
        "`max_output_tokens` is under 16",
    )?;
    check::tools(body, "parameters")?;
    require(
        wire::list(&body["tools"])
            .iter()
            .all(|tool| tool["type"] == "function"),
        "a tool is not of type `function`",
    )?;
    let format = &body["text"]["format"];
    require(
        format["type"] != "json_schema"
            || (text(&format["name"]).is_some() && format["schema"].is_object()),
        "the output format has no name or no schema",
    )?;
    if text(&body["input"]).is_some() {
        return Ok(());
    }
    let items = list(&body["input"], "input")?;
    let mut pairing = Pairing::default();
    for (index, item) in items.iter().enumerate() {
        self::item(item, &items[index + 1..], &mut pairing, signer)
            .map_err(|reason| format!("input[{index}]: {reason}"))?;
    }
    all_answered(&pairing.unanswered)
}

fn item<'a>(
    item: &'a Value,
    later: &[Value],
    pairing: &mut Pairing<'a>,
    signer: Signer,
) -> Checked {
    match item["type"].as_str().unwrap_or("message") {
        "message" if item["role"] == "assistant" => {
            only(item, "type id status role content phase")?;
            content(&item["content"], "output_text")
        }
        "message" => {
            only(item, "type role content")?;
            require(
                matches!(string(&item["role"]), "user" | "system" | "developer"),
                "the role is unknown",
            )?;
            all_answered(&pairing.unanswered)?;
            content(&item["content"], "input_text")
        }
        "function_call" => {
            only(item, "type id status call_id name arguments")?;
            check::tool_name(&item["name"])?;
            require(
                item["arguments"].is_string(),
                "a call's arguments are not a string",
            )?;
            let id = string(&item["call_id"]);
            require(
                (1..=64).contains(&id.len()),
                &format!("{id:?} is not a valid call id"),
            )?;
            pairing.call(id)
        }
        "function_call_output" => {
            only(item, "type call_id output")?;
            pairing.result(&item["call_id"])?;
            content(&item["output"], "input_text")
        }
        "reasoning" => {
            only(item, "type id status summary content encrypted_content")?;
            let summary = item["summary"]
                .as_array()
                .ok_or("reasoning has no `summary`")?;
            let encrypted = text(&item["encrypted_content"])
                .ok_or("reasoning was not stored, and has no `encrypted_content`")?;
            let summary: String = summary.iter().map(|part| string(&part["text"])).collect();
            require(
                encrypted == signer.sign(Api::Responses, &summary),
                "the encrypted content cannot be verified",
            )?;
            let next = later.iter().find(|item| item["type"] != "reasoning");
            require(
                next.is_some_and(|next| {
                    next["type"] == "function_call" || next["role"] == "assistant"
                }),
                "reasoning is not followed by what it led to",
            )
        }
        other => Err(format!(
            "an item of type {other:?} is unknown, or was not stored"
        )),
    }
}

fn content(content: &Value, text_type: &str) -> Checked {
    if content.is_string() {
        return Ok(());
    }
    list(content, "content")?.iter().try_for_each(|part| {
        let url = string(&part["image_url"]);
        let image = url
            .strip_prefix("data:")
            .and_then(|url| url.split_once(";base64,"));
        let is_image = image
            .is_some_and(|(media_type, data)| check::is_image_type(media_type) && !data.is_empty());
        require(
            (part["type"] == text_type && part["text"].is_string())
                || (part["type"] == "input_image" && text_type == "input_text" && is_image),
            &format!("a part is neither `{text_type}` nor a valid image"),
        )
    })
}
