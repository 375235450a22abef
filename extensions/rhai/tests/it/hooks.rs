use serde::{Deserialize, Serialize};
use serde_json::json;
use tenon_core::{
    CallStatus,
    hook::{FailureKind, Flow, HookFailed, Point},
    point::{ToolGate, Verdict},
    testing::{ScriptedModel, Turn},
};

use crate::support::*;

#[tokio::test]
async fn a_guard_some_context_and_a_tool_work_together() {
    let model = ScriptedModel::new([
        Turn::call("bash", json!({ "command": "git push --force" })),
        Turn::call("bash", json!({ "command": "git push" })),
        Turn::call("shout", json!({ "text": "hi" })),
        Turn::text("done"),
    ]);
    let script = r#"
on("tool_gate", |call| {
    if call.name == "bash" && call.args.command.contains("--force") { #{ deny: "no force pushes" } }
});
on("context", #{ priority: 5 }, |event| #{ instructions: "Answer briefly." });
tool("shout", "Upper-cases text.", #{ type: "object", properties: #{ text: #{ type: "string" } } },
     |args| args.text.to_upper());
"#;
    let agent = builder(script).model(model.clone()).build().unwrap();
    assert_eq!(agent.session("s").run("go").await.unwrap().text, "done");

    let request = model.requests().pop().unwrap();
    assert_has(&request.instructions, "Answer briefly.");
    let results: Vec<_> = request.messages.iter().filter_map(|m| m.result()).collect();
    assert_eq!(results[0].status, CallStatus::Denied);
    assert_has(&results[0].content.text(), "no force pushes");
    assert_eq!(results[1].content.text(), "ran git push");
    assert_eq!(results[2].content.text(), "HI");
}

#[test]
fn options_and_load_order_place_a_hook_among_others() {
    let text = r#"
        on("tool_gate", #{ always: true, priority: 0, timeout: 1.5 }, || ());
        on("tool_gate", #{ timeout: "20ms" }, || ());
        on("tool_gate", || ());
        on("tool_gate", #{ priority: -1 }, || ());
    "#;
    let pass = async |_: &ToolGate| Ok(());
    let agent = bare().on(pass).with(script(text)).on(pass).build().unwrap();
    let point = agent.points().into_iter().find(|p| p.name == "tool_gate");
    let hooks = point.unwrap().hooks;
    let hooks: Vec<_> = hooks
        .iter()
        .map(|h| (&*h.extension, h.priority, h.timeout_ms))
        .collect();
    let expected = [
        ("demo", -1, None),
        ("app:tool_gate#1", 10, None),
        ("demo", 10, Some(20)),
        ("demo", 10, None),
        ("app:tool_gate#2", 10, None),
        ("demo", 0, Some(1500)),
    ];
    assert_eq!(hooks, expected);
}

#[tokio::test]
async fn a_misspelt_field_fails_the_guard_wherever_it_is_read() {
    let cases = [
        (
            r#"if call.nmae == "bash" { #{ deny: "no" } }"#,
            "`nmae`; did you mean `name`?",
        ),
        (
            r#"if call["nmae"] == "bash" { #{ deny: "no" } }"#,
            "`name`?",
        ),
        (r#"if call.run.usr == "eve" { #{ deny: "no" } }"#, "`user`?"),
        (
            "let e = call.effects; if e.wirtes != () { #{} }",
            "`writes`?",
        ),
        (
            "if [call].some(|c| c.readonly == false) { #{} }",
            "`read_only`?",
        ),
    ];
    for (body, expected) in cases {
        let failure = guard(body).await.unwrap_err();
        assert_has(&failure.error, "dir/demo.rhai:2:");
        assert_has(&failure.error, expected);
    }
}

#[tokio::test]
async fn absent_arguments_and_optional_fields_are_unit() {
    let conditions = [
        "call.args.timeout == ()",
        "(call.args.timeout ?? 30) == 30",
        r#"!("timeout" in call.args) && "command" in call.args"#,
        "call.args.deep?.er == ()",
        "call.caller == () && call.run.channel == () && call.effects.preview == ()",
        "call.run.metadata.team == ()",
        "call.effects != () && () != call.run",
        r#""name" in call && call.get("nope") == () && call.keys().contains("args")"#,
        r#"call.effects == #{ reads: [], writes: [], hosts: [] }"#,
        r#"`${call.effects}` == call.effects.to_json() && type_of(call) == "map""#,
    ];
    for condition in conditions {
        let keys = guard(&format!("if {condition} {{ #{{ deny: \"so\" }} }}")).await;
        assert_eq!(keys.unwrap(), ["deny"], "{condition}");
    }
}

#[tokio::test]
async fn an_event_that_is_changed_keeps_its_other_fields_and_spares_its_copies() {
    let body = r#"
        let copy = call;
        let count = call.len();
        call.args.command = "changed";
        call.remove("id");
        let is_changed = call.args.command == "changed" && call.len() == count - 1;
        let is_whole = call.name == "bash" && call.run.user == copy.run.user;
        let is_spared = copy.args.command != "changed" && "id" in copy;
        if is_changed && is_whole && is_spared { #{ deny: "so" } }
    "#;
    assert_eq!(guard(body).await.unwrap(), ["deny"]);
}

#[tokio::test]
async fn a_value_left_by_the_last_statement_is_no_reply() {
    let bodies = [
        "let list = [1]; list.pop();",
        r#"state_update("n", |n| 1);"#,
        r#"state_update("n", |n| #{ count: 1 });"#,
        r#"if false { return #{ deny: "no" }; } if true { call.name.len(); }"#,
        r#"switch call.name { "x" => #{ deny: "no" }, _ => { run_info(); } }"#,
        "let x = 3;",
        "return;",
    ];
    for body in bodies {
        assert_eq!(guard(body).await, Ok(vec![]), "{body}");
    }
}

#[tokio::test]
async fn other_functions_have_no_say_in_what_a_hook_replies() {
    for (others, hook, fails) in [("1", "[1].pop();", false), ("#{}", "false", true)] {
        let functions = (0..100).map(|n| format!("fn f{n}() {{ {others} }}"));
        let functions: String = functions.collect();
        let agent = agent(&format!("{functions} on(\"tool_gate\", || {{ {hook} }});"));
        assert_eq!(gate(&agent, "ls").await.is_err(), fails, "{hook}");
    }
}

#[tokio::test]
async fn a_semicolon_never_loses_a_denial() {
    let bodies = [
        r#"#{ deny: "no" };"#,
        r#"return #{ deny: "no" };"#,
        r#"let check = || #{ deny: "no" }; check.call();"#,
        r#"state_set("v", #{ deny: "no" }); state_get("v")"#,
        r#"exit(#{ deny: "no" });"#,
    ];
    for body in bodies {
        assert_eq!(guard(body).await.unwrap(), ["deny"], "{body}");
    }
}

#[tokio::test]
async fn a_reply_of_the_wrong_form_is_a_failure() {
    let bodies = [
        "false",
        "false;",
        "exit(false);",
        r#""deny""#,
        r#"call.name.contains("b")"#,
        "if true { return false; } log(1);",
        r#"#{ denied: "no" }"#,
        "#{ deny: 3 }",
        "#{ last: true }",
    ];
    for body in bodies {
        let failure = guard(body).await.unwrap_err();
        assert_eq!(failure.kind, FailureKind::InvalidReply, "{body}");
    }
}

#[tokio::test]
async fn an_error_denies_the_call_and_names_the_innermost_place() {
    let agent =
        agent("fn check(c) {\n    throw `bad ${c.name}`;\n}\non(\"tool_gate\", |c| check(c));");
    let failure = gate(&agent, "ls").await.unwrap_err();
    assert_eq!(failure.error, "dir/demo.rhai:2:5: bad bash");
    let result = call(&agent, "bash", json!({ "command": "ls" })).await;
    assert_eq!(result.status, CallStatus::HookFailed);
}

#[tokio::test]
async fn an_event_can_be_edited_into_a_reply() {
    let model = ScriptedModel::new([
        Turn::call("bash", json!({ "command": "ls" })),
        Turn::text("ok"),
    ]);
    let text = r#"
        on("tool_args", |call| {
            if call.args.absent == () { call.args.command += " -l"; }
            #{ args: call.args }
        });
        on("tool_output", |out| #{ content: out.content.replace("ran", "did") + out.args.len() });
        on("request", |request| {
            request.messages[0].parts[0].text = "edited";
            #{ messages: request.messages, options: request.options + #{ max_tokens: 7 } }
        });
    "#;
    let agent = builder(text).model(model.clone()).build().unwrap();
    agent.session("s").run("go").await.unwrap();
    let request = model.requests().pop().unwrap();
    assert_eq!(request.messages[0].text(), "edited");
    assert_eq!(request.messages[2].text(), "did ls -l1");
    assert_eq!(request.options.max_tokens, Some(7));
}

#[derive(Serialize, Deserialize, schemars::JsonSchema)]
struct Door {
    room: String,
}

impl Point for Door {
    const NAME: &'static str = "door";
    const ON_FAILURE: &'static str = "shut";
    type Reply = Verdict;
    type Outcome = Option<Verdict>;

    fn apply(&mut self, reply: Verdict, _: &str, to: &mut Self::Outcome) -> Result<Flow, String> {
        *to = Some(reply);
        Ok(Flow::End)
    }

    fn fail(&mut self, _: &HookFailed, _: &mut Self::Outcome) -> Flow {
        Flow::End
    }
}

#[tokio::test]
async fn a_point_of_a_later_extension_is_hooked_and_dispatched() {
    let text = r#"
        on("door", |door| #{ deny: `not the ${door.room}` });
        command("x", "", || dispatch("door", #{ room: "attic" }).outcome.deny);
    "#;
    let builder = builder(text).install(|ext| _ = ext.define::<Door>());
    assert_eq!(
        say(&builder.build().unwrap(), "s", "x").await,
        "not the attic"
    );
}
