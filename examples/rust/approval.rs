//! A run that waits for a person holds no memory: another process can answer, and carry it on.

use std::path::Path;

use serde_json::json;
use tenon_agent::sqlite::SqliteStore;
use tenon_agent::testing::{ScriptedModel, Turn};
use tenon_agent::{Agent, BoxError, Decision, Outcome, tool};

/// Deploys the site.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Deploy {}

fn start(database: &Path, reply: Turn) -> Result<Agent, BoxError> {
    let deploy = tool("deploy", async |_: Deploy| Ok("deployed"));
    let agent = Agent::builder("ops")
        .model(ScriptedModel::new([reply]))
        .with_tool(deploy.requires_approval())
        .store(SqliteStore::open(database)?)
        .build()?;
    Ok(agent)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let folder = tempfile::tempdir()?;
    let database = folder.path().join("sessions.db");

    let today = start(&database, Turn::call("deploy", json!({})))?;
    let end = today.session("s1").run("Ship it.").await?;
    assert_eq!(end.outcome, Outcome::Waiting);
    today.shutdown().await;

    let tomorrow = start(&database, Turn::text("It is live."))?;
    let session = tomorrow.session("s1");
    for request in &end.approvals {
        println!("Approving {}", request.name);
        session
            .decide(&request.id, Decision::approve("admin"))
            .await?;
    }
    let end = session.resume().await?;
    println!("{}", end.text);
    assert_eq!(end.outcome, Outcome::Done);
    Ok(())
}
