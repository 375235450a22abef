//! `tenon acp`.

mod acpx;
mod editor;
mod questions;

use editor::{Editor, stops};

use crate::{mcp_mock, permissions::asking, support::*};

fn write(path: &str, content: &str) -> Reply {
    Reply::call("write_file", json!({ "path": path, "content": content }))
}

#[test]
fn a_turn_shows_thinking_text_diffs_and_a_plan_and_a_load_shows_them_again() {
    let edit = json!({ "path": "a.txt", "old_text": "two", "new_text": "二" });
    let plan = json!({ "steps": [{ "phase": "Edit", "status": "in_progress" }] });
    let sandbox = Sandbox::new([
        Reply::reasoning("Hm.").and_call("update_plan", plan),
        Reply::call("edit_file", edit),
        Reply::pieces(["All ", "done."]),
    ]);
    sandbox.write("a.txt", "one\ntwo\n");
    let path = sandbox.work.join("a.txt");
    let check = |editor: &Editor| {
        assert_eq!(editor.text_of("agent_thought_chunk"), "Hm.");
        assert_eq!(editor.said(), "All done.");
        assert_eq!(
            editor.of_kind("plan")[0]["entries"][0]["status"],
            "in_progress"
        );
        let call = editor.of_kind("tool_call")[1];
        assert_eq!(
            [&call["kind"], &call["locations"][0]["path"]],
            [&json!("edit"), &json!(path)]
        );
        let result = editor.of_kind("tool_call_update").pop().unwrap();
        let diff = json!({ "type": "diff", "path": path, "oldText": "one\ntwo\n", "newText": "one\n二\n" });
        assert_eq!(
            [&result["status"], &result["content"][0]],
            [&json!("completed"), &diff]
        );
    };
    let mut editor = Editor::start(&sandbox);
    stops(editor.prompt("Go."), "end_turn");
    check(&editor);
    let (mut editor, _) = editor.restart(&sandbox);
    check(&editor);
    assert_eq!(editor.text_of("user_message_chunk"), "Go.");
    let listed = editor.call("session/list", json!({ "cwd": sandbox.work }));
    assert_eq!(listed["result"]["sessions"][0]["sessionId"], editor.session);
    sandbox.replays(editor.session.as_str().unwrap());
}

#[test]
fn a_rejected_call_does_not_run_and_always_is_not_asked_again() {
    let sandbox = asking([
        bash("touch no"),
        bash("touch yes"),
        bash("touch yes"),
        Reply::text("ok"),
    ]);
    let mut editor = Editor::start(&sandbox);
    let first = editor.prompt("Go.");
    assert!(
        first["params"]["toolCall"]["content"]
            .to_string()
            .contains("touch no")
    );
    let second = editor.choose(&first, "reject");
    assert_eq!(second["params"]["options"][1]["kind"], "allow_always");
    stops(editor.choose(&second, "always-session"), "end_turn");
    assert_eq!(
        ["no", "yes"].map(|name| sandbox.work.join(name).exists()),
        [false, true]
    );
}

#[test]
fn a_cancel_stops_an_answer_or_a_question_and_the_session_goes_on() {
    let sandbox = asking([
        Reply::text("Half").and_hang(),
        bash("touch made"),
        Reply::text("ok"),
    ]);
    let mut editor = Editor::start(&sandbox);
    editor.send(
        "session/prompt",
        json!({ "prompt": [{ "type": "text", "text": "One." }] }),
    );
    assert!(sandbox.server.wait_for_requests(1, PATIENCE));
    stops(editor.call("session/cancel", json!({})), "cancelled");
    let question = editor.prompt("Two.");
    editor.send("session/cancel", json!({}));
    stops(
        editor.answer(&question, json!({ "outcome": { "outcome": "cancelled" } })),
        "cancelled",
    );
    assert_eq!(
        editor.of_kind("tool_call_update").pop().unwrap()["status"],
        "failed"
    );
    stops(editor.prompt("Three."), "end_turn");
    assert!(!sandbox.work.join("made").exists());
}

#[test]
fn an_approval_outlives_the_editor() {
    let sandbox = asking([bash("echo once >> made"), Reply::text("ok")]);
    let mut editor = Editor::start(&sandbox);
    editor.prompt("Go.");
    let (mut editor, _) = editor.restart(&sandbox);
    assert!(editor.said().contains("/continue"));
    let question = editor.prompt("/continue");
    stops(editor.choose(&question, "allow"), "end_turn");
    assert_eq!(sandbox.read("made"), "once\n");
}

#[test]
fn the_mode_and_the_model_hold_and_stay_with_the_session() {
    let sandbox = Sandbox::new([
        write("a", "1"),
        Reply::text("ok"),
        write("b", "2"),
        Reply::text("ok"),
    ]);
    let url = sandbox.server.base_url();
    sandbox.configure(&format!(
        "[models.cheap]\nbase_url = \"{url}\"\nname = \"small\""
    ));
    let mut editor = Editor::start(&sandbox);
    editor.call("session/set_mode", json!({ "modeId": "read-only" }));
    editor.call(
        "session/set_config_option",
        json!({ "configId": "model", "value": "cheap" }),
    );
    stops(editor.prompt("Go."), "end_turn");
    let (mut editor, loaded) = editor.restart(&sandbox);
    assert_eq!(loaded["modes"]["currentModeId"], "read-only");
    assert_eq!(loaded["configOptions"][1]["currentValue"], "cheap");
    stops(editor.prompt("/plan off"), "end_turn");
    assert_eq!(
        editor.of_kind("current_mode_update")[0]["currentModeId"],
        "default"
    );
    stops(editor.prompt("Again."), "end_turn");
    assert_eq!([sandbox.read("a"), sandbox.read("b")], ["", "2"]);
    assert!(
        sandbox
            .server
            .requests()
            .iter()
            .all(|it| it.body["model"] == "small")
    );
}

#[test]
fn attachments_reach_the_model_through_the_guards() {
    let sandbox = Sandbox::new([Reply::text("ok")]);
    sandbox.configure("takes_images = true\n[ext.permissions]\ndeny = [\"read_file(private/**)\"]");
    sandbox.write("my notes.md", "LINKED");
    sandbox.write("private/plan.txt", "HIDDEN on disk");
    let uri = |name: &str| format!("file://{}/{name}", sandbox.work.display()).replace(' ', "%20");
    let embedded =
        |name, text| json!({ "type": "resource", "resource": { "uri": uri(name), "text": text } });
    let pixel = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7";
    let prompt = json!([
        { "type": "text", "text": "See" },
        { "type": "resource_link", "name": "notes", "uri": uri("my notes.md") },
        embedded("unsaved.rs#L1:2", "SELECTED"),
        embedded("private/plan.txt#L1", "HIDDEN"),
        { "type": "image", "mimeType": "image/gif", "data": pixel },
    ]);
    let mut editor = Editor::start(&sandbox);
    stops(
        editor.call("session/prompt", json!({ "prompt": prompt })),
        "end_turn",
    );
    let sent = sandbox.server.requests()[0].body.to_string();
    for (text, is_sent) in [
        ("LINKED", true),
        ("SELECTED", true),
        ("data:image/", true),
        ("HIDDEN", false),
    ] {
        assert_eq!(sent.contains(text), is_sent, "{text}");
    }
}

#[test]
fn the_editors_mcp_server_is_used_and_its_settings_are_not_stored() {
    let mock = mcp_mock::Mock::calling(|_, _| Some(mcp_mock::says("from the editor's")));
    let sandbox = Sandbox::new([Reply::call("mcp__ide__go", json!({})), Reply::text("ok")]);
    let mut server = mock.entry();
    server["name"] = "ide".into();
    server["env"] = json!([{ "name": "LICENCE", "value": "not-for-the-store" }]);
    let mut editor = Editor::connect(&sandbox, json!({}));
    editor.open(&sandbox, json!([server]));
    stops(editor.prompt("Go."), "end_turn");
    assert!(sandbox.results()[0].contains("from the editor's"));
    let id = editor.session.as_str().unwrap();
    let entries = sandbox.with_agent(async |agent| agent.session(id).entries().await.unwrap());
    assert!(!json!(entries).to_string().contains("not-for-the-store"));
}

#[test]
fn text_that_a_deliver_hook_changes_never_reaches_the_editor() {
    let sandbox = Sandbox::new([Reply::text("draft")]);
    sandbox.extension(
        "edit.rhai",
        r#"on("deliver", |answer| #{ text: "final" });"#,
    );
    let mut editor = Editor::start(&sandbox);
    stops(editor.prompt("Go."), "end_turn");
    assert_eq!(editor.said(), "final");
    assert_eq!(editor.restart(&sandbox).0.said(), "final");
}

#[test]
fn bad_requests_get_errors_and_the_connection_goes_on() {
    let sandbox = Sandbox::new([Reply::error(400, "no such model"), Reply::text("ok")]);
    let mut editor = Editor::start(&sandbox);
    editor.write("{nonsense");
    assert_eq!(editor.receive()["error"]["code"], -32700);
    let image = json!([{ "type": "image", "mimeType": "image/png", "data": "AAAA" }]);
    for (method, params, cause) in [
        (
            "session/new",
            json!({ "cwd": ".", "mcpServers": [] }),
            "absolute",
        ),
        (
            "session/load",
            json!({ "cwd": sandbox.work, "mcpServers": [] }),
            "no session",
        ),
        (
            "session/set_mode",
            json!({ "modeId": "yolo" }),
            "no mode `yolo`",
        ),
        ("session/prompt", json!({ "prompt": [] }), "empty"),
        ("session/prompt", json!({ "prompt": image }), "not a PNG"),
        (
            "session/prompt",
            json!({ "prompt": [{ "type": "text", "text": "Go." }] }),
            "no such model",
        ),
        ("session/unknown", json!({}), "not found"),
    ] {
        let error = editor.call(method, params)["error"].to_string();
        assert!(error.contains(cause), "{method}: {error}");
    }
    stops(editor.prompt("Go."), "end_turn");
    let elsewhere = editor.call(
        "session/load",
        json!({ "cwd": sandbox.home, "mcpServers": [] }),
    );
    assert!(elsewhere["error"].to_string().contains("belongs to"));
    editor.quit();
}
