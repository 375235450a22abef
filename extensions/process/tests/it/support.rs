//! An extension's folder, an agent around it, and ways to look at both.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tenon_core::{
    Agent, AgentBuilder, CallStatus, Event, RunOptions, ToolResult,
    hook::HookFailed,
    testing::{ScriptedModel, Turn},
    tool,
};
use tenon_process::{Launch, Process, ProcessError};

/// For what must happen, however loaded the machine is.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Does nothing.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Anything {}

pub struct Fixture {
    pub root: PathBuf,
    pub folder: PathBuf,
    pub data: PathBuf,
    pub table: Value,
    pub launch: Launch,
    failures: Arc<Mutex<Vec<HookFailed>>>,
    _scratch: TempDir,
}

impl Fixture {
    /// The guest, which declares this.
    pub fn new(declare: Value) -> Self {
        Self::within(tempfile::tempdir().unwrap(), declare)
    }

    pub fn within(scratch: TempDir, declare: Value) -> Self {
        let root = scratch.path().canonicalize().unwrap();
        let folder = root.join("guest");
        let data = root.join("data");
        fs::create_dir(&folder).unwrap();
        let fixture = Self {
            launch: Launch::new(&data)
                .start_timeout(PATIENCE)
                .hang_timeout(PATIENCE),
            table: json!({ "declare": declare }),
            root,
            folder,
            data,
            failures: Arc::default(),
            _scratch: scratch,
        };
        fixture.manifest("");
        fixture
    }

    /// A guest with the tool `do`, which does the steps that it is called with.
    pub fn with_steps_tool() -> Self {
        Self::new(json!({ "tools": [{ "name": "do" }] }))
    }

    /// A guest whose guard does these steps.
    pub fn guard(steps: Value) -> Self {
        Self::new(json!({ "hooks": [{ "point": "tool_gate" }] })).on("tool_gate", steps)
    }

    pub fn on(mut self, key: &str, steps: Value) -> Self {
        self.table["on"][key] = steps;
        self
    }

    pub fn launched(mut self, change: impl FnOnce(Launch) -> Launch) -> Self {
        self.launch = change(self.launch);
        self
    }

    pub fn manifest(&self, more: &str) {
        let program = std::env::current_exe().unwrap();
        let command = json!([program, "--exact", crate::guest::ENTRY, "--nocapture"]);
        self.write("extension.toml", &format!("command = {command}\n{more}"));
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::write(self.folder.join(file), text).unwrap();
    }

    pub async fn start(&self) -> Result<Process, ProcessError> {
        Process::start(&self.folder, self.launch.clone().config(self.table.clone())).await
    }

    /// An agent with the process and the tool `work`, whose model always says `Done.`
    pub async fn builder(&self) -> AgentBuilder {
        let failures = self.failures.clone();
        Agent::builder("helper")
            .model(ScriptedModel::from_fn(|_| Turn::text("Done.")))
            .limits(|limits| limits.hook_timeout = PATIENCE)
            .limits(|limits| limits.shutdown_timeout = PATIENCE)
            .with_tool(tool("work", async |_: Anything| {
                Ok("the secret is 7f3a9c1e")
            }))
            .observe(&["hook_failed"], move |observed| {
                if let Event::HookFailed(failure) = &*observed.event {
                    failures.lock().push((**failure).clone());
                }
                Ok(())
            })
            .config("guest", self.table.clone())
            .with(self.start().await.unwrap())
    }

    pub async fn agent(&self) -> Agent {
        self.builder().await.build().unwrap()
    }

    /// The lines of a file that the guest keeps.
    pub fn notes(&self, file: &str) -> Vec<Value> {
        notes(&self.data.join(file))
    }

    /// The params of each `method` that the guest has read.
    pub fn received(&self, method: &str) -> Vec<Value> {
        let all = self.notes("received").into_iter();
        let own = all.filter(|message| message["method"] == method);
        own.map(|message| message["params"].clone()).collect()
    }

    pub async fn receives(&self, method: &str) -> Value {
        until(|| self.received(method).pop()).await
    }

    pub fn failures(&self) -> Vec<HookFailed> {
        self.failures.lock().clone()
    }

    /// The first failure at `point`, once there is one.
    pub async fn failure(&self, point: &str) -> HookFailed {
        until(|| self.failures().into_iter().find(|it| it.point == point)).await
    }
}

pub fn notes(file: &Path) -> Vec<Value> {
    let text = fs::read_to_string(file).unwrap_or_default();
    let lines = text.lines().map(serde_json::from_str);
    lines.map_while(Result::ok).collect()
}

pub async fn call(agent: &Agent, name: &str, args: Value) -> ToolResult {
    let run = agent.standalone(RunOptions::default());
    run.call_tool(name, args).await.unwrap()
}

pub async fn work(agent: &Agent) -> ToolResult {
    call(agent, "work", json!({})).await
}

/// What came of each of the steps, done by the tool `do`.
pub async fn run_steps(agent: &Agent, steps: Value) -> Value {
    let result = call(agent, "do", json!({ "steps": steps })).await;
    serde_json::from_str(&result.content.text()).unwrap_or_else(|_| panic!("{result:?}"))
}

pub async fn works_again(agent: &Agent) {
    let again = async {
        while work(agent).await.status != CallStatus::Ran {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(PATIENCE, again).await.unwrap();
}

pub async fn until<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let found = async {
        loop {
            if let Some(found) = look() {
                return found;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, found).await.unwrap()
}

pub fn is_alive(pid: &Value) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"));
    stat.is_ok_and(|stat| !stat.contains(") Z "))
}

pub async fn all_end(pids: &[Value]) {
    assert!(!pids.is_empty());
    until(|| (!pids.iter().any(is_alive)).then_some(())).await;
}

#[track_caller]
pub fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
