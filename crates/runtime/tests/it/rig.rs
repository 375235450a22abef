//! Agents and runtimes for tests, and what tests make of their events.

use std::sync::Arc;

use serde_json::{Value, json};
pub use tenon_core::testing::{ScriptedModel, Turn as Reply};
use tenon_core::{
    Agent, AgentBuilder, RunEnd, User,
    point::{ToolGate, Verdict},
    tool,
};
use tenon_kit::serving::Settings;
use tenon_runtime::{Event, Loaded, Role, Runtime, Turn};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct NoArguments {}

/// An agent whose one tool, `deploy`, needs approval.
pub fn agent(replies: impl IntoIterator<Item = Reply>) -> AgentBuilder {
    Agent::builder("helper")
        .model(ScriptedModel::new(replies))
        .with_tool(tool("deploy", async |_: NoArguments| Ok("deployed")))
        .on(async |_: &ToolGate| Ok(Verdict::ask("it goes live")))
}

pub fn deploy() -> Reply {
    Reply::call("deploy", json!({}))
}

pub fn runtime(agent: AgentBuilder) -> Arc<Runtime> {
    runtime_with(agent, Settings::default(), Role::Standalone)
}

pub fn runtime_with(agent: AgentBuilder, settings: Settings, role: Role) -> Arc<Runtime> {
    let loaded = Loaded::new(agent.build().unwrap(), settings, "/project");
    Runtime::new(Arc::new(Arc::new(loaded)), role)
}

/// Sends a message in the session `s`.
pub async fn send(runtime: &Arc<Runtime>, user: &str, text: &str) -> Turn {
    let options = runtime.options(User::new(user), "test");
    runtime.send("s", options, text.into()).await.unwrap()
}

pub async fn ask(runtime: &Arc<Runtime>, user: &str, text: &str) -> RunEnd {
    send(runtime, user, text).await.end().await.unwrap()
}

pub async fn events(mut turn: Turn) -> Vec<Value> {
    let mut events = Vec::new();
    while let Some(update) = turn.next().await {
        events.push(json!(update.unwrap().event));
    }
    events
}

pub async fn until_text(turn: &mut Turn) {
    while !matches!(
        *turn.next().await.unwrap().unwrap().event,
        Event::Text { .. }
    ) {}
}

/// Follows the session `s` until it has had this many runs' ends, and gives the last.
pub async fn nth_end(runtime: &Runtime, count: usize) -> RunEnd {
    let mut follower = runtime.follow("s");
    let mut ends = Vec::new();
    while ends.len() < count {
        if let Event::RunEnd(end) = &*follower.next(true).await.unwrap().unwrap().event {
            ends.push(RunEnd::clone(end));
        }
    }
    ends.pop().unwrap()
}

pub fn types(events: &[Value]) -> String {
    let types = events.iter().map(|event| event["type"].as_str().unwrap());
    Vec::from_iter(types.filter(|name| *name != "usage")).join(" ")
}
