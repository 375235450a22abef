//! A run is a stream of events, and can still be awaited for its end.

use futures_util::StreamExt;
use tenon_agent::testing::{ScriptedModel, Turn};
use tenon_agent::{Agent, BoxError, Event};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let model = ScriptedModel::new([Turn::pieces(["Tea, ", "then ", "work."])]);
    let agent = Agent::builder("helper").model(model).build()?;

    let mut run = agent.session("s1").run("What is the plan?");
    let mut shown = String::new();
    while let Some(event) = run.next().await {
        match event {
            Event::Text { text, .. } => {
                print!("{text}");
                shown += &text;
            }
            // The attempt failed, and the next one starts its text again.
            Event::Discard { .. } => shown.clear(),
            _ => {}
        }
    }
    println!();

    assert_eq!(shown, run.await?.text);
    Ok(())
}
