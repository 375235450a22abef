use std::sync::Arc;

use serde_json::{Value, json};
use tenon_core::{
    Agent, AgentBuilder, FnTool, ToolKind, ToolProfile,
    testing::{ScriptedModel, Turn},
    tool,
};
use tenon_standard::SubAgents;
use tokio::sync::Barrier;

use crate::support::{NoArgs, call, giving, results, scripted};

fn as_reader(tool: FnTool) -> FnTool {
    tool.with_profile(ToolProfile::new(ToolKind::ReadsFiles))
}

/// The parent's model makes the calls of `first`, and `child` stands for the model of each child.
fn delegating(first: Turn, child: fn(&tenon_core::model::Request) -> Turn) -> AgentBuilder {
    let model = ScriptedModel::from_fn(move |request| match request.messages.len() {
        _ if !request.instructions.is_empty() => child(request),
        1 => first.clone(),
        _ => Turn::text("Done."),
    });
    Agent::builder("test")
        .model(model)
        .with(SubAgents::default())
}

async fn told(agent: AgentBuilder) -> Vec<String> {
    let session = agent.build().unwrap().session("s");
    session.run("Go.").await.unwrap();
    let results = results(&session).await;
    results.iter().map(|it| it.content.text().into()).collect()
}

fn explore() -> Turn {
    Turn::call("explore", json!({ "task": "Look." }))
}

#[tokio::test]
async fn several_explore_side_by_side() {
    let all_reading = Arc::new(Barrier::new(3));
    let reader = tool("read_file", async move |_: NoArgs| {
        all_reading.wait().await;
        Ok("text")
    });
    let agent = delegating(
        explore().and(explore()).and(explore()),
        |request| match request.messages.len() {
            1 => call("read_file"),
            _ => Turn::text("Found."),
        },
    );
    let agent = agent.with_tool(as_reader(reader.read_only()));
    assert_eq!(told(agent).await, ["Found."; 3]);
}

#[tokio::test]
async fn at_its_limit_it_is_asked_to_report_and_else_hands_back_what_it_said() {
    let reader = || as_reader(giving("read_file", "text"));
    let heedful = delegating(explore(), |request| match request.notes.first() {
        Some(note) if note.contains("last step") => Turn::text("My report."),
        _ => call("read_file"),
    });
    assert_eq!(told(heedful.with_tool(reader())).await, ["My report."]);

    let heedless = delegating(explore(), |request| {
        Turn::text(format!("Fact {}.", request.messages.len())).and(call("read_file"))
    });
    let result = told(heedless.with_tool(reader())).await.remove(0);
    for part in [
        "limit of 30 steps",
        "Fact 1.\nFact 3.",
        "Fact 59.",
        "read_file",
    ] {
        assert!(result.contains(part), "{result}");
    }
}

#[tokio::test]
async fn it_needs_files_to_read_and_gives_way_to_a_namesake() {
    let described = async |tools: Vec<FnTool>, table: Value| {
        let agent = tools
            .into_iter()
            .fold(scripted([]), AgentBuilder::with_tool);
        let agent = agent.with(SubAgents::default()).config("subagents", table);
        let run = agent.build().unwrap().standalone(Default::default());
        let tools = run.tools().await.unwrap();
        let explore = tools.iter().find(|tool| tool.name == "explore");
        explore.map(|tool| tool.description.clone())
    };
    let reader = || vec![as_reader(giving("read_file", ""))];
    assert!(described(reader(), json!({})).await.is_some());
    assert_eq!(described(vec![], json!({})).await, None);
    assert_eq!(described(reader(), json!({ "explore": false })).await, None);
    let own = json!({ "agents": { "explore": { "description": "Mine." } } });
    assert_eq!(described(reader(), own).await.unwrap(), "Mine.");
}
