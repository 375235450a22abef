//! The typed ways to ask the core's own points, and to read what they decided.

use serde_json::{Value, json};
use tenon_core::{
    BoxError, Effects, Outcome, Output, Part, ReasonKind, Run, RunOptions, Tool, ToolKind,
    ToolProfile, User, UserMessage, async_trait, testing::Turn,
};

use crate::support::*;

/// Is redirected to the host `elsewhere`, and answers with what the gates ask about that.
struct Fetch;

#[async_trait]
impl Tool for Fetch {
    fn name(&self) -> &str {
        "fetch"
    }

    fn description(&self) -> &str {
        ""
    }

    fn parameters(&self) -> Value {
        json!({})
    }

    fn profile(&self) -> ToolProfile {
        ToolProfile::new(ToolKind::ReachesOutside)
    }

    async fn execute(&self, _: Value, run: Run) -> Result<Output, BoxError> {
        let effects = Effects::default().host("elsewhere");
        let asks = run
            .recheck(self, json!({ "path": "moved" }), effects)
            .await?;
        let asks = asks.iter().map(|ask| format!("{}: {}", ask.by, ask.reason));
        Ok(format!("{:?}", Vec::from_iter(asks)).into())
    }
}

#[tokio::test]
async fn a_recheck_gives_the_asks_or_an_error_and_the_run_goes_on() {
    let failed = "Ran!: The call did not run: the extension `gate` failed at tool_gate.";
    for (reply, expected) in [
        (Value::Null, "Ran: []"),
        (json!({ "ask": "new host" }), r#"Ran: ["gate: new host"]"#),
        (
            json!({ "deny": "not there" }),
            "Ran!: Denied by `gate`: not there",
        ),
        (json!({ "abort": "never" }), "Ran!: Denied by `gate`: never"),
        (json!({ "nonsense": true }), failed),
    ] {
        let log = Log::default();
        let seen = log.clone();
        let gate = script("gate", "tool_gate", move |call| {
            let fields = [
                &call["recheck"],
                &call["kind"],
                &call["args"]["path"],
                &call["effects"]["hosts"],
            ];
            seen.push(json!(fields));
            if call["recheck"] == true {
                reply.clone()
            } else {
                Value::Null
            }
        });
        let bench = Bench::new([call("fetch", "a"), Turn::text("done")]);
        let session = bench.agent().with_tool(Fetch).with(gate).open();
        let end = session.run("go").await.unwrap();
        assert_eq!((end.outcome, &*end.text), (Outcome::Done, "done"));
        assert_eq!(results(&session).await, [expected]);
        let checks = [
            r#"[false,"reaches_outside","a",[]]"#,
            r#"[true,"reaches_outside","moved",["elsewhere"]]"#,
        ];
        assert_eq!(log.lines(), checks);
    }
}

#[tokio::test]
async fn screening_gives_a_message_only_if_every_input_hook_lets_it_in() {
    for (reply, expected) in [
        (Value::Null, Some("hi")),
        (json!({ "text": "***" }), Some("***")),
        (json!({ "reject": "no" }), None),
        (json!({ "ignore": true }), None),
        (json!({ "answer": "hello" }), None),
        (json!({ "nonsense": true }), None),
    ] {
        let agent = Bench::new([]).agent().with(says("door", "input", reply));
        let run = agent.build().unwrap().standalone(RunOptions::default());
        let screened = run.screen_input(UserMessage::new("hi")).await.unwrap();
        assert_eq!(screened.map(|message| message.text).as_deref(), expected);
    }
}

#[tokio::test]
async fn a_reason_has_the_hooks_own_words_as_its_detail() {
    for (why, detail, message) in [
        (
            json!("closed: come back"),
            Some("closed: come back"),
            "rejected by `door`: closed: come back",
        ),
        (json!(true), None, "rejected by `door`"),
    ] {
        let door = says("door", "input", json!({ "reject": why }));
        let end = Bench::new([]).agent().with(door).open().run("hi").await;
        let reason = end.unwrap().reason.unwrap();
        assert_eq!(reason.kind, ReasonKind::Rejected);
        assert_eq!(
            (reason.detail.as_deref(), &*reason.message),
            (detail, message)
        );
    }
}

#[tokio::test]
async fn a_message_with_other_parts_keeps_its_author() {
    let session = Bench::new([Turn::text("hello")]).agent().open();
    let session = session.user(User::new("ann"));
    session.run("hi").await.unwrap();
    let history = session.history().await.unwrap();
    let changed = history[0].with_parts(vec![Part::text("bye")]);
    assert_eq!(
        told(&[changed, history[0].clone()]),
        ["ann: bye", "ann: hi"]
    );
}
