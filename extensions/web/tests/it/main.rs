//! `web_fetch` and `web_search`, against servers of the tests' own.
#![allow(clippy::unwrap_used, clippy::panic, missing_docs)]

mod fetch;
mod gates;
mod search;
mod site;

use std::io::Write;

use serde_json::{Value, json};
use tenon_core::{
    Agent, AgentBuilder, RunOptions, ToolResult,
    testing::{ScriptedModel, Turn},
};
use tenon_web::Web;

use self::site::{Site, answer, html, redirect};

const KEY: &str = "search-key-of-the-test";

/// An agent with `settings` as its `[ext.web]`, and no variables but the search keys.
fn builder(settings: Value) -> AgentBuilder {
    let web = Web::default().variables(|name| name.ends_with("_API_KEY").then(|| KEY.into()));
    let builder = Agent::builder("test").model(ScriptedModel::new([]));
    builder.with(web).config("web", settings)
}

/// The same, and it may reach `sites`.
fn allowing(sites: &[&Site], mut settings: Value) -> AgentBuilder {
    settings["allow_hosts"] = sites.iter().map(|site| site.host.as_str()).collect();
    builder(settings)
}

async fn call(agent: &Agent, tool: &str, args: Value) -> ToolResult {
    let run = agent.standalone(RunOptions::default());
    run.call_tool(tool, args).await.unwrap()
}

async fn get(agent: &Agent, url: &str) -> ToolResult {
    call(agent, "web_fetch", json!({ "url": url })).await
}

#[track_caller]
fn text(result: ToolResult) -> String {
    assert!(!result.is_error, "{result:?}");
    result.content.text().into()
}

#[track_caller]
fn fails(result: ToolResult, why: &str) {
    let has_reason = result.content.text().contains(why);
    assert!(result.is_error && has_reason, "no {why:?} in {result:?}");
}

/// The text of each call's result in the model's last request.
fn results(model: &ScriptedModel) -> Vec<String> {
    let messages = model.requests().pop().unwrap().messages;
    let results = messages.iter().filter_map(|message| message.result());
    results.map(|result| result.content.text().into()).collect()
}
