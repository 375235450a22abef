//! This test binary as an extension: a plain loop that does the steps that it is given.
//!
//! Its config has `declare`, its answer to `initialize`, and `on`, the steps for each point, event
//! or method. A tool's steps are its `steps` argument. It keeps all that it reads in `received`.

use std::{
    collections::VecDeque,
    env, fs,
    io::{self, Write},
    net::TcpStream,
    path::PathBuf,
    process::{Command, exit},
    thread,
};

use serde_json::{Value, json};

use crate::support::Fixture;

pub const ENTRY: &str = "guest::a_process_is_initialized_with_its_own_settings";

#[tokio::test]
async fn a_process_is_initialized_with_its_own_settings() {
    if let Some(data) = env::var_os("TENON_DATA_DIR") {
        Guest::serve(data.into());
    }
    let mut fixture = Fixture::new(json!({}));
    fixture.table = json!({ "enabled": true, "trust": "observe", "名字": 1 });
    let agent = fixture.agent().await;
    let expected = json!({ "protocol": 1, "config": { "名字": 1 } });
    assert_eq!(fixture.received("initialize"), [expected]);
    let info = &agent.extensions()[0];
    assert_eq!(
        (&*info.name, info.trust.to_string()),
        ("guest", "observe".into())
    );
    assert_eq!(info.source.as_deref(), fixture.folder.to_str());
}

#[derive(Default)]
struct Guest {
    data: PathBuf,
    config: Value,
    unread: VecDeque<Value>,
    deferred: Vec<Value>,
    callbacks: u64,
}

impl Guest {
    fn serve(data: PathBuf) -> ! {
        let mut guest = Self {
            data,
            ..Self::default()
        };
        // Ends the test runner's own line.
        println!();
        guest.note("pids", &std::process::id().into());
        loop {
            let message = guest.unread.pop_front().unwrap_or_else(|| guest.read());
            guest.handle(&message);
        }
    }

    fn note(&self, file: &str, value: &Value) {
        let mut options = fs::File::options();
        let file = options.create(true).append(true).open(self.data.join(file));
        file.unwrap()
            .write_all(format!("{value}\n").as_bytes())
            .unwrap();
    }

    fn read(&self) -> Value {
        let line = io::stdin().lines().next().unwrap_or_else(|| exit(0));
        let message = serde_json::from_str(&line.unwrap()).unwrap();
        self.note("received", &message);
        message
    }

    fn handle(&mut self, message: &Value) {
        let method = message["method"].as_str().unwrap();
        let params = &message["params"];
        let mut result = Some(Value::Null);
        if method == "initialize" {
            self.config = params["config"].clone();
            let changed = fs::read(self.data.join("declare")).ok();
            let changed = changed.map(|text| serde_json::from_slice(&text).unwrap());
            result = Some(changed.unwrap_or(self.config["declare"].clone()));
        }
        let key = params["point"]
            .as_str()
            .or(params["event"]["type"].as_str());
        let steps = match method {
            "tool" => params["args"]["steps"].clone(),
            _ => self.config["on"][key.unwrap_or(method)].clone(),
        };
        let mut outcomes = Vec::new();
        for step in steps.as_array().into_iter().flatten() {
            match step[0].as_str().unwrap() {
                "unless" if self.data.join(step[1].as_str().unwrap()).exists() => break,
                "unless" => self.note(step[1].as_str().unwrap(), &Value::Null),
                "reply" => result = Some(step[1].clone()),
                "silent" => result = None,
                "fail" => {
                    let error = json!({ "code": 1, "message": step[1] });
                    return answer(&message["id"], "error", error);
                }
                "defer" => return self.deferred.push(message["id"].clone()),
                _ => outcomes.extend(self.step(step, params)),
            }
        }
        if !outcomes.is_empty() {
            self.note("outcomes", &json!(outcomes));
        }
        if method == "tool" && result == Some(Value::Null) {
            result = Some(json!({ "content": json!(outcomes).to_string() }));
        }
        // As plain loops do, it answers notifications too.
        if let Some(result) = result {
            answer(&message["id"], "result", result);
        }
    }

    fn step(&mut self, step: &Value, params: &Value) -> Option<Value> {
        let text = step[1].as_str().unwrap_or_default();
        let outcome = |result: io::Result<String>| Some(json!(result.ok()));
        match step[0].as_str().unwrap() {
            "call" => return Some(self.call(text, with_token(&step[2], params))),
            "notify" => println!(
                "{}",
                json!({ "method": text, "params": with_token(&step[2], params) })
            ),
            "release" => self
                .deferred
                .drain(..)
                .for_each(|id| answer(&id, "result", json!("late"))),
            "stdout" => println!("{text}"),
            "stderr" => eprintln!("{text}"),
            "long" => println!("{text}{}", "x".repeat(17 << 20)),
            "exit" => exit(step[1].as_i64().unwrap().try_into().unwrap()),
            "hang" => loop {
                thread::park();
            },
            "await" => {
                while !self.data.join(text).exists() {
                    thread::sleep(std::time::Duration::from_millis(5));
                }
            }
            "spawn" => {
                let child = Command::new("sleep")
                    .arg("600")
                    .spawn()
                    .map(|child| child.id());
                self.note("pids", &child.unwrap().into());
            }
            "read" => return outcome(fs::read_to_string(text)),
            "write" => return outcome(fs::write(text, "written").map(|()| "done".into())),
            "fill" => {
                return outcome(
                    fs::write(self.data.join(text), vec![0; 2 << 20]).map(|()| "done".into()),
                );
            }
            "connect" => return outcome(TcpStream::connect(text).map(|_| "done".into())),
            "env" => return Some(json!(env::var(text).ok())),
            other => panic!("no step `{other}`"),
        }
        None
    }

    /// The callback's result, or its error. Hooks are served meanwhile, and the rest afterwards.
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.callbacks += 1;
        let id = format!("c{}", self.callbacks);
        println!(
            "{}",
            json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
        );
        loop {
            let message = self.read();
            if message["id"] == id {
                return message.get("error").unwrap_or(&message["result"]).clone();
            } else if message["method"] == "hook" {
                self.handle(&message);
            } else {
                self.unread.push_back(message);
            }
        }
    }
}

fn with_token(own: &Value, served: &Value) -> Value {
    let mut params = own.clone();
    if params.get("token").is_none() {
        params["token"] = served["token"].clone();
    }
    params
}

fn answer(id: &Value, key: &str, value: Value) {
    println!("{}", json!({ "jsonrpc": "2.0", "id": id, key: value }));
}
