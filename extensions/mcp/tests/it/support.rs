use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
pub use serde_json::{Value, json};
use tenon_core::{
    Agent, AgentBuilder, Event, RunOptions, Session, ToolResult,
    model::ToolSpec,
    point::{Approval, ApprovalReply},
};
pub use tenon_core::{
    Outcome,
    testing::{ScriptedModel, Turn},
};
pub use tenon_mcp::{Mcp, Server};

pub use crate::mock::*;

/// Only a test that fails waits this long.
pub const TIMEOUT: Duration = Duration::from_secs(120);

/// A folder for servers to start in, a scripted model, and the failures that agents announce.
pub struct Rig {
    pub folder: tempfile::TempDir,
    pub model: ScriptedModel,
    failures: Arc<Mutex<Vec<String>>>,
}

impl Rig {
    pub fn new(turns: impl IntoIterator<Item = Turn>) -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            model: ScriptedModel::new(turns),
            failures: Arc::default(),
        }
    }

    /// With `server` under the name `s`.
    pub fn mcp(&self, server: Server) -> Mcp {
        Mcp::default()
            .server("s", server)
            .folder(self.folder.path())
            .startup_wait(TIMEOUT)
    }

    /// An agent whose calls wait for approval.
    pub fn asking(&self, mcp: Mcp) -> AgentBuilder {
        let failures = self.failures.clone();
        Agent::builder("test")
            .model(self.model.clone())
            .limits(|limits| limits.hook_timeout = TIMEOUT)
            .with(mcp)
            .observe(&["hook_failed"], move |seen| {
                if let Event::HookFailed(failure) = &*seen.event {
                    failures.lock().push(failure.to_string());
                }
                Ok(())
            })
    }

    pub fn approving(&self, mcp: Mcp) -> AgentBuilder {
        self.asking(mcp)
            .on(async |_: &Approval| Ok(ApprovalReply::approve()))
    }

    pub fn agent(&self, mock: &Mock) -> Agent {
        self.approving(self.mcp(server(mock))).build().unwrap()
    }

    /// Whole once the agent has shut down.
    pub fn failures(&self) -> String {
        self.failures.lock().join("\n")
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(file)).unwrap()
    }
}

pub fn server(mock: &Mock) -> Server {
    Server::from_json(&mock.entry()).unwrap()
}

pub fn go() -> Turn {
    Turn::call("mcp__s__go", json!({}))
}

pub fn done() -> Turn {
    Turn::text("Done.")
}

pub fn names(tools: &[Arc<ToolSpec>]) -> Vec<String> {
    tools.iter().map(|tool| tool.name.clone()).collect()
}

/// Waits for every server, and gives the agent's tools.
pub async fn listed(agent: &Agent) -> Vec<Arc<ToolSpec>> {
    agent.tool_names().await;
    agent
        .standalone(RunOptions::default())
        .tools()
        .await
        .unwrap()
}

pub async fn call(agent: &Agent, tool: &str, args: Value) -> ToolResult {
    let run = agent.standalone(RunOptions::default());
    let result = run.call_tool(&format!("mcp__{tool}"), args).await.unwrap();
    assert!(!result.is_error, "{result:?}");
    result
}

/// Runs a session to its end, and gives the texts of its calls' results.
pub async fn run(agent: &Agent) -> Vec<String> {
    let session = agent.session("s");
    assert_eq!(session.run("Go.").await.unwrap().outcome, Outcome::Done);
    results(&session).await
}

pub async fn results(session: &Session) -> Vec<String> {
    let history = session.history().await.unwrap();
    let results = history.iter().filter_map(|message| message.result());
    results.map(|result| result.content.text().into()).collect()
}
