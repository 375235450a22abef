//! The rules of a point that has no Rust type.

use tenon_agent::{Agent, RunOptions, rhai::Script, testing::ScriptedModel};

use super::fixture::{Value, assert_has, json};

const SCHEMA: &str = r#"schema: #{
    properties: #{ text: #{ type: "string" }, ready: #{ type: "boolean" } }, required: ["text"],
}"#;

fn agent(script: &str) -> Result<Agent, String> {
    let script = Script::from_text("own.rhai", script).unwrap();
    let agent = Agent::builder("a").model(ScriptedModel::new([]));
    agent.with(script).build().map_err(|why| why.to_string())
}

async fn dispatch(options: &str, hooks: &str, event: Value) -> Result<(Value, Value), String> {
    let point = format!(r#"define_point("draft", #{{ reply: ["text", "ready"], {options} }});"#);
    let run = agent(&(point + hooks))?.standalone(RunOptions::default());
    let dispatched = run.dispatch_json("draft", &event).await;
    dispatched.map_err(|why| why.to_string())
}

#[tokio::test]
async fn each_key_replaces_its_field_and_only_null_sets_nothing() {
    let hooks = r#"
        on("draft", |draft| #{ text: draft.text + "b", ready: false });
        on("draft", |draft| #{ text: draft.text + "c", ready: (), last: true });
        on("draft", || #{ text: "skipped" });"#;
    let event = json!({ "text": "a", "ready": true, "id": 1 });
    let (event, outcome) = dispatch("", hooks, event).await.unwrap();
    assert_eq!(event, json!({ "text": "abc", "ready": false, "id": 1 }));
    assert_eq!(outcome, json!({ "by": { "ready": "own", "text": "own" } }));
}

#[tokio::test]
async fn a_skipped_failure_leaves_no_half_of_its_reply() {
    let hooks = r#"
        on("draft", || #{ text: "half", ready: "yes" });
        on("draft", |draft| #{ text: draft.text + "b" });"#;
    let options = format!(r#"on_failure: "skip", {SCHEMA}"#);
    let dispatched = dispatch(&options, hooks, json!({ "text": "a" })).await;
    assert_eq!(dispatched.unwrap().0, json!({ "text": "ab" }));
}

#[tokio::test]
async fn an_event_that_does_not_fit_reaches_no_hook() {
    for (event, says) in [
        (
            json!({ "text": 1 }),
            "not an event of draft: text: 1 is not",
        ),
        (json!({}), r#""text" is a required property"#),
        (json!([]), "an event is an object"),
        (json!({ "text": "", "run": 1 }), "no field named `run`"),
    ] {
        let hooks = r#"on("draft", || { throw "reached"; });"#;
        assert_has(dispatch(SCHEMA, hooks, event).await.unwrap_err(), says);
    }
}

#[tokio::test]
async fn a_misspelt_field_fails_the_hook() {
    let hooks = r#"on("draft", |draft| #{ text: draft.txet });"#;
    let error = dispatch(SCHEMA, hooks, json!({ "text": "a" })).await;
    assert_has(error.unwrap_err(), "did you mean `text`?");
}

#[test]
fn its_hooks_are_guards_unless_their_failures_are_skipped() {
    for (rule, guards) in [("fail", 1), ("skip", 0)] {
        let script = format!(r#"define_point("p", #{{ on_failure: "{rule}" }}); on("p", || ());"#);
        assert_eq!(agent(&script).unwrap().guards().len(), guards);
    }
}

#[test]
fn a_wrong_definition_stops_the_load_at_its_line() {
    let misspelt = format!(r#""p", #{{ reply: ["txt"], {SCHEMA} }}"#);
    for (arguments, says) in [
        (r#""tool_gate""#, "there is a point `tool_gate` already"),
        (r#""run_end""#, "there is an event `run_end` already"),
        (r#""p"); define_event("p""#, "there is a point `p` already"),
        (r#""two words""#, "is not a point's name"),
        (r#""p", #{ reply: ["last"] }"#, "`last` is reserved"),
        (r#""p", #{ replies: [] }"#, "did you mean `reply`?"),
        (r#""p", #{ on_failure: "deny" }"#, "`fail` or `skip`"),
        (r#""p", #{ schema: #{ type: "text" } }"#, "schema: "),
        (&misspelt, "no field `txt`; did you mean `text`?"),
    ] {
        let error = agent(&format!("\ndefine_point({arguments});")).unwrap_err();
        assert_has(&error, "own.rhai:2:");
        assert_has(&error, says);
    }
}
