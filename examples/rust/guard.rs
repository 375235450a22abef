//! A guard sees every call. This one goes by what a tool says it is, so it needs no list of names.

use serde_json::json;
use tenon_agent::point::{ToolGate, Verdict};
use tenon_agent::testing::{ScriptedModel, Turn};
use tenon_agent::{Agent, BoxError, CallStatus, ToolKind, ToolProfile, User, tool};

/// Builds a target of the Makefile.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Make {
    target: String,
}

async fn only_admins_run_commands(call: &ToolGate, user: User) -> Result<Verdict, BoxError> {
    if call.kind == ToolKind::RunsCommands && !user.has_role("admin") {
        return Ok(Verdict::deny("only admins may run commands"));
    }
    Ok(Verdict::Pass)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let model = ScriptedModel::new([
        Turn::call("make", json!({ "target": "clean" })),
        Turn::text("I am not allowed to."),
    ]);
    let profile = ToolProfile::new(ToolKind::RunsCommands).summary("{target}");
    let make = tool("make", async |make: Make| {
        Ok(format!("made {}", make.target))
    });
    let agent = Agent::builder("helper")
        .model(model)
        .with_tool(make.with_profile(profile))
        .on(only_admins_run_commands)
        .build()?;

    let session = agent.session("s1").user(User::new("guest"));
    session.run("Clean the build.").await?;

    let history = session.history().await?;
    let result = history.iter().find_map(|message| message.result());
    let result = result.ok_or("no result")?;
    println!("{}", result.content.text());
    assert_eq!(result.status, CallStatus::Denied);
    Ok(())
}
