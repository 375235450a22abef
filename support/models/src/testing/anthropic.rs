//! Anthropic Messages: what the API refuses, and how a reply is sent.

use serde_json::{Value, json};

use super::Received;
use super::check::{self, Checked, Pairing, Signer, all_answered, list, only, require, text};
use super::reply::{Call, Counts, Writer, named_event};
use crate::Api;
use crate::wire::{self, string};

const FIELDS: &str = "model messages max_tokens system tools tool_choice stream temperature top_p top_k thinking \
    output_config cache_control metadata stop_sequences service_tier container inference_geo";

pub(super) struct MessageWriter {
    signer: Signer,
    /// The type of the block that is open.
    open: Option<&'static str>,
    index: usize,
    thinking: String,
}

impl MessageWriter {
    pub fn new(signer: Signer) -> Self {
        Self {
            signer,
            open: None,
            index: 0,
            thinking: String::new(),
        }
    }

    fn open(&mut self, kind: &'static str, mut block: Value) -> Vec<String> {
        if self.open == Some(kind) && kind != "tool_use" {
            return Vec::new();
        }
        let mut events = self.close(true);
        self.open = Some(kind);
        block["type"] = kind.into();
        events.push(named_event(
            &json!({ "type": "content_block_start", "index": self.index, "content_block": block }),
        ));
        events
    }

    fn close(&mut self, signs: bool) -> Vec<String> {
        let Some(kind) = self.open.take() else {
            return Vec::new();
        };
        let mut events = Vec::new();
        if kind == "thinking" && signs {
            let signature = self
                .signer
                .sign(Api::Anthropic, &std::mem::take(&mut self.thinking));
            events.push(self.delta(json!({ "type": "signature_delta", "signature": signature })));
        }
        events.push(named_event(
            &json!({ "type": "content_block_stop", "index": self.index }),
        ));
        self.index += 1;
        events
    }

    fn delta(&self, delta: Value) -> String {
        named_event(&json!({ "type": "content_block_delta", "index": self.index, "delta": delta }))
    }
}

impl Writer for MessageWriter {
    fn start(&mut self, counts: Option<Counts>) -> Vec<String> {
        let so_far = counts.map(|counts| Counts {
            completion: counts.completion.min(1),
            ..counts
        });
        let message = json!({ "id": "msg_mock", "type": "message", "role": "assistant", "content": [], "usage": usage(so_far) });
        vec![
            named_event(&json!({ "type": "message_start", "message": message })),
            named_event(&json!({ "type": "ping" })),
        ]
    }

    fn text(&mut self, text: &str) -> Vec<String> {
        let mut events = self.open("text", json!({ "text": "" }));
        events.push(self.delta(json!({ "type": "text_delta", "text": text })));
        events
    }

    fn reasoning(&mut self, text: &str) -> Vec<String> {
        let mut events = self.open("thinking", json!({ "thinking": "", "signature": "" }));
        self.thinking += text;
        events.push(self.delta(json!({ "type": "thinking_delta", "thinking": text })));
        events
    }

    fn call(&mut self, call: &Call) -> Vec<String> {
        let mut events = self.open(
            "tool_use",
            json!({ "id": call.id, "name": call.name, "input": {} }),
        );
        events.extend(
            call.halves().map(|half| {
                self.delta(json!({ "type": "input_json_delta", "partial_json": half }))
            }),
        );
        events
    }

    fn error(&mut self, status: u16, message: &str) -> Vec<String> {
        vec![named_event(&error(status, message))]
    }

    fn end(&mut self, reason: &str, counts: Option<Counts>) -> Vec<String> {
        let mut events = self.close(reason != "length");
        let reason = match reason {
            "stop" => "end_turn",
            "tool_calls" => "tool_use",
            "length" => "max_tokens",
            "content_filter" => "refusal",
            other => other,
        };
        events.push(named_event(&json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage(counts) })));
        events.push(named_event(&json!({ "type": "message_stop" })));
        events
    }
}

fn usage(counts: Option<Counts>) -> Option<Value> {
    let counts = counts?;
    let (read, written) = counts.cached.unzip();
    Some(json!({
        "input_tokens": read.into_iter().chain(written).fold(counts.prompt, u64::saturating_sub),
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "output_tokens": counts.completion,
    }))
}

pub(super) fn error(status: u16, message: &str) -> Value {
    let kind = match status {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        400..500 => "invalid_request_error",
        503 | 529 => "overloaded_error",
        _ => "api_error",
    };
    json!({ "type": "error", "error": { "type": kind, "message": message } })
}

pub(super) fn validate(request: &Received, signer: Signer) -> Checked {
    let body = &request.body;
    require(
        request.header("anthropic-version").is_some(),
        "the header `anthropic-version` is missing",
    )?;
    only(body, FIELDS)?;
    require(
        body["max_tokens"].as_u64() > Some(0),
        "`max_tokens` is missing",
    )?;
    check::tools(body, "input_schema")?;
    if let Some(system) = body.get("system").filter(|system| !system.is_string()) {
        list(system, "system")?.iter().try_for_each(text_or_image)?;
    }
    let messages = list(&body["messages"], "messages")?;
    let mut pairing = Pairing::default();
    for (index, message) in messages.iter().enumerate() {
        self::message(message, index, &mut pairing, signer)
            .map_err(|reason| format!("messages[{index}]: {reason}"))?;
    }
    all_answered(&pairing.unanswered)?;
    require(
        messages.len() % 2 == 1,
        "the last message is not the user's",
    )?;

    let blocks = messages
        .iter()
        .flat_map(|message| wire::list(&message["content"]));
    let holders = blocks
        .chain(wire::list(&body["system"]))
        .chain(wire::list(&body["tools"]))
        .chain([body]);
    require(
        holders
            .filter(|holder| holder.get("cache_control").is_some())
            .count()
            <= 4,
        "there are more than four `cache_control` marks",
    )?;
    if let Some(format) = body["output_config"].get("format") {
        schema(&format["schema"])?;
    }
    thinking(request, messages)
}

fn thinking(request: &Received, messages: &[Value]) -> Checked {
    let body = &request.body;
    let thinking = &body["thinking"];
    let betas = request.header("anthropic-beta").unwrap_or_default();
    require(
        thinking.get("block_binding").is_none() || betas.contains("thinking-binding-controls"),
        "`block_binding` needs its beta header",
    )?;
    if thinking["type"] == "enabled" || thinking["type"] == "adaptive" {
        let temperature = body["temperature"].as_f64();
        require(
            temperature.is_none_or(|value| value == 1.0),
            "`temperature` cannot be set with thinking",
        )?;
    }
    if thinking["type"] != "enabled" {
        return Ok(());
    }
    let budget = thinking["budget_tokens"].as_u64();
    require(
        budget >= Some(1024) && budget < body["max_tokens"].as_u64(),
        "`budget_tokens` is not from 1024 up to `max_tokens`",
    )?;
    let replies = messages
        .iter()
        .rev()
        .filter(|message| message["role"] == "assistant");
    let has_call = |message: &&Value| {
        wire::list(&message["content"])
            .iter()
            .any(|block| block["type"] == "tool_use")
    };
    require(
        replies
            .take_while(has_call)
            .last()
            .is_none_or(|first| is_thinking(&first["content"][0])),
        "thinking is enabled, but the turn in progress does not start with it",
    )
}

fn message<'a>(
    message: &'a Value,
    index: usize,
    pairing: &mut Pairing<'a>,
    signer: Signer,
) -> Checked {
    only(message, "role content")?;
    let is_user = index.is_multiple_of(2);
    require(
        message["role"] == if is_user { "user" } else { "assistant" },
        "the roles do not alternate, starting with the user",
    )?;
    let content = &message["content"];
    if let Some(text) = content.as_str() {
        all_answered(&pairing.unanswered)?;
        return require(!text.trim().is_empty(), "the content is empty");
    }
    let blocks = list(content, "content")?;
    for block in blocks {
        match (string(&block["type"]), is_user) {
            ("tool_result", true) => {
                pairing.result(&block["tool_use_id"])?;
                result(block)?;
            }
            (_, true) => {
                all_answered(&pairing.unanswered)
                    .map_err(|reason| format!("{reason} before other content"))?;
                text_or_image(block)?;
            }
            ("tool_use", false) => {
                only(block, "type id name input cache_control")?;
                check::tool_name(&block["name"])?;
                require(
                    block["input"].is_object(),
                    "a call's `input` is not an object",
                )?;
                let id = string(&block["id"]);
                require(
                    check::is_plain(id),
                    &format!("{id:?} is not a valid call id"),
                )?;
                pairing.call(id)?;
            }
            ("thinking", false) => {
                only(block, "type thinking signature")?;
                let signature = signer.sign(Api::Anthropic, string(&block["thinking"]));
                require(
                    block["signature"] == signature,
                    "a thinking block's signature is invalid",
                )?;
            }
            ("redacted_thinking", false) => {
                only(block, "type data")?;
                require(
                    text(&block["data"]).is_some(),
                    "redacted thinking has no data",
                )?;
            }
            ("text", false) => text_or_image(block)?,
            (other, false) => {
                return Err(format!(
                    "the assistant cannot send a block of type {other:?}"
                ));
            }
        }
    }
    if is_user {
        return all_answered(&pairing.unanswered);
    }
    require(
        !blocks.last().is_some_and(is_thinking),
        "the last block is thinking",
    )
}

fn result(block: &Value) -> Checked {
    only(block, "type tool_use_id content is_error cache_control")?;
    let parts = wire::list(&block["content"]);
    parts.iter().try_for_each(text_or_image)?;
    let is_text = text(&block["content"]).is_some()
        || (!parts.is_empty() && parts.iter().all(|part| part["type"] == "text"));
    require(
        block["is_error"] != true || is_text,
        "an error's content must be text, and not empty",
    )
}

fn text_or_image(block: &Value) -> Checked {
    match string(&block["type"]) {
        "text" => {
            only(block, "type text cache_control")?;
            require(
                !string(&block["text"]).trim().is_empty(),
                "a text block is empty",
            )
        }
        "image" => {
            only(block, "type source cache_control")?;
            let source = &block["source"];
            require(
                check::is_image_type(string(&source["media_type"]))
                    && text(&source["data"]).is_some(),
                "an image is empty or of an unknown type",
            )
        }
        other => Err(format!("a block of type {other:?} cannot stand here")),
    }
}

fn schema(schema: &Value) -> Checked {
    only(
        schema,
        "type properties required additionalProperties items enum const anyOf allOf $ref $defs title description default format pattern minItems",
    )
    .map_err(|reason| format!("in the output schema, {reason}"))?;
    require(
        schema["type"] != "object" || schema["additionalProperties"] == false,
        "an object in the output schema is not closed",
    )?;
    let fields = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values());
    fields
        .chain(schema.get("items"))
        .chain(wire::list(&schema["anyOf"]))
        .try_for_each(self::schema)
}

fn is_thinking(block: &Value) -> bool {
    string(&block["type"]).ends_with("thinking")
}
