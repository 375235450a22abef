//! An extension with a setting, stored state, a hook and a command.

use serde_json::json;
use tenon_agent::point::{Input, InputReply};
use tenon_agent::testing::{ScriptedModel, Turn};
use tenon_agent::{Agent, BoxError, Extension, Installer, Run, Scope};

/// Limits how many messages each user may send.
struct Quota;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    messages: u32,
}

impl Extension for Quota {
    fn name(&self) -> &str {
        "quota"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let Settings { messages } = ext.config()?;
        ext.on(async move |_: &Input, run: Run| {
            let one_more = |sent: Option<u32>| sent.unwrap_or(0) + 1;
            let sent = run.state(Scope::User).update("sent", one_more).await?;
            Ok((sent > messages).then(|| InputReply::reject("your quota is used up")))
        });
        ext.command(
            "quota",
            "Shows your quota.",
            async move |_: String, run: Run| {
                let sent: Option<u32> = run.state(Scope::User).get("sent").await?;
                let left = messages.saturating_sub(sent.unwrap_or(0));
                Ok(format!("{left} of {messages} left"))
            },
        );
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let agent = Agent::builder("helper")
        .model(ScriptedModel::new([Turn::text("Hello.")]))
        .with(Quota)
        .config("quota", json!({ "messages": 1 }))
        .build()?;
    let session = agent.session("s1");

    assert_eq!(session.run("Hi.").await?.text, "Hello.");
    let reply = session.command("quota", "").await?;
    assert_eq!(reply.text.as_deref(), Some("0 of 1 left"));

    let end = session.run("Hi again.").await?;
    println!("{}", end.reason.ok_or("it was not rejected")?);
    Ok(())
}
