//! One agent as a tool of another. The parent's guards see the child's calls too.

use serde_json::json;
use tenon_agent::standard::SubAgent;
use tenon_agent::testing::{ScriptedModel, Turn};
use tenon_agent::{Agent, BoxError};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let researcher = Agent::builder("researcher")
        .model(ScriptedModel::new([Turn::text("Oolong, at 90 °C.")]))
        .build()?;
    let model = ScriptedModel::new([
        Turn::call(
            "researcher",
            json!({ "task": "Which tea suits the afternoon?" }),
        ),
        Turn::text("Have an oolong."),
    ]);
    let agent = Agent::builder("helper")
        .model(model)
        .with_tool(SubAgent::new(researcher, "Looks things up."))
        .build()?;

    let session = agent.session("s1");
    println!("{}", session.run("What shall I drink?").await?.text);

    let history = session.history().await?;
    let report = history.iter().find_map(|message| message.result());
    assert_eq!(
        report.ok_or("no result")?.content.text(),
        "Oolong, at 90 °C."
    );
    Ok(())
}
