//! Scripts and processes have the same methods, and describe their tools in the same words.

use tenon_agent::{
    Audience, Decision, Returns, ToolKind, ToolProfile,
    kit::{host_api::METHODS, serving::Web},
};

use super::fixture::*;

in_scripts_and_processes! {
    every_method_gives_the_same_result
    a_tool_asks_its_user_and_goes_on_with_the_answers
    a_wrong_call_is_told_what_is_wrong
    a_tool_describes_itself
    a_wrong_description_stops_the_load
}

/// The guest `prober` has the tool `probe`, with these options. It makes the calls that it is
/// given, each a method's name and its parameters, and gives their results or errors.
async fn prober(fixture: Fixture, options: Value) -> Result<TestAgent, String> {
    let table = json!({ "options": options });
    fixture.load("prober", "prober", table).await?.build()
}

fn probe(calls: impl IntoIterator<Item = Value>) -> Turn {
    Turn::call("probe", json!({ "calls": Value::from_iter(calls) }))
}

async fn every_method_gives_the_same_result(language: Language) {
    // A method, its parameters, a JSON pointer into its result, and what stands there.
    let cases = json!([
        ["state_set", { "scope": "user", "key": "a", "value": [1] }, "", null],
        ["state_get", { "scope": "user", "key": "a" }, "", [1]],
        ["state_get", { "key": "a" }, "", null],
        ["state_swap", { "key": "n", "old": null, "new": 1 }, "", true],
        ["state_swap", { "key": "n", "old": 5, "new": 6 }, "", false],
        ["state_swap", { "scope": "user", "key": "a", "old": [1], "new": null }, "", true],
        ["state_keys", { "scope": "user" }, "", []],
        ["state_keys", {}, "", ["n"]],
        ["state_remove", { "key": "n" }, "", null],
        ["state_keys", {}, "", []],
        ["scratch_get", { "key": "k" }, "", null],
        ["scratch_set", { "key": "k", "value": { "a": 1 } }, "", null],
        ["scratch_get", { "key": "k" }, "", { "a": 1 }],
        ["record", { "kind": "note", "data": 7 }, "", null],
        ["records", { "kind": "note" }, "", [7]],
        ["run_info", {}, "/session", "s1"],
        ["history", {}, "/0/role", "user"],
        ["history", { "last": 1 }, "/0/role", "assistant"],
        ["history", { "last": 0 }, "", []],
        ["call_tool", { "name": "deploy", "args": { "target": "test" } }, "/text", "deployed to test"],
        ["call_tool", { "name": "deploy" }, "/status", "invalid"],
        ["generate", { "prompt": "A word?" }, "/text", "Mortise"],
        ["dispatch", { "point": "draft", "event": { "n": 1 } }, "/event", { "n": 1 }],
        ["log", { "level": "debug", "message": "probing" }, "", null],
        ["progress", { "text": "half" }, "", null],
        ["emit", { "name": "probed", "fields": { "n": 2 } }, "", null],
        ["broadcast", { "channel": "news", "data": 3 }, "", null],
        ["wake", { "text": "Up." }, "/outcome", null],
        ["notify", { "text": "Probed." }, "", null],
        ["set_status", { "text": "probing" }, "", null],
    ]);
    let cases = cases.as_array().unwrap();
    // These wait for a person, and have a test of their own.
    let others = ["confirm", "choose", "ask_text"];
    for method in METHODS.iter().filter(|it| !others.contains(&it.name)) {
        let is_tried = cases.iter().any(|case| case[0] == method.name);
        assert!(is_tried, "no case for `{}`", method.name);
    }
    let calls = cases.iter().map(|case| json!([case[0], case[1]]));
    let fixture = language.fixture([probe(calls), Turn::text("Mortise"), done()]);
    let tested = prober(fixture, json!({})).await.unwrap();
    let (_, web) = tested.agent.contributions::<Web>().next().unwrap();
    let mut news = web.subscribe();
    let log = tested.say("Go.").await;

    let results: Vec<Value> = serde_json::from_str(&log.result_text()).unwrap();
    assert_eq!(results.len(), cases.len());
    for (case, result) in cases.iter().zip(&results) {
        let found = result.pointer(case[2].as_str().unwrap());
        assert_eq!(found, Some(&case[3]), "{case}: {result}");
        let mut methods = METHODS.iter();
        let method = methods.find(|method| case[0] == method.name).unwrap();
        assert!(
            jsonschema::is_valid(&method.params_schema(), &case[1]),
            "{case}"
        );
        assert!(
            jsonschema::is_valid(&method.result_schema(), result),
            "{case}: {result}"
        );
    }
    assert_eq!(log.named("tool_progress")[0]["text"], "half");
    assert_eq!(log.named("probed")[0]["n"], 2);
    assert_eq!(*news.try_recv().unwrap().data, 3);
}

async fn a_tool_asks_its_user_and_goes_on_with_the_answers(language: Language) {
    let calls = [
        json!(["confirm", { "text": "Sure?" }]),
        json!(["choose", { "text": "Where?", "choices": ["here", "there"] }]),
        json!(["ask_text", { "text": "Why?" }]),
    ];
    let fixture = language.fixture([probe(calls), done()]);
    let tested = prober(fixture, json!({})).await.unwrap();
    let session = tested.session("s1");
    let mut log = tested.say("Go.").await;
    for (text, decision) in [
        ("Sure?", Decision::approve("ann")),
        ("Where?", Decision::answer("ann", "there")),
        ("Why?", Decision::answer("ann", "因为")),
    ] {
        let request = &log.end.approvals[0];
        assert_eq!(request.question.as_ref().unwrap().text, text);
        session.decide(&request.id, decision).await.unwrap();
        log = finish(&session, session.resume()).await;
    }
    let answers: Value = serde_json::from_str(&log.result_text()).unwrap();
    assert_eq!(answers, json!([true, "there", "因为"]));
}

async fn a_wrong_call_is_told_what_is_wrong(language: Language) {
    let cases = json!([
        ["state_get", { "scope": "usr", "key": "k" }, "did you mean `user`?"],
        ["state_get", { "key": 1 }, "key: invalid type"],
        ["history", { "last": -1 }, "last: invalid value"],
        ["generate", { "purpose": "none" }, "give a `prompt`, or `messages`"],
        ["log", { "level": "eror", "message": "" }, "did you mean `error`?"],
        ["emit", { "name": "nothing" }, "no extension defines"],
        ["broadcast", { "channel": "new", "data": 1 }, "did you mean `news`?"],
    ]);
    let cases = cases.as_array().unwrap();
    let calls = cases.iter().map(|case| json!([case[0], case[1]]));
    let tested = prober(language.fixture([probe(calls), done()]), json!({})).await;
    let log = tested.unwrap().say("Go.").await;
    let errors: Vec<String> = serde_json::from_str(&log.result_text()).unwrap();
    assert_eq!(errors.len(), cases.len());
    for (case, error) in cases.iter().zip(errors) {
        assert_has(error, case[2].as_str().unwrap());
    }
}

async fn a_tool_describes_itself(language: Language) {
    let full = ToolProfile::new(ToolKind::RunsCommands)
        .title("Probe")
        .summary("makes {calls}")
        .returns(Returns::Matches)
        .audience(Audience::Everyone);
    for profile in [ToolProfile::default(), full] {
        let tested = prober(language.fixture([]), json!(profile)).await.unwrap();
        assert_eq!(json!(tested.agent.tool_profile("probe")), json!(profile));
    }
}

async fn a_wrong_description_stops_the_load(language: Language) {
    for (options, expected) in [
        (
            json!({ "kind": "shell" }),
            "kind: unknown variant `shell`, expected one of `reads_files`",
        ),
        (
            json!({ "audience": "all" }),
            "audience: unknown variant `all`",
        ),
        (json!({ "returns": true }), "returns: invalid type"),
        (json!({ "titel": "Probe" }), "did you mean `title`?"),
        (json!({ "title": "Two\nlines" }), "title: expected one line"),
        (
            json!({ "summary": "{cals}" }),
            "no parameter `cals`; did you mean `calls`?",
        ),
    ] {
        let loaded = prober(language.fixture([]), options).await;
        assert_has(loaded.err().unwrap(), expected);
    }
}
