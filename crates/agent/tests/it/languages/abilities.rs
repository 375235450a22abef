//! The order of a chain, and all that is not a hook: events, tools, commands, config, state, trust.

use std::time::{Duration, Instant};

use tenon_agent::{Scope, User, journal::Record, store::Space};

use super::fixture::*;

in_every_language! {
    priority_decides_and_ties_keep_load_order
    last_skips_the_rest_but_not_those_that_always_run
    a_tool_is_checked_configured_and_shows_progress
    a_tool_fails_or_waits_for_approval
    a_tools_own_calls_pass_the_gates
    a_tool_asks_the_model_for_a_purpose_of_its_own
    an_unknown_setting_stops_the_load
    state_is_kept_for_each_session_user_and_agent
    a_command_gets_its_line_and_keeps_records
    observers_get_their_events_in_order_and_followers_the_journal
    others_hook_an_extensions_point_and_observe_its_event
    a_script_hooks_that_point_too
    registering_above_the_trust_level_stops_the_load
    a_callback_above_the_trust_level_fails
}

async fn marked(language: Language, markers: Value) -> (TestAgent, RunLog) {
    let mut fixture = language.fixture([done()]);
    for table in markers.as_array().unwrap() {
        let name = table["mark"].as_str().unwrap();
        fixture = fixture.load("marker", name, table.clone()).await.unwrap();
    }
    let tested = fixture.build().unwrap();
    let log = tested.say("-").await;
    (tested, log)
}

async fn priority_decides_and_ties_keep_load_order(language: Language) {
    let markers = json!([
        { "mark": "e", "priority": -5, "always": true },
        { "mark": "d", "priority": 11 },
        { "mark": "c" },
        { "mark": "b", "priority": 10 },
        { "mark": "a", "priority": -1 },
    ]);
    assert_eq!(marked(language, markers).await.0.sent(), ["-acbde"]);
}

async fn last_skips_the_rest_but_not_those_that_always_run(language: Language) {
    let markers = json!([
        { "mark": "a", "last": true },
        { "mark": "b" },
        { "mark": "c", "always": true },
    ]);
    let (tested, log) = marked(language, markers).await;
    assert_eq!(tested.sent(), ["-ac"]);
    let hooks = log.records.iter().filter_map(|record| match record {
        Record::Hook(hook) if hook.point == "input" => {
            Some(json!([hook.extension, hook.keys, hook.skipped]))
        }
        _ => None,
    });
    let expected = json!([["a", ["text", "last"], ["b"]], ["c", ["text"], []]]);
    assert_eq!(Value::from_iter(hooks), expected);
}

async fn toolkit(language: Language, turns: impl IntoIterator<Item = Turn>) -> Fixture {
    language.fixture(turns).with("toolkit", json!({})).await
}

fn call(tool: &str, name: impl Into<Value>) -> Turn {
    Turn::call(tool, json!({ "name": name.into() }))
}

/// Waits for a key of the extension's, for the session `s1` or for the agent, to hold `expected`.
async fn wait_for_state(
    tested: &TestAgent,
    extension: &str,
    scope: Scope,
    key: &str,
    expected: Value,
) {
    let owner = if scope == Scope::Agent { "suite" } else { "s1" };
    let space = Space::new(scope, owner, extension);
    let start = Instant::now();
    loop {
        let kept = tested.agent.store().state(&space, key).await.unwrap();
        if kept == Some(expected.to_string()) {
            return;
        }
        assert!(start.elapsed() < PATIENCE, "{key} is {kept:?}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

async fn a_tool_is_checked_configured_and_shows_progress(language: Language) {
    let fixture = language.fixture([call("greet", 7), call("greet", "小明"), done()]);
    let fixture = fixture.with("toolkit", json!({ "greeting": "你好" })).await;
    let tested = fixture.build().unwrap();
    let log = tested.say("Go.").await;
    let tools = tested.requests().remove(0).tools;
    let greet = tools.iter().find(|tool| tool.name == "greet").unwrap();
    assert_eq!(greet.description, "Greets somebody.");
    assert_eq!(log.named("tool_result")[0]["status"], "invalid");
    assert_eq!(log.result_text(), "你好, 小明!");
    assert_eq!(log.named("tool_progress")[0]["text"], "clearing my throat");
    let is_start = |record: &Record| matches!(record, Record::CallStarted { .. });
    assert!(!log.records.iter().any(is_start), "it is read-only");
}

async fn a_tool_fails_or_waits_for_approval(language: Language) {
    let turns = ["broken", "risky"].map(|name| Turn::call(name, json!({})));
    let tested = toolkit(language, turns).await.build().unwrap();
    let log = tested.say("Go.").await;
    assert!(log.result().is_error);
    assert_has(log.result_text(), "out of order");
    assert_eq!(log.end.approvals[0].name, "risky");
}

async fn a_tools_own_calls_pass_the_gates(language: Language) {
    let fixture = toolkit(
        language,
        [call("relay", "test"), call("relay", "moon"), done()],
    )
    .await;
    let tested = fixture.with("house", json!({})).await.build().unwrap();
    let log = tested.say("Go.").await;
    assert_eq!(tested.sent()[2], "deployed to test");
    assert!(log.result().is_error);
    assert_has(log.result_text(), "too far");
    assert_eq!(log.named("tool_call")[1]["caller"], "toolkit");
    assert_eq!(tested.deployed(), ["test"]);
}

async fn a_tool_asks_the_model_for_a_purpose_of_its_own(language: Language) {
    let turns = [Turn::call("muse", json!({})), Turn::text("Mortise"), done()];
    let tested = toolkit(language, turns).await.build().unwrap();
    assert_eq!(tested.say("Go.").await.result_text(), "Mortise");
    let own = &tested.requests()[1];
    assert_eq!(
        (&*own.purpose, &*own.messages[0].text()),
        ("musing", "A word?")
    );
}

async fn an_unknown_setting_stops_the_load(language: Language) {
    let fixture = language.fixture([]);
    let table = json!({ "greting": "Hi" });
    let loaded = fixture.load("toolkit", "toolkit", table).await;
    let error = loaded.and_then(Fixture::build).err().unwrap();
    assert_has(&error, "toolkit");
    assert_has(&error, "unknown key `greting`");
}

async fn state_is_kept_for_each_session_user_and_agent(language: Language) {
    let tested = toolkit(language, []).await.build().unwrap();
    for (session, user, counts) in [
        ("s1", "ann", "1 1 1"),
        ("s1", "ann", "2 2 2"),
        ("s2", "ann", "1 3 3"),
        ("s3", "bo", "1 1 4"),
    ] {
        let session = tested.session(session).user(User::new(user));
        let reply = session.command("visit", "").await.unwrap();
        assert_eq!(reply.text.unwrap(), counts);
    }
}

async fn a_command_gets_its_line_and_keeps_records(language: Language) {
    let tested = toolkit(language, []).await.build().unwrap();
    let session = tested.session("s1");
    session.command("note", "milk").await.unwrap();
    let reply = json!(session.command("note", "绿茶 too").await.unwrap());
    let expected = json!({ "text": "2 kept", "prompt": "Remember 绿茶 too." });
    assert_eq!(reply, expected);
}

async fn observers_get_their_events_in_order_and_followers_the_journal(language: Language) {
    let fixture = toolkit(language, [deploy("test"), done()]).await;
    let tested = fixture.build().unwrap();
    say(&tested.session("s1").user(User::new("ann")), "Go.").await;
    let seen = ["run_start", "tool_call", "tool_result", "run_end"];
    let seen = json!(seen.map(|name| format!("{name} for ann")));
    wait_for_state(&tested, "toolkit", Scope::Session, "seen", seen).await;
    wait_for_state(&tested, "toolkit", Scope::Agent, "s1", json!("Done.")).await;
}

async fn others_hook_an_extensions_point_and_observe_its_event(language: Language) {
    greets(language, language).await;
}

async fn a_script_hooks_that_point_too(language: Language) {
    greets(language, Language::Rhai).await;
}

async fn greets(defining: Language, hooking: Language) {
    // The hook loads before its point is defined.
    let fixture = hooking.fixture([call("greet", "Ann"), done()]);
    let fixture = fixture.with("polite", json!({})).await.switch_to(defining);
    let tested = fixture.with("toolkit", json!({})).await.build().unwrap();
    let log = tested.say("Go.").await;
    assert_eq!(log.result_text(), "Hello, Ann! Welcome, user.");
    assert_eq!(log.replies(), ["greeting: text"]);
    wait_for_state(&tested, "polite", Scope::Agent, "greeted", json!("Ann")).await;
}

async fn registering_above_the_trust_level_stops_the_load(language: Language) {
    let levels = ["observe", "contribute", "intercept"];
    for (uses, needs) in [
        ("event", 0),
        ("context", 1),
        ("command", 1),
        ("gate", 2),
        ("tool", 2),
    ] {
        for (level, trust) in levels.into_iter().enumerate() {
            let table = json!({ "uses": uses, "trust": trust });
            let built = language.fixture([]).with("modest", table).await.build();
            assert_eq!(built.is_ok(), level >= needs, "{uses} with {trust}");
            if let Err(error) = built {
                let why = format!("the trust level `{}`, and it has `{trust}`", levels[needs]);
                assert_has(error, &why);
            }
        }
    }
}

async fn a_callback_above_the_trust_level_fails(language: Language) {
    for (trust, deployed) in [("contribute", 0), ("intercept", 1)] {
        let table = json!({ "uses": "callback", "trust": trust });
        let fixture = language.fixture([]).with("modest", table).await;
        let tested = fixture.build().unwrap();
        match tested.session("s1").command("deploy", "").await {
            Ok(reply) => assert_eq!(reply.text.unwrap(), "deployed to test"),
            Err(error) => assert_has(error.to_string(), "takes the trust level `intercept`"),
        }
        assert_eq!(tested.deployed().len(), deployed);
    }
}
