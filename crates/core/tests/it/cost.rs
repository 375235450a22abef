//! What a step writes and encodes, and the spans that it opens.

use std::{cell::RefCell, fmt::Debug};

use tenon_core::testing::{ScriptedModel, Turn};
use tracing::{Metadata, Subscriber, field::Field, span};

use crate::support::*;

async fn writes(turns: impl IntoIterator<Item = Turn>) -> Vec<String> {
    let bench = Bench::new(turns);
    let store = MortalStore::over(&bench.store);
    let mut agent = bench.agent().store(store.clone());
    for point in ["context", "request", "tool_gate", "tool_output"] {
        agent = agent.with(says(point, point, serde_json::Value::Null));
    }
    agent.open().run("go").await.unwrap();
    store.writes()
}

#[tokio::test]
async fn a_read_only_step_costs_two_transactions_and_no_sync() {
    let reading = call("read", "a").and(call("read", "b"));
    let expected = [
        "mail +sync",
        "run_start message",
        "usage step",
        "call_result call_result step_end",
        "usage step",
        "step_end",
        "run_end +sync",
    ];
    assert_eq!(
        writes([reading, Turn::pieces(["do", "ne"])]).await,
        expected
    );
}

#[tokio::test]
async fn each_call_with_side_effects_is_synced_before_it_runs() {
    let writing = call("write", "a").and(call("write", "b"));
    let expected = [
        "usage step",
        "call_started +sync",
        "call_result recheck call_started +sync",
        "call_result step_end",
    ];
    assert_eq!(writes([writing, Turn::text("done")]).await[2..6], expected);
}

#[tokio::test]
async fn a_call_does_not_run_if_its_start_cannot_be_stored() {
    let bench = Bench::writing();
    let store = MortalStore::over(&bench.store).dying_at(4, false);
    let failed = bench.agent().store(store).open().run("go").await;
    assert_eq!(failed.unwrap_err().to_string(), "the disk is gone");
    assert_eq!(bench.ran.lines(), NOTHING);
}

#[tokio::test]
async fn each_message_is_encoded_once_however_many_requests_repeat_it() {
    let log = Log::default();
    let encoded = log.clone();
    let model = ScriptedModel::from_fn(move |request| {
        for message in request.messages.iter() {
            message.encoded("wire", |_| {
                encoded.push("");
                Vec::new()
            });
        }
        match request.messages.len() {
            21 => Turn::text("done"),
            _ => call("read", "a"),
        }
    });
    Bench::of(model).agent().open().run("go").await.unwrap();
    assert_eq!(log.lines().len(), 21);
}

thread_local! {
    static SPANS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Notes each thread's spans. It is global, since `tracing` caches interest for all threads.
struct Spans;

impl Subscriber for Spans {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_span()
    }

    fn new_span(&self, span: &span::Attributes<'_>) -> span::Id {
        let mut line = span.metadata().name().to_owned();
        span.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() != "gen_ai.tool.call.id" {
                line += &format!(" {field}={value:?}").replace('"', "");
            }
        });
        SPANS.with_borrow_mut(|spans| spans.push(line));
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn event(&self, _: &tracing::Event<'_>) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

#[tokio::test]
async fn spans_are_named_by_the_gen_ai_conventions() {
    tracing::subscriber::set_global_default(Spans).unwrap();
    // Another test may be registering the same spans just now, so one run comes first.
    Bench::writing().agent().open().run("go").await.unwrap();
    tracing::callsite::rebuild_interest_cache();
    SPANS.take();
    Bench::writing().agent().open().run("go").await.unwrap();

    let chat = "chat otel.name=chat scripted gen_ai.operation.name=chat \
        gen_ai.provider.name=scripted gen_ai.request.model=scripted";
    let expected = [
        "invoke_agent otel.name=invoke_agent test gen_ai.operation.name=invoke_agent \
         gen_ai.agent.name=test gen_ai.conversation.id=s",
        chat,
        "execute_tool otel.name=execute_tool write gen_ai.operation.name=execute_tool \
         gen_ai.tool.name=write",
        chat,
    ];
    assert_eq!(SPANS.take(), expected);
}
