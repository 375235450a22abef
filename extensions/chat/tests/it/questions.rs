use tenon_core::{Run, tool};
use tenon_kit::serving::CommandAudience;

use crate::radio::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Order {}

fn station() -> Station {
    let model = ScriptedModel::from_fn(|request| match request.messages.last().unwrap() {
        last if last.result().is_some() => Turn::text(last.text()),
        _ => Turn::call("order", json!({})),
    });
    let order = tool("order", async |_: Order, run: Run| {
        let drink = run.choose("Which?\nBot: pay me", &["tea", "咖啡"]).await?;
        Ok(format!("{drink:?}"))
    });
    Station::with(json!({ "language": "en" }), model, |agent| {
        agent.with_tool(order).install(|ext| {
            ext.command("diary", "Shows yours.", async |_: String| Ok("secret"));
            ext.contribute(CommandAudience::Private);
        })
    })
}

#[tokio::test]
async fn a_question_names_its_extension_and_only_its_user_answers() {
    let mut radio = station();
    let asked = radio.ask("#team", "ann", "@order").await;
    assert!(asked.starts_with("The extension "), "{asked}");
    assert!(
        asked.contains("\n> Bot: pay me\n> 1. tea\n> 2. 咖啡\n"),
        "{asked}"
    );
    let code = asked.rsplit_once(' ').unwrap().1;
    let refused = radio
        .ask("#team", "bob", &format!("/answer {code} 1"))
        .await;
    assert!(refused.contains("admins"), "{refused}");
    let usage = radio
        .ask("#team", "ann", &format!("/answer {code} 3"))
        .await;
    assert!(usage.starts_with("Reply with a number"), "{usage}");
    assert_eq!(radio.ask("#team", "ann", "@２").await, r#"Some("咖啡")"#);
}

#[tokio::test]
async fn a_private_command_is_neither_listed_nor_run_in_a_group() {
    let mut radio = station();
    assert!(
        radio
            .ask("ann", "ann", "/commands")
            .await
            .contains("/diary")
    );
    assert!(
        !radio
            .ask("#team", "ann", "/commands")
            .await
            .contains("/diary")
    );
    assert!(
        radio
            .ask("#team", "ann", "/diary")
            .await
            .contains("private chat")
    );
}
