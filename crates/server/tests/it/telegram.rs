//! The Telegram example, against a mock of the Bot API: a process as a chat platform.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use parking_lot::Mutex;

use crate::rig::*;

const TOKEN: &str = "7:the-bots-token";
const ADMIN: i64 = 10001;
const BOB: i64 = 10002;
const GROUP: i64 = -100123;

fn example(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/extensions");
    std::fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

#[derive(Default)]
struct State {
    updates: Vec<Value>,
    sent: Vec<Value>,
    /// How many messages it will refuse as too many.
    floods: usize,
}

#[derive(Clone, Default)]
struct Telegram(Arc<Mutex<State>>);

impl Telegram {
    /// Starts it, and installs the example with its address in place of the real one.
    fn start(sandbox: &Sandbox, config: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = format!("localhost:{}", listener.local_addr().unwrap().port());
        let example =
            example("telegram.py").replace("https://api.telegram.org", &format!("http://{host}"));
        sandbox.extension(
            "telegram.py",
            &example.replace("api.telegram.org:443", &host),
        );
        sandbox.configure(&format!("[ext.telegram]\ntoken = '{TOKEN}'\n{config}"));
        let telegram = Self::default();
        let serving = telegram.clone();
        thread::spawn(move || {
            listener
                .incoming()
                .flatten()
                .for_each(|it| serving.answer(it))
        });
        telegram
    }

    fn answer(&self, mut stream: TcpStream) {
        let mut reader = BufReader::new(&stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let length = head
            .iter()
            .find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
        let params = serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
        let path = head
            .first()
            .and_then(|line| line.split(' ').nth(1))
            .unwrap_or_default();
        let (status, body) = match path.strip_prefix(&format!("/bot{TOKEN}/")) {
            Some(method) => self.call(method, params),
            None if path == format!("/file/bot{TOKEN}/documents/1.txt") => (200, "三月的账".into()),
            None => (404, String::new()),
        };
        _ = write!(
            stream,
            "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{body}"
        );
    }

    fn call(&self, method: &str, params: Value) -> (u16, String) {
        let mut state = self.0.lock();
        let result = match method {
            "getMe" => {
                json!({ "id": 7, "is_bot": true, "first_name": "T", "username": "Tenon_bot" })
            }
            "getFile" => json!({ "file_id": params["file_id"], "file_path": "documents/1.txt" }),
            "getUpdates" => {
                let is_new = |it: &Value| it["update_id"].as_i64() >= params["offset"].as_i64();
                state.updates.retain(is_new);
                json!(state.updates)
            }
            "sendMessage" if state.floods > 0 => {
                state.floods -= 1;
                let error =
                    json!({ "ok": false, "error_code": 429, "parameters": { "retry_after": 0 } });
                return (429, error.to_string());
            }
            "sendMessage" => {
                state.sent.push(params);
                json!({ "message_id": 1 })
            }
            _ => {
                return (
                    404,
                    json!({ "ok": false, "description": "Not Found" }).to_string(),
                );
            }
        };
        (200, json!({ "ok": true, "result": result }).to_string())
    }

    fn post(&self, id: i64, from: i64, chat: i64, mut message: Value) {
        let kind = if chat < 0 { "supergroup" } else { "private" };
        message["message_id"] = id.into();
        message["date"] = 1_700_000_000.into();
        message["from"] = json!({ "id": from, "is_bot": false, "first_name": "小明" });
        message["chat"] = json!({ "id": chat, "type": kind });
        self.0
            .lock()
            .updates
            .push(json!({ "update_id": id, "message": message }));
    }

    /// The next message to `chat`.
    fn sent_to(&self, chat: i64) -> Value {
        let find = || {
            self.0
                .lock()
                .sent
                .iter()
                .position(|it| it["chat_id"] == chat)
        };
        wait_until("the bot writes", || find().is_some());
        let index = find().unwrap();
        self.0.lock().sent.remove(index)
    }
}

#[test]
fn it_answers_private_chats_and_mentions_once_though_two_servers_run() {
    let sandbox = Sandbox::with(MockServer::answering(echo));
    let telegram = Telegram::start(&sandbox, "");
    let _servers = [Served::start(&sandbox), Served::start(&sandbox)];
    telegram.0.lock().floods = 1;
    telegram.post(1, BOB, BOB, json!({ "text": "你好" }));
    assert_eq!(
        telegram.sent_to(BOB),
        json!({ "chat_id": BOB, "text": "re: 你好" })
    );

    telegram.post(2, BOB, GROUP, json!({ "text": "Ask @Tenon_bot2" }));
    let file = json!({ "file_id": "f", "file_name": "a.txt" });
    let quoted = json!({ "from": { "id": ADMIN, "first_name": "Ann" }, "document": file });
    telegram.post(
        3,
        BOB,
        GROUP,
        json!({ "text": "@tenon_bot Read", "reply_to_message": quoted }),
    );
    let reply = telegram.sent_to(GROUP);
    assert_eq!(reply["reply_parameters"]["message_id"], 3);
    let text = reply["text"].as_str().unwrap();
    assert!(text.starts_with("re: Read\n"), "{text}");
    assert!(
        text.contains("telegram:10002") && text.contains("三月的账"),
        "{text}"
    );
    assert_eq!(sandbox.server.request_count(), 2);
    assert_eq!(telegram.0.lock().sent, [Value::Null; 0]);
}

#[test]
fn it_has_the_same_hooks_approvals_and_quotas() {
    let sandbox = Sandbox::new([Reply::call("publish", json!({})), Reply::text("Done.")]);
    let rules = r#"
        tool("publish", "Publishes.", #{ type: "object" }, #{ requires_approval: true }, || "published");
        on("should_respond", |message| if message.text == "spam" { #{ respond: false } });
    "#;
    sandbox.extension("rules.rhai", rules);
    let config = "[ext.chat]\nadmins = ['telegram:10001']\nquota.user_messages = 1";
    let telegram = Telegram::start(&sandbox, config);
    let _served = Served::start(&sandbox);
    let said = |chat| telegram.sent_to(chat)["text"].as_str().unwrap().to_owned();
    telegram.post(1, BOB, BOB, json!({ "text": "spam" }));
    telegram.post(2, BOB, BOB, json!({ "text": "Publish" }));
    assert!(said(BOB).contains("waits for an admin"));
    let asked = said(ADMIN);
    let code = asked
        .split("/approve ")
        .nth(1)
        .unwrap()
        .split(' ')
        .next()
        .unwrap();
    telegram.post(
        3,
        ADMIN,
        ADMIN,
        json!({ "text": format!("/approve@Tenon_bot {code}") }),
    );
    assert_eq!(said(BOB), "Done.");
    assert_eq!(sandbox.results(), ["published"]);
    telegram.post(4, BOB, BOB, json!({ "text": "More" }));
    assert!(said(BOB).contains("used up your quota"));
}
