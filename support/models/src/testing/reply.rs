//! Scripted replies, and the bytes that they become.

use std::time::Duration;

use serde_json::{Value, json};

use super::check::{Checked, Signer};
use super::{Received, anthropic, chat_completions, responses};
use crate::Api;

/// What the [`MockServer`](super::MockServer) answers: steps that it takes in order.
///
/// A reply made of text, reasoning and calls is sent in the format of the route that was asked, and
/// ends by itself. One that begins with [`raw`](Self::raw) or [`status`](Self::status) sends only the
/// bytes given.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Reply {
    delay: Duration,
    status: Option<u16>,
    headers: Vec<(String, String)>,
    steps: Vec<Step>,
    finish_reason: Option<String>,
    usage: Option<(u64, u64)>,
    cached: Option<(u64, u64)>,
    verbatim: bool,
    silent: bool,
}

#[derive(Debug, Clone)]
enum Step {
    Text(String),
    Reasoning(String),
    Delta(Value),
    ErrorBody(u16, String),
    ErrorEvent(u16, String),
    Call { name: String, arguments: String },
    Bytes(Vec<u8>),
    Then(Action),
}

#[derive(Debug, Clone)]
pub(super) enum Action {
    Write(Vec<u8>),
    Pause(Duration),
    Hang,
    Disconnect,
}

/// Makes the events of one format.
pub(super) trait Writer {
    fn start(&mut self, _counts: Option<Counts>) -> Vec<String> {
        Vec::new()
    }
    fn text(&mut self, text: &str) -> Vec<String>;
    fn reasoning(&mut self, text: &str) -> Vec<String>;
    fn call(&mut self, call: &Call) -> Vec<String>;
    fn error(&mut self, status: u16, message: &str) -> Vec<String>;
    /// `reason` is in the words of Chat Completions.
    fn end(&mut self, reason: &str, counts: Option<Counts>) -> Vec<String>;
}

pub(super) struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl Call {
    pub fn halves(&self) -> [&str; 2] {
        let middle = self.arguments.floor_char_boundary(self.arguments.len() / 2);
        self.arguments.split_at(middle).into()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Counts {
    /// With the cached tokens.
    pub prompt: u64,
    pub completion: u64,
    /// Read and written.
    pub cached: Option<(u64, u64)>,
}

/// An event that is named after its type.
pub(super) fn named_event(data: &Value) -> String {
    format!(
        "event: {}\ndata: {data}\n\n",
        data["type"].as_str().unwrap_or_default()
    )
}

impl Reply {
    /// An answer in one piece.
    pub fn text(text: impl Into<String>) -> Self {
        Self::default().and_text(text)
    }

    /// An answer with an event for each piece.
    pub fn pieces(pieces: impl IntoIterator<Item = impl Into<String>>) -> Self {
        pieces.into_iter().fold(Self::default(), Self::and_text)
    }

    /// Reasoning, to be followed by text or calls.
    pub fn reasoning(text: impl Into<String>) -> Self {
        Self::default().and_reasoning(text)
    }

    /// A tool call. `arguments` is a JSON value, or text to send as it is, valid or not. The id is
    /// `call_R_N`, for the server's Rth request and the reply's Nth call, both from 1.
    pub fn call(name: &str, arguments: impl ToString) -> Self {
        Self::default().and_call(name, arguments)
    }

    /// Status 200 and exactly this event stream.
    pub fn raw(bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            verbatim: true,
            ..Self::default()
        }
        .and_raw(bytes)
    }

    /// This status and exactly this body, which is called JSON unless a header says otherwise.
    pub fn status(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status: Some(status),
            ..Self::raw(body)
        }
    }

    /// This status, with `message` in the format's error object.
    pub fn error(status: u16, message: &str) -> Self {
        Self::status(status, "").step(Step::ErrorBody(status, message.to_owned()))
    }

    /// Nothing at all, not even a status, until the client leaves.
    pub fn hang() -> Self {
        Self {
            silent: true,
            ..Self::default()
        }
    }

    /// Adds a piece of the answer.
    pub fn and_text(self, text: impl Into<String>) -> Self {
        self.step(Step::Text(text.into()))
    }

    /// Adds a piece of reasoning. It is signed in the formats that sign it.
    pub fn and_reasoning(self, text: impl Into<String>) -> Self {
        self.step(Step::Reasoning(text.into()))
    }

    /// Adds a [`call`](Self::call).
    pub fn and_call(self, name: &str, arguments: impl ToString) -> Self {
        self.step(Step::Call {
            name: name.to_owned(),
            arguments: arguments.to_string(),
        })
    }

    /// Ends the stream, after its status 200, with the format's error event for `status`.
    pub fn and_error(self, status: u16, message: &str) -> Self {
        self.step(Step::ErrorEvent(status, message.to_owned()))
    }

    /// Adds a Chat Completions event with this `delta`. A request in another format is refused.
    pub fn and_delta(self, delta: Value) -> Self {
        self.step(Step::Delta(delta))
    }

    /// Adds bytes to the body, as an HTTP chunk of their own.
    pub fn and_raw(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.step(Step::Bytes(bytes.into()))
    }

    /// Waits before the next step.
    pub fn and_pause(self, duration: Duration) -> Self {
        self.step(Step::Then(Action::Pause(duration)))
    }

    /// Sends nothing more, until the client leaves.
    pub fn and_hang(self) -> Self {
        self.step(Step::Then(Action::Hang))
    }

    /// Closes the connection in the middle of the body.
    pub fn and_disconnect(self) -> Self {
        self.step(Step::Then(Action::Disconnect))
    }

    /// Waits before sending the status.
    pub fn delay(mut self, duration: Duration) -> Self {
        self.delay = duration;
        self
    }

    /// Adds a response header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_lowercase(), value.to_owned()));
        self
    }

    /// Replaces the usual `stop` or `tool_calls`. `length` and `content_filter` work in every format.
    pub fn finish_reason(mut self, reason: &str) -> Self {
        self.finish_reason = Some(reason.to_owned());
        self
    }

    /// Reports these token counts. Without them the reply has no usage.
    pub fn usage(mut self, prompt: u64, completion: u64) -> Self {
        self.usage = Some((prompt, completion));
        self
    }

    /// How many of the prompt's tokens in [`usage`](Self::usage) were read from the cache, and written to it.
    pub fn cached(mut self, read: u64, written: u64) -> Self {
        self.cached = Some((read, written));
        self
    }

    fn step(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// Refuses a script that cannot be served in the format asked for.
    pub(super) fn fits(self, request: &Received) -> Checked<Self> {
        let has_delta = self.steps.iter().any(|step| matches!(step, Step::Delta(_)));
        if has_delta && request.api() != Some(Api::ChatCompletions) {
            return Err("the script's `and_delta` is for Chat Completions only".into());
        }
        Ok(self)
    }

    /// What to do on the connection in answer to the server's `number`th request.
    pub(super) fn actions(
        self,
        number: usize,
        mut writer: Box<dyn Writer>,
        api: Option<Api>,
    ) -> Vec<Action> {
        if self.silent {
            return vec![Action::Hang];
        }
        let chunks = |events: Vec<String>| events.into_iter().map(|event| chunk(event.as_bytes()));
        let counts = self.usage.map(|(prompt, completion)| Counts {
            prompt,
            completion,
            cached: self.cached,
        });
        let mut actions = vec![Action::Pause(self.delay), Action::Write(self.head().into())];
        let mut ends_itself = !self.verbatim;
        if ends_itself {
            actions.extend(chunks(writer.start(counts)));
        }
        let mut calls = 0;
        for step in self.steps {
            match step {
                Step::Text(text) => actions.extend(chunks(writer.text(&text))),
                Step::Reasoning(text) => actions.extend(chunks(writer.reasoning(&text))),
                Step::Delta(delta) => {
                    actions.push(chunk(chat_completions::choice(&delta, None).as_bytes()))
                }
                Step::Call { name, arguments } => {
                    calls += 1;
                    let id = format!("call_{number}_{calls}");
                    actions.extend(chunks(writer.call(&Call {
                        id,
                        name,
                        arguments,
                    })));
                }
                Step::ErrorBody(status, message) => {
                    let body = match api {
                        Some(Api::Anthropic) => anthropic::error(status, &message),
                        _ => json!({ "error": { "message": message } }),
                    };
                    actions.push(chunk(body.to_string().as_bytes()));
                }
                Step::ErrorEvent(status, message) => {
                    actions.extend(chunks(writer.error(status, &message)));
                    ends_itself = false;
                }
                Step::Bytes(bytes) if bytes.is_empty() => {}
                Step::Bytes(bytes) => actions.push(chunk(&bytes)),
                Step::Then(action) => actions.push(action),
            }
        }
        if ends_itself {
            let usual = if calls == 0 { "stop" } else { "tool_calls" };
            actions.extend(chunks(
                writer.end(self.finish_reason.as_deref().unwrap_or(usual), counts),
            ));
        }
        actions.push(chunk(b""));
        actions
    }

    fn head(&self) -> String {
        let mut head = format!(
            "HTTP/1.1 {} Mock\r\ntransfer-encoding: chunked\r\n",
            self.status.unwrap_or(200)
        );
        if !self.headers.iter().any(|(name, _)| name == "content-type") {
            head += match self.status {
                Some(_) => "content-type: application/json\r\n",
                None => "content-type: text/event-stream\r\n",
            };
        }
        head.extend(
            self.headers
                .iter()
                .map(|(name, value)| format!("{name}: {value}\r\n")),
        );
        head + "\r\n"
    }
}

/// The writer for the format of `request`.
pub(super) fn writer(request: &Received, signer: Signer) -> Box<dyn Writer> {
    match request.api() {
        Some(Api::Anthropic) => Box::new(anthropic::MessageWriter::new(signer)),
        Some(Api::Responses) => Box::new(responses::ResponseWriter::new(&request.body, signer)),
        _ => Box::new(chat_completions::ChunkWriter::default()),
    }
}

fn chunk(bytes: &[u8]) -> Action {
    Action::Write([format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat())
}
