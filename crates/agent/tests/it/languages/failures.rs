//! Every point's failure rule, under each way of failing that a language has.

use std::collections::BTreeSet;

use tenon_agent::{AgentBuilder, Hook, hook::FailureKind, point::*};

use super::fixture::*;

in_every_language! {
    an_error_has_its_points_consequence
    a_crash_has_its_points_consequence
    a_timeout_has_its_points_consequence
    last_is_a_failure_where_it_would_skip_a_guard
}

/// Rust's types leave no room for these.
macro_rules! invalid_replies {
    ($($test:ident $language:ident $(#[$ignore:meta])?,)*) => {$(
        #[tokio::test]
        $(#[$ignore])?
        async fn $test() {
            for (how, says) in [
                ("unknown_key", "unknown key `denny`"),
                ("wrong_type", ": "),
                ("not_an_object", "a reply is an object"),
            ] {
                everywhere(Language::$language, how, FailureKind::InvalidReply, says).await;
            }
        }
    )*};
}

invalid_replies! {
    an_invalid_reply_from_rhai_has_its_points_consequence Rhai,
    an_invalid_reply_from_python_has_its_points_consequence Python #[ignore = "needs python3"],
    an_invalid_reply_from_typescript_has_its_points_consequence TypeScript #[ignore = "needs node"],
}

/// Each point, with one of its reply's keys.
const POINTS: [(&str, &str); 21] = [
    ("input", "text"),
    ("context", "notes"),
    ("request", "hide_tools"),
    ("chunk", "hold"),
    ("response", "text"),
    ("model_failed", "retry_ms"),
    ("tool_args", "args"),
    ("tool_gate", "deny"),
    ("approval", "approve"),
    ("tool_run", "result"),
    ("tool_output", "content"),
    ("step_end", "stop"),
    ("deliver", "suppress"),
    ("recover", "resume"),
    ("may_read", "deny"),
    ("phase_start", "phase"),
    ("phase_end", "verb"),
    ("compact", "veto"),
    ("charge", "last"),
    ("fence", "hide"),
    ("greeting", "text"),
];

async fn an_error_has_its_points_consequence(language: Language) {
    everywhere(language, "error", FailureKind::Error, "boom").await;
}

async fn a_crash_has_its_points_consequence(language: Language) {
    let (kind, says) = match language {
        Language::Rust => (FailureKind::Panic, "boom"),
        Language::Rhai => (FailureKind::Error, "faulty.rhai:"),
        Language::Python | Language::TypeScript => (FailureKind::Error, "70"),
    };
    everywhere(language, "crash", kind, says).await;
}

async fn a_timeout_has_its_points_consequence(language: Language) {
    everywhere(language, "timeout", FailureKind::Timeout, "50ms").await;
}

async fn last_is_a_failure_where_it_would_skip_a_guard(language: Language) {
    let strict = [
        "chunk",
        "tool_gate",
        "tool_output",
        "may_read",
        "charge",
        "fence",
    ];
    for point in strict {
        let kind = FailureKind::InvalidReply;
        fails_at(language, (point, ""), "last", kind, "`last` would skip").await;
    }
    let points = language.fixture([]).build().unwrap().agent.points();
    let refusing = points.into_iter().filter(|point| !point.allows_last);
    let refusing = BTreeSet::from_iter(refusing.map(|point| point.name));
    assert_eq!(refusing, strict.map(String::from).into());
}

async fn everywhere(language: Language, how: &str, kind: FailureKind, says: &str) {
    for point in language.fixture([]).build().unwrap().agent.points() {
        let is_listed = POINTS.iter().any(|(name, _)| *name == point.name);
        assert!(is_listed, "`{}` is not in the suite", point.name);
    }
    for point in POINTS {
        fails_at(language, point, how, kind, says).await;
    }
}

async fn fails_at(
    language: Language,
    (point, key): (&str, &str),
    how: &str,
    kind: FailureKind,
    says: &str,
) {
    println!("{how} at {point}");
    let mut fixture = language.fixture(turns(point)).and(bystanders(point));
    if point == "greeting" {
        fixture = fixture.with("toolkit", json!({})).await;
    }
    let table = json!({ "point": point, "key": key, "how": how });
    let tested = fixture.with("faulty", table).await.build().unwrap();
    let log = tested.say("Go.").await;
    check_consequence(point, &tested, &log).await;

    let journaled = failures(&records(&tested.session("s1")).await);
    let first = &journaled[0];
    let points = tested.agent.points();
    let rule = points.iter().find(|it| it.name == point).unwrap();
    let failure = (&*first.extension, &*first.point, &*first.consequence);
    assert_eq!(failure, ("faulty", point, rule.on_failure));
    assert_eq!(first.kind, kind, "{first}");
    assert_has(&first.error, says);
    if how == "wrong_type" {
        assert!(first.error.starts_with(key), "{first}");
    }
    // A command has no stream of its own.
    if point != "compact" {
        assert_eq!(log.named("hook_failed").len(), journaled.len());
    }
}

fn turns(point: &str) -> Vec<Turn> {
    let first = match point {
        "model_failed" | "recover" => vec![Turn::error(ModelErrorKind::Server, "down")],
        "chunk" | "response" | "deliver" => vec![Turn::text("Unreleased.")],
        "may_read" => vec![Turn::call("grep", json!({ "pattern": "content" }))],
        "phase_start" | "phase_end" => vec![plan("in_progress"), plan("done")],
        "fence" => vec![jail()],
        "greeting" => vec![Turn::call("greet", json!({ "name": "Ann" }))],
        _ => vec![deploy("test")],
    };
    [first, vec![done()]].concat()
}

/// Hooks that would have let the run go on, had `faulty` passed.
fn bystanders(point: &str) -> impl FnOnce(AgentBuilder) -> AgentBuilder {
    let later = Hook::new().priority(20);
    move |agent| match point {
        "approval" => agent
            .on(async |_: &ToolGate| Ok(Verdict::ask("always")))
            .on_with(later, async |_: &Approval| Ok(ApprovalReply::approve())),
        "model_failed" => agent.on_with(later, async |_: &ModelFailed| {
            Ok(ModelFailedReply::retry_ms(0_u64))
        }),
        "recover" => agent.on_with(later, async |_: &Recover| Ok(RecoverReply::resume())),
        _ => agent,
    }
}

async fn check_consequence(point: &str, tested: &TestAgent, log: &RunLog) {
    use Outcome::*;
    let by_hook = Some(ReasonKind::HookFailed);
    let (ending, deployed, requests) = match point {
        "input" => ((Stopped, by_hook, ""), 0, 0),
        "request" => ((Failed, by_hook, ""), 0, 0),
        "chunk" | "response" | "charge" => ((Failed, by_hook, ""), 0, 1),
        "approval" => ((Waiting, None, ""), 0, 1),
        "step_end" => ((Stopped, by_hook, ""), 1, 1),
        "deliver" => ((Stopped, by_hook, ""), 0, 1),
        "recover" => ((Failed, Some(ReasonKind::Model), ""), 0, 1),
        "context" | "tool_output" | "compact" => ((Done, None, "Done."), 1, 2),
        "phase_start" | "phase_end" => ((Done, None, "Done."), 0, 3),
        _ => ((Done, None, "Done."), 0, 2),
    };
    let counts = (tested.deployed().len(), tested.requests().len());
    assert_eq!((log.ending(), counts), (ending, (deployed, requests)));

    let shown = json!(log.events);
    let stored = json!(log.records);
    let shown = shown.to_string();
    let stored = stored.to_string();
    let is_hidden = |text| !shown.contains(text) && !stored.contains(text);
    match point {
        "input" => assert!(is_hidden("Go.")),
        "chunk" | "response" => assert!(is_hidden("Unreleased")),
        "deliver" => assert!(!shown.contains("Unreleased")),
        "tool_args" | "tool_gate" | "tool_run" => {
            assert_eq!(log.result().status, CallStatus::HookFailed);
        }
        "tool_output" => {
            assert_eq!(log.result().status, CallStatus::Withheld);
            assert!(is_hidden("deployed to"));
        }
        "may_read" => assert!(!log.result_text().contains("a.txt")),
        "phase_start" | "phase_end" => {
            let step = json!({ "phase": "Build", "status": "done" });
            assert_eq!(log.named("plan")[1]["steps"], json!([step]));
        }
        "compact" => {
            let session = tested.session("s1");
            let reply = session.command("compact", "").await.unwrap();
            assert_has(reply.text.unwrap(), "Not compacted");
            assert_eq!(session.history().await.unwrap().len(), 4);
        }
        "fence" => assert_has(log.result_text(), r#""failed":"faulty""#),
        "greeting" => assert_has(log.result_text(), "`faulty` failed at greeting"),
        _ => {}
    }
}
