//! Builds an agent whose guests are in one language, and reads what its runs did.

use std::{
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::StreamExt;
pub use serde_json::{Value, json};
use tenon_agent::{
    Agent, AgentBuilder, Error, Run, RunEnd, RunHandle, Session, ToolResult, UserMessage,
    hook::HookFailed,
    journal::Record,
    kit::point::Fence,
    model::Request,
    point::Charge,
    process::{Launch, Process},
    rhai::Script,
    standard::{Plan, compact::Compaction},
    testing::ScriptedModel,
    tool,
    workspace::Workspace,
};
pub use tenon_agent::{
    CallStatus, Event, Outcome, ReasonKind, model::ModelErrorKind, testing::Turn,
};

use crate::support::Machine;

/// Only ever waited out by a test that fails.
pub const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Language {
    Rust,
    Rhai,
    Python,
    TypeScript,
}

/// Deploys the site.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Deploy {
    target: String,
}

/// An agent being put together. It has every bundled point, the tool `deploy`, and a second preset.
pub struct Fixture {
    language: Language,
    builder: AgentBuilder,
    model: ScriptedModel,
    deployed: Arc<Mutex<Vec<String>>>,
    machine: Machine,
}

pub struct TestAgent {
    pub agent: Agent,
    model: ScriptedModel,
    deployed: Arc<Mutex<Vec<String>>>,
    machine: Machine,
}

pub struct RunLog {
    pub end: RunEnd,
    pub events: Vec<Event>,
    /// The session's journal so far.
    pub records: Vec<Record>,
}

impl Language {
    pub fn fixture(self, turns: impl IntoIterator<Item = Turn>) -> Fixture {
        let model = ScriptedModel::new(turns);
        let deployed = Arc::new(Mutex::new(Vec::new()));
        let backup = model.clone();
        let log = deployed.clone();
        let deploy = tool("deploy", move |Deploy { target }: Deploy| async move {
            log.lock().unwrap().push(target.clone());
            Ok(format!("deployed to {target}"))
        });
        // Whether there can be a real sandbox depends on the kernel.
        let jail = tool("jail", async |Deploy { target }: Deploy, run: Run| {
            let mut fence = Fence::new(vec![], vec![target.into()], true);
            Ok(json!(run.dispatch(&mut fence).await?))
        });
        let builder = Agent::builder("suite")
            .model(model.clone())
            .instructions("Deploy things.")
            .limits(|limits| limits.hook_timeout = PATIENCE)
            .with_tool(deploy)
            .with_tool(jail)
            .with(Workspace::default().tools(["grep"]).instructions(false))
            .with(Plan::default())
            .with(Compaction::default())
            .install(move |ext| {
                _ = ext
                    .model("backup", backup)
                    .define::<Charge>()
                    .define::<Fence>()
            });
        Fixture {
            language: self,
            builder,
            model,
            deployed,
            machine: Machine::new(),
        }
    }
}

impl Fixture {
    pub fn and(mut self, more: impl FnOnce(AgentBuilder) -> AgentBuilder) -> Self {
        self.builder = more(self.builder);
        self
    }

    /// Later guests are in this language.
    pub fn switch_to(self, language: Language) -> Self {
        Self { language, ..self }
    }

    pub async fn with(self, guest: &'static str, table: Value) -> Self {
        self.load(guest, guest, table).await.unwrap()
    }

    pub async fn load(self, guest: &'static str, name: &str, table: Value) -> Result<Self, String> {
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/languages");
        let source = |path: &str| std::fs::read_to_string(sources.join(path)).unwrap();
        let name = name.to_owned();
        let machine = &self.machine;
        let fixture = match self.language {
            Language::Rust => {
                let name = name.clone();
                self.and(|agent| agent.with(super::rust::Guest { guest, name }))
            }
            Language::Rhai => {
                let text = source(&format!("rhai/{guest}.rhai"));
                let script = Script::from_text(format!("{name}.rhai"), text).unwrap();
                // So that only time ends an endless loop.
                self.and(|agent| agent.with(script.limits(|limits| limits.operations = u64::MAX)))
            }
            Language::Python | Language::TypeScript => {
                let (folder, ending) = match self.language {
                    Language::Python => ("python", "py"),
                    _ => ("typescript", "ts"),
                };
                let file = format!("{name}.{ending}");
                machine.write(&file, source(&format!("{folder}/{guest}.{ending}")));
                let launch = Launch::new(machine.path("data").join(&name)).config(table.clone());
                let process = Process::start(machine.path(&file), launch).await;
                let process = process.map_err(|error| error.to_string())?;
                self.and(|agent| agent.with(process))
            }
        };
        Ok(fixture.and(|agent| agent.config(name, table)))
    }

    pub fn build(self) -> Result<TestAgent, String> {
        Ok(TestAgent {
            agent: self.builder.build().map_err(|error| error.to_string())?,
            model: self.model,
            deployed: self.deployed,
            machine: self.machine,
        })
    }
}

impl TestAgent {
    pub fn session(&self, id: &str) -> Session {
        self.agent.session(id).folder(self.machine.path("work"))
    }

    pub fn write(&self, path: &str, content: &str) {
        self.machine.write(&format!("work/{path}"), content);
    }

    pub async fn say(&self, message: impl Into<UserMessage>) -> RunLog {
        say(&self.session("s1"), message).await
    }

    pub fn requests(&self) -> Vec<Request> {
        self.model.requests()
    }

    /// The texts of the latest request's messages.
    pub fn sent(&self) -> Vec<String> {
        let request = self.requests().pop().unwrap();
        Vec::from_iter(request.messages.iter().map(|m| m.text().into_owned()))
    }

    pub fn deployed(&self) -> Vec<String> {
        self.deployed.lock().unwrap().clone()
    }
}

pub async fn say(session: &Session, message: impl Into<UserMessage>) -> RunLog {
    finish(session, session.run(message)).await
}

pub async fn finish(session: &Session, mut run: RunHandle) -> RunLog {
    let events = run.by_ref().collect().await;
    let end = match run.await {
        Err(Error::Failed(end)) => *end,
        other => other.unwrap(),
    };
    RunLog {
        end,
        events,
        records: records(session).await,
    }
}

pub async fn records(session: &Session) -> Vec<Record> {
    let entries = session.entries().await.unwrap();
    entries.into_iter().map(|entry| entry.record).collect()
}

pub fn failures(records: &[Record]) -> Vec<HookFailed> {
    let failures = records.iter().filter_map(|record| match record {
        Record::HookFailed(failure) => Some((**failure).clone()),
        _ => None,
    });
    failures.collect()
}

impl RunLog {
    pub fn ending(&self) -> (Outcome, Option<ReasonKind>, &str) {
        let kind = self.end.reason.as_ref().map(|reason| reason.kind);
        (self.end.outcome, kind, &self.end.text)
    }

    pub fn why(&self) -> &str {
        &self.end.reason.as_ref().unwrap().message
    }

    /// The result of the run's last call.
    pub fn result(&self) -> &ToolResult {
        let mut results = self.events.iter().filter_map(|event| match event {
            Event::ToolResult(result) => Some(result),
            _ => None,
        });
        results.next_back().unwrap()
    }

    pub fn result_text(&self) -> String {
        self.result().content.text().into_owned()
    }

    /// The JSON of the events of this name.
    pub fn named(&self, name: &str) -> Vec<Value> {
        let events = self.events.iter().filter(|event| event.name() == name);
        events.map(|event| json!(event)).collect()
    }

    /// Each reply of the guests, from the journal, as `point: keys`. No hook may have failed.
    #[track_caller]
    pub fn replies(&self) -> Vec<String> {
        assert_eq!(failures(&self.records), []);
        let replies = self.records.iter().filter_map(|record| match record {
            Record::Hook(hook) if !["plan", "workspace"].contains(&&*hook.extension) => Some(hook),
            _ => None,
        });
        Vec::from_iter(replies.map(|hook| format!("{}: {}", hook.point, hook.keys.join(" "))))
    }
}

pub fn deploy(target: &str) -> Turn {
    Turn::call("deploy", json!({ "target": target }))
}

pub fn jail() -> Turn {
    Turn::call("jail", json!({ "target": "/jail" }))
}

pub fn done() -> Turn {
    Turn::text("Done.")
}

pub fn plan(status: &str) -> Turn {
    let steps = json!({ "steps": [{ "phase": "Build", "status": status }] });
    Turn::call("update_plan", steps)
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    let text = text.as_ref();
    assert!(text.contains(part), "no {part:?} in {text:?}");
}
