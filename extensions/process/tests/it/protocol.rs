//! What a process can declare, and what it is then sent.

use serde_json::{Value, json};
use tenon_core::{
    CallStatus, Outcome,
    point::{ToolGate, Verdict},
    testing::{ScriptedModel, Turn},
};

use crate::support::{Fixture, assert_has, call, run_steps, work};

#[tokio::test]
async fn a_guard_sees_the_call_and_denies_it() {
    let fixture = Fixture::guard(json!([["reply", { "deny": "不行" }]]));
    let model = ScriptedModel::new([
        Turn::call("work", json!({ "a": "一\n二" })),
        Turn::text("Oh."),
    ]);
    let agent = fixture
        .builder()
        .await
        .model(model.clone())
        .build()
        .unwrap();
    agent.session("s1").run("Go.").await.unwrap();
    assert_has(model.requests()[1].messages.last().unwrap().text(), "不行");
    let params = fixture.receives("hook").await;
    let keys: Vec<_> = params.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["point", "event", "token"]);
    assert_eq!(params["event"]["args"], json!({ "a": "一\n二" }));
    assert_eq!(params["event"]["run"]["session"], "s1");
}

#[tokio::test]
async fn every_point_can_be_hooked_and_null_passes() {
    let points = Fixture::new(Value::Null).agent().await.points();
    let names: Vec<_> = points.iter().map(|point| point.name.as_str()).collect();
    let fixture = Fixture::new(json!({ "hooks": names }));
    let model = ScriptedModel::new([Turn::call("work", json!({})), Turn::text("Done.")]);
    let agent = fixture.builder().await.model(model).build().unwrap();
    assert_eq!(agent.session("s1").run("Go.").await.unwrap().text, "Done.");
    let asked = fixture.received("hook");
    let only_on_trouble = ["model_failed", "approval", "recover"];
    for name in names.into_iter().filter(|n| !only_on_trouble.contains(n)) {
        assert!(asked.iter().any(|hook| hook["point"] == name), "{name}");
    }
    assert_eq!(fixture.failures(), []);
}

#[tokio::test]
async fn hooks_take_their_declared_places_and_times() {
    let fixture = Fixture::new(json!({ "tools": null, "hooks": [
        { "point": "tool_gate", "name": "c", "always": true, "priority": 0, "timeout": "90s" },
        { "point": "tool_gate", "name": "b", "priority": null },
        { "point": "tool_gate", "name": "a", "priority": -1, "timeout": 100.5 },
    ] }));
    let agent = fixture.agent().await;
    work(&agent).await;
    let order: Vec<_> = fixture
        .received("hook")
        .iter()
        .map(|hook| hook["name"].clone())
        .collect();
    assert_eq!(order, ["a", "b", "c"]);
    let gate = agent
        .points()
        .into_iter()
        .find(|point| point.name == "tool_gate");
    let times: Vec<_> = gate
        .unwrap()
        .hooks
        .iter()
        .map(|hook| hook.timeout_ms)
        .collect();
    assert_eq!(times, [Some(100_500), None, Some(90_000)]);
}

#[tokio::test]
async fn a_wrong_declaration_stops_the_start_and_says_where() {
    for (declare, expected) in [
        (
            json!({ "hook": [] }),
            "unknown key `hook`; did you mean `hooks`?",
        ),
        (
            json!({ "hooks": [{ "point": "input", "timeout": -1 }] }),
            "hooks.0.timeout",
        ),
        (
            json!({ "tools": ["a", "a"] }),
            "the tool `a` is declared twice",
        ),
        (json!({ "protocol": 2 }), "protocol 2"),
        (json!({ "routes": ["items"] }), "`GET items` is not a route"),
        (
            json!({ "pages": [{ "name": "p", "iframe": "../x" }] }),
            "not in the extension's folder",
        ),
        (json!([]), "expected an object"),
    ] {
        assert_has(Fixture::new(declare).start().await.unwrap_err(), expected);
    }
}

#[tokio::test]
async fn an_unknown_name_or_too_little_trust_fails_the_build() {
    for (trust, declare, expected) in [
        (
            "intercept",
            json!({ "hooks": ["tool_gaet"] }),
            "did you mean `tool_gate`?",
        ),
        (
            "intercept",
            json!({ "events": ["run_ned"] }),
            "did you mean `run_end`?",
        ),
        (
            "intercept",
            json!({ "tools": ["work"] }),
            "has a tool `work` too",
        ),
        (
            "contribute",
            json!({ "hooks": ["tool_gate"] }),
            "trust level `intercept`",
        ),
        (
            "contribute",
            json!({ "tools": ["t"] }),
            "trust level `intercept`",
        ),
        (
            "observe",
            json!({ "commands": ["c"] }),
            "trust level `contribute`",
        ),
        (
            "observe",
            json!({ "routes": ["/"] }),
            "trust level `contribute`",
        ),
    ] {
        let fixture = Fixture::new(declare);
        fixture.manifest(&format!("trust = '{trust}'"));
        assert_has(fixture.builder().await.build().unwrap_err(), expected);
    }
}

#[tokio::test]
async fn settings_that_the_process_never_saw_fail_the_build() {
    let mut fixture = Fixture::new(Value::Null);
    fixture.table = json!({});
    let built = fixture
        .builder()
        .await
        .config("guest", json!({ "limit": 3 }))
        .build();
    assert_has(built.unwrap_err(), "ext.guest.limit");
}

#[tokio::test]
async fn a_tool_gives_text_parts_or_an_error() {
    let fixture = Fixture::with_steps_tool();
    let agent = fixture.agent().await;
    let parts = json!([{ "type": "text", "text": "一" }]);
    for (step, text, is_error) in [
        (json!(["reply", { "content": "plain" }]), "plain", false),
        (
            json!(["reply", { "content": parts, "is_error": true }]),
            "一",
            true,
        ),
        (json!(["fail", "no such city"]), "no such city", true),
        (
            json!(["reply", { "contnet": "x" }]),
            "its result is wrong",
            true,
        ),
    ] {
        let result = call(&agent, "do", json!({ "steps": [step] })).await;
        assert_has(result.content.text(), text);
        assert_eq!(result.is_error, is_error);
    }
}

#[tokio::test]
async fn a_tool_that_requires_approval_waits_for_it() {
    let fixture = Fixture::new(json!({ "tools": [{ "name": "do", "requires_approval": true }] }));
    let model = ScriptedModel::new([Turn::call("do", json!({}))]);
    let agent = fixture.builder().await.model(model).build().unwrap();
    let end = agent.session("s1").run("Go.").await.unwrap();
    assert_eq!(
        (end.outcome, fixture.received("tool").len()),
        (Outcome::Waiting, 0)
    );
}

#[tokio::test]
async fn gates_see_declared_effects_by_where_they_really_lead() {
    let declare = json!({ "tools": [{ "name": "do", "effects": true }] });
    for (effects, expected) in [
        (json!({ "writes": ["/no/such/../file"] }), "[\"/no/file\"]"),
        (json!({ "write": ["/x"] }), "did you mean `writes`?"),
    ] {
        let fixture = Fixture::new(declare.clone()).on("effects", json!([["reply", effects]]));
        let gate = async |call: &ToolGate| Ok(Verdict::deny(format!("{:?}", call.effects.writes)));
        let agent = fixture.builder().await.on(gate).build().unwrap();
        assert_has(call(&agent, "do", json!({})).await.content.text(), expected);
    }
}

#[tokio::test]
async fn calls_are_in_flight_side_by_side_in_one_process() {
    let fixture = Fixture::with_steps_tool();
    let agent = fixture.agent().await;
    let second = async {
        fixture.receives("tool").await;
        run_steps(&agent, json!([["release"]])).await
    };
    let (first, _) = tokio::join!(call(&agent, "do", json!({ "steps": [["defer"]] })), second);
    assert_eq!(
        (&*first.content.text(), first.status),
        ("late", CallStatus::Ran)
    );
    assert_eq!(fixture.notes("pids").len(), 1);
}

#[tokio::test]
async fn a_command_gets_the_rest_of_the_line() {
    let fixture =
        Fixture::new(json!({ "commands": [{ "name": "review", "description": "Reviews." }] }))
            .on("command", json!([["reply", { "prompt": "Review it." }]]));
    let reply = fixture
        .agent()
        .await
        .session("s1")
        .command("review", "src 中")
        .await;
    assert_eq!(reply.unwrap().prompt.as_deref(), Some("Review it."));
    let params = fixture.receives("command").await;
    assert_eq!(
        (&params["name"], &params["args"]),
        (&json!("review"), &json!("src 中"))
    );
}

#[tokio::test]
async fn only_the_declared_events_arrive_in_order_before_shutdown() {
    let some = ["loaded", "run_end", "unloading"];
    for (events, expected) in [(&some[..], &some[..]), (&[], &[])] {
        let fixture = Fixture::new(json!({ "events": events }));
        let agent = fixture.agent().await;
        agent.session("s1").run("Go.").await.unwrap();
        agent.shutdown().await;
        let seen: Vec<_> = fixture
            .received("event")
            .iter()
            .map(|it| it["event"]["type"].clone())
            .collect();
        assert_eq!(seen, expected);
        assert_eq!(
            fixture.notes("received").pop().unwrap()["method"],
            "shutdown"
        );
    }
}

#[tokio::test]
async fn a_follower_has_every_entry_by_shutdown() {
    let fixture = Fixture::new(json!({ "follow": true }));
    let agent = fixture.agent().await;
    let session = agent.session("s1");
    session.run("Go.").await.unwrap();
    agent.shutdown().await;
    let batches = fixture.received("follow");
    let followed = batches
        .iter()
        .flat_map(|it| it["entries"].as_array().unwrap().clone());
    assert_eq!(
        json!(followed.collect::<Vec<_>>()),
        json!(session.entries().await.unwrap())
    );
}
