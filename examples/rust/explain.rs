//! Asks the journal what a hook did, and then what would differ without it.

use tenon_agent::audit::{self, ReplayOptions};
use tenon_agent::point::{Deliver, DeliverReply};
use tenon_agent::testing::{ScriptedModel, Turn};
use tenon_agent::{Agent, BoxError, Extension, Installer};

struct Signature;

impl Extension for Signature {
    fn name(&self) -> &str {
        "signature"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        ext.on(async |answer: &Deliver| Ok(DeliverReply::text(format!("{} (a bot)", answer.text))));
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let agent = Agent::builder("helper")
        .model(ScriptedModel::new([Turn::text("Hello.")]))
        .with(Signature)
        .build()?;
    let session = agent.session("s1");
    session.run("Hi.").await?;

    let entries = session.entries().await?;
    let timeline = audit::explain(&entries).render(false);
    print!("{timeline}");
    assert!(timeline.contains("signature"));

    let without = ReplayOptions::default().leave_out("signature");
    let report = audit::replay(&agent, "s1", &entries, without).await;
    print!("{}", report.render(false));
    assert!(report.differs());
    Ok(())
}
