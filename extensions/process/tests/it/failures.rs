//! A process that crashes, hangs or writes nonsense.

use std::{fmt::Write, fs, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde_json::json;
use tenon_core::{
    CallStatus,
    hook::FailureKind,
    testing::{ScriptedModel, Turn},
};
use tracing::{Event, Metadata, Subscriber, field::Field, span};

use crate::support::{Fixture, all_end, assert_has, call, run_steps, until, work, works_again};

#[tokio::test]
async fn a_start_that_fails_names_the_cause() {
    let crash = json!([["stderr", "No module named yaml"], ["exit", 3]]);
    let error = Fixture::with_steps_tool()
        .on("initialize", crash)
        .start()
        .await
        .unwrap_err();
    assert_has(&error, "extension `guest`: `initialize` failed");
    assert_has(
        &error,
        "exit code 3; its last lines on stderr: No module named yaml",
    );

    let fixture =
        Fixture::with_steps_tool().on("initialize", json!([["fail", "`limit` must be a number"]]));
    assert_has(
        fixture.start().await.unwrap_err(),
        "`limit` must be a number",
    );
    all_end(&fixture.notes("pids")).await;

    let fixture = Fixture::with_steps_tool().on("initialize", json!([["hang"]]));
    let fixture = fixture.launched(|launch| launch.start_timeout(Duration::from_millis(200)));
    assert_has(
        fixture.start().await.unwrap_err(),
        "gave no answer within 200ms",
    );

    fixture.write("extension.toml", "command = ['no-such-program']");
    assert_has(
        fixture.start().await.unwrap_err(),
        "cannot start `no-such-program`",
    );
}

#[tokio::test]
async fn a_guard_that_errs_or_answers_wrongly_denies() {
    let no_result = r#"{"jsonrpc":"2.0","id":2}"#;
    let not_json = r#"{"jsonrpc":"2.0","id":2,"result":NaN}"#;
    for (steps, expected) in [
        (json!([["fail", "no rules"]]), "no rules"),
        (json!([["reply", { "denny": "x" }]]), "did you mean `deny`?"),
        (
            json!([["stdout", no_result], ["silent"]]),
            "neither `result` nor `error`",
        ),
        (json!([["stdout", not_json], ["silent"]]), "not JSON"),
    ] {
        let fixture = Fixture::guard(steps);
        assert_ne!(work(&fixture.agent().await).await.status, CallStatus::Ran);
        assert_has(fixture.failure("tool_gate").await.error, expected);
    }
}

#[tokio::test]
async fn a_crash_denies_with_the_status_and_stderr_and_is_followed_by_a_restart() {
    let fixture = Fixture::guard(json!([
        ["unless", "crashed"],
        ["stderr", "out of cheese"],
        ["exit", 7]
    ]));
    let agent = fixture.agent().await;
    assert_ne!(work(&agent).await.status, CallStatus::Ran);
    let failure = fixture.failure("tool_gate").await;
    assert_has(
        failure.error,
        "exit code 7; its last lines on stderr: out of cheese",
    );
    works_again(&agent).await;
    assert_eq!(fixture.notes("pids").len(), 2);
}

#[tokio::test]
async fn while_it_is_down_its_guard_fails_at_once() {
    let fixture = Fixture::guard(json!([["stderr", "out of cheese"], ["exit", 7]]));
    let fixture = fixture.on("initialize", json!([["await", "may-start"]]));
    fs::create_dir(&fixture.data).unwrap();
    fs::write(fixture.data.join("may-start"), "").unwrap();
    let agent = fixture.agent().await;
    fs::remove_file(fixture.data.join("may-start")).unwrap();
    work(&agent).await;
    assert_ne!(work(&agent).await.status, CallStatus::Ran);
    let failure = until(|| fixture.failures().get(1).cloned()).await;
    assert_eq!(failure.kind, FailureKind::Error);
    assert_has(
        &failure.error,
        "not running: the process ended with exit code 7",
    );
    assert_has(&failure.error, "out of cheese");
}

#[tokio::test]
async fn a_restart_that_declares_other_hooks_keeps_denying() {
    for other in [json!([]), json!(["tool_gate", "input"])] {
        let fixture = Fixture::guard(json!([["unless", "crashed"], ["exit", 1]]));
        let agent = fixture.agent().await;
        fs::write(
            fixture.data.join("declare"),
            json!({ "hooks": other }).to_string(),
        )
        .unwrap();
        work(&agent).await;
        assert_has(
            fixture.failure("restart").await.error,
            "differs in the hook",
        );
        assert_ne!(work(&agent).await.status, CallStatus::Ran);
        fs::remove_file(fixture.data.join("declare")).unwrap();
        works_again(&agent).await;
    }
}

#[tokio::test]
async fn a_crashing_redactor_leaks_its_text_through_no_failure() {
    let fixture = Fixture::new(json!({ "hooks": ["tool_gate", "tool_output"] })).on(
        "tool_output",
        json!([["stderr", "ValueError: 7f3a9c1e"], ["exit", 1]]),
    );
    let agent = fixture.agent().await;
    let results = [work(&agent).await, work(&agent).await];
    until(|| fixture.failures().get(1).cloned()).await;
    let told = format!("{results:?} {:?}", fixture.failures());
    assert_has(&told, "ValueError");
    assert!(!told.contains("7f3a9c1e"), "{told}");
}

#[tokio::test]
async fn a_crash_between_requests_is_announced_and_the_next_life_is_told_loaded() {
    let fixture = Fixture::new(json!({ "events": ["loaded"] }));
    let fixture = fixture.on("loaded", json!([["unless", "crashed"], ["exit", 9]]));
    let agent = fixture.agent().await;
    agent.start();
    assert_has(fixture.failure("process").await.error, "exit code 9");
    until(|| fixture.received("event").get(1).cloned()).await;
}

#[tokio::test]
async fn a_process_that_hangs_for_good_is_restarted() {
    let fixture = Fixture::new(json!({ "hooks": [{ "point": "tool_gate", "timeout": 1 }] }))
        .on("tool_gate", json!([["unless", "hung"], ["hang"]]))
        .launched(|launch| launch.hang_timeout(Duration::from_millis(300)));
    let agent = fixture.agent().await;
    assert_ne!(work(&agent).await.status, CallStatus::Ran);
    assert_eq!(
        fixture.failure("tool_gate").await.kind,
        FailureKind::Timeout
    );
    works_again(&agent).await;
    all_end(&fixture.notes("pids")[..1]).await;
}

#[tokio::test]
async fn a_loop_that_is_busy_with_a_long_tool_is_not_taken_for_hung() {
    let fixture = Fixture::new(json!({ "tools": ["do", { "name": "hasty", "timeout": "50ms" }] }))
        .launched(|launch| launch.hang_timeout(Duration::from_millis(50)));
    let agent = fixture.agent().await;
    let meanwhile = async {
        fixture.receives("tool").await;
        let result = call(&agent, "hasty", json!({})).await;
        assert_has(result.content.text(), "no answer within 50ms");
        tokio::time::sleep(Duration::from_millis(500)).await;
        fs::write(fixture.data.join("go"), "").unwrap();
    };
    let (outcomes, ()) = tokio::join!(run_steps(&agent, json!([["await", "go"]])), meanwhile);
    assert_eq!(outcomes, json!([]));
}

#[tokio::test]
async fn a_dropped_request_is_cancelled() {
    let fixture = Fixture::with_steps_tool();
    let agent = fixture.agent().await;
    let sent = tokio::select! {
        result = call(&agent, "do", json!({ "steps": [["defer"]] })) => panic!("{result:?}"),
        sent = fixture.receives("tool") => sent,
    };
    assert_eq!(
        fixture.receives("cancel").await,
        json!({ "id": 2, "token": sent["token"] })
    );
    assert_eq!(run_steps(&agent, json!([["release"]])).await, json!([]));
}

#[tokio::test]
async fn a_line_past_the_limit_is_refused_and_the_process_goes_on() {
    let fixture = Fixture::with_steps_tool();
    let agent = fixture.agent().await;
    let result = call(
        &agent,
        "do",
        json!({ "steps": [["long", "{"], ["silent"]] }),
    )
    .await;
    assert_has(result.content.text(), "more than 16 MiB");
    assert_eq!(
        run_steps(&agent, json!([["long", "debug: "]])).await,
        json!([])
    );
    assert_eq!(fixture.notes("pids").len(), 1);
}

#[tokio::test]
async fn a_process_that_stops_reading_blocks_no_run_and_is_told_what_it_missed() {
    let fixture = Fixture::new(json!({ "events": ["*"] })).on("loaded", json!([["await", "go"]]));
    let model = ScriptedModel::new([Turn::pieces(vec!["x".repeat(100_000); 120])]);
    let agent = fixture.builder().await.model(model).build().unwrap();
    let end = agent.session("s1").run("Go.").await.unwrap();
    assert_eq!(end.text.len(), 12_000_000);
    fs::write(fixture.data.join("go"), "").unwrap();
    agent.shutdown().await;
    let events = fixture.received("event");
    let missed = events.iter().filter_map(|it| it["event"]["count"].as_u64());
    let texts = events.iter().filter(|it| it["name"] == "text").count() as u64;
    assert!(texts + missed.sum::<u64>() >= 120);
}

#[tokio::test]
async fn an_observer_that_never_reads_again_is_restarted() {
    let fixture = Fixture::new(json!({ "events": ["loaded", "text"] }))
        .on("loaded", json!([["unless", "hung"], ["hang"]]))
        .launched(|launch| launch.hang_timeout(Duration::from_millis(50)));
    let model = ScriptedModel::new([Turn::text("x".repeat(2 << 20))]);
    let agent = fixture.builder().await.model(model).build().unwrap();
    agent.session("s1").run("Go.").await.unwrap();
    assert_has(fixture.failure("process").await.error, "it read nothing");
    until(|| fixture.notes("pids").get(1).cloned()).await;
}

/// Keeps each event's fields as one text.
struct Log(Arc<Mutex<Vec<String>>>);

impl Subscriber for Log {
    fn event(&self, event: &Event<'_>) {
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn std::fmt::Debug| {
            write!(text, "{field}={value:?} ").unwrap();
        });
        self.0.lock().push(text);
    }
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }
    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

#[tokio::test]
async fn stray_lines_and_stderr_are_logged_and_pass_no_guard() {
    let log = Arc::new(Mutex::new(Vec::new()));
    // Global, because tracing remembers for all threads that a call site has no listener.
    tracing::subscriber::set_global_default(Log(log.clone())).unwrap();
    let fixture = Fixture::guard(json!([
        ["stdout", "stray\u{1b}[2J"],
        ["stdout", r#"{"id": 2, "debug": true}"#],
        ["stderr", "日志"],
        ["notify", "log", { "level": "warn", "message": "by callback" }],
        ["reply", { "deny": "still no" }],
    ]));
    let agent = fixture.agent().await;
    assert_has(work(&agent).await.content.text(), "still no");
    for part in [r"stray\u{1b}[2J", r#""debug": true"#, "日志", "by callback"] {
        let line = until(|| log.lock().iter().find(|line| line.contains(part)).cloned()).await;
        assert_has(line, r#"extension="guest""#);
    }
}
