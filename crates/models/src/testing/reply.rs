use std::time::Duration;

use serde_json::{Value, json};

/// What the [`MockServer`](super::MockServer) answers: steps that it takes in order.
///
/// A reply made of text, reasoning and calls ends by itself with a finish reason and `[DONE]`. One
/// that begins with [`raw`](Self::raw) or [`status`](Self::status) sends only the bytes given.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Reply {
    delay: Duration,
    status: Option<u16>,
    headers: Vec<(String, String)>,
    steps: Vec<Step>,
    finish_reason: Option<String>,
    usage: Option<Value>,
    verbatim: bool,
    silent: bool,
}

#[derive(Debug, Clone)]
enum Step {
    Delta(Value),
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

    /// This status, with `message` in OpenAI's error object.
    pub fn error(status: u16, message: &str) -> Self {
        Self::status(
            status,
            json!({ "error": { "message": message } }).to_string(),
        )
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
        self.and_delta(json!({ "content": text.into() }))
    }

    /// Adds a piece of reasoning, as `reasoning_content`.
    pub fn and_reasoning(self, text: impl Into<String>) -> Self {
        self.and_delta(json!({ "reasoning_content": text.into() }))
    }

    /// Adds a [`call`](Self::call).
    pub fn and_call(self, name: &str, arguments: impl ToString) -> Self {
        self.step(Step::Call {
            name: name.to_owned(),
            arguments: arguments.to_string(),
        })
    }

    /// Adds an event with this `delta`.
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

    /// Replaces the usual `stop` or `tool_calls`.
    pub fn finish_reason(mut self, reason: &str) -> Self {
        self.finish_reason = Some(reason.to_owned());
        self
    }

    /// Reports these token counts. Without them the reply has no usage.
    pub fn usage(mut self, prompt: u64, completion: u64) -> Self {
        self.usage = Some(json!({ "prompt_tokens": prompt, "completion_tokens": completion }));
        self
    }

    fn step(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// What to do on the connection in answer to the server's `request`th request.
    pub(super) fn actions(self, request: usize) -> Vec<Action> {
        if self.silent {
            return vec![Action::Hang];
        }
        let mut actions = vec![Action::Pause(self.delay), Action::Write(self.head().into())];
        let mut calls = 0;
        for step in self.steps {
            match step {
                Step::Delta(delta) => actions.push(choice(delta, None)),
                Step::Bytes(bytes) if bytes.is_empty() => {}
                Step::Bytes(bytes) => actions.push(chunk(&bytes)),
                Step::Then(action) => actions.push(action),
                Step::Call { name, arguments } => {
                    let (start, end) =
                        arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2));
                    let id = format!("call_{request}_{}", calls + 1);
                    let deltas = [
                        json!({ "index": calls, "id": id, "type": "function", "function": { "name": name, "arguments": start } }),
                        json!({ "index": calls, "function": { "arguments": end } }),
                    ];
                    actions
                        .extend(deltas.map(|call| choice(json!({ "tool_calls": [call] }), None)));
                    calls += 1;
                }
            }
        }
        if !self.verbatim {
            let usual = if calls == 0 { "stop" } else { "tool_calls" };
            actions.push(choice(
                json!({}),
                Some(self.finish_reason.as_deref().unwrap_or(usual)),
            ));
            actions.extend(
                self.usage
                    .map(|usage| event(&json!({ "choices": [], "usage": usage }))),
            );
            actions.push(chunk(b"data: [DONE]\n\n"));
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

fn choice(delta: Value, finish_reason: Option<&str>) -> Action {
    event(&json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish_reason }] }))
}

fn event(data: &Value) -> Action {
    chunk(format!("data: {data}\n\n").as_bytes())
}

fn chunk(bytes: &[u8]) -> Action {
    Action::Write([format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat())
}
