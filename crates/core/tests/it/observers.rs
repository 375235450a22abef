//! Those who only watch, and an agent's start and end.

use std::{
    sync::{Arc, mpsc},
    time::Duration,
};

use serde_json::json;
use tenon_core::{
    AgentBuilder, Event, Extension, Followed, Host, Run, Store, Trust,
    point::{Chunk, Context},
    testing::Turn,
    tool,
};

use crate::support::*;

fn watched(agent: AgentBuilder, log: &Log) -> AgentBuilder {
    let log = log.clone();
    agent.observe(&[], move |observed| {
        log.push(observed.event.name());
        Ok(())
    })
}

#[tokio::test]
async fn an_observer_gets_the_runs_own_stream_between_loaded_and_unloading() {
    let log = Log::default();
    let agent = watched(Bench::writing().agent().with(asker()), &log)
        .build()
        .unwrap();
    let events = events(agent.session("s").run("go")).await;
    agent.shutdown().await;
    log.until("unloading").await;

    let own = Vec::from_iter(events.iter().map(Event::name)).join(" ");
    assert_eq!(
        own,
        "session_start run_start step_start usage tool_call approval_needed run_end"
    );
    assert_eq!(
        log.lines().join(" "),
        format!("loaded {own} session_end unloading")
    );
    let sent = json!(events).to_string();
    assert_eq!(serde_json::from_str::<Vec<Event>>(&sent).unwrap(), events);
}

#[tokio::test]
async fn an_observer_that_crashes_is_reported_gets_later_events_and_changes_nothing() {
    let bench = Bench::writing();
    let log = Log::default();
    let calls = log.clone();
    let reports = log.clone();
    let crashing = ext("crashing", move |ext| {
        ext.observe(&["step_start", "hook_failed"], move |observed| {
            calls.push(observed.event.name());
            std::panic::resume_unwind(Box::new("bang"))
        });
    });
    let agent = bench
        .agent()
        .with(crashing)
        .observe(&["hook_failed"], move |observed| {
            if let Event::HookFailed(failure) = &*observed.event {
                reports.push(failure);
            }
            Ok(())
        });
    assert_eq!(agent.open().run("go").await.unwrap().text, "done");

    until(|| log.lines().len() == 6).await;
    let mut lines = log.lines();
    lines.sort();
    let report = "extension `crashing` failed at step_start (event skipped): panicked: bang";
    assert_eq!(
        lines,
        [[report; 2], ["hook_failed"; 2], ["step_start"; 2]].concat()
    );
}

#[tokio::test]
async fn a_stuck_observer_holds_nothing_up_and_is_told_what_it_missed() {
    const PIECES: u64 = 10_000;
    let bench = Bench::new([Turn::pieces(vec!["x"; PIECES as usize])]);
    let (release, released) = mpsc::channel::<()>();
    let log = Log::default();
    let tally = log.clone();
    let mut seen = 0;
    let stuck = bench.agent().observe(&["text"], move |observed| {
        let _ = released.recv();
        match *observed.event {
            Event::Missed { count, .. } => tally.push(seen + count),
            _ => seen += 1,
        }
        Ok(())
    });
    let end = stuck.open().run("go").await.unwrap();
    assert_eq!(end.text.len() as u64, PIECES);

    drop(release);
    log.until(&PIECES.to_string()).await;
}

#[tokio::test(start_paused = true)]
async fn usage_is_announced_only_once_it_is_stored() {
    let bench = Bench::new([Turn::text("done")]);
    let store = MortalStore::over(&bench.store).dying_at(3, false);
    let session = bench.agent().store(store).open();
    let expected = [
        "session_start",
        "run_start",
        "step_start",
        "text done",
        "run_end failed",
    ];
    assert_eq!(named(&events(session.run("go")).await), expected);
}

/// Logs the position of each entry. It fails its first `refusals` times.
fn auditor(log: &Log, refusals: usize) -> impl Extension + use<> {
    let log = log.clone();
    let tries = Log::default();
    ext("audit", move |ext| {
        ext.follow(async move |followed: Followed| {
            tries.push("");
            if tries.lines().len() <= refusals {
                return Err("the ledger is locked".into());
            }
            followed
                .entries
                .iter()
                .for_each(|entry| log.push(entry.position));
            Ok(())
        });
    })
}

#[tokio::test(start_paused = true)]
async fn a_follower_misses_nothing_across_failures_absences_and_restarts() {
    let bench = Bench::new(vec![Turn::text("ok"); 3]);
    let log = Log::default();
    bench.agent().open().run("unfollowed").await.unwrap();
    for refusals in [2, 0] {
        let agent = bench.agent().with(auditor(&log, refusals)).build().unwrap();
        agent.session("s").run("go").await.unwrap();
        pause(10_000).await;
        agent.shutdown().await;
    }
    let stored = bench.store.read("s", 0).await.unwrap();
    let positions = stored.iter().map(|entry| entry.position.to_string());
    assert_eq!(log.lines(), Vec::from_iter(positions));
}

#[tokio::test(start_paused = true)]
async fn a_follower_s_next_start_looks_only_at_what_it_has_not_had() {
    let bench = Bench::new(vec![Turn::text("ok"); 3]);
    let bookmarks = bench.store.bookmarks().unwrap();
    let unseen = async || {
        let changes = bookmarks.changes("audit:follow:0").await.unwrap();
        Vec::from_iter(changes.into_iter().map(|change| change.session))
    };
    let log = Log::default();
    let agent = bench.agent().with(auditor(&log, 0)).build().unwrap();
    agent.session("early").run("go").await.unwrap();
    pause(1000).await;
    bench.agent().open().run("unfollowed").await.unwrap();
    agent.session("late").run("go").await.unwrap();
    agent.shutdown().await;
    assert_eq!(unseen().await, ["s", "late"]);

    let log = Log::default();
    let agent = bench.agent().with(auditor(&log, 0)).build().unwrap();
    let entries = agent.session("s").entries().await.unwrap();
    agent.shutdown().await;
    assert_eq!(log.lines().len(), entries.len());
    assert!(unseen().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_session_is_deleted_only_once_it_has_been_followed() {
    let bench = Bench::writing();
    let session = bench
        .agent()
        .with(auditor(&Log::default(), usize::MAX))
        .open();
    session.run("go").await.unwrap();
    let expected = "session `s` is kept: `audit` has not followed it to its end";
    assert_eq!(session.delete().await.unwrap_err().to_string(), expected);

    let session = bench.agent().with(auditor(&Log::default(), 0)).open();
    session.delete().await.unwrap();
    assert_eq!(records(&session).await, []);
}

#[tokio::test(start_paused = true)]
async fn shutdown_tells_tasks_to_end_and_drops_those_that_do_not() {
    let log = Log::default();
    let alive = Arc::new(());
    let polite = log.clone();
    let held = alive.clone();
    let agent = Bench::writing().agent().install(move |ext| {
        let closing = ext.host().closing();
        ext.task(async move {
            closing.cancelled().await;
            polite.push("ended");
            Ok(())
        });
        ext.task(async move {
            let _held = held;
            std::future::pending().await
        });
    });
    let agent = agent.build().unwrap();
    let began = tokio::time::Instant::now();
    agent.start();
    agent.shutdown().await;

    assert_eq!(began.elapsed(), Duration::from_secs(3));
    assert_eq!(log.lines(), ["ended"]);
    until(|| Arc::strong_count(&alive) == 1).await;
}

#[tokio::test]
async fn a_task_that_fails_is_reported() {
    let log = Log::default();
    let agent = Bench::writing().agent();
    let agent = agent.install(|ext| _ = ext.task(async { Err("no port".into()) }));
    let agent = watched(agent, &log).build().unwrap();
    agent.start();
    log.until("hook_failed").await;
}

#[derive(Clone)]
struct Held {
    _alive: Arc<()>,
    host: Host,
}

impl Held {
    /// A method, so that a closure captures the whole and not one field.
    fn host(&self) -> &Host {
        &self.host
    }
}

/// Keeps `alive`, and its own host, in everything that an extension can register.
fn clinging(alive: &Arc<()>) -> impl Extension + use<> {
    let alive = alive.clone();
    ext("clinging", move |ext| {
        let held = Held {
            _alive: alive,
            host: ext.host(),
        };
        let [a, b, c, d, e] = [(); 5].map(|()| held.clone());
        ext.on(async move |_: &Context| Ok(a.host().require(Trust::Observe, "")?));
        ext.on(async |_: &Chunk| Ok(()));
        ext.observe(&[], move |_| Ok(b.host().require(Trust::Observe, "")?));
        ext.follow(async move |_: Followed| Ok(c.host().require(Trust::Observe, "")?));
        ext.task(async move {
            d.host().closing().cancelled().await;
            Ok(())
        });
        ext.tool(tool("slow", async move |_: Path, run: Run| {
            run.progress(e.host().name()).await;
            pause(50).await;
            Ok("slept")
        }));
        ext.provide(held.clone()).contribute(held);
    })
}

#[tokio::test]
async fn a_dropped_agent_unloads_with_its_last_run_and_leaves_nothing_behind() {
    let bench = Bench::new([call("slow", "a"), Turn::text("done")]);
    let log = Log::default();
    let alive = Arc::new(());
    watched(bench.agent().with(clinging(&alive)), &log)
        .open()
        .run("go")
        .detach();
    log.until("unloading").await;

    let lines = log.lines();
    assert_eq!(
        lines[lines.len() - 3..],
        ["run_end", "session_end", "unloading"]
    );
    until(|| Arc::strong_count(&alive) == 1).await;
}

#[test]
fn an_agent_that_never_started_or_could_not_be_built_leaves_nothing_behind() {
    let bench = Bench::writing();
    let alive = Arc::new(());
    drop(bench.agent().with(clinging(&alive)).build().unwrap());
    let clashing = bench
        .agent()
        .with(clinging(&alive))
        .with_tool(bench.tool("slow"));
    assert!(clashing.build().is_err());
    assert_eq!(Arc::strong_count(&alive), 1);
}
