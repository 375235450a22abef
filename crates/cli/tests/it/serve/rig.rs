//! A running `tenon serve` or `tenon worker`, and clients for it.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::PathBuf,
    process::{Child, Command},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use tungstenite::{Message, WebSocket, client::IntoClientRequest};

use crate::support::*;

pub const ADMIN_TOKEN: &str = "the-admins-long-token";

/// It is killed when it is dropped.
pub struct Served<'a> {
    sandbox: &'a Sandbox,
    pub child: Child,
    /// `127.0.0.1:PORT`.
    pub address: String,
    /// What it printed at its start.
    pub greeting: Value,
    log: PathBuf,
}

impl<'a> Served<'a> {
    pub fn start(sandbox: &'a Sandbox) -> Self {
        Self::start_with(sandbox, |command| {
            _ = command.env("TENON_TOKEN", ADMIN_TOKEN)
        })
    }

    pub fn start_with(sandbox: &'a Sandbox, change: impl FnOnce(&mut Command)) -> Self {
        Self::launch(sandbox, "serve", change)
    }

    pub fn worker(sandbox: &'a Sandbox) -> Self {
        Self::launch(sandbox, "worker", |command| {
            _ = command.env("TENON_TOKEN", ADMIN_TOKEN)
        })
    }

    fn launch(sandbox: &'a Sandbox, role: &str, change: impl FnOnce(&mut Command)) -> Self {
        let log = sandbox
            .home
            .with_file_name(format!("{role}-{}.log", fastrand::u64(..)));
        let mut command = sandbox.command(&[role, "--listen", "127.0.0.1:0", "--json"]);
        change(command.stderr(File::create(&log).unwrap()));
        let mut child = command.spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap())
            .read_line(&mut line)
            .unwrap();
        let greeting: Value = serde_json::from_str(&line)
            .unwrap_or_else(|_| panic!("it did not start: {}", fs::read_to_string(&log).unwrap()));
        let address = greeting["url"].as_str().unwrap().replace("http://", "");
        Self {
            sandbox,
            child,
            address,
            greeting,
            log,
        }
    }

    pub fn nobody(&self) -> Client {
        Client::of(&self.address)
    }

    pub fn bearer(&self, token: &str) -> Client {
        self.nobody()
            .with("authorization", &format!("Bearer {token}"))
    }

    pub fn admin(&self) -> Client {
        self.bearer(ADMIN_TOKEN)
    }

    /// Makes the user's token; `name` may have flags after it.
    pub fn user(&self, name: &str) -> Client {
        let args: Vec<_> = ["token", "create"]
            .into_iter()
            .chain(name.split(' '))
            .collect();
        self.bearer(self.sandbox.tenon(&args).exits(0).stdout.trim())
    }

    /// The socket, or the status that refused it.
    pub fn socket(&self, path: &str, headers: &[(&str, &str)]) -> Result<Socket, u16> {
        let with = |client: Client, (name, value): &(&str, &str)| client.with(name, value);
        headers.iter().fold(self.nobody(), with).socket(path)
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// The value of a series such as `tenon_runs_total{outcome="done"}`.
    pub fn metric(&self, series: &str) -> Option<f64> {
        let text = self.admin().get("/metrics").is(200);
        let mut lines = text.as_str().unwrap().lines();
        lines.find_map(|line| line.strip_prefix(series)?.trim().parse().ok())
    }

    /// Asks it to stop, and gives its exit code.
    pub fn stop(mut self) -> Option<i32> {
        signal(&self.child, "TERM");
        self.child.wait().unwrap().code()
    }
}

impl Drop for Served<'_> {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        if std::thread::panicking() {
            eprintln!("{}:\n{log}", self.log.display())
        } else {
            assert!(!log.contains("panicked at"), "{log}")
        }
    }
}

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

    /// Returns when the headers have come. It speaks HTTP/1.0, whose bodies are not chunked.
    pub fn open(&self, method: &str, path: &str, body: &str) -> Response {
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
        let mut rest = BufReader::new(stream);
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
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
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
