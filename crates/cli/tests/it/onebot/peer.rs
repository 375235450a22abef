//! The other end of the reverse WebSocket, with events shaped as in the specification.

use std::sync::atomic::{AtomicI64, Ordering};

use tungstenite::Message;

pub use crate::serve::rig::{ADMIN_TOKEN, Served};
use crate::{serve::rig::Socket, support::*};

pub const ANN: i64 = 10001;
pub const BOB: i64 = 10002;
pub const BOT: i64 = 20001;
pub const OTHER_BOT: i64 = 20002;
pub const GROUP: i64 = 30001;
pub const TOKEN: &str = "onebot-test-token";
pub const PATH: &str = "/onebot/v11/ws";

/// A model that answers with the start of the latest message.
pub fn parrot() -> Sandbox {
    Sandbox::with(MockServer::answering(|body| {
        let (_, text) = conversation(body).pop().unwrap();
        Reply::text(format!("re: {}", text.lines().next().unwrap()))
    }))
}

/// `more` stands inside `[ext.onebot]`.
pub fn configure(sandbox: &Sandbox, more: &str) {
    sandbox.configure(&format!("[ext.onebot]\naccess_token = '{TOKEN}'\n{more}"));
}

pub fn serve<'a>(sandbox: &'a Sandbox, more: &str) -> Served<'a> {
    configure(sandbox, more);
    Served::start(sandbox)
}

impl Served<'_> {
    pub fn connect(&self, bot: i64, role: &str) -> Peer {
        let id = bot.to_string();
        let token = format!("Bearer {TOKEN}");
        let headers = [
            ("X-Self-ID", id.as_str()),
            ("X-Client-Role", role),
            ("Authorization", &token),
        ];
        let mut peer = Peer(self.socket(PATH, &headers).unwrap());
        peer.post(json!({
            "time": 1_700_000_000, "self_id": bot, "post_type": "meta_event",
            "meta_event_type": "lifecycle", "sub_type": "connect",
        }));
        peer
    }

    pub fn bot(&self, bot: i64) -> Peer {
        self.connect(bot, "Universal")
    }

    /// The admins' channel `bot`, from now on.
    pub fn news(&self) -> News {
        let mut socket = self.admin().socket("/ws").unwrap();
        assert_eq!(socket.subscribe("bot")["type"], "subscribed");
        News(Peer(socket))
    }
}

pub struct News(Peer);

impl News {
    pub fn next(&mut self, kind: &str) -> Value {
        let mut all = std::iter::from_fn(|| self.0.read());
        all.find(|it| it["data"]["type"] == kind).unwrap()["data"].take()
    }
}

pub struct Peer(pub Socket);

impl Peer {
    pub fn post(&mut self, frame: impl ToString) {
        self.0.0.send(Message::text(frame.to_string())).unwrap();
    }

    /// None once the server has closed the connection.
    pub fn read(&mut self) -> Option<Value> {
        let began = std::time::Instant::now();
        loop {
            let frame = self.0.0.read();
            // The server's pings would keep the socket's own time-out from ever passing.
            assert!(began.elapsed() < TIMEOUT, "the server sent nothing");
            match frame {
                Ok(Message::Text(text)) => return Some(serde_json::from_str(&text).unwrap()),
                Ok(_) => {}
                Err(_) => return None,
            }
        }
    }

    /// The next call, which is not answered yet.
    #[track_caller]
    pub fn call(&mut self, action: &str) -> Value {
        let call = self.read().unwrap();
        assert_eq!(call["action"], action, "{call}");
        call
    }

    pub fn answer(&mut self, call: &Value, data: Value) {
        self.post(json!({ "status": "ok", "retcode": 0, "data": data, "echo": call["echo"] }));
    }

    pub fn refuse(&mut self, call: &Value) {
        let echo = &call["echo"];
        self.post(json!({ "status": "failed", "retcode": 1400, "data": null, "echo": echo }));
    }

    /// Confirms the next call, and gives its parameters.
    #[track_caller]
    pub fn confirm(&mut self, action: &str) -> Value {
        let mut call = self.call(action);
        self.answer(&call, json!({ "message_id": 1 }));
        call["params"].take()
    }

    /// Confirms the next message, and gives its group or user, and its text.
    pub fn sent(&mut self) -> (i64, String) {
        let call = self.read().unwrap();
        self.answer(&call, json!({ "message_id": 1 }));
        let params = &call["params"];
        let to = params["group_id"].as_i64().or(params["user_id"].as_i64());
        let last = params["message"].as_array().and_then(|all| all.last());
        let text = last.and_then(|last| last["data"]["text"].as_str());
        (to.unwrap(), text.unwrap().to_owned())
    }

    pub fn said(&mut self) -> String {
        self.sent().1
    }

    /// The next text but `repeat`: a server that stops as it is confirmed sends it again.
    pub fn said_after(&mut self, repeat: &str) -> String {
        Some(self.said())
            .filter(|text| text != repeat)
            .unwrap_or_else(|| self.said())
    }

    /// Writes as Ann, in private.
    pub fn ask(&mut self, text: &str) -> String {
        self.post(private(ANN, text));
        self.said()
    }
}

pub fn with(mut event: Value, more: Value) -> Value {
    let more = more.as_object().unwrap().clone();
    event.as_object_mut().unwrap().extend(more);
    event
}

pub fn private(user: i64, message: impl Into<Value>) -> Value {
    static ID: AtomicI64 = AtomicI64::new(-1000);
    let message = message.into();
    json!({
        "time": 1_700_000_000, "self_id": BOT, "post_type": "message", "message_type": "private",
        "sub_type": "friend", "message_id": ID.fetch_add(1, Ordering::Relaxed), "user_id": user,
        "raw_message": message.as_str().unwrap_or_default(), "message": message, "font": 0,
        "sender": { "user_id": user, "nickname": format!("nick-{user}"), "sex": "unknown", "age": 0 },
    })
}

pub fn group(user: i64, message: impl Into<Value>) -> Value {
    let mut event = private(user, message);
    event["sender"]["card"] = format!("card-{user}").into();
    event["sender"]["role"] = "member".into();
    let more = json!({ "message_type": "group", "sub_type": "normal", "group_id": GROUP, "anonymous": null });
    with(event, more)
}

pub fn mention(user: i64, words: &str) -> Value {
    let at = segment("at", json!({ "qq": BOT.to_string() }));
    group(user, vec![at, text(words)])
}

pub fn poke(user: i64, target: i64) -> Value {
    json!({
        "time": 1_700_000_000, "self_id": BOT, "post_type": "notice", "notice_type": "notify",
        "sub_type": "poke", "group_id": GROUP, "user_id": user, "target_id": target,
    })
}

pub fn segment(kind: &str, data: Value) -> Value {
    json!({ "type": kind, "data": data })
}

pub fn text(text: &str) -> Value {
    segment("text", json!({ "text": text }))
}
