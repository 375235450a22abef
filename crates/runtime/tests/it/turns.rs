//! Messages, decisions and cancels, and the streams that answer them.

use serde_json::json;
use tenon_core::{
    Decision, Outcome, ReasonKind, User, UserMessage,
    point::{Input, InputReply},
};
use tenon_kit::serving::{RefusalKind, Settings};
use tenon_runtime::{Error, Role};

use crate::rig::*;

#[tokio::test]
async fn a_turn_has_the_message_its_steps_and_its_decision() {
    let runtime = runtime(agent([deploy(), Reply::pieces(["It is ", "live."])]));
    let asked = events(send(&runtime, "ann", "Go").await).await;
    assert_eq!(
        types(&asked),
        "run_start message step_start step_end tool_call approval_needed run_end"
    );
    assert_eq!([&asked[1]["author"], &asked[1]["text"]], ["ann", "Go"]);

    let id = asked.last().unwrap()["approvals"][0]["id"]
        .as_str()
        .unwrap();
    let request = runtime.approval(id).await.unwrap();
    let turn = runtime.decide(request, Decision::approve("bob")).await;
    let decided = events(turn.unwrap()).await;
    assert_eq!([&decided[0]["type"], &decided[0]["by"]], ["decided", "bob"]);
    assert!(
        types(&decided).ends_with("tool_result step_start text text step_end run_end"),
        "{decided:?}"
    );
    let again = runtime.approval(id).await.unwrap_err();
    assert_eq!(again.kind(), RefusalKind::NotFound);
}

#[tokio::test]
async fn a_late_follower_gets_the_same_from_the_journal_with_whole_texts() {
    let runtime = runtime(agent([Reply::pieces(["Hel", "lo."])]));
    ask(&runtime, "ann", "Hi").await;
    let mut follower = runtime.follow("s");
    let mut stored = Vec::new();
    while let Some(update) = follower.next(false).await.unwrap() {
        stored.push(json!(update.event));
    }
    assert_eq!(
        types(&stored),
        "run_start message step_start text step_end run_end"
    );
    assert!(stored.contains(&json!({ "type": "text", "text": "Hello." })));

    runtime.delete("s").await.unwrap();
    assert!(matches!(follower.next(true).await, Err(Error::Deleted)));
}

#[tokio::test]
async fn a_repeated_key_gets_the_first_end() {
    let runtime = runtime(agent([Reply::text("Once.")]));
    let options = runtime.options(User::new("ann"), "test");
    let send = || runtime.send("s", options.clone(), UserMessage::new("Hi").key("k"));
    let first = send().await.unwrap().end().await.unwrap();
    let second = send().await.unwrap();
    assert!(second.is_repeat());
    assert_eq!(second.end().await.unwrap(), first);
}

#[tokio::test]
async fn a_message_that_a_hook_answers_gets_no_run() {
    let runtime = runtime(agent([]).on(async |_: &Input| Ok(InputReply::answer("Closed."))));
    let turn = send(&runtime, "ann", "Hi").await;
    assert!(turn.is_turned_away());
    assert_eq!(types(&events(turn).await), "text run_end");
}

#[tokio::test]
async fn a_message_behind_anothers_question_is_queued_and_runs_after_a_cancel() {
    let runtime = runtime(agent([deploy(), Reply::text("Yes, Bob?")]));
    ask(&runtime, "ann", "Go").await;
    let queued = ask(&runtime, "bob", "Me too").await;
    assert_eq!(queued.reason.unwrap().kind, ReasonKind::Queued);
    assert!(runtime.cancel("s").await.unwrap());
    assert_eq!(nth_end(&runtime, 3).await.text, "Yes, Bob?");
}

#[tokio::test]
async fn a_run_holds_its_slot_until_it_is_cancelled() {
    let mut settings = Settings::default();
    settings.max_runs_per_user = 1;
    let replies = [Reply::text("So far").and(Reply::hang())];
    let runtime = runtime_with(agent(replies), settings, Role::Standalone);
    let mut turn = send(&runtime, "ann", "Go").await;
    until_text(&mut turn).await;
    let ann = User::new("ann");
    let refused = runtime.reserve(&ann, "other").err();
    assert!(matches!(refused, Some(Error::TooManyRunsOfUser(1))));

    assert!(runtime.cancel("s").await.unwrap());
    assert_eq!(turn.end().await.unwrap().outcome, Outcome::Cancelled);
    assert!(runtime.reserve(&ann, "other").is_ok());
}

#[tokio::test]
async fn a_stream_that_resumes_deep_in_a_session_gives_what_follows_its_position() {
    let replies = (0..90).map(|number| Reply::text(format!("answer {number}")));
    let runtime = runtime(agent(replies));
    for _ in 0..90 {
        ask(&runtime, "ann", "hello").await;
    }
    let stored = async |mut follower: tenon_runtime::Follower| {
        let mut events = Vec::new();
        while let Some(update) = follower.next(false).await.unwrap() {
            events.extend(update.position.map(|at| (at, json!(update.event))));
        }
        events
    };
    let all = stored(runtime.follow("s")).await;
    let last = all.last().unwrap().0;
    assert!(last > 500);
    for position in (250..270).chain(last - 20..last + 2).chain([u64::MAX]) {
        let expected: Vec<_> = all.iter().filter(|it| it.0 > position).cloned().collect();
        let resumed = stored(runtime.follow("s").resuming(position)).await;
        assert_eq!(resumed, expected, "after {position}");
    }
}
