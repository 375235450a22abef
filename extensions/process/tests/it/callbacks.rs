//! What a process can ask of the host, and with which token.

use std::time::Duration;

use serde_json::{Value, json};
use tenon_core::{
    Agent, RunOptions, Scope,
    testing::{ScriptedModel, Turn},
};
use tenon_kit::point::MayRead;

use crate::support::{Fixture, PATIENCE, assert_has, call, run_steps, until};

async fn tool_names(agent: &Agent) -> Vec<String> {
    let tools = agent.standalone(RunOptions::default()).tools().await;
    let tools = tools.unwrap().into_iter();
    tools
        .map(|tool| format!("{}:{}", tool.name, tool.description))
        .filter(|name| !name.starts_with("work"))
        .collect()
}

#[tokio::test]
async fn state_is_kept_swapped_and_removed() {
    let fixture = Fixture::with_steps_tool();
    let outcomes = run_steps(
        &fixture.agent().await,
        json!([
            ["call", "state_swap", { "key": "n", "old": null, "new": 1 }],
            ["call", "state_swap", { "key": "n", "old": 5, "new": 6 }],
            ["notify", "state_set", { "key": "键", "value": [2] }],
            ["call", "state_get", { "key": "键" }],
            ["call", "state_get", { "key": "键", "scope": "user" }],
            ["notify", "state_remove", { "key": "键" }],
            ["call", "state_keys", {}],
        ]),
    )
    .await;
    assert_eq!(outcomes, json!([true, false, [2], null, ["n"]]));
}

#[tokio::test]
async fn without_a_token_only_the_agents_state_and_the_log_work() {
    let fixture = Fixture::with_steps_tool();
    let outcomes = run_steps(
        &fixture.agent().await,
        json!([
            ["notify", "state_set", { "token": null, "scope": "agent", "key": "k", "value": 1 }],
            ["call", "state_get", { "scope": "agent", "key": "k" }],
            ["call", "log", { "token": null, "message": "hello" }],
            ["call", "state_get", { "token": null, "key": "k" }],
            ["call", "call_tool", { "token": null, "name": "work" }],
        ]),
    )
    .await;
    assert_eq!((&outcomes[0], &outcomes[1]), (&json!(1), &Value::Null));
    assert_has(&outcomes[2], "no session here");
    assert_eq!(outcomes[3]["code"], -32001);
}

#[tokio::test]
async fn a_stale_or_foreign_token_is_refused() {
    let fixture = Fixture::with_steps_tool();
    let other = Fixture::with_steps_tool();
    let agent = fixture.agent().await;
    let other_agent = other.agent().await;
    run_steps(&agent, json!([])).await;
    let stale = fixture.receives("tool").await["token"].clone();
    // The other process's first request has the same number.
    for agent in [&other_agent, &agent] {
        let outcomes = run_steps(agent, json!([["call", "state_keys", { "token": stale }]])).await;
        assert_eq!(outcomes[0]["code"], -32001);
    }
}

#[tokio::test]
async fn a_wrong_callback_is_told_what_is_wrong() {
    let fixture = Fixture::with_steps_tool();
    let outcomes = run_steps(
        &fixture.agent().await,
        json!([
            ["call", "state_gte", {}],
            ["call", "state_get", { "kye": "k" }],
            ["notify", "emit", { "name": "nothing" }],
        ]),
    )
    .await;
    assert_has(&outcomes[0], "did you mean `state_get`?");
    assert_has(&outcomes[1], "did you mean `key`?");
    assert_has(
        fixture.failure("callback").await.error,
        "no extension defines an event",
    );
}

#[tokio::test]
async fn callbacks_stay_within_the_trust_level() {
    let fixture = Fixture::new(json!({ "hooks": ["context"] })).on(
        "context",
        json!([
            ["call", "call_tool", { "name": "work" }],
            ["call", "tools_changed", { "tools": ["new"] }],
            ["call", "generate", { "prompt": "Sum up.", "purpose": "summary" }],
        ]),
    );
    fixture.manifest("trust = 'contribute'");
    fixture
        .agent()
        .await
        .session("s1")
        .run("Go.")
        .await
        .unwrap();
    let outcomes = &fixture.notes("outcomes")[0];
    assert_eq!(
        [&outcomes[0]["code"], &outcomes[1]["code"]],
        [-32002, -32002]
    );
    assert_eq!(outcomes[2]["text"], "Done.");
}

#[tokio::test]
async fn a_nested_call_passes_the_processs_own_guard() {
    let fixture = Fixture::new(json!({ "hooks": ["tool_gate"], "tools": ["do"] }));
    let outcomes = run_steps(
        &fixture.agent().await,
        json!([["call", "call_tool", { "name": "work" }]]),
    )
    .await;
    assert_has(&outcomes[0]["text"], "the secret");
    let gated: Vec<_> = fixture
        .received("hook")
        .iter()
        .map(|it| it["event"]["name"].clone())
        .collect();
    assert_eq!(gated, ["do", "work"]);
}

#[tokio::test]
async fn a_hooks_clock_stops_while_a_callback_is_served() {
    /// Takes long.
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Slow {}
    let slow = tenon_core::tool("slow", async |_: Slow| {
        tokio::time::pause();
        tokio::time::advance(PATIENCE * 2).await;
        tokio::time::sleep(Duration::from_millis(50)).await;
        tokio::time::resume();
        Ok("slept")
    });
    let steps =
        json!([["call", "call_tool", { "name": "slow" }], ["reply", { "answer": "In time." }]]);
    let fixture = Fixture::new(json!({ "hooks": ["input"] })).on("input", steps);
    let agent = fixture.builder().await.with_tool(slow).build().unwrap();
    assert_eq!(
        agent.session("s1").run("Go.").await.unwrap().text,
        "In time."
    );
}

#[tokio::test]
async fn a_tool_reaches_its_run() {
    let fixture = Fixture::new(json!({
        "tools": ["do"], "emits": ["counted"], "events": ["counted", "tool_progress"], "hooks": ["may_read"],
    }))
    .on("may_read", json!([["reply", { "deny": "private" }]]));
    let steps = json!([
        ["notify", "progress", { "text": "half" }],
        ["notify", "emit", { "name": "counted", "fields": { "n": 3 } }],
        ["notify", "record", { "kind": "note", "data": 1 }],
        ["call", "records", { "kind": "note" }],
        ["call", "history", {}],
        ["call", "dispatch", { "point": "may_read", "event": { "path": "/x" } }],
    ]);
    let model = ScriptedModel::new([
        Turn::call("do", json!({ "steps": steps })),
        Turn::text("Done."),
    ]);
    let builder = fixture.builder().await.model(model);
    let agent = builder
        .install(|ext| _ = ext.define::<MayRead>())
        .build()
        .unwrap();
    agent.session("s1").run("Go.").await.unwrap();
    agent.shutdown().await;
    let outcomes = &fixture.notes("outcomes")[0];
    assert_eq!(outcomes[0], json!([1]));
    assert_eq!(outcomes[1][0]["parts"][0]["text"], "Go.");
    assert_eq!(outcomes[2]["outcome"], "guest");
    let events = fixture.received("event");
    assert_eq!(
        (&events[0]["event"]["text"], &events[1]["event"]["n"]),
        (&json!("half"), &json!(3))
    );
}

#[tokio::test]
async fn an_events_token_reaches_its_sessions_state_even_at_shutdown() {
    let steps = json!([["call", "state_keys", {}], ["call", "state_set", { "key": "seen", "value": true }]]);
    let fixture =
        Fixture::new(json!({ "events": ["run_end"], "channels": ["c"] })).on("run_end", steps);
    let agent = fixture.agent().await;
    let (host, _) = agent
        .contributions::<tenon_kit::serving::Web>()
        .next()
        .unwrap();
    agent.session("s1").run("Go.").await.unwrap();
    agent.shutdown().await;
    let seen = host.state(Scope::Session, "s1").get("seen").await;
    assert_eq!(seen.unwrap(), Some(true));
}

#[tokio::test]
async fn a_replay_changes_no_state_with_or_without_a_token() {
    let fixture = Fixture::new(json!({ "hooks": ["input"], "tools": ["do"] })).on(
        "input",
        json!([
            ["call", "state_set", { "scope": "agent", "key": "a", "value": 1 }],
            ["call", "state_set", { "scope": "agent", "key": "b", "value": 1, "token": null }],
        ]),
    );
    let agent = fixture.agent().await;
    let event = json!({ "text": "Go.", "attachments": [] });
    agent
        .rehearsal("s1")
        .dispatch("input", &event)
        .await
        .unwrap();
    assert_eq!(
        until(|| fixture.notes("outcomes").pop()).await,
        json!([null, null])
    );
    let keys = run_steps(
        &agent,
        json!([["call", "state_keys", { "scope": "agent" }]]),
    )
    .await;
    assert_eq!(keys, json!([[]]));
}

#[tokio::test]
async fn a_changed_tool_list_holds_from_the_next_listing() {
    let fixture = Fixture::new(json!({ "tools": ["do", "old", "kept"] }));
    let agent = fixture.agent().await;
    let tools = json!(["do", { "name": "kept", "description": "Reworded." }, "new"]);
    run_steps(
        &agent,
        json!([["notify", "tools_changed", { "tools": tools }]]),
    )
    .await;
    assert_eq!(tool_names(&agent).await, ["do:", "kept:Reworded.", "new:"]);
    assert!(!call(&agent, "new", json!({})).await.is_error);
    assert!(call(&agent, "old", json!({})).await.is_error);
}
