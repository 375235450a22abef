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

use crate::support::{Rig, all_end, assert_has, call, does, until, work, works_again};

#[tokio::test]
async fn a_start_that_fails_names_the_cause() {
    let crash = json!([["stderr", "No module named yaml"], ["exit", 3]]);
    let error = Rig::doer()
        .on("initialize", crash)
        .start()
        .await
        .unwrap_err();
    assert_has(&error, "extension `guest`: `initialize` failed");
    assert_has(
        &error,
        "exit code 3; its last lines on stderr: No module named yaml",
    );

    let rig = Rig::doer().on("initialize", json!([["fail", "`limit` must be a number"]]));
    assert_has(rig.start().await.unwrap_err(), "`limit` must be a number");
    all_end(&rig.notes("pids")).await;

    let rig = Rig::doer().on("initialize", json!([["hang"]]));
    let rig = rig.launched(|launch| launch.start_timeout(Duration::from_millis(200)));
    assert_has(
        rig.start().await.unwrap_err(),
        "gave no answer within 200ms",
    );

    rig.write("extension.toml", "command = ['no-such-program']");
    assert_has(
        rig.start().await.unwrap_err(),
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
        let rig = Rig::guard(steps);
        assert_ne!(work(&rig.agent().await).await.status, CallStatus::Ran);
        assert_has(rig.failure("tool_gate").await.error, expected);
    }
}

#[tokio::test]
async fn a_crash_denies_with_the_status_and_stderr_and_is_followed_by_a_restart() {
    let rig = Rig::guard(json!([
        ["unless", "crashed"],
        ["stderr", "out of cheese"],
        ["exit", 7]
    ]));
    let agent = rig.agent().await;
    assert_ne!(work(&agent).await.status, CallStatus::Ran);
    let failure = rig.failure("tool_gate").await;
    assert_has(
        failure.error,
        "exit code 7; its last lines on stderr: out of cheese",
    );
    works_again(&agent).await;
    assert_eq!(rig.notes("pids").len(), 2);
}

#[tokio::test]
async fn while_it_is_down_its_guard_fails_at_once() {
    let rig = Rig::guard(json!([["stderr", "out of cheese"], ["exit", 7]]));
    let rig = rig.on("initialize", json!([["await", "may-start"]]));
    fs::create_dir(&rig.data).unwrap();
    fs::write(rig.data.join("may-start"), "").unwrap();
    let agent = rig.agent().await;
    fs::remove_file(rig.data.join("may-start")).unwrap();
    work(&agent).await;
    assert_ne!(work(&agent).await.status, CallStatus::Ran);
    let failure = until(|| rig.failures().get(1).cloned()).await;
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
        let rig = Rig::guard(json!([["unless", "crashed"], ["exit", 1]]));
        let agent = rig.agent().await;
        fs::write(
            rig.data.join("declare"),
            json!({ "hooks": other }).to_string(),
        )
        .unwrap();
        work(&agent).await;
        assert_has(rig.failure("restart").await.error, "differs in the hook");
        assert_ne!(work(&agent).await.status, CallStatus::Ran);
        fs::remove_file(rig.data.join("declare")).unwrap();
        works_again(&agent).await;
    }
}

#[tokio::test]
async fn a_crashing_redactor_leaks_its_text_through_no_failure() {
    let rig = Rig::new(json!({ "hooks": ["tool_gate", "tool_output"] })).on(
        "tool_output",
        json!([["stderr", "ValueError: 7f3a9c1e"], ["exit", 1]]),
    );
    let agent = rig.agent().await;
    let results = [work(&agent).await, work(&agent).await];
    until(|| rig.failures().get(1).cloned()).await;
    let told = format!("{results:?} {:?}", rig.failures());
    assert_has(&told, "ValueError");
    assert!(!told.contains("7f3a9c1e"), "{told}");
}

#[tokio::test]
async fn a_crash_between_requests_is_announced_and_the_next_life_is_told_loaded() {
    let rig = Rig::new(json!({ "events": ["loaded"] }));
    let rig = rig.on("loaded", json!([["unless", "crashed"], ["exit", 9]]));
    let agent = rig.agent().await;
    agent.start();
    assert_has(rig.failure("process").await.error, "exit code 9");
    until(|| rig.received("event").get(1).cloned()).await;
}

#[tokio::test]
async fn a_process_that_hangs_for_good_is_restarted() {
    let rig = Rig::new(json!({ "hooks": [{ "point": "tool_gate", "timeout": 1 }] }))
        .on("tool_gate", json!([["unless", "hung"], ["hang"]]))
        .launched(|launch| launch.hang_timeout(Duration::from_millis(300)));
    let agent = rig.agent().await;
    assert_ne!(work(&agent).await.status, CallStatus::Ran);
    assert_eq!(rig.failure("tool_gate").await.kind, FailureKind::Timeout);
    works_again(&agent).await;
    all_end(&rig.notes("pids")[..1]).await;
}

#[tokio::test]
async fn a_loop_that_is_busy_with_a_long_tool_is_not_taken_for_hung() {
    let rig = Rig::new(json!({ "tools": ["do", { "name": "hasty", "timeout": "50ms" }] }))
        .launched(|launch| launch.hang_timeout(Duration::from_millis(50)));
    let agent = rig.agent().await;
    let meanwhile = async {
        rig.receives("tool").await;
        let result = call(&agent, "hasty", json!({})).await;
        assert_has(result.content.text(), "no answer within 50ms");
        tokio::time::sleep(Duration::from_millis(500)).await;
        fs::write(rig.data.join("go"), "").unwrap();
    };
    let (outcomes, ()) = tokio::join!(does(&agent, json!([["await", "go"]])), meanwhile);
    assert_eq!(outcomes, json!([]));
}

#[tokio::test]
async fn a_dropped_request_is_cancelled() {
    let rig = Rig::doer();
    let agent = rig.agent().await;
    let sent = tokio::select! {
        result = call(&agent, "do", json!({ "steps": [["defer"]] })) => panic!("{result:?}"),
        sent = rig.receives("tool") => sent,
    };
    assert_eq!(
        rig.receives("cancel").await,
        json!({ "id": 2, "token": sent["token"] })
    );
    assert_eq!(does(&agent, json!([["release"]])).await, json!([]));
}

#[tokio::test]
async fn a_line_past_the_limit_is_refused_and_the_process_goes_on() {
    let rig = Rig::doer();
    let agent = rig.agent().await;
    let result = call(
        &agent,
        "do",
        json!({ "steps": [["long", "{"], ["silent"]] }),
    )
    .await;
    assert_has(result.content.text(), "more than 16 MiB");
    assert_eq!(does(&agent, json!([["long", "debug: "]])).await, json!([]));
    assert_eq!(rig.notes("pids").len(), 1);
}

#[tokio::test]
async fn a_process_that_stops_reading_blocks_no_run_and_is_told_what_it_missed() {
    let rig = Rig::new(json!({ "events": ["*"] })).on("loaded", json!([["await", "go"]]));
    let model = ScriptedModel::new([Turn::pieces(vec!["x".repeat(100_000); 120])]);
    let agent = rig.builder().await.model(model).build().unwrap();
    let end = agent.session("s1").run("Go.").await.unwrap();
    assert_eq!(end.text.len(), 12_000_000);
    fs::write(rig.data.join("go"), "").unwrap();
    agent.shutdown().await;
    let events = rig.received("event");
    let missed = events.iter().filter_map(|it| it["event"]["count"].as_u64());
    let texts = events.iter().filter(|it| it["name"] == "text").count() as u64;
    assert!(texts + missed.sum::<u64>() >= 120);
}

#[tokio::test]
async fn an_observer_that_never_reads_again_is_restarted() {
    let rig = Rig::new(json!({ "events": ["loaded", "text"] }))
        .on("loaded", json!([["unless", "hung"], ["hang"]]))
        .launched(|launch| launch.hang_timeout(Duration::from_millis(50)));
    let model = ScriptedModel::new([Turn::text("x".repeat(2 << 20))]);
    let agent = rig.builder().await.model(model).build().unwrap();
    agent.session("s1").run("Go.").await.unwrap();
    assert_has(rig.failure("process").await.error, "it read nothing");
    until(|| rig.notes("pids").get(1).cloned()).await;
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
    let rig = Rig::guard(json!([
        ["stdout", "stray\u{1b}[2J"],
        ["stdout", r#"{"id": 2, "debug": true}"#],
        ["stderr", "日志"],
        ["notify", "log", { "level": "warn", "message": "by callback" }],
        ["reply", { "deny": "still no" }],
    ]));
    let agent = rig.agent().await;
    assert_has(work(&agent).await.content.text(), "still no");
    for part in [r"stray\u{1b}[2J", r#""debug": true"#, "日志", "by callback"] {
        let line = until(|| log.lock().iter().find(|line| line.contains(part)).cloned()).await;
        assert_has(line, r#"extension="guest""#);
    }
}
