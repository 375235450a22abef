use tenon_core::{Image, Part, model::ModelErrorKind, point::*};

use crate::radio::*;

#[tokio::test]
async fn a_long_answer_is_split_and_its_first_part_quotes_the_question() {
    let first = "甲".repeat(200);
    let second = "乙".repeat(200);
    let model = ScriptedModel::new([Turn::text(format!("{first}\n\n{second}"))]);
    let picture = || Image::new("image/png", b"png");
    let mut radio = Station::with(json!({}), model, |agent| {
        agent.on(async move |_: &Deliver| Ok(DeliverReply::attachments([Part::from(picture())])))
    });
    radio.write("#team", "ann", "@go");
    for expected in [(first, Some("1".to_owned())), (second, None)] {
        let (_, Outgoing::Text { text, reply_to, .. }) = radio.next().await else {
            panic!()
        };
        assert_eq!((text, reply_to), expected);
    }
    assert_eq!(radio.next().await.1, Outgoing::Image(picture()));
}

#[tokio::test]
async fn replies_wait_in_order_for_a_connection() {
    let mut radio = Station::new(json!({}), parrot());
    radio.faults.lock().push(SendError::Offline);
    for text in ["/session", "/session list", "last"] {
        radio.write("ann", "ann", text);
        radio.admin_event("received").await;
    }
    radio.faults.lock().clear();
    connected(&radio.server).await;
    for start in ["Usage", "There are no sessions", "re: last"] {
        assert!(radio.text().await.1.starts_with(start));
    }
}

#[tokio::test]
async fn a_reply_that_waited_too_long_is_dropped_and_reported() {
    let mut radio = Station::new(json!({ "reply_lifetime": "1ms" }), parrot());
    radio.faults.lock().push(SendError::Offline);
    radio.write("ann", "ann", "hi");
    let admin_event = radio.admin_event("failed").await;
    assert!(admin_event["error"].to_string().contains("reply_lifetime"));
}

#[tokio::test]
async fn an_interrupted_send_is_repeated_but_not_for_ever() {
    let mut radio = Station::new(json!({}), parrot());
    *radio.faults.lock() = vec![SendError::Interrupted; 2];
    assert_eq!(radio.ask("ann", "ann", "one").await, "re: one");
    let refused = vec![SendError::Failed("muted".into())];
    for faults in [vec![SendError::Interrupted; 3], refused] {
        *radio.faults.lock() = faults;
        radio.write("ann", "ann", "lost");
        radio.admin_event("failed").await;
        assert_eq!(radio.ask("ann", "ann", "next").await, "re: next");
    }
}

#[tokio::test]
async fn only_an_admins_private_chat_is_told_why_a_run_failed() {
    let model = ScriptedModel::from_fn(|_| Turn::error(ModelErrorKind::Other, "llm.corp is down"));
    let mut radio = Station::new(json!({ "admins": ["radio:boss"] }), model);
    let sorry = "Something went wrong. Please try again later.";
    assert_eq!(radio.ask("ann", "ann", "hi").await, sorry);
    assert_eq!(radio.ask("#team", "boss", "@hi").await, sorry);
    let told = radio.ask("boss", "boss", "hi").await;
    assert!(told.contains("llm.corp is down"), "{told}");
}

#[tokio::test]
async fn a_run_that_no_chat_began_in_its_session_is_not_sent_there() {
    let mut radio = Station::new(json!({}), parrot());
    radio.ask("ann", "ann", "one").await;
    let session = radio.agent.session("radio:base:private:ann:1");
    let patient = session.patience(std::time::Duration::from_secs(60));
    patient.run("from the console").await.unwrap();
    assert_eq!(radio.ask("ann", "ann", "two").await, "re: two");
}
