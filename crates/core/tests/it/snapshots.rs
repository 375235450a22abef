//! A long session opens from a snapshot, which changes nothing but the work of opening it.

use serde_json::{Value, json};
use tenon_core::{
    Agent, BoxError, ContextProvider, ContextResult, Part, Run, Session, Store,
    journal::KeepLatest,
    point::Context,
    store::{MemoryStore, Space},
    testing::{ScriptedModel, Turn},
};

use crate::support::*;

const RUNS: usize = 120;

struct Rules;

#[tenon_core::async_trait]
impl ContextProvider for Rules {
    fn name(&self) -> &str {
        "rules"
    }

    async fn on_invoking(&self, _: &Run) -> Result<ContextResult, BoxError> {
        Ok(ContextResult::default().instructions("Be brief."))
    }
}

/// Each run records its message, and `/compact` replaces the whole history.
fn open(store: &MortalStore, secret: &'static str) -> Session {
    let keeper = ext("keeper", move |ext| {
        ext.mask(move |text, _| {
            text.contains(secret)
                .then(|| text.replace(secret, "[hidden]"))
        });
        ext.on(async |context: &Context, run: Run| Ok(run.record("heard", &context.input)?));
        ext.on(async |context: &Context, run: Run| Ok(run.record("recent", &context.input)?));
        ext.contribute(KeepLatest::new("recent", 2));
        ext.command("recent", "", async |_: String, run: Run| {
            let named = run.records_with("heard", "message 7");
            Ok(json!([run.records("recent"), run.last_record("heard"), named]).to_string())
        });
        ext.command("compact", "", async |summary: String, run: Run| {
            let own = run.own_message(vec![Part::text(summary)]);
            Ok(run.rebase(run.history().len(), vec![own])?)
        });
        ext.command("known", "", async |_: String, run: Run| {
            let passages = run.transcripts().await?[0].since(0);
            let outline = run.outlines()[0].since(0);
            Ok(format!(
                "{:?} {passages:?} {outline:?}",
                run.records("heard")
            ))
        });
    });
    let model = ScriptedModel::new((0..RUNS).map(|_| Turn::text("yes")));
    let agent = Agent::builder("test").model(model).store(store.clone());
    agent.with(keeper).with_context_provider(Rules).open()
}

async fn compacted() -> MemoryStore {
    let disk = MemoryStore::new();
    let session = open(&MortalStore::over(&disk), "\0");
    for number in 0..RUNS {
        session.run(format!("message {number}")).await.unwrap();
    }
    session
        .command("compact", "all about hunter2")
        .await
        .unwrap();
    disk
}

async fn snapshot(disk: &MemoryStore) -> Option<String> {
    disk.state(&Space::of_core("s"), "snapshot").await.unwrap()
}

async fn set_snapshot(disk: &MemoryStore, new: Option<&str>) {
    let old = snapshot(disk).await;
    let space = Space::of_core("s");
    let swap = disk.swap_state(&space, "snapshot", old.as_deref(), new);
    assert!(swap.await.unwrap());
}

#[tokio::test]
async fn a_message_after_a_compaction_reads_only_what_is_new() {
    let disk = compacted().await;
    let kept = snapshot(&disk).await.unwrap();
    assert_eq!(kept.matches("Be brief.").count(), 1);
    let store = MortalStore::over(&disk);
    let session = open(&store, "\0");
    session.run("one more").await.unwrap();
    assert!(store.entries_read() < 10, "{}", store.entries_read());
    assert_eq!(history(&session).await.len(), 3);
    let listed = <dyn Store>::session(&store, "s").await.unwrap().unwrap();
    assert_eq!(listed.digest.title, "message 0");
}

#[tokio::test]
async fn a_snapshot_gives_what_the_journal_does_under_todays_masks() {
    let disk = compacted().await;
    let session = open(&MortalStore::over(&disk), "hunter2");
    session.run("one more").await.unwrap();
    let known = async || {
        let history = history(&session).await;
        (
            history,
            session.command("known", "").await.unwrap().text.unwrap(),
        )
    };
    let with = known().await;
    assert!(with.0[0].contains("all about [hidden]"), "{:?}", with.0);
    assert_eq!(with.1.matches("message 7\"").count(), 2);
    set_snapshot(&disk, None).await;
    assert_eq!(known().await, with);
}

#[tokio::test]
async fn a_snapshot_has_only_the_records_that_their_extension_needs() {
    let session = open(&MortalStore::over(&compacted().await), "\0");
    let read = session.command("recent", "").await.unwrap().text.unwrap();
    let expected = json!([["message 118", "message 119"], "message 119", ["message 7"]]);
    assert_eq!(read, expected.to_string());
    let journal = format!("{:?}", session.entries().await.unwrap());
    assert_eq!(journal.matches("kind: \"recent\"").count(), RUNS);
}

#[tokio::test]
async fn a_snapshot_that_does_not_fit_is_passed_over_and_made_again() {
    let changes = [
        ("format", json!(1)),
        ("at", json!(1)),
        ("position", json!(0)),
        ("position", json!(u64::MAX)),
        ("view", json!("{x")),
    ];
    let disk = compacted().await;
    let session = open(&MortalStore::over(&disk), "\0");
    for (key, value) in changes {
        let mut wrong: Value = serde_json::from_str(&snapshot(&disk).await.unwrap()).unwrap();
        wrong["view"]["history"] = json!([]);
        wrong[key] = value;
        set_snapshot(&disk, Some(&wrong.to_string())).await;
        session.run("one more").await.unwrap();
        assert!(history(&session).await[0].contains("all about"), "{key}");
        assert!(
            snapshot(&disk).await.unwrap().contains("all about"),
            "{key}"
        );
    }
    session.delete().await.unwrap();
    assert_eq!(snapshot(&disk).await, None);
}
