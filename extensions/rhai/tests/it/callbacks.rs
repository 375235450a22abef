use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use tenon_core::{
    Event, User,
    testing::{ScriptedModel, Turn},
};

use crate::support::*;

#[tokio::test]
async fn state_belongs_to_its_session_user_or_agent() {
    let agent = agent(
        r#"on("input", || {
            let counts = ["session", "user", "agent"].map(|of| state_update(of, "n", |n| (n ?? 0) + 1));
            #{ answer: to_json(counts) }
        });"#,
    );
    let cases = [
        ("s1", "ann", "[1,1,1]"),
        ("s1", "ann", "[2,2,2]"),
        ("s2", "ann", "[1,3,3]"),
        ("s3", "bob", "[1,1,4]"),
    ];
    for (session, user, expected) in cases {
        let end = agent.session(session).user(User::new(user)).run("go").await;
        assert_eq!(end.unwrap().text, expected);
    }
}

#[tokio::test]
async fn state_is_set_listed_and_removed() {
    let code = r#"
        state_set("b", #{ x: [1] }); state_set("a", 1); state_set("c", 2); state_remove("c");
        [state_keys(), state_get("session", "b"), state_get("c"), state_keys("user")]
    "#;
    assert_eq!(
        eval(code).await.unwrap(),
        r#"[["a","b"],{"x":[1]},null,[]]"#
    );
}

#[tokio::test]
async fn an_update_is_made_again_if_another_writer_got_in() {
    let code = r#"state_update("n", |n| { if n == () { state_set("n", 10); } (n ?? 0) + 1 })"#;
    assert_eq!(eval(code).await.unwrap(), "11");
}

#[tokio::test]
async fn a_key_that_holds_nothing_is_listed_and_can_be_updated() {
    let code = r#"state_set("n", ()); [state_keys(), state_update("n", |n| (n ?? 0) + 1)]"#;
    assert_eq!(eval(code).await.unwrap(), r#"[["n"],1]"#);
}

#[tokio::test]
async fn scratch_lasts_for_one_call() {
    let agent = agent(
        r#"
        on("tool_gate", |call| if call.args.command == "a" { scratch_set("mark", "!"); });
        on("tool_output", |out| #{ content: out.content + (scratch_get("mark") ?? "") });
        "#,
    );
    let run = agent.standalone(Default::default());
    for (command, expected) in [("a", "ran a!"), ("b", "ran b")] {
        let result = run.call_tool("bash", json!({ "command": command })).await;
        assert_eq!(result.unwrap().content.text(), expected);
    }
}

#[tokio::test]
async fn records_are_made_once_and_read_with_the_history() {
    let agent = agent(
        r#"
        on("deliver", |answer| { record("said", answer.text); for _n in 0..5000 {} });
        command("x", "", || [records("said"), history().map(|m| m.role + ":" + text_of(m)), run_info().session]);
        "#,
    );
    agent.session("s").run("hi").await.unwrap();
    assert_eq!(
        say(&agent, "s", "x").await,
        r#"[["ok"],["user:hi","assistant:ok"],"s"]"#
    );
}

#[tokio::test]
async fn a_scripts_calls_pass_the_gates() {
    let agent = agent(
        r#"
        on("tool_gate", |call| if call.caller == "demo" && call.args.command == "rm" { #{ deny: "no" } });
        command("x", "", || ["ls", "rm"].map(|command| call_tool("bash", #{ command: command }).status));
        tool("again", "", #{ type: "object" }, || call_tool("again"));
        "#,
    );
    assert_eq!(say(&agent, "s", "x").await, r#"["ran","denied"]"#);
    assert_has(
        &call(&agent, "again", json!({})).await.content.text(),
        "max_depth",
    );
}

#[tokio::test]
async fn callbacks_stay_within_the_scripts_trust() {
    let builder = builder(r#"command("x", "", || call_tool("bash", #{ command: "ls" }));"#);
    let agent = builder
        .config("demo", json!({ "trust": "contribute" }))
        .build();
    let error = agent
        .unwrap()
        .session("s")
        .command("x", "")
        .await
        .unwrap_err();
    assert_has(&error.to_string(), "takes the trust level `intercept`");
}

#[tokio::test]
async fn a_script_can_ask_the_model() {
    let model = ScriptedModel::new([Turn::text("one"), Turn::text("two")]);
    let text = r#"command("x", "", || generate("first").text + generate(#{
        prompt: "second", instructions: "Be brief.", purpose: "title", options: #{ max_tokens: 9 },
    }).text);"#;
    let agent = builder(text).model(model.clone()).build().unwrap();
    assert_eq!(say(&agent, "s", "x").await, "onetwo");
    let [first, second] = &model.requests()[..] else {
        panic!()
    };
    assert_eq!(
        (&*first.purpose, &*first.messages[0].text()),
        ("script", "first")
    );
    assert_eq!(
        (&*second.purpose, &*second.instructions),
        ("title", "Be brief.")
    );
    assert_eq!(second.options.max_tokens, Some(9));
}

#[tokio::test]
async fn progress_shows_unless_an_output_hook_may_hide_it() {
    for (options, expected) in [("#{ allow_progress: true }", "half"), ("#{}", "")] {
        let text = format!(
            r#"tool("t", "", #{{ type: "object" }}, || progress("half"));
               on("tool_output", {options}, || ());"#
        );
        let shown = Arc::new(Mutex::new(String::new()));
        let keep = shown.clone();
        let builder = builder(&text).observe(&["tool_progress"], move |observed| {
            if let Event::ToolProgress { text, .. } = &*observed.event {
                keep.lock().push_str(text);
            }
            Ok(())
        });
        let builder = builder.limits(|limits| limits.shutdown_timeout = limits.hook_timeout);
        let agent = builder.build().unwrap();
        call(&agent, "t", json!({})).await;
        agent.shutdown().await;
        assert_eq!(*shown.lock(), expected);
    }
}

#[tokio::test]
async fn a_replay_changes_nothing() {
    let agent = agent(
        r#"
        on("tool_gate", |call| {
            state_set("agent", "k", 1);
            record("r", 1);
            if call.args.command == "nested" { call_tool("bash", #{ command: "ls" }); }
            if call.run.replay && state_get("agent", "k") == 1 { #{ ask: "replay" } }
        });
        command("x", "", || [state_keys("agent"), records("r")]);
        "#,
    );
    assert_eq!(gate(&agent, "ls").await.unwrap(), ["ask"]);
    assert_has(
        &gate(&agent, "nested").await.unwrap_err().error,
        "not done in a replay",
    );
    assert_eq!(say(&agent, "s", "x").await, "[[],[]]");
}
