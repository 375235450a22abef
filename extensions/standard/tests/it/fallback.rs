use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use tenon_core::{
    Agent, AgentBuilder, Decision, Message, Outcome, Run,
    model::{ModelError, ModelErrorKind::*, Request},
    store::MemoryStore,
    testing::{ScriptedModel, Turn},
};
use tenon_standard::{Fallback, ModelSwitched, Retry, Retrying};

use crate::support::{call, events_of, giving, scripted, watch};

/// The presets that were asked, a letter each.
#[derive(Clone, Default)]
struct Asked(Arc<Mutex<String>>);

impl Asked {
    fn take(&self) -> String {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Each preset gives its turns, and then its own name. Runs use `a`.
fn presets(scripts: Vec<(&'static str, Vec<Turn>)>) -> (AgentBuilder, Asked) {
    let asked = Asked::default();
    let mut agent = Agent::builder("test").default_preset("a");
    for (name, turns) in scripts {
        let log = asked.clone();
        let turns = Mutex::new(turns.into_iter());
        let model = ScriptedModel::from_fn(move |_| {
            log.0.lock().unwrap().push_str(name);
            turns.lock().unwrap().next().unwrap_or(Turn::text(name))
        });
        agent = agent.install(move |ext| _ = ext.model(name, model));
    }
    (agent, asked)
}

fn down(times: usize) -> Vec<Turn> {
    vec![Turn::error(Overloaded, "busy"); times]
}

fn a_then_b() -> Fallback {
    Fallback::new([("a", ["b"])])
}

#[tokio::test(start_paused = true)]
async fn a_failing_preset_is_retried_once_then_rests_and_then_is_used_again() {
    let (agent, asked) = presets(vec![("a", down(2)), ("b", vec![])]);
    let agent = agent
        .with(Retry::default())
        .with(a_then_b())
        .build()
        .unwrap();
    let (events, end) = watch(agent.session("s").run("Hi")).await;
    assert_eq!((&*asked.take(), &*end.text), ("aab", "b"));
    let [switch] = &events_of::<ModelSwitched>(&events)[..] else {
        panic!("{events:?}")
    };
    assert_eq!(
        (&*switch.from, &*switch.to, switch.error.kind),
        ("a", "b", Overloaded)
    );
    assert_eq!(events_of::<Retrying>(&events).len(), 1);

    assert_eq!(agent.session("other").run("Hi").await.unwrap().text, "b");
    tokio::time::advance(Duration::from_secs(61)).await;
    assert_eq!(agent.session("s").run("Hi").await.unwrap().text, "a");
    assert_eq!(asked.take(), "ba");
}

#[tokio::test(start_paused = true)]
async fn a_cycle_of_lists_tries_each_preset_once() {
    let (agent, asked) = presets(vec![("a", down(9)), ("b", down(9)), ("c", down(9))]);
    let lists = [("a", ["b", "a"]), ("b", ["a", "c"]), ("c", ["b", "c"])];
    let agent = agent.with(Fallback::new(lists)).build().unwrap();
    let (_, end) = watch(agent.session("s").run("Hi")).await;
    assert_eq!((&*asked.take(), end.outcome), ("abc", Outcome::Failed));
}

#[tokio::test(start_paused = true)]
async fn every_preset_gets_a_turn_within_max_retries() {
    for (most, expected) in [
        (8, "aabbccccc"),
        (3, "aabc"),
        (2, "abc"),
        (1, "ab"),
        (0, "a"),
    ] {
        let (agent, asked) = presets(vec![("a", down(9)), ("b", down(9)), ("c", down(9))]);
        let agent = agent
            .with(Fallback::new([("a", ["b", "c"])]))
            .with(Retry::default());
        let agent = agent
            .limits(|limits| limits.max_retries = most)
            .build()
            .unwrap();
        let (_, end) = watch(agent.session("s").run("Hi")).await;
        assert_eq!((&*asked.take(), end.outcome), (expected, Outcome::Failed));
    }
}

#[tokio::test(start_paused = true)]
async fn the_kind_of_failure_decides_on_the_switch_and_the_rest() {
    let later = ModelError::new(RateLimit, "later").with_retry_after(Duration::from_secs(30));
    for (failure, expected) in [
        (Turn::error(Overflow, "too long"), "aa"),
        (Turn::error(InvalidRequest, "no images"), "aba"),
        (Turn::error(Auth, "wrong key"), "abb"),
        (later.into(), "abb"),
    ] {
        let (agent, asked) = presets(vec![("a", vec![failure]), ("b", vec![])]);
        let agent = agent
            .with(a_then_b())
            .with(Retry::default())
            .build()
            .unwrap();
        watch(agent.session("first").run("Hi")).await;
        watch(agent.session("second").run("Hi")).await;
        assert_eq!(asked.take(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_resting_preset_is_the_last_resort() {
    let backup = [vec![Turn::text("b")], down(9)].concat();
    let (agent, asked) = presets(vec![("a", down(3)), ("b", backup)]);
    let agent = agent
        .with(a_then_b())
        .with(Retry::default())
        .build()
        .unwrap();
    agent.session("s").run("Hi").await.unwrap();
    assert_eq!(agent.session("s").run("Hi").await.unwrap().text, "a");
    assert_eq!(asked.take(), "aabbbaa");
}

#[tokio::test(start_paused = true)]
async fn an_extensions_summary_falls_back_too() {
    let (agent, asked) = presets(vec![("a", down(9)), ("b", vec![])]);
    let agent = agent.with(a_then_b()).install(|ext| {
        ext.command("sum", "Sums up.", async |_: String, run: Run| {
            let request = Request::new("summary", vec![Message::user("Sum up.")]);
            Ok(run.generate(request).await?.message.text().into_owned())
        });
    });
    let session = agent.build().unwrap().session("s");
    session.command("sum", "").await.unwrap();
    session.command("sum", "").await.unwrap();
    assert_eq!(asked.take(), "abb");
}

#[test]
fn with_no_lists_it_hooks_nothing() {
    let agent = scripted([]).with(Fallback::new([("a", Vec::<String>::new())]));
    let points = agent.build().unwrap().points();
    assert!(points.iter().all(|point| point.hooks.is_empty()));
}

#[tokio::test]
async fn a_waiting_run_resumes_after_the_lists_are_removed() {
    let store = Arc::new(MemoryStore::new());
    let agent = |turn| {
        let agent = scripted([turn]).shared_store(store.clone());
        agent.with_tool(giving("ask", "ok").requires_approval())
    };
    let before = agent(call("ask")).with(a_then_b()).build().unwrap();
    let end = before.session("s").run("Hi").await.unwrap();
    let session = agent(Turn::text("Done.")).build().unwrap().session("s");
    session
        .decide(&end.approvals[0].id, Decision::approve("me"))
        .await
        .unwrap();
    assert_eq!(session.resume().await.unwrap().text, "Done.");
}
