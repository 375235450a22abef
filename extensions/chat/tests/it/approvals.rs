use tenon_core::tool;

use crate::radio::*;

/// Deploys.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Deploy {
    target: String,
}

const ADMINS_ONLY: &str = "Only the bot's admins can do that.";
const UNKNOWN: &str = "Nothing waits under that code.";

fn station() -> Station {
    let model = ScriptedModel::from_fn(|request| match request.messages.last().unwrap() {
        last if last.result().is_some() => Turn::text(last.text()),
        _ => Turn::call("deploy", json!({ "target": "db.corp" })),
    });
    let deploy = tool("deploy", async |it: Deploy| {
        Ok(format!("up: {}", it.target))
    });
    Station::with(
        json!({ "admins": ["radio:boss", "qq:1"] }),
        model,
        |agent| agent.with_tool(deploy.requires_approval()),
    )
}

/// Has ann ask in the group, and gives the code.
async fn waiting(radio: &mut Station) -> String {
    radio.write("#team", "ann", "@ship it");
    let [group, admin] = radio.texts().await;
    let code = group.rsplit_once("code ").unwrap().1[..6].to_owned();
    let brief = format!("#team deploy waits for an admin's approval (code {code}).");
    assert_eq!(group, brief);
    assert!(admin.starts_with("boss radio:ann wants to run deploy"));
    assert!(admin.contains(r#"{"target":"db.corp"}"#) && admin.contains(&code));
    code
}

#[tokio::test]
async fn an_admin_approves_in_private_and_the_group_gets_the_answer() {
    let mut radio = station();
    let code = waiting(&mut radio).await;
    let list = radio.ask("boss", "boss", "/approvals").await;
    assert!(list.contains("db.corp"), "{list}");
    let usage = radio.ask("boss", "boss", "/approve").await;
    assert!(usage.starts_with("Usage"), "{usage}");
    radio.write("boss", "boss", &format!("/approve {code}"));
    let told = ["#team up: db.corp", "boss Approved deploy."];
    assert_eq!(radio.texts().await, told);
    let again = radio.ask("boss", "boss", &format!("/approve {code}")).await;
    assert_eq!(again, UNKNOWN);
}

#[tokio::test]
async fn others_neither_see_the_arguments_nor_decide() {
    let mut radio = station();
    let code = waiting(&mut radio).await;
    let approve = format!("/approve {code}");
    let deny = format!("/deny {code}");
    assert_eq!(radio.ask("#team", "ann", &approve).await, ADMINS_ONLY);
    assert_eq!(radio.ask("#team", "bob", &deny).await, ADMINS_ONLY);
    let mut message = radio.message("owner", &approve);
    message.sender.is_moderator = true;
    message.sender.name = "boss".into();
    receive(&radio.server, place("#team"), message);
    assert_eq!(radio.text().await.1, ADMINS_ONLY);
    assert_eq!(radio.ask("#other", "boss", &approve).await, UNKNOWN);
    let list = radio.ask("#team", "boss", "/approvals").await;
    assert!(list.contains(&code) && !list.contains("db.corp"), "{list}");
    let list = radio.ask("bob", "bob", "/approvals").await;
    assert_eq!(list, "Nothing waits for approval.");
}

#[tokio::test]
async fn an_author_withdraws_their_own_call() {
    let mut radio = station();
    let code = waiting(&mut radio).await;
    radio.write("#team", "ann", &format!("/deny {code} unfiltered words"));
    let told = radio.texts::<2>().await.join("\n");
    assert!(told.contains("#team Denied deploy."), "{told}");
    assert!(
        !told.contains("up:") && !told.contains("unfiltered"),
        "{told}"
    );
}

#[tokio::test]
async fn a_chat_admin_cannot_reach_the_approvals_of_other_front_ends() {
    let mut radio = station();
    let end = radio.agent.session("s1").run("ship it").await.unwrap();
    let list = radio.ask("boss", "boss", "/approvals").await;
    assert_eq!(list, "Nothing waits for approval.");
    let approve = format!("/approve {}", end.approvals[0].id);
    assert_eq!(radio.ask("boss", "boss", &approve).await, UNKNOWN);
}
