//! `docs/hooks.md` and `docs/schemas/` are generated from the types, and are true.
//!
//! To rewrite them: `TENON_UPDATE=1 cargo test -p tenon-agent reference`.

mod page;
mod schemas;

use std::{
    collections::BTreeSet,
    fs,
    path::Path,
    sync::{Arc, Mutex},
};

use serde_json::Value;
use tenon_agent::{
    AgentBuilder, BoxError, Decision, Hook, Image, Run, User, UserMessage, async_trait,
    hook::{FailureKind, JsonHook},
    journal::Record,
    model::ModelErrorKind,
    testing::{ScriptedModel, Turn},
};

use crate::support::*;

const MARKER: &str = "<!-- The rest is generated from the types. -->\n";

/// The agent of the `tenon` program, with every bundled extension.
async fn bundled(
    machine: &Machine,
    more: impl Fn(AgentBuilder) -> AgentBuilder + Send + Sync + 'static,
) -> Agent {
    let preset = "[models.main]\nbase_url = \"http://127.0.0.1:9/v1\"\nname = \"unused\"";
    machine.write("home/config.toml", preset);
    // Without a hook, the extension for command hooks defines no event.
    let hook = json!({ "matcher": "Nothing", "hooks": [{ "type": "command", "command": "true" }] });
    let hooks = json!({ "hooks": { "PreToolUse": [hook] } });
    machine.write("work/.claude/settings.json", hooks.to_string());
    let config = machine
        .setup()
        .trust(true)
        .save(false)
        .also(more)
        .read()
        .unwrap();
    config.build().await.unwrap()
}

#[tokio::test]
async fn the_reference_is_up_to_date() {
    let agent = bundled(&Machine::new(), |agent| agent).await;
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let read = |name: &str| fs::read_to_string(docs.join(name)).unwrap_or_default();
    let read = |name: &str| read(name).replace("\r\n", "\n");
    let page = read("hooks.md");
    let (head, _) = page.split_once(MARKER).expect("hooks.md has no marker");
    let schemas = schemas::of(&agent);
    let page = format!("{head}{MARKER}{}", page::of(&agent, &schemas));
    let mut files = vec![("hooks.md".to_owned(), page)];
    files.extend(
        schemas
            .files()
            .map(|(name, schema)| (format!("schemas/{name}.json"), format!("{schema:#}\n"))),
    );
    files.retain(|(name, text)| read(name) != *text);
    if std::env::var_os("TENON_UPDATE").is_some_and(|value| value == "1") {
        fs::create_dir_all(docs.join("schemas")).unwrap();
        files
            .drain(..)
            .for_each(|(name, text)| fs::write(docs.join(name), text).unwrap());
    }
    let stale: Vec<_> = files.iter().map(|(name, _)| name).collect();
    assert!(
        stale.is_empty(),
        "stale in docs/: {stale:?}. Run this test with TENON_UPDATE=1"
    );
}

type Seen = Arc<Mutex<Vec<(String, Value)>>>;

struct RecordingHook(String, Seen);

#[async_trait]
impl JsonHook for RecordingHook {
    async fn call(&self, event: Value, _: Run) -> Result<Value, BoxError> {
        let reply = match (self.0.as_str(), event["args"]["path"].as_str()) {
            ("context", _) => json!({ "instructions": "Be brief." }),
            ("recover", _) => json!({ "resume": true }),
            ("compact", _) => json!({ "summary": "Much was done." }),
            ("tool_gate", Some("broken")) => json!({ "denny": "misspelt" }),
            _ => Value::Null,
        };
        self.1.lock().unwrap().push((self.0.clone(), event));
        Ok(reply)
    }
}

/// A session that meets nearly every point and event.
fn eventful_turns() -> Vec<Turn> {
    let plan = |status| json!({ "steps": [{ "phase": "Look", "status": status }] });
    vec![
        Turn::text("Hal").and(Turn::error(ModelErrorKind::Overloaded, "busy")),
        Turn::error(ModelErrorKind::Other, "odd"),
        Turn::thinking("First a plan.").and(Turn::call("update_plan", plan("in_progress"))),
        Turn::call("grep", json!({ "pattern": "content" })).and(Turn::usage(10, 2)),
        Turn::call("read_file", json!({ "path": "broken" })),
        Turn::call("write_file", json!({ "path": "b.txt", "content": "你好" })),
        Turn::call("bash", json!({ "command": "echo made > c.txt; echo done" })),
        Turn::call("bash", json!({ "command": "true", "unconfined": true })),
        Turn::call("update_plan", plan("done")),
        Turn::text("Done."),
    ]
}

#[tokio::test]
async fn real_events_and_entries_fit_the_schemas() {
    let machine = Machine::new();
    let plain = bundled(&machine, |agent| agent).await;
    let schemas = schemas::of(&plain);
    let points = plain.points();
    let hooked = Seen::default();
    let observed = Seen::default();
    let all_points = points.clone();
    let hook_log = hooked.clone();
    let event_log = observed.clone();
    let agent = bundled(&machine, move |agent| {
        let points = all_points.clone();
        let hooked = hook_log.clone();
        let observed = event_log.clone();
        let agent = agent.default_preset("scripted");
        agent.install(move |ext| {
            ext.model("scripted", ScriptedModel::new(eventful_turns()));
            for point in points {
                let hook = RecordingHook(point.name.clone(), hooked.clone());
                // A bundled hook refuses a made-up `activate`, which ends the chain.
                let priority = if point.name == "activate" { -1 } else { 0 };
                let options = Hook::new().allow_progress().priority(priority);
                ext.on_json(&point.name, options, hook);
            }
            ext.observe(&[], move |it| {
                observed
                    .lock()
                    .unwrap()
                    .push((it.event.name().to_owned(), json!(it)));
                Ok(())
            });
        })
    });
    let agent = agent.await;
    let session = agent.session("s1").folder(machine.path("work"));
    let session = session.user(User::new("ann").with_role("admin"));
    let message = UserMessage::new("Go.").attach(Image::new("image/png", b"png"));
    let waiting = session.run(message.key("k1")).await.unwrap();
    let request = &waiting.approvals[0];
    let decision = Decision::approve("ann");
    session.decide(&request.id, decision).await.unwrap();
    assert_eq!(session.resume().await.unwrap().text, "Done.");
    session.command("compact", "").await.unwrap();
    let entries = session.entries().await.unwrap();
    // A point that takes more than a plain session gets a made-up event, through its real type.
    let is_met = |name: &String| hooked.lock().unwrap().iter().any(|(at, _)| at == name);
    let unmet = Vec::from_iter(points.iter().filter(|point| !is_met(&point.name)));
    assert!(points.len() - unmet.len() >= 19, "{unmet:?}");
    for point in unmet {
        let event = schemas::example(&schemas.points, &point.event_schema());
        let run = agent.standalone(RunOptions::default());
        run.dispatch_json(&point.name, &event).await.unwrap();
    }
    agent.shutdown().await;

    let hooked = hooked.lock().unwrap();
    for point in &points {
        let validator = validator(&schemas.points, &format!("{}_event", point.name));
        let mut events = hooked.iter().filter(|(at, _)| *at == point.name).peekable();
        assert!(events.peek().is_some(), "no `{}` came about", point.name);
        events.for_each(|(_, event)| check(&validator, event));
    }
    let observed = observed.lock().unwrap();
    let validator = jsonschema::validator_for(&schemas.events).unwrap();
    observed.iter().for_each(|(_, it)| check(&validator, it));
    let seen: BTreeSet<_> = observed.iter().map(|(name, _)| name.as_str()).collect();
    assert!(seen.len() >= 18, "only {seen:?}");
    assert!(!validator.is_valid(&json!({ "type": "text" })));
    assert!(validator.is_valid(&json!({ "type": "somebody_elses", "text": 1 })));
    let validator = jsonschema::validator_for(&schemas.journal).unwrap();
    entries.iter().for_each(|it| check(&validator, &json!(it)));
    assert!(!validator.is_valid(&json!({ "type": "step", "position": 1, "at": 1 })));
}

#[tokio::test]
async fn a_point_takes_just_the_replies_that_its_schema_does() {
    let machine = Machine::new();
    let plain = bundled(&machine, |agent| agent).await;
    let schemas = schemas::of(&plain);
    let points = plain.points();
    let reply = Arc::new(Mutex::new(Value::Null));
    let all_points = points.clone();
    let next_reply = reply.clone();
    let agent = bundled(&machine, move |agent| {
        let points = all_points.clone();
        let reply = next_reply.clone();
        agent.install(move |ext| {
            for point in points {
                let first = Hook::new().priority(i32::MIN);
                ext.on_json(&point.name, first, FixedReplyHook(reply.clone()));
            }
        })
    });
    let rehearsal = agent.await.rehearsal("s1");
    let values = json!([null, true, false, 7, -1, 7.5, "text", [], ["text"], [7], {}, { "odd": 1 },
        [{ "type": "text", "text": "a" }], { "content": "a" }, { "temperature": 1 }]);
    let mut differences = Vec::new();
    for point in points {
        let name = format!("{}_reply", point.name);
        let validator = validator(&schemas.points, &name);
        let keys = schemas.points["$defs"][&name]["properties"].as_object();
        let keys = keys.unwrap().keys().map(String::as_str).chain(["denny"]);
        for (key, value) in keys.flat_map(|key| schemas::list(&values).map(move |it| (key, it))) {
            let given = json!({ key: value });
            *reply.lock().unwrap() = given.clone();
            let event = schemas::example(&schemas.points, &point.event_schema());
            let rehearsed = rehearsal.dispatch(&point.name, &event).await.unwrap();
            let is_refused = rehearsed.records.iter().any(|record| {
                matches!(record, Record::HookFailed(it) 
                    if it.kind == FailureKind::InvalidReply && it.point == point.name)
            });
            if is_refused == validator.is_valid(&given) {
                differences.push(format!("{name} {given}"));
            }
        }
    }
    // The schema does not say that these need `ask`.
    let need_ask = [
        r#"{"human_only":true}"#,
        r#"{"user_may_answer":true}"#,
        r#"{"dangerous":true}"#,
        r#"{"always":["text"]}"#,
    ];
    assert_eq!(
        differences,
        need_ask.map(|it| format!("tool_gate_reply {it}"))
    );
}

struct FixedReplyHook(Arc<Mutex<Value>>);

#[async_trait]
impl JsonHook for FixedReplyHook {
    async fn call(&self, _: Value, _: Run) -> Result<Value, BoxError> {
        Ok(self.0.lock().unwrap().clone())
    }
}

fn validator(document: &Value, name: &str) -> jsonschema::Validator {
    let mut schema = document.clone();
    schema["$ref"] = format!("#/$defs/{name}").into();
    jsonschema::validator_for(&schema).unwrap()
}

#[track_caller]
fn check(validator: &jsonschema::Validator, value: &Value) {
    if let Err(error) = validator.validate(value) {
        panic!("at {}: {error}\nin {value:#}", error.instance_path());
    }
}
