pub use std::time::Duration;

use futures_util::StreamExt;
pub use serde_json::{Value, json};
pub use tenon_core::model::{
    Cut, Delta, ModelError, ModelErrorKind as Kind, Request, ToolSpec, Usage,
};
pub use tenon_core::{Call, Image, Message, Model, Opaque, Part, Role, ToolResult};
pub use tenon_models::testing::{MockServer, Reply};
pub use tenon_models::{Api, ChatCompletions};

type Builder = tenon_models::Builder<ChatCompletions>;

pub const DONE: &str = "data: [DONE]\n\n";

/// A reply's deltas, gathered as the loop would.
#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    pub text: String,
    pub thinking: String,
    pub signature: Option<tenon_core::Opaque>,
    pub opaque: Option<tenon_core::Opaque>,
    pub calls: Vec<Call>,
    pub usage: Option<Usage>,
    pub cost: Option<f64>,
    pub cut: Option<Cut>,
}

impl Answer {
    /// A conversation that ends with this answer and a result for each of its calls.
    pub fn history(&self) -> Vec<Message> {
        let mut calls = self.calls.clone();
        for (index, call) in calls.iter_mut().enumerate() {
            call.id = format!("ours_{index}");
        }
        let thinking = Part::Thinking {
            text: self.thinking.clone(),
            signature: self.signature.clone(),
        };
        let mut parts = vec![thinking, Part::text(&self.text)];
        parts.extend(self.opaque.clone().map(Part::Opaque));
        parts.extend(calls.iter().cloned().map(Part::Call));
        let results = calls
            .iter()
            .map(|call| Message::tool(ToolResult::new(call, "ok")));
        [Message::user("hi"), Message::new(Role::Assistant, parts)]
            .into_iter()
            .chain(results)
            .collect()
    }

    /// Each call as `name arguments`, or `name!` if it must not run.
    pub fn brief_calls(&self) -> Vec<String> {
        let brief = |call: &Call| match call.malformed {
            Some(_) => format!("{}!", call.name),
            None => format!("{} {}", call.name, call.args),
        };
        self.calls.iter().map(brief).collect()
    }
}

pub fn builder(server: &MockServer) -> Builder {
    ChatCompletions::builder(server.base_url(), "small").preset("main")
}

pub fn hello() -> Request {
    request(vec![Message::user("hi")])
}

pub fn request(messages: Vec<Message>) -> Request {
    Request::new(Request::STEP, messages)
}

pub async fn ask(model: &impl Model, request: Request) -> Result<Answer, ModelError> {
    let mut answer = Answer::default();
    let mut stream = model.stream(request);
    while let Some(delta) = stream.next().await {
        match delta? {
            Delta::Text(text) => answer.text += &text,
            Delta::Thinking(text) => answer.thinking += &text,
            Delta::Signature(signature) => answer.signature = Some(signature),
            Delta::Opaque(opaque) => answer.opaque = Some(opaque),
            Delta::Call(call) => answer.calls.push(call),
            Delta::Usage(usage) => answer.usage = Some(usage),
            Delta::Cost(cost) => answer.cost = Some(cost),
            Delta::Cut(cut) => answer.cut = Some(cut),
            Delta::PartialCalls(_) => {}
            other => panic!("{other:?}"),
        }
    }
    Ok(answer)
}

/// What the client makes of one reply.
pub async fn read(reply: Reply) -> Result<Answer, ModelError> {
    let server = MockServer::script([reply]);
    ask(&builder(&server).build().unwrap(), hello()).await
}

/// The answer to `reply`, and the assistant message that the next request makes of it.
pub async fn round_trip(reply: Reply) -> (Answer, Value) {
    let server = MockServer::script([reply, Reply::text("ok")]);
    let model = builder(&server).build().unwrap();
    let answer = ask(&model, hello()).await.unwrap();
    ask(&model, request(answer.history())).await.unwrap();
    (answer, server.requests()[1].messages()[1].clone())
}

/// The body that a model with these settings sends for `request`.
pub async fn sent(configure: impl FnOnce(Builder) -> Builder, request: Request) -> Value {
    let server = MockServer::script([Reply::text("ok")]);
    ask(&configure(builder(&server)).build().unwrap(), request)
        .await
        .unwrap();
    server.requests().remove(0).body
}

pub fn event(data: Value) -> String {
    format!("data: {data}\n\n")
}

pub fn delta(delta: Value) -> String {
    event(json!({ "choices": [{ "delta": delta }] }))
}

pub fn finish(reason: &str) -> String {
    event(json!({ "choices": [{ "delta": {}, "finish_reason": reason }] }))
}

/// A reply with an event for each of `deltas`, a list.
pub fn deltas(deltas: Value) -> Reply {
    deltas
        .as_array()
        .unwrap()
        .iter()
        .cloned()
        .fold(Reply::default(), Reply::and_delta)
}

/// A reply with an event for each of `calls`, a list of tool-call deltas.
pub fn call_deltas(calls: Value) -> Reply {
    deltas(
        calls
            .as_array()
            .unwrap()
            .iter()
            .map(|call| json!({ "tool_calls": [call] }))
            .collect(),
    )
}

/// Each piece reaches the client as a packet of its own.
pub fn packets<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Reply {
    pieces.into_iter().fold(Reply::raw(""), Reply::and_raw)
}

pub fn usage(input: u64, output: u64, cache_read: Option<u64>) -> Option<Usage> {
    let mut usage = Usage::new(input, output);
    usage.cache_read = cache_read;
    Some(usage)
}

pub fn tool(name: &str) -> std::sync::Arc<ToolSpec> {
    ToolSpec::new(
        name,
        "Does it.",
        json!({ "$schema": "draft", "type": "object" }),
    )
    .into()
}

pub type AnyModel = std::sync::Arc<dyn Model>;

pub fn model(api: Api, server: &MockServer, name: &str) -> AnyModel {
    api.builder(server.base_url(), name)
        .preset("main")
        .build()
        .unwrap()
}

/// What the client for `api` makes of one reply.
pub async fn read_as(api: Api, reply: Reply) -> Result<Answer, ModelError> {
    let server = MockServer::script([reply]);
    ask(&model(api, &server, "small"), hello()).await
}

/// The body that the model `name` sends for `request`, with the preset's `fields`. The mock accepted it.
pub async fn sent_as(api: Api, name: &str, fields: Value, request: Request) -> Value {
    let server = MockServer::script([Reply::text("ok")]);
    let mut builder = api.builder(server.base_url(), name);
    for (name, value) in fields.as_object().unwrap() {
        builder = builder.body_field(name, value.clone());
    }
    ask(&builder.build().unwrap(), request).await.unwrap();
    server.requests().remove(0).body
}

/// A stream of `events`, a list, each named after its type.
pub fn named_events(events: Value) -> String {
    let named = |data: &Value| {
        format!(
            "event: {}\ndata: {data}\n\n",
            data["type"].as_str().unwrap()
        )
    };
    events.as_array().unwrap().iter().map(named).collect()
}

/// Takes a step as the loop would: adds the reply, its parts in order, and a result for each call.
pub async fn step(model: &AnyModel, history: &mut Vec<Message>) {
    step_with(model, request(history.clone()), history).await;
}

pub async fn step_with(model: &AnyModel, request: Request, history: &mut Vec<Message>) {
    let mut parts = Vec::new();
    let mut stream = model.stream(request);
    while let Some(delta) = stream.next().await {
        match (delta.unwrap(), parts.last_mut()) {
            (Delta::Text(more), Some(Part::Text { text }))
            | (
                Delta::Thinking(more),
                Some(Part::Thinking {
                    text,
                    signature: None,
                }),
            ) => *text += &more,
            (
                Delta::Signature(new),
                Some(Part::Thinking {
                    signature: signature @ None,
                    ..
                }),
            ) => *signature = Some(new),
            (Delta::Text(text), _) => parts.push(Part::text(text)),
            (Delta::Thinking(text), _) => parts.push(Part::Thinking {
                text,
                signature: None,
            }),
            (Delta::Signature(new), _) => parts.push(Part::Thinking {
                text: String::new(),
                signature: Some(new),
            }),
            (Delta::Opaque(opaque), _) => parts.push(Part::Opaque(opaque)),
            (Delta::Call(mut call), _) => {
                call.id = format!("ours_{}_{}", history.len(), parts.len());
                parts.push(Part::Call(call));
            }
            _ => {}
        }
    }
    let reply = Message::new(Role::Assistant, parts);
    history.push(reply.clone());
    history.extend(
        reply
            .calls()
            .map(|call| Message::tool(ToolResult::new(call, "ok"))),
    );
}

/// The messages of the request that follows `reply`, and the mock's refusals of it.
pub async fn sent_after(api: Api, reply: Reply) -> (Vec<Value>, Vec<String>) {
    let server = MockServer::script([reply, Reply::text("ok")]);
    let model = model(api, &server, "small");
    let mut history = vec![Message::user("hi")];
    step(&model, &mut history).await;
    history.push(Message::user("more"));
    let refused = ask(&model, request(history)).await.is_err();
    assert_eq!(refused, !server.refusals().is_empty());
    (server.requests()[1].messages().to_vec(), server.refusals())
}

pub fn look(id: &str) -> Call {
    let mut call = Call::new("look", json!({ "at": id }));
    call.id = id.into();
    call
}

pub fn calling(ids: &[&str]) -> Message {
    Message::new(
        Role::Assistant,
        ids.iter().map(|id| Part::Call(look(id))).collect(),
    )
}

pub fn result(id: &str, content: impl Into<tenon_core::Content>, is_error: bool) -> Message {
    let mut result = ToolResult::new(&look(id), content);
    result.is_error = is_error;
    Message::tool(result)
}

pub fn png() -> Part {
    Image::new("image/png", b"png").into()
}
