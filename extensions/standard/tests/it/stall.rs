use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use serde_json::json;
use tenon_core::{
    AgentBuilder, Decision, Outcome, Session, store::MemoryStore, testing::Turn, tool,
};
use tenon_standard::Stall;

use crate::support::{NoArgs, call, config_error, giving, reason, scripted};

/// Calls a tool at each step, a letter each, and then answers.
fn calling(tools: &str) -> AgentBuilder {
    let calls = tools.chars().map(|name| call(&name.to_string()));
    let agent = scripted(calls.chain([Turn::text("Done.")]));
    let count = Arc::new(AtomicU32::new(0));
    let next = async move |_: NoArgs| Ok(count.fetch_add(1, Ordering::Relaxed).to_string());
    agent
        .with_tool(giving("a", "same"))
        .with_tool(giving("b", "same"))
        .with_tool(tool("n", next))
}

async fn warnings(session: &Session) -> usize {
    let history = session.history().await.unwrap();
    history
        .iter()
        .filter(|m| m.extension() == Some("stall"))
        .count()
}

#[tokio::test]
async fn a_repeated_call_or_short_cycle_is_warned_of_once_and_then_stopped() {
    for (cycle, steps) in [("a", 6), ("ab", 12), ("aab", 18), ("aabb", 24)] {
        let agent = calling(&cycle.repeat(20)).with(Stall::default());
        let session = agent.build().unwrap().session("s");
        let end = session.run("Go").await.unwrap();
        assert_eq!(
            (end.outcome, end.steps),
            (Outcome::Stopped, steps),
            "{cycle}"
        );
        assert_eq!(warnings(&session).await, 1, "{cycle}");
        assert!(reason(&end).contains("`a`"), "{}", reason(&end));
    }
}

#[tokio::test]
async fn a_short_repeat_inside_a_cycle_does_not_hide_the_cycle() {
    let agent = calling(&"baaa".repeat(20)).with(Stall::default());
    let end = agent.build().unwrap().session("s").run("Go").await.unwrap();
    assert_eq!((end.outcome, end.steps), (Outcome::Stopped, 24));
}

#[tokio::test]
async fn new_results_and_polled_tools_are_no_stall() {
    for tools in ["n", "an", "b"] {
        let agent = calling(&tools.repeat(12)).with(Stall::default().ignore(["b"]));
        let session = agent.build().unwrap().session("s");
        assert_eq!(session.run("Go").await.unwrap().text, "Done.");
        assert_eq!(warnings(&session).await, 0);
    }
}

#[tokio::test]
async fn new_arguments_are_no_stall() {
    let calls = (0..12).map(|page| Turn::call("a", json!({ "page": page })));
    let agent = scripted(calls.chain([Turn::text("Done.")])).with_tool(giving("a", "none"));
    let agent = agent.with(Stall::default()).build().unwrap();
    assert_eq!(agent.session("s").run("Go").await.unwrap().text, "Done.");
}

#[tokio::test]
async fn a_persons_message_starts_the_count_anew() {
    let agent = calling(&"a".repeat(8)).with(Stall::default());
    let session = agent.build().unwrap().session("s");
    assert_eq!(session.run("Go").await.unwrap().outcome, Outcome::Stopped);
    assert_eq!(session.run("Try again").await.unwrap().text, "Done.");
}

#[tokio::test]
async fn the_count_holds_across_resumes_by_new_agents() {
    let store = Arc::new(MemoryStore::new());
    let session = || {
        let agent = scripted([call("a")])
            .shared_store(store.clone())
            .with(Stall::default());
        let agent = agent.with_tool(giving("a", "same").requires_approval());
        agent.build().unwrap().session("s")
    };
    let mut end = session().run("Go").await.unwrap();
    for _ in 0..6 {
        let approval = &end.approvals[0].id;
        session()
            .decide(approval, Decision::approve("me"))
            .await
            .unwrap();
        end = session().resume().await.unwrap();
    }
    assert_eq!(
        (end.outcome, warnings(&session()).await),
        (Outcome::Stopped, 1)
    );
}

#[test]
fn the_stop_must_come_after_the_warning() {
    let error = config_error(Stall::default(), json!({ "stop_after": 3 }));
    assert!(
        error.contains("ext.stall.stop_after: must be more than warn_after"),
        "{error}"
    );
}
