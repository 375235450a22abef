//! A tool is an async function of a struct, which gives it its schema and description.

use serde_json::json;
use tenon_agent::testing::{ScriptedModel, Turn};
use tenon_agent::{Agent, BoxError, tool};

/// Adds two numbers.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Add {
    a: f64,
    b: f64,
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let model = ScriptedModel::new([
        Turn::call("add", json!({ "a": 2, "b": 3 })),
        Turn::text("It is 5."),
    ]);
    let add = tool("add", async |Add { a, b }: Add| Ok((a + b).to_string()));
    let agent = Agent::builder("helper")
        .model(model)
        .with_tool(add.read_only())
        .build()?;

    let session = agent.session("s1");
    let end = session.run("What is 2 + 3?").await?;
    println!("{}", end.text);

    let history = session.history().await?;
    let result = history.iter().find_map(|message| message.result());
    assert_eq!(result.ok_or("no result")?.content.text(), "5");
    Ok(())
}
