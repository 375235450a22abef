//! Asks the journal what a guard did, and then what a changed one would do otherwise.

use serde_json::json;
use tenon_agent::audit::{self, ReplayOptions};
use tenon_agent::point::{ToolGate, Verdict};
use tenon_agent::testing::{ScriptedModel, Turn};
use tenon_agent::{Agent, BoxError, BuildError, tool};

/// Refunds an order.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Refund {
    amount: u64,
}

fn agent_with_limit(limit: u64) -> Result<Agent, BuildError> {
    let model = ScriptedModel::new([
        Turn::call("refund", json!({ "amount": 80 })),
        Turn::text("I cannot refund that much."),
    ]);
    let refund = tool("refund", async |refund: Refund| {
        Ok(format!("refunded {}", refund.amount))
    });
    Agent::builder("support")
        .model(model)
        .with_tool(refund)
        .on(async move |call: &ToolGate| {
            let is_too_much = call.args["amount"].as_u64() > Some(limit);
            Ok(is_too_much.then(|| Verdict::deny("over the limit")))
        })
        .build()
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let session = agent_with_limit(50)?.session("s1");
    session.run("Refund my order.").await?;

    let entries = session.entries().await?;
    let timeline = audit::explain(&entries).render(false);
    print!("{timeline}");
    assert!(timeline.contains("over the limit"));

    let generous = agent_with_limit(100)?;
    let report = audit::replay(&generous, "s1", &entries, ReplayOptions::default()).await;
    print!("{}", report.render(false));
    assert!(report.differs());
    Ok(())
}
