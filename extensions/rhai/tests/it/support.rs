use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_core::{
    Agent, AgentBuilder, RunOptions, ToolResult,
    hook::HookFailed,
    journal::Record,
    testing::{ScriptedModel, Turn},
    tool,
};
use tenon_rhai::Script;
use tracing::{Event, Metadata, Subscriber, field::Field, span};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Bash {
    command: String,
}

pub fn script(text: &str) -> Script {
    Script::from_text("dir/demo.rhai", text).unwrap()
}

/// An agent whose model always says "ok", with a `bash` that only says what it was given.
pub fn bare() -> AgentBuilder {
    let bash = tool("bash", async |args: Bash| {
        Ok(format!("ran {}", args.command))
    });
    Agent::builder("test")
        .model(ScriptedModel::from_fn(|_| Turn::text("ok")))
        .limits(|limits| limits.hook_timeout = Duration::from_secs(120))
        .with_tool(bash)
}

pub fn builder(text: &str) -> AgentBuilder {
    bare().with(script(text))
}

pub fn agent(text: &str) -> Agent {
    builder(text).build().unwrap()
}

pub fn load_error(text: &str) -> String {
    match Script::from_text("dir/demo.rhai", text) {
        Ok(script) => bare().with(script).build().unwrap_err().to_string(),
        Err(error) => error.to_string(),
    }
}

pub async fn call(agent: &Agent, name: &str, args: Value) -> ToolResult {
    let run = agent.standalone(RunOptions::default());
    run.call_tool(name, args).await.unwrap()
}

pub async fn say(agent: &Agent, session: &str, command: &str) -> String {
    let reply = agent.session(session).command(command, "").await;
    reply.unwrap().text.unwrap_or_default()
}

/// What `code` gives as the body of a command, or its error.
pub async fn eval(code: &str) -> Result<String, String> {
    let agent = agent(&format!("command(\"x\", \"\", || {{\n{code}\n}});"));
    let reply = agent.session("s").command("x", "").await;
    let text = reply.map(|reply| reply.text.unwrap_or_default());
    text.map_err(|error| error.to_string())
}

/// What the gates make of `bash` with this command: the keys replied, or the failure.
pub async fn gate(agent: &Agent, command: &str) -> Result<Vec<String>, HookFailed> {
    let event = json!({ "name": "bash", "args": { "command": command } });
    let rehearsed = agent.rehearsal("s").dispatch("tool_gate", &event).await;
    let mut keys = Vec::new();
    for record in rehearsed.unwrap().records {
        match record {
            Record::Hook(hook) => keys.extend(hook.keys),
            Record::HookFailed(failure) => return Err(*failure),
            _ => {}
        }
    }
    Ok(keys)
}

/// The same, for one guard whose argument is `call`, and whose body starts on line 2.
pub async fn guard(body: &str) -> Result<Vec<String>, HookFailed> {
    let agent = agent(&format!("on(\"tool_gate\", |call| {{\n{body}\n}});"));
    gate(&agent, "ls").await
}

pub async fn eventually(mut condition: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !condition().await {
        assert!(started.elapsed().as_secs() < 120, "it never happened");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text:?}");
}

/// Keeps the lines that scripts log, and whether each came from a thread of the script's own.
#[derive(Clone, Default)]
pub struct Log(pub Arc<Mutex<Vec<(String, bool)>>>);

impl Subscriber for Log {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("tenon_rhai")
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = event.metadata().level().to_string();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            line += &format!(" {field}={value:?}");
        });
        let moved = std::thread::current().name() == Some("tenon-script");
        self.0.lock().push((line, moved));
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}
