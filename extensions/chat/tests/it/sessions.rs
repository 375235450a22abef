use crate::radio::*;

#[tokio::test]
async fn session_new_starts_afresh_and_list_shows_only_this_chats() {
    let mut radio = Station::new(json!({}), parrot());
    radio.ask("bob", "bob", "not ann's").await;
    radio.ask("ann", "ann", "first").await;
    radio.ask("ann", "ann", "/session\u{3000}new").await;
    radio.ask("ann", "ann", "第二").await;
    assert_eq!(radio.history(), ["第二"]);
    let list = radio.ask("ann", "ann", "/session list").await;
    assert_eq!(list, "#2 (current) 第二\n#1 (archived) first");
    let other = radio.ask("ann", "ann", "/sessions of parliament").await;
    assert_eq!(other, "re: /sessions of parliament");
}

#[tokio::test]
async fn a_groups_session_is_renewed_only_by_who_runs_the_group_or_the_bot() {
    let mut radio = Station::new(json!({ "admins": ["radio:boss"] }), parrot());
    radio.ask("#team", "ann", "@plans").await;
    for command in ["/session new", "/session compact"] {
        let refusal = radio.ask("#team", "ann", command).await;
        assert_eq!(refusal, "In a group, only its admins can do that.");
    }
    let list = radio.ask("#team", "ann", "/session list").await;
    assert_eq!(list, "#1 (current) plans");
    let mut message = radio.message("bob", "/session new");
    message.sender.is_moderator = true;
    receive(&radio.server, place("#team"), message);
    let (_, renewed) = radio.text().await;
    assert_eq!(renewed, "The next message starts a new session.");
    assert_eq!(radio.ask("#team", "boss", "/session new").await, renewed);
}

#[tokio::test]
async fn an_idle_session_is_archived_unasked_and_stays_stored() {
    let mut radio = Station::new(json!({ "archive_after": "1ms" }), parrot());
    radio.ask("ann", "ann", "old").await;
    let admin_event = radio.admin_event("archived").await;
    assert_eq!(admin_event["session"], "radio:base:private:ann:1");
    radio.ask("ann", "ann", "new").await;
    assert_eq!(radio.history(), ["new"]);
    assert_eq!(radio.session_ids().await.len(), 2);
}

#[tokio::test]
async fn a_session_whose_run_goes_on_is_not_idle() {
    let model = ScriptedModel::new([Turn::hang()]);
    let mut radio = Station::new(json!({ "archive_after": "1ms" }), model);
    radio.write("ann", "ann", "slow");
    while radio.model.requests().is_empty() {
        tokio::task::yield_now().await;
    }
    tokio::time::sleep(std::time::Duration::from_millis(2)).await;
    let list = radio.ask("ann", "ann", "/session list").await;
    assert_eq!(list, "#1 (current) slow");
}
