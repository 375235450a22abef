//! An editor's end of the protocol, in plain JSON, so that the tests hold what is on the wire.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Stdio},
    sync::mpsc::{Receiver, channel},
};

use crate::support::*;

pub struct Editor {
    child: Child,
    lines: Receiver<String>,
    pub session: Value,
    /// The sessions' updates so far.
    pub updates: Vec<Value>,
}

impl Editor {
    /// With no session yet. It starts Tenon outside the project, as editors do.
    pub fn connect(sandbox: &Sandbox, capabilities: Value) -> Self {
        let mut command = sandbox.command(&["acp"]);
        command.current_dir(&sandbox.home);
        let mut child = command
            .stdin(Stdio::piped())
            .stderr(Stdio::inherit())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            output
                .lines()
                .try_for_each(|line| sender.send(line.unwrap()))
        });
        let mut editor = Self {
            child,
            lines,
            session: Value::Null,
            updates: Vec::new(),
        };
        let greeting = json!({ "protocolVersion": 1, "clientCapabilities": capabilities });
        assert_eq!(
            editor.call("initialize", greeting)["result"]["protocolVersion"],
            1
        );
        editor
    }

    pub fn start(sandbox: &Sandbox) -> Self {
        let mut editor = Self::connect(sandbox, json!({}));
        editor.open(sandbox, json!([]));
        editor
    }

    pub fn open(&mut self, sandbox: &Sandbox, servers: Value) {
        let opened = self.call(
            "session/new",
            json!({ "cwd": sandbox.work, "mcpServers": servers }),
        );
        self.session = opened["result"]["sessionId"].clone();
        assert!(self.session.is_string(), "{opened}");
    }

    /// Ends this Tenon, and loads the session in another.
    pub fn restart(self, sandbox: &Sandbox) -> (Self, Value) {
        let session = self.session.clone();
        self.quit();
        let mut editor = Self::connect(sandbox, json!({}));
        editor.session = session;
        let loaded = editor.call(
            "session/load",
            json!({ "cwd": sandbox.work, "mcpServers": [] }),
        );
        assert!(loaded["result"].is_object(), "{loaded}");
        (editor, loaded["result"].clone())
    }

    pub fn quit(mut self) {
        self.child.stdin.take();
        assert!(self.child.wait().unwrap().success());
    }

    pub fn write(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    pub fn send(&mut self, method: &str, mut params: Value) {
        params["sessionId"] = self.session.clone();
        let mut message = json!({ "jsonrpc": "2.0", "method": method, "params": params });
        if method != "session/cancel" {
            message["id"] = method.into();
        }
        self.write(&message.to_string());
    }

    /// The next request or response.
    pub fn receive(&mut self) -> Value {
        loop {
            let message: Value =
                serde_json::from_str(&self.lines.recv_timeout(PATIENCE).unwrap()).unwrap();
            match message["method"].as_str() {
                Some("session/update") => self.updates.push(message["params"]["update"].clone()),
                Some("$/cancel_request") => {}
                _ => return message,
            }
        }
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        self.receive()
    }

    pub fn prompt(&mut self, text: &str) -> Value {
        self.call(
            "session/prompt",
            json!({ "prompt": [{ "type": "text", "text": text }] }),
        )
    }

    pub fn answer(&mut self, request: &Value, result: Value) -> Value {
        self.write(&json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }).to_string());
        self.receive()
    }

    pub fn choose(&mut self, request: &Value, option: &str) -> Value {
        assert_eq!(request["method"], "session/request_permission", "{request}");
        self.answer(
            request,
            json!({ "outcome": { "outcome": "selected", "optionId": option } }),
        )
    }

    pub fn of_kind(&self, kind: &str) -> Vec<&Value> {
        self.updates
            .iter()
            .filter(|it| it["sessionUpdate"] == kind)
            .collect()
    }

    pub fn text_of(&self, kind: &str) -> String {
        self.of_kind(kind)
            .iter()
            .filter_map(|it| it["content"]["text"].as_str())
            .collect()
    }

    pub fn said(&self) -> String {
        self.text_of("agent_message_chunk")
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[track_caller]
pub fn stops(response: Value, reason: &str) {
    assert_eq!(response["result"]["stopReason"], reason, "{response}");
}
