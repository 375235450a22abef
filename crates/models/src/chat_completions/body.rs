//! Assembles a request's body from pieces that are already encoded.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_core::model::{Request, ToolSpec};

use super::dialect::{Dialect, Schemas};
use super::extra::Fields;
use super::messages::{self, bytes};

/// Fields that would go around the hooks, or ask for replies that nobody reads.
pub(super) const RESERVED: [&str; 4] = ["model", "messages", "tools", "n"];

pub(super) struct Encoder {
    pub dialect: Arc<Dialect>,
    extra: Fields,
    /// The last request's, which the next nearly always repeats.
    system: Mutex<(String, Bytes)>,
    tools: Mutex<(Vec<Arc<ToolSpec>>, Bytes)>,
}

impl Encoder {
    pub fn new(dialect: Dialect, extra: Fields) -> Self {
        Self {
            dialect: Arc::new(dialect),
            extra,
            system: Mutex::default(),
            tools: Mutex::default(),
        }
    }

    pub fn body(&self, request: &Request) -> Vec<u8> {
        let mut messages = Vec::with_capacity(request.messages.len() + 3);
        messages.extend(self.system(request));
        messages::encode(&request.messages, &self.dialect, &mut messages);
        let notes = request.notes.join("\n\n");
        if !notes.trim().is_empty() {
            messages.push(messages::plain("user", &notes).into());
        }
        let tools = self.tools(&request.tools);

        let mut body = bytes(&self.fields(request).into());
        // Reopens the object.
        body.pop();
        body.reserve(
            tools.len()
                + messages
                    .iter()
                    .map(|message| message.len() + 1)
                    .sum::<usize>()
                + 32,
        );
        body.extend_from_slice(&tools);
        body.extend_from_slice(br#","messages":["#);
        for (index, message) in messages.iter().enumerate() {
            body.extend((index > 0).then_some(b','));
            body.extend_from_slice(message);
        }
        body.extend_from_slice(b"]}");
        body
    }

    /// Everything but the messages and tools.
    fn fields(&self, request: &Request) -> Fields {
        let options = &request.options;
        let has_tools = !request.tools.is_empty();
        let mut fields = Fields::new();
        fields.insert("model".into(), self.dialect.model.as_str().into());
        fields.insert("stream".into(), true.into());
        fields.insert("stream_options".into(), json!({ "include_usage": true }));
        if has_tools && self.dialect.tools_exclude_reasoning {
            fields.insert("reasoning_effort".into(), "none".into());
        }
        fields.extend(self.extra.clone());

        // A preset that names either limit knows best which one its server wants.
        let limit = ["max_tokens", "max_completion_tokens"]
            .into_iter()
            .find(|&name| fields.get(name).is_some_and(Value::is_number));
        let chosen = [
            ("temperature", options.temperature.map(Value::from)),
            ("top_p", options.top_p.map(Value::from)),
            (
                limit.unwrap_or(self.dialect.max_tokens_field),
                options.max_tokens.map(Value::from),
            ),
            (
                "reasoning_effort",
                options.reasoning_effort.as_deref().map(Value::from),
            ),
            ("response_format", self.response_format(request)),
        ];
        for (name, value) in chosen {
            if let Some(value) = value
                && fields.get(name) != Some(&Value::Null)
            {
                fields.insert(name.into(), value);
            }
        }
        let extra = options
            .extra
            .iter()
            .filter(|(name, _)| !RESERVED.contains(&name.as_str()));
        fields.extend(extra.map(|(name, value)| (name.clone(), value.clone())));

        let streams = fields.get("stream") == Some(&Value::Bool(true));
        fields.retain(|name, value| match name.as_str() {
            // A config file has no null, so `false` leaves it out too.
            "stream_options" => streams && value.is_object(),
            "tool_choice" | "parallel_tool_calls" => has_tools && !value.is_null(),
            _ => !value.is_null(),
        });
        fields
    }

    fn response_format(&self, request: &Request) -> Option<Value> {
        let schema = request.options.output_schema.as_ref()?;
        let is_object = schema["type"] == "object";
        // Not `strict`, which refuses most schemas that were not written for it.
        let with_schema = || json!({ "type": "json_schema", "json_schema": { "name": "answer", "schema": without_draft(schema) } });
        match self.dialect.schemas {
            Schemas::Native => is_object.then(with_schema),
            Schemas::AnyJson => {
                (is_object && request.tools.is_empty()).then(|| json!({ "type": "json_object" }))
            }
            Schemas::Grammar => request.tools.is_empty().then(with_schema),
        }
    }

    fn system(&self, request: &Request) -> Option<Bytes> {
        let is_shown =
            |schema: &Value| self.dialect.schemas == Schemas::Native && schema["type"] == "object";
        if let Some(schema) = request
            .options
            .output_schema
            .as_ref()
            .filter(|schema| !is_shown(schema))
        {
            let text = format!(
                "{}\n\nGive your final answer as JSON that fits this JSON Schema, with nothing around it:\n{}",
                request.instructions,
                without_draft(schema)
            );
            return Some(messages::plain("system", text.trim_start()).into());
        }
        if request.instructions.trim().is_empty() {
            return None;
        }
        let mut last = self.system.lock();
        if last.0 != request.instructions {
            *last = (
                request.instructions.clone(),
                messages::plain("system", &request.instructions).into(),
            );
        }
        Some(last.1.clone())
    }

    /// The `tools` field with a comma before it, or nothing: providers refuse an empty list.
    fn tools(&self, tools: &[Arc<ToolSpec>]) -> Bytes {
        if tools.is_empty() {
            return Bytes::new();
        }
        let mut last = self.tools.lock();
        let is_same = last.0.len() == tools.len()
            && last
                .0
                .iter()
                .zip(tools)
                .all(|(a, b)| Arc::ptr_eq(a, b) || a == b);
        if !is_same {
            let list = bytes(&tools.iter().map(|spec| tool(spec)).collect());
            *last = (tools.to_vec(), [br#","tools":"#, &list[..]].concat().into());
        }
        last.1.clone()
    }
}

fn tool(spec: &ToolSpec) -> Value {
    // Several providers want both keys even from a tool that takes nothing.
    let mut parameters = match without_draft(&spec.parameters) {
        Value::Object(schema) => schema,
        _ => Fields::new(),
    };
    parameters.entry("type").or_insert("object".into());
    parameters
        .entry("properties")
        .or_insert(Fields::new().into());
    json!({
        "type": "function",
        "function": { "name": spec.name, "description": spec.description, "parameters": parameters },
    })
}

/// `$schema` tells a model nothing, and some providers refuse it.
fn without_draft(schema: &Value) -> Value {
    let mut schema = schema.clone();
    if let Some(fields) = schema.as_object_mut() {
        fields.shift_remove("$schema");
    }
    schema
}
