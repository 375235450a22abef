use std::time::Duration;

use serde_json::{Value, json};
use tenon_core::{
    Event, Message, Outcome, Run, RunOptions,
    point::StepEnd,
    testing::{ScriptedModel, Turn},
};
use tenon_kit::point::Compact;

use crate::support::*;

fn chatty() -> ScriptedModel {
    ScriptedModel::from_fn(|_| Turn::text("Done."))
}

fn last_request(model: &ScriptedModel) -> Vec<String> {
    let messages = model.requests().pop().unwrap().messages;
    messages.iter().map(|m| m.text().into_owned()).collect()
}

#[tokio::test]
async fn post_tool_use_adds_to_or_replaces_a_result() {
    let cases = [
        (format!("{LOG}; echo plain"), "the output"),
        (
            format!("{LOG}; echo lint >&2; exit 2"),
            "the output\n[From a hook] lint",
        ),
        (
            saying(json!({ "decision": "block", "reason": "lint" })),
            "the output\n[From a hook] lint",
        ),
        (
            specific(json!({ "additionalContext": "note" })),
            "the output\n[From a hook] note",
        ),
        (
            specific(json!({ "updatedToolOutput": { "stdout": "***", "stderr": "" } })),
            "***",
        ),
    ];
    for (command, expected) in cases {
        let project = Project::new();
        let hooks = project.claude(on("PostToolUse", "Bash", &[&command]));
        let result = project.call(hooks, "bash", bash("ls")).await;
        assert_eq!(result.content.text(), expected);
        assert_eq!(project.seen_at("/tool_response/stdout"), ["the output"]);
    }
}

#[tokio::test]
async fn post_tool_use_is_not_run_for_a_failed_call() {
    let project = Project::new();
    let hooks = project.claude(on("PostToolUse", "", &[LOG]));
    assert!(project.call(hooks, "bash", bash("false")).await.is_error);
    assert!(project.seen().is_empty());
}

#[tokio::test]
async fn a_prompt_hook_adds_context_or_rejects() {
    let project = Project::new();
    let command = "if tee -a seen | grep -q password; then echo secret >&2; exit 2; fi; echo main";
    let hooks = project.claude(on("UserPromptSubmit", "(", &[command]));
    let model = chatty();
    let session = project.session(project.builder(hooks, &model));
    let end = session.run("my password").await.unwrap();
    assert_eq!(
        end.reason.unwrap().message,
        "rejected by `command-hooks`: secret"
    );
    session.run("你好").await.unwrap();
    assert_eq!(last_request(&model), ["你好\n\n[From a hook] main"]);
    assert_eq!(project.seen_at("/prompt"), ["my password", "你好"]);
}

#[tokio::test]
async fn a_stop_hook_keeps_the_run_going_and_is_told_that_it_did() {
    let project = Project::new();
    let command =
        r#"tee -a seen | grep -q '"stop_hook_active":true' || { echo test >&2; exit 2; }"#;
    let turns = ["One.", "", "Two.", "Three.", "Four."].map(|text| match text {
        "" => Turn::call("bash", bash("make test")),
        _ => Turn::text(text),
    });
    let model = ScriptedModel::new(turns);
    let session =
        project.session(project.builder(project.claude(on("Stop", "", &[command])), &model));
    assert_eq!(session.run("go").await.unwrap().text, "Two.");
    assert_eq!(last_request(&model)[..3], ["go", "One.", "test"]);
    assert_eq!(session.run("again").await.unwrap().text, "Four.");
    assert_eq!(
        project.seen_at("/stop_hook_active"),
        [false, true, false, true]
    );
    assert_eq!(project.seen_at("/last_assistant_message")[0], "One.");
}

#[tokio::test]
async fn continue_false_overrules_a_stop_hook_that_blocks() {
    let project = Project::new();
    let enough = saying(json!({ "continue": false }));
    let hooks = project.claude(on("Stop", "", &["exit 2", &enough]));
    let session = project.session(project.builder(hooks, &chatty()));
    let end = session.run("go").await.unwrap();
    assert_eq!((end.outcome, end.steps), (Outcome::Done, 1));
}

#[tokio::test]
async fn session_start_runs_first_and_once_for_each_source() {
    let project = Project::new();
    let mut hooks = on(
        "SessionStart",
        "",
        &[&format!("{LOG}; echo welcome"), "./missing.sh"],
    );
    hooks["UserPromptSubmit"] = json!([{ "hooks": [{ "command": LOG }] }]);
    let model = chatty();
    let session = project.session(project.builder(project.claude(hooks.clone()), &model));
    session.run("one").await.unwrap();
    session.run("two").await.unwrap();
    assert_eq!(last_request(&model), ["one", "welcome", "Done.", "two"]);
    assert_eq!(failures(&session).await.len(), 1);

    let builder = project.builder(project.claude(hooks), &model);
    let session = project.session(
        builder
            .on(async |_: &StepEnd, run: Run| Ok(run.rebase(2, vec![Message::user("summary")])?)),
    );
    session.run("three").await.unwrap();
    session.run("four").await.unwrap();
    let sources = json!(["startup", null, null, "resume", null, null, "compact"]);
    assert_eq!(Value::from(project.seen_at("/source")), sources);
}

#[tokio::test]
async fn session_end_gets_a_transcript_that_is_then_removed() {
    let project = Project::new();
    let copy = r#"cp "$(tee seen | sed 's/.*"transcript_path":"\([^"]*\)".*/\1/')" copy"#;
    let hooks = json!({ "SessionEnd": [{ "hooks": [{ "command": copy, "timeout": 60 }] }] });
    let builder = project.builder(project.claude(hooks), &calling("bash", bash("ls")));
    let builder = builder.limits(|limits| limits.shutdown_timeout = Duration::from_secs(60));
    let agent = builder.build().unwrap();
    agent
        .session("s1")
        .folder(&project.path)
        .run("go")
        .await
        .unwrap();
    agent.shutdown().await;

    let [input] = project.seen().try_into().unwrap();
    assert_eq!(input["reason"], "other");
    assert!(!std::fs::exists(input["transcript_path"].as_str().unwrap()).unwrap());
    let copy = std::fs::read_to_string(project.path.join("copy")).unwrap();
    let lines = copy.lines().map(|line| serde_json::from_str(line).unwrap());
    let content = |line: Value| line["message"]["content"].clone();
    let [prompt, call, result, answer] = Vec::from_iter(lines.map(content)).try_into().unwrap();
    assert_eq!((prompt, &call[0]["name"]), (json!("go"), &json!("Bash")));
    assert_eq!(result[0]["tool_use_id"], call[0]["id"]);
    assert_eq!(answer, json!([{ "type": "text", "text": "Done." }]));
}

#[tokio::test]
async fn pre_compact_matches_its_trigger_and_can_veto() {
    let project = Project::new();
    let command = format!("{LOG}; echo later >&2; exit 2");
    let hooks = project.claude(on("PreCompact", "auto", &[&command]));
    let agent = project.builder(hooks, &chatty()).build().unwrap();
    let mut options = RunOptions::default();
    options.folder = Some(project.path.clone());
    let run = agent.standalone(options);
    for (trigger, is_vetoed) in [("manual", false), ("overflow", true)] {
        let mut event: Compact = serde_json::from_value(json!({ "trigger": trigger })).unwrap();
        let veto = run.dispatch(&mut event).await.unwrap().veto;
        assert_eq!(veto.is_some_and(|why| why.ends_with("later")), is_vetoed);
    }
    assert_eq!(project.seen_at("/trigger"), ["auto"]);
}

#[tokio::test]
async fn a_background_hook_decides_nothing_and_is_awaited_at_shutdown() {
    let project = Project::new();
    let command = format!("until [ -e go ]; do sleep 0.01; done; {LOG}; exit 2");
    let hooks = json!({ "PreToolUse": [{ "hooks": [{ "command": command, "async": true }] }] });
    let builder = project.builder(project.claude(hooks), &calling("bash", bash("ls")));
    let builder = builder.limits(|limits| limits.shutdown_timeout = Duration::from_secs(60));
    let agent = builder.build().unwrap();
    agent
        .session("s1")
        .folder(&project.path)
        .run("go")
        .await
        .unwrap();
    project.write("go", "");
    agent.shutdown().await;
    assert_eq!((project.ran().len(), project.seen().len()), (1, 1));
}

#[tokio::test]
async fn a_system_message_is_an_event() {
    let project = Project::new();
    let hooks = project.claude(on(
        "Stop",
        "",
        &[&saying(json!({ "systemMessage": "Saved." }))],
    ));
    let (send, mut receive) = tokio::sync::mpsc::unbounded_channel();
    let builder = project.builder(hooks, &chatty()).install(|ext| {
        ext.observe(&["hook_message"], move |seen| {
            Ok(send.send(seen.event.clone())?)
        });
    });
    project.session(builder).run("go").await.unwrap();
    let event = receive.recv().await.unwrap();
    assert!(matches!(&*event, Event::Custom(event) if event.fields["text"] == "Saved."));
}

#[tokio::test]
async fn commands_start_in_the_project_when_the_run_is_in_a_subfolder() {
    let project = Project::new();
    project.write("sub/file", "");
    let builder = project.builder(project.claude(on("Stop", "", &[LOG])), &chatty());
    let session = project.session(builder).folder(project.path.join("sub"));
    session.run("go").await.unwrap();
    assert_eq!(project.seen_at("/cwd"), [json!(project.path.join("sub"))]);
}
