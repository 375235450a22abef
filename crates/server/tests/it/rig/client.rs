//! Clients for a running server, and what tests make of its answers.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket, client::IntoClientRequest};

use super::{PATIENCE, Reply, conversation, wait_until};

#[derive(Clone)]
pub struct Client {
    address: String,
    headers: Vec<(String, String)>,
}

impl Client {
    pub fn of(address: impl ToString) -> Self {
        Self {
            address: address.to_string(),
            headers: Vec::new(),
        }
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name.into(), value.into()));
        client
    }

    /// Sends a request, and hangs up when dropped. It speaks HTTP/1.0, whose bodies are not chunked.
    pub fn begin(&self, method: &str, path: &str, body: &str) -> TcpStream {
        let mut head = format!("{method} {path} HTTP/1.0\r\n");
        let usual = [
            ("host", self.address.clone()),
            ("content-length", body.len().to_string()),
        ];
        let usual = usual
            .iter()
            .filter(|(name, _)| self.headers.iter().all(|(own, _)| own != name));
        let own = self
            .headers
            .iter()
            .map(|(name, value)| (name.as_str(), value));
        for (name, value) in usual.map(|(name, value)| (*name, value)).chain(own) {
            head += &format!("{name}: {value}\r\n");
        }
        let mut stream = self.connect();
        stream
            .write_all(format!("{head}\r\n{body}").as_bytes())
            .unwrap();
        stream
    }

    /// Returns when the headers have come.
    pub fn open(&self, method: &str, path: &str, body: &str) -> Response {
        let mut rest = BufReader::new(self.begin(method, path, body));
        let lines = rest.by_ref().lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let status = head[0].split(' ').nth(1).unwrap().parse().unwrap();
        Response { status, head, rest }
    }

    pub fn get(&self, path: &str) -> Response {
        self.open("GET", path, "")
    }

    pub fn post(&self, path: &str, body: Value) -> Response {
        self.open("POST", path, &body.to_string())
    }

    pub fn say(&self, session: &str, text: &str) -> Response {
        self.post(
            &format!("/api/sessions/{session}/messages"),
            json!({ "text": text }),
        )
    }

    pub fn streaming(&self) -> Self {
        self.with("accept", "text/event-stream")
    }

    pub fn not_waiting(&self) -> Self {
        self.with("prefer", "respond-async")
    }

    pub fn socket(&self, path: &str) -> Result<Socket, u16> {
        let mut request = format!("ws://{}{path}", self.address)
            .into_client_request()
            .unwrap();
        for (name, value) in &self.headers {
            let name: tungstenite::http::HeaderName = name.parse().unwrap();
            request.headers_mut().insert(name, value.parse().unwrap());
        }
        match tungstenite::client(request, self.connect()) {
            Ok((socket, _)) => Ok(Socket(socket)),
            Err(tungstenite::HandshakeError::Failure(tungstenite::Error::Http(refused))) => {
                Err(refused.status().as_u16())
            }
            Err(other) => panic!("{other}"),
        }
    }

    fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }
}

pub struct Response {
    pub status: u16,
    head: Vec<String>,
    rest: BufReader<TcpStream>,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head
            .iter()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn text(mut self) -> String {
        let mut text = String::new();
        self.rest.read_to_string(&mut text).unwrap();
        text
    }

    /// Its JSON, if it has this status.
    #[track_caller]
    pub fn is(self, status: u16) -> Value {
        let actual = self.status;
        let text = self.text();
        assert_eq!(actual, status, "{text}");
        serde_json::from_str(&text).unwrap_or(text.into())
    }

    #[track_caller]
    pub fn refuses(self, status: u16, why: &str) {
        let answer = self.is(status);
        assert!(
            answer["error"]["message"].as_str().unwrap().contains(why),
            "{answer}"
        );
    }

    /// The next event, with its SSE id as `position`.
    pub fn event(&mut self) -> Option<Value> {
        assert_eq!(
            self.header("content-type"),
            Some("text/event-stream"),
            "{:?}",
            self.head
        );
        let mut position = None::<u64>;
        self.rest
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .find_map(|line| {
                position = line
                    .strip_prefix("id: ")
                    .map(|id| id.parse().unwrap())
                    .or(position);
                let data = line.strip_prefix("data: ")?;
                let mut event = serde_json::from_str(data).unwrap_or(json!({ "type": data }));
                position.inspect(|position| event["position"] = json!(position));
                Some(event)
            })
    }

    /// The events up to and with the next of this type.
    #[track_caller]
    pub fn until(&mut self, kind: &str) -> Vec<Value> {
        let mut events: Vec<Value> = Vec::new();
        while events.last().is_none_or(|last| last["type"] != kind) {
            let Some(event) = self.event() else {
                panic!("no {kind} in {events:#?}")
            };
            events.push(event);
        }
        events
    }

    pub fn events(mut self) -> Vec<Value> {
        std::iter::from_fn(|| self.event()).collect()
    }
}

pub struct Socket(pub WebSocket<TcpStream>);

impl Socket {
    pub fn send(&mut self, message: Value) {
        self.0.send(Message::text(message.to_string())).unwrap();
    }

    /// None once it has closed.
    pub fn recv(&mut self) -> Option<Value> {
        loop {
            if let Message::Text(text) = self.0.read().ok()? {
                return Some(serde_json::from_str(&text).unwrap());
            }
        }
    }

    /// Gives the answer.
    pub fn subscribe(&mut self, channel: &str) -> Value {
        self.send(json!({ "type": "subscribe", "channel": channel }));
        self.recv().unwrap()
    }

    /// The next snapshot's or broadcast's data.
    pub fn data(&mut self) -> Value {
        self.recv().unwrap()["data"].take()
    }
}

/// Holds a mock's answer back until the test lets it go.
#[derive(Clone, Default)]
pub struct Gate(Arc<AtomicBool>);

impl Gate {
    pub fn open(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn is_open(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    pub fn wait(&self) {
        wait_until("the gate opens", || self.is_open());
    }
}

/// A model that answers `TEXT` with `re: TEXT`.
pub fn echo(body: &Value) -> Reply {
    Reply::pieces(["re: ".into(), conversation(body).pop().unwrap().1])
}

/// This field of each item.
pub fn each(list: &Value, field: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].clone())
        .collect()
}

pub fn types(events: &[Value]) -> String {
    let types = events.iter().map(|event| event["type"].as_str().unwrap());
    types.collect::<Vec<_>>().join(" ")
}

/// What a client shows, if it heeds `discard`.
pub fn shown(events: &[Value]) -> String {
    let mut text = String::new();
    let mut settled = 0;
    for event in events {
        match event["type"].as_str().unwrap() {
            "text" => text += event["text"].as_str().unwrap(),
            "discard" => text.truncate(settled),
            "step_end" => settled = text.len(),
            _ => {}
        }
    }
    text
}
