use tenon_core::testing::{ScriptedModel, Turn};
use tenon_rhai::Script;

use crate::support::*;

const NOTES: &str = r#"
    fn note(what) { state_update("agent", "notes", |all| (all ?? []) + [what]); }
    command("notes", "", || state_get("agent", "notes"));
"#;

async fn assert_notes(agent: &tenon_core::Agent, expected: &str) {
    let count = |notes: &str| serde_json::from_str::<Vec<String>>(notes).map_or(0, |all| all.len());
    eventually(async || count(&say(agent, "other", "notes").await) >= count(expected)).await;
    assert_eq!(say(agent, "other", "notes").await, expected);
}

#[tokio::test]
async fn events_come_in_order_with_their_run() {
    let agent = agent(&format!(
        r#"{NOTES}
        on("run_end", |end| note(`${{end.outcome}} ${{end.reason ?? "-"}} ${{state_get("k")}}`));
        on("text", |event| note(event.type + " " + event.text));
        on("run_start", |event| {{ state_set("k", event.run.user); note(event.session) }});
        on("loaded", || note("loaded"));
        "#
    ));
    agent.session("s").run("hi").await.unwrap();
    assert_notes(&agent, r#"["loaded","s","text ok","done - user"]"#).await;
}

#[tokio::test]
async fn a_failing_observer_is_reported_and_changes_nothing() {
    let agent = agent(&format!(
        r#"on("run_end", |end| end.txet);
        on("run_end", || note("next"));
        on("hook_failed", |failure| note(failure.error));{NOTES}"#
    ));
    assert_eq!(agent.session("s").run("hi").await.unwrap().text, "ok");
    let error = "dir/demo.rhai:1:24: there is no field `txet`; did you mean `text`?";
    assert_notes(&agent, &format!(r#"["next","{error}"]"#)).await;
}

#[tokio::test]
async fn an_event_of_a_later_script_is_observed() {
    let later = r#"
        define_event("ping", #{ type: "object", properties: #{ n: #{}, extra: #{} } });
        on("input", || emit("ping", #{ n: 7 }));
    "#;
    let builder = builder(&format!(
        r#"{NOTES} define_event("pong");
        on("ping", |ping| emit("pong", #{{ said: `${{ping.n}} ${{ping.extra ?? "-"}}` }}));
        on("pong", |pong| note(pong.said + (pong.anything ?? "")));"#
    ));
    let later = Script::from_text("later.rhai", later).unwrap();
    let agent = builder.with(later).build().unwrap();
    agent.session("s").run("hi").await.unwrap();
    assert_notes(&agent, r#"["7 -"]"#).await;
}

#[tokio::test]
async fn a_follower_gets_each_entry_and_gets_it_again_after_failing() {
    let model = ScriptedModel::new([Turn::text("ok").and(Turn::usage(11, 3))]);
    let builder = builder(&format!(
        r#"{NOTES}
        follow(|entry| if entry.type == "usage" {{
            if state_update("tries", |n| (n ?? 0) + 1) == 1 {{ throw "not yet"; }}
            note(`${{entry.session}} ${{entry.user}} ${{entry.usage.output}}`);
        }});"#
    ));
    let agent = builder.model(model).build().unwrap();
    agent.session("s").run("hi").await.unwrap();
    assert_notes(&agent, r#"["s user 3"]"#).await;
}
