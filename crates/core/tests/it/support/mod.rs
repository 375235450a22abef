//! What the tests share: a small agent, and short renderings to compare whole.

mod store;

use std::{sync::Arc, time::Duration};

use futures_util::StreamExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
pub use store::MortalStore;
use tenon_core::{
    Agent, AgentBuilder, BoxError, Decision, Event, Extension, FnTool, Hook, Installer, Message,
    Outcome, Part, ReasonKind, Role, Run, RunEnd, RunHandle, Session, Trust, async_trait,
    hook::{HookFailed, JsonHook},
    journal::Record,
    store::MemoryStore,
    testing::{ScriptedModel, Turn},
    tool,
};

pub const NOTHING: [&str; 0] = [];

/// Lines that hooks, tools and observers leave for the test.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn push(&self, line: impl ToString) {
        self.0.lock().push(line.to_string());
    }

    pub fn lines(&self) -> Vec<String> {
        self.0.lock().clone()
    }

    pub async fn until(&self, line: &str) {
        until(|| self.0.lock().iter().any(|own| own == line)).await;
    }
}

pub async fn until(is_so: impl Fn() -> bool) {
    let began = std::time::Instant::now();
    while !is_so() {
        assert!(began.elapsed().as_secs() < 60, "waited in vain");
        pause(1).await;
    }
}

pub async fn pause(millis: u64) {
    tokio::time::sleep(Duration::from_millis(millis)).await;
}

/// Works on a path.
#[derive(serde::Deserialize, schemars::JsonSchema)]
pub struct Path {
    pub path: String,
}

/// A model and a store, for any number of agents with the tools `read`, `write` and `hang`.
pub struct Bench {
    pub model: ScriptedModel,
    pub store: MemoryStore,
    /// The calls that ran.
    pub ran: Log,
}

impl Bench {
    pub fn new(turns: impl IntoIterator<Item = Turn>) -> Self {
        Self::of(ScriptedModel::new(turns))
    }

    pub fn of(model: ScriptedModel) -> Self {
        Self {
            model,
            store: MemoryStore::new(),
            ran: Log::default(),
        }
    }

    /// The model calls `write` on `a`, and then says `done`.
    pub fn writing() -> Self {
        Self::new([call("write", "a"), Turn::text("done")])
    }

    pub fn agent(&self) -> AgentBuilder {
        Agent::builder("test")
            .model(self.model.clone())
            .store(self.store.clone())
            .with_tool(self.tool("read").read_only())
            .with_tool(self.tool("write"))
            .with_tool(self.tool("hang"))
    }

    pub fn tool(&self, name: &'static str) -> FnTool {
        let ran = self.ran.clone();
        tool(name, async move |Path { path }: Path| {
            ran.push(format!("{name} {path}"));
            if name == "hang" {
                std::future::pending::<()>().await;
            }
            Ok(format!("{name} {path} ok"))
        })
    }

    /// The messages of the model's request `index`.
    pub fn request(&self, index: usize) -> Vec<String> {
        told(&self.model.requests()[index].messages)
    }
}

pub trait Open {
    /// Builds the agent, and gives its session `s`.
    fn open(self) -> Session;
    /// Why it cannot be built.
    fn refusal(self) -> String;
}

impl Open for AgentBuilder {
    fn open(self) -> Session {
        self.build().unwrap().session("s")
    }

    fn refusal(self) -> String {
        self.build().unwrap_err().to_string()
    }
}

pub fn call(name: &str, path: &str) -> Turn {
    Turn::call(name, json!({ "path": path }))
}

pub struct Named<F>(String, Trust, F);

pub fn ext<F: FnOnce(&mut Installer) + Send + 'static>(name: &str, install: F) -> Named<F> {
    Named(name.to_owned(), Trust::Intercept, install)
}

impl<F> Named<F> {
    pub fn trusted(self, trust: Trust) -> Self {
        Self(self.0, trust, self.2)
    }
}

impl<F: FnOnce(&mut Installer) + Send + 'static> Extension for Named<F> {
    fn name(&self) -> &str {
        &self.0
    }

    fn trust(&self) -> Trust {
        self.1
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        (self.2)(ext);
        Ok(())
    }
}

pub struct Json<F>(pub F);

#[async_trait]
impl<F: Fn(Value) -> Value + Send + Sync + 'static> JsonHook for Json<F> {
    async fn call(&self, event: Value, _: Run) -> Result<Value, BoxError> {
        Ok(self.0(event))
    }
}

/// The extension `name`, with one JSON hook.
pub fn script(
    name: &str,
    point: &'static str,
    hook: impl Fn(Value) -> Value + Send + Sync + 'static,
) -> impl Extension {
    ext(name, move |ext| {
        ext.on_json(point, Hook::new(), Json(hook));
    })
}

/// The extension `name`, which always gives `reply` at `point`.
pub fn says(name: &str, point: &'static str, reply: Value) -> impl Extension {
    script(name, point, move |_| reply.clone())
}

/// The extension `asker`, which asks about each `write`.
pub fn asker() -> impl Extension {
    script("asker", "tool_gate", |call| {
        if call["name"] == "write" {
            json!({ "ask": "it writes" })
        } else {
            Value::Null
        }
    })
}

pub async fn approve_all(session: &Session, end: &RunEnd) {
    for asked in &end.approvals {
        let decided = session.decide(&asked.id, Decision::approve("boss"));
        decided.await.unwrap();
    }
}

/// The run's end, though it failed.
pub async fn ended(run: RunHandle) -> RunEnd {
    run.ended().await.unwrap()
}

/// The outcome, and the reason's kind, author and words.
pub fn why(end: &RunEnd) -> (Outcome, ReasonKind, &str, &str) {
    let reason = end.reason.as_ref().unwrap();
    let by = reason.by.as_deref().unwrap_or_default();
    (end.outcome, reason.kind, by, &reason.message)
}

pub async fn events(run: RunHandle) -> Vec<Event> {
    run.collect().await
}

/// Each event's name, with its text if it has one.
pub fn named(events: &[Event]) -> Vec<String> {
    let name = |event: &Event| match event {
        Event::Text { text, .. }
        | Event::Thinking { text, .. }
        | Event::ToolProgress { text, .. } => format!("{} {text}", event.name()),
        Event::RunEnd(end) => format!("run_end {}", end.outcome),
        _ => event.name().to_owned(),
    };
    events.iter().map(name).collect()
}

/// What a viewer is shown of the model's and the tools' streams.
pub fn shown(events: &[Event]) -> Vec<String> {
    let kinds = ["text ", "thinking ", "tool_progress ", "discard"];
    let mut lines = named(events);
    lines.retain(|line| kinds.iter().any(|kind| line.starts_with(kind)));
    lines
}

pub fn told(messages: &[Message]) -> Vec<String> {
    let part = |part: &Part| match part {
        Part::Text { text } => text.clone(),
        Part::Thinking { text, signature } if signature.is_some() => format!("(signed {text})"),
        Part::Thinking { text, .. } => format!("({text})"),
        Part::Call(call) => format!("{}({})", call.name, bare(&call.args["path"])),
        Part::Image(_) => "<image>".into(),
        _ => "<other>".into(),
    };
    let line = |message: &Message| {
        if let Some(result) = message.result() {
            let mark = if result.is_error { "!" } else { "" };
            return format!("{:?}{mark}: {}", result.status, result.content.text());
        }
        let role = match message.role() {
            Role::User => "user",
            _ => "model",
        };
        let who = message.extension().or(message.author()).unwrap_or(role);
        let parts: Vec<_> = message.parts().iter().map(part).collect();
        format!("{who}: {}", parts.join(" "))
    };
    messages.iter().map(line).collect()
}

pub fn bare(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub async fn history(session: &Session) -> Vec<String> {
    told(&session.history().await.unwrap())
}

/// The results in the history.
pub async fn results(session: &Session) -> Vec<String> {
    let history = session.history().await.unwrap();
    let results = history.iter().filter(|message| message.result().is_some());
    told(&results.cloned().collect::<Vec<_>>())
}

pub async fn records(session: &Session) -> Vec<Record> {
    let entries = session.entries().await.unwrap();
    entries.into_iter().map(|entry| entry.record).collect()
}

/// The journal's entries of one type, in JSON, less what differs from run to run.
pub async fn entries(session: &Session, kind: &str) -> Vec<Value> {
    let all = records(session).await.into_iter().map(|r| json!(r));
    let steady = |mut entry: Value| {
        let fields = entry.as_object_mut().unwrap();
        fields.retain(|key, _| !["type", "micros", "millis", "call"].contains(&key.as_str()));
        entry
    };
    let wanted = all.filter(|entry| entry["type"] == kind);
    wanted.map(steady).collect()
}

pub async fn failures(session: &Session) -> Vec<HookFailed> {
    let failure = |record| match record {
        Record::HookFailed(failure) => Some(*failure),
        _ => None,
    };
    let all = records(session).await.into_iter();
    all.filter_map(failure).collect()
}

/// The whole journal, as a store would keep it.
pub async fn stored(session: &Session) -> String {
    json!(session.entries().await.unwrap()).to_string()
}
