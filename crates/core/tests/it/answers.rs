//! Answers that are stopped halfway, and answers that must fit a schema.

use futures_util::StreamExt;
use serde_json::json;
use tenon_core::{
    Event, Outcome, ReasonKind, RunOptions, Session,
    model::ModelErrorKind,
    point::{ModelFailed, ModelFailedReply},
    testing::Turn,
};

use crate::support::*;

/// Cancels a run once the model has written all that it will.
async fn stop(session: &Session) -> Vec<Event> {
    let run = session.run("go");
    let cancellation = run.cancellation();
    let (events, ()) = tokio::join!(run.collect(), async {
        pause(100).await;
        cancellation.cancel();
    });
    events
}

fn unfinished<const N: usize>(pieces: [&str; N]) -> Turn {
    Turn::pieces(pieces).and(Turn::hang())
}

#[tokio::test(start_paused = true)]
async fn a_stopped_answer_is_stored_without_its_calls_and_the_model_goes_on_from_it() {
    let first = Turn::pieces(["One, ", "two"]).and(call("write", "a"));
    let bench = Bench::new([first.and(Turn::hang()), Turn::text(", three.")]);
    let session = bench.agent().open();
    stop(&session).await;
    assert_eq!(entries(&session, "step").await[0]["cut"], "stopped");

    assert_eq!(session.resume().await.unwrap().text, ", three.");
    let sent = bench.request(1);
    assert_eq!(sent[..2], ["user: go", "model: One, two"]);
    assert!(sent[2].contains("was stopped"), "{sent:?}");
    assert_eq!(bench.ran.lines(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn what_a_chunk_hook_held_back_is_not_stored() {
    let bench = Bench::new([unfinished(["The key is ", "sk-12"])]);
    let holder = script("holder", "chunk", |chunk| match bare(&chunk["text"]) {
        "sk-12" => json!({ "hold": "sk-12" }),
        text => json!({ "text": text.to_uppercase() }),
    });
    let session = bench.agent().with(holder).open();
    stop(&session).await;
    assert_eq!(history(&session).await[1], "model: THE KEY IS ");
    assert!(!stored(&session).await.contains("sk-12"));
}

#[tokio::test(start_paused = true)]
async fn a_stopped_answer_passes_the_response_hooks_without_its_half_word() {
    let bench = Bench::new([unfinished(["A falcon, and a falc"])]);
    let censor = script(
        "censor",
        "response",
        |response| json!({ "text": bare(&response["text"]).replace("falcon", "bird") }),
    );
    let session = bench.agent().with(censor).open();
    let events = stop(&session).await;
    assert_eq!(history(&session).await[1], "model: A bird, and a ");
    assert!(!format!("{events:?}{}", stored(&session).await).contains("falc"));
}

#[tokio::test(start_paused = true)]
async fn a_stopped_answer_whose_response_hook_fails_is_not_stored() {
    let bench = Bench::new([unfinished(["A falcon flew"])]);
    let broken = says("broken", "response", json!({ "nonsense": 1 }));
    let session = bench.agent().with(broken).open();
    stop(&session).await;
    assert_eq!(history(&session).await, ["user: go"]);
    assert_eq!(failures(&session).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_text_of_a_failed_attempt_is_not_stored_by_a_later_stop() {
    let failing = Turn::text("Half").and(Turn::error(ModelErrorKind::Network, "broke"));
    let bench = Bench::new([failing]);
    let retry = async |_: &ModelFailed| Ok(ModelFailedReply::retry_ms(60_000u64));
    let session = bench.agent().on(retry).open();
    stop(&session).await;
    assert_eq!(history(&session).await, ["user: go"]);
}

fn with_schema(bench: &Bench, schema: serde_json::Value) -> Session {
    let mut options = RunOptions::default();
    options.output_schema = Some(schema);
    bench.agent().open().options(options)
}

#[tokio::test]
async fn an_answer_that_misses_its_schema_is_sent_back_and_only_the_mended_one_is_shown() {
    let answers = ["Fine.", r#"{"n": "1"}"#, "```json\n{\"n\": 1}\n```"];
    let bench = Bench::new(answers.map(Turn::text));
    let session = with_schema(
        &bench,
        json!({ "properties": { "n": { "type": "integer" } } }),
    );
    assert_eq!(
        shown(&events(session.run("go")).await),
        [r#"text {"n": 1}"#]
    );
    assert!(bench.request(1)[2].contains("it is not JSON"));
    assert!(bench.request(2)[4].contains("schema: n: "));
}

#[tokio::test]
async fn a_run_whose_answer_never_fits_fails_and_a_resume_tries_again() {
    let bench = Bench::new(["1", "2", "3", "{}"].map(Turn::text));
    let session = with_schema(&bench, json!({ "type": "object" }));
    let end = ended(session.run("go")).await;
    let (outcome, kind, ..) = why(&end);
    assert_eq!(
        (outcome, kind, &*end.text),
        (Outcome::Failed, ReasonKind::Schema, "")
    );
    assert_eq!(session.resume().await.unwrap().text, "{}");
}

#[tokio::test]
async fn a_wrong_schema_is_refused_before_the_message_is_stored() {
    let bench = Bench::new([]);
    for schema in [json!({ "type": "text" }), json!([])] {
        let session = with_schema(&bench, schema);
        let error = session.run("go").await.unwrap_err().to_string();
        assert!(error.starts_with("the output schema is invalid"), "{error}");
        assert!(session.submit("go").await.is_err());
        assert!(!session.has_messages().await.unwrap());
    }
}
