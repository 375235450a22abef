use tenon_core::point::{Input, InputReply};

use crate::radio::*;

const USER: &str = "You have used up your quota. It renews in 24 h.";
const GROUP: &str = "This group has used up its quota. It renews in 24 h.";

#[tokio::test]
async fn a_users_quota_holds_across_chats_and_is_announced_once() {
    let mut radio = Station::new(json!({ "quota": { "user_messages": 2 } }), parrot());
    radio.ask("ann", "ann", "one").await;
    radio.ask("#team", "ann", "@two").await;
    assert_eq!(radio.ask("#team", "ann", "@three").await, USER);
    radio.write("#team", "ann", "@four");
    assert_eq!(radio.ask("#team", "bob", "@mine").await, "re: mine");
    assert_eq!(radio.model.requests().len(), 3);
}

#[tokio::test]
async fn a_groups_quota_costs_those_it_refuses_nothing_and_spares_admins() {
    let quota = json!({ "user_messages": 1, "group_messages": 1 });
    let settings = json!({ "admins": ["radio:boss"], "quota": quota });
    let mut radio = Station::new(settings, parrot());
    radio.ask("#team", "ann", "@one").await;
    assert_eq!(radio.ask("#team", "bob", "@two").await, GROUP);
    assert_eq!(radio.ask("#team", "boss", "@three").await, "re: three");
    assert_eq!(radio.ask("#other", "bob", "@four").await, "re: four");
}

#[tokio::test]
async fn tokens_count_too() {
    let mut radio = Station::new(json!({ "quota": { "user_tokens": 80 } }), parrot());
    assert_eq!(radio.ask("ann", "ann", "one").await, "re: one");
    assert_eq!(radio.ask("ann", "ann", "two").await, "re: two");
    assert_eq!(radio.ask("ann", "ann", "three").await, USER);
}

#[tokio::test]
async fn a_quota_renews() {
    let quota = json!({ "user_messages": 1, "period": "1ns" });
    let mut radio = Station::new(json!({ "quota": quota }), parrot());
    radio.ask("ann", "ann", "one").await;
    tokio::time::sleep(std::time::Duration::from_millis(2)).await;
    assert_eq!(radio.ask("ann", "ann", "two").await, "re: two");
}

#[tokio::test]
async fn a_message_that_a_hook_refuses_is_given_back() {
    let settings = json!({ "quota": { "group_messages": 1 } });
    let mut radio = Station::with(settings, parrot(), |agent| {
        agent.on(async |it: &Input| Ok((it.text == "spam").then(|| InputReply::reject("no"))))
    });
    radio.ask("#team", "eve", "@spam").await;
    assert_eq!(radio.ask("#team", "ann", "@hi").await, "re: hi");
}
