//! Asks for an answer that fits a type's schema, and parses it.

use tenon_agent::testing::{ScriptedModel, Turn};
use tenon_agent::{Agent, BoxError};

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
struct Triage {
    is_bug: bool,
    labels: Vec<String>,
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let model = ScriptedModel::new([Turn::text(r#"{"is_bug": true, "labels": ["login"]}"#)]);
    let agent = Agent::builder("triage").model(model).build()?;

    let run = agent.session("s1").run("I cannot log in since Monday.");
    let triage: Triage = run.typed().await?;
    println!("{triage:?}");

    assert!(triage.is_bug);
    assert_eq!(triage.labels, ["login"]);
    Ok(())
}
