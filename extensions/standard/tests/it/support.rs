//! What several modules' tests need.

use futures_util::StreamExt;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tenon_core::{
    Agent, AgentBuilder, Error, Event, Extension, FnTool, Output, RunEnd, RunHandle, Session,
    ToolResult,
    event::CustomEvent,
    testing::{ScriptedModel, Turn},
    tool,
};

#[derive(Deserialize, schemars::JsonSchema)]
pub struct NoArgs {}

pub fn scripted(turns: impl IntoIterator<Item = Turn>) -> AgentBuilder {
    Agent::builder("test").model(ScriptedModel::new(turns))
}

/// A read-only tool that always gives `output`.
pub fn giving(name: &str, output: impl Into<Output>) -> FnTool {
    let output = output.into();
    tool(name, async move |_: NoArgs| Ok(output.clone())).read_only()
}

pub fn call(name: &str) -> Turn {
    Turn::call(name, json!({}))
}

/// A run's events, and its end, even if it failed.
pub async fn watch(mut run: RunHandle) -> (Vec<Event>, RunEnd) {
    let events = (&mut run).collect().await;
    match run.await {
        Ok(end) => (events, end),
        Err(Error::Failed(end)) => (events, *end),
        Err(error) => panic!("the run did not start: {error}"),
    }
}

pub fn events_of<E: CustomEvent + DeserializeOwned>(events: &[Event]) -> Vec<E> {
    let named = events.iter().filter(|event| event.name() == E::NAME);
    named
        .map(|event| serde_json::from_value(json!(event)).unwrap())
        .collect()
}

pub async fn results(session: &Session) -> Vec<ToolResult> {
    let history = session.history().await.unwrap();
    history.iter().filter_map(|m| m.result().cloned()).collect()
}

pub fn reason(end: &RunEnd) -> String {
    end.reason.as_ref().unwrap().to_string()
}

/// Why an agent cannot be built with this table for `extension`.
pub fn config_error(extension: impl Extension, table: Value) -> String {
    let agent = scripted([]).config(extension.name(), table).with(extension);
    agent.build().unwrap_err().to_string()
}
