//! Compaction over real wire formats, against a server that refuses a malformed history.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use serde::Deserialize;
use serde_json::json;
use tenon_core::{Agent, AgentBuilder, Model, Outcome, tool};
use tenon_models::{
    Api,
    testing::{MockServer, Reply},
};
use tenon_standard::{
    Compaction, Fallback, Retry, Truncate,
    budget::{Query, Report},
};

use crate::support::watch;

const WINDOW: usize = 8000;
const TASK: &str = "Read every note. 请读完所有笔记";

#[derive(Default)]
struct Seen {
    steps: AtomicUsize,
    summaries: AtomicUsize,
    too_long: AtomicUsize,
    without_task: AtomicUsize,
}

/// A server that counts three bytes of the body to a token, and refuses more than `WINDOW`. Its
/// model reads `steps` files, every 97th of them far larger than the window.
fn reader(steps: usize, reports_usage: bool) -> (MockServer, Arc<Seen>) {
    let seen = Arc::new(Seen::default());
    let own = seen.clone();
    let server = MockServer::answering(move |body| {
        let text = body.to_string();
        let tokens = text.len() / 3;
        if tokens > WINDOW {
            own.too_long.fetch_add(1, SeqCst);
            return Reply::error(400, "The request exceeds the model's context length.");
        }
        own.without_task
            .fetch_add(usize::from(!text.contains(TASK)), SeqCst);
        let reply = if body.get("tools").is_none() {
            own.summaries.fetch_add(1, SeqCst);
            Reply::text("Many notes were read, and more are to come.")
        } else {
            match own.steps.fetch_add(1, SeqCst) {
                step if step >= steps => Reply::text("All read."),
                step if step % 97 == 50 => read_file("huge.txt"),
                step => read_file(&format!("note{}.txt", step % 50)),
            }
        };
        if reports_usage {
            reply.usage(tokens as u64, 20)
        } else {
            reply
        }
    });
    (server, seen)
}

fn read_file(path: &str) -> Reply {
    Reply::call("read_file", json!({ "path": path }))
}

#[derive(Deserialize, schemars::JsonSchema)]
struct File {
    path: String,
}

fn client(api: Api, server: &MockServer, window: Option<u64>) -> Arc<dyn Model> {
    let mut builder = api.builder(server.base_url(), "mock");
    if let Some(window) = window {
        builder = builder.context_window(window);
    }
    builder.build().unwrap()
}

/// Its system prompt takes a quarter of the window, as a real one and its tools would.
fn with_notes(model: Arc<dyn Model>) -> AgentBuilder {
    let read_file = tool("read_file", async |File { path }: File| {
        Ok(match path.as_str() {
            "huge.txt" => "A long line of the huge file, 很长的一行.\n".repeat(5000),
            _ => format!("Note: 第{path}条. ").repeat(6),
        })
    });
    Agent::builder("test")
        .install(|ext| _ = ext.model("main", model))
        .default_preset("main")
        .instructions("Work with care. ".repeat(375))
        .limits(|limits| limits.max_steps = 5000)
        .with_tool(read_file.read_only())
        .with(Truncate::default())
        .with(Retry::default())
        .with(Compaction::default())
}

async fn answer(agent: AgentBuilder) -> String {
    agent
        .build()
        .unwrap()
        .session("s")
        .run(TASK)
        .await
        .unwrap()
        .text
}

#[tokio::test]
async fn two_thousand_steps_fit_a_window_of_eight_thousand_tokens() {
    let (server, seen) = reader(1999, true);
    let agent = with_notes(client(Api::ChatCompletions, &server, Some(8000)));
    let agent = agent.build().unwrap();
    let (events, end) = watch(agent.session("s").run(TASK)).await;
    assert_eq!((&*end.text, end.steps), ("All read.", 2000));
    assert_eq!(server.refusals(), [""; 0]);
    assert_eq!(
        (seen.too_long.load(SeqCst), seen.without_task.load(SeqCst)),
        (0, 0)
    );

    let count = |name: &str| events.iter().filter(|event| event.name() == name).count();
    let summaries = seen.summaries.load(SeqCst);
    assert!((20..200).contains(&summaries), "{summaries}");
    assert!(count("compacted") >= 20 && count("hook_failed") == 0);
    let usage = Report::read(&**agent.store(), &Query::default()).await;
    assert_eq!(usage.unwrap().total.calls, 2000 + summaries as u64);
}

#[tokio::test]
async fn a_server_that_counts_nothing_gets_no_request_beyond_its_window() {
    let (server, seen) = reader(200, false);
    let agent = with_notes(client(Api::ChatCompletions, &server, Some(8000)));
    assert_eq!(answer(agent).await, "All read.");
    assert_eq!((seen.too_long.load(SeqCst), server.refusals()), (0, vec![]));
}

#[tokio::test]
async fn an_unknown_window_is_found_by_overflowing_it() {
    let (server, seen) = reader(300, true);
    let agent = with_notes(client(Api::ChatCompletions, &server, None));
    assert_eq!(answer(agent).await, "All read.");
    assert_eq!(server.refusals(), [""; 0]);
    let overflows = seen.too_long.load(SeqCst);
    assert!((1..=6).contains(&overflows), "{overflows}");
}

#[tokio::test]
async fn compacted_histories_are_valid_in_every_format_and_across_processes() {
    for api in [Api::Anthropic, Api::Responses] {
        let (server, seen) = reader(140, true);
        let agent = || with_notes(client(api, &server, Some(8000)));
        let first = agent()
            .limits(|limits| limits.max_steps = 80)
            .build()
            .unwrap();
        let end = first.session("s").run(TASK).await.unwrap();
        assert_eq!(end.outcome, Outcome::Stopped);

        // Like a new process, it has nothing but the journal.
        let second = agent().shared_store(first.store().clone()).build().unwrap();
        let end = second.session("s").resume().await.unwrap();
        assert_eq!(end.text, "All read.");
        assert_eq!(server.refusals(), [""; 0]);
        assert_eq!(
            (seen.too_long.load(SeqCst), seen.without_task.load(SeqCst)),
            (0, 0)
        );
    }
}

#[tokio::test]
async fn with_the_main_model_down_the_fallback_writes_the_summaries() {
    let (backup, seen) = reader(100, true);
    let down = MockServer::answering(|_| Reply::error(401, "bad key"));
    let model = client(Api::ChatCompletions, &backup, Some(8000));
    let agent = with_notes(client(Api::ChatCompletions, &down, Some(200_000)))
        .install(|ext| _ = ext.model("backup", model))
        .with(Fallback::new([("main", ["backup"])]));
    assert_eq!(answer(agent).await, "All read.");
    assert!(seen.summaries.load(SeqCst) > 0);
    assert_eq!((seen.too_long.load(SeqCst), backup.refusals()), (0, vec![]));
}
