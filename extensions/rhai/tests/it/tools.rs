use serde_json::json;
use tenon_core::{CallStatus, CommandReply, Tool, ToolKind, ToolProfile};
use tenon_rhai::RhaiTool;

use crate::support::*;

fn rhai_tool(code: &str) -> RhaiTool {
    RhaiTool::new("t", "A tool.", json!({ "type": "object" }), code).unwrap()
}

#[tokio::test]
async fn a_tools_value_becomes_its_result() {
    let cases = [
        ("args.n + 1", "3", false),
        (
            "const K = 5; fn times(n) { n * K } return times(args.n);",
            "10",
            false,
        ),
        ("()", "", false),
        ("#{ a: [args.absent] }", r#"{"a":[null]}"#, false),
        (
            r#"#{ content: "c", title: "t" }"#,
            r#"{"content":"c","title":"t"}"#,
            false,
        ),
        (r#"#{ content: "bad", is_error: true }"#, "bad", true),
        (
            r#"#{ content: [#{ type: "text", text: "part" }] }"#,
            "part",
            false,
        ),
        (r#"call_tool("bash", #{ command: "ls" })"#, "ran ls", false),
        ("\n throw \"no\"", "t:2:2: no", true),
    ];
    for (code, text, is_error) in cases {
        let agent = bare().with_tool(rhai_tool(code)).build().unwrap();
        let result = call(&agent, "t", json!({ "n": 2 })).await;
        assert_eq!(
            (&*result.content.text(), result.is_error),
            (text, is_error),
            "{code}"
        );
    }
}

#[tokio::test]
async fn a_rust_users_tool_has_limits_and_flags() {
    let error = RhaiTool::new("t", "", json!({}), "1 +").unwrap_err();
    assert_eq!(error.position.map(|(line, _)| line), Some(1));
    let tool = rhai_tool("").read_only().requires_approval();
    assert!(Tool::read_only(&tool, &json!({})) && Tool::requires_approval(&tool, &json!({})));
    let profile = ToolProfile::new(ToolKind::RunsCommands).title("Make");
    assert_eq!(tool.with_profile(profile.clone()).profile(), profile);

    let tool = rhai_tool("loop {}").limits(|limits| limits.operations = 99);
    let result = call(&bare().with_tool(tool).build().unwrap(), "t", json!({})).await;
    assert_has(&result.content.text(), "99 operations");
}

#[tokio::test]
async fn a_scripts_tool_has_options_and_a_checked_schema() {
    let agent = agent(
        r#"
        const SCHEMA = #{ type: "object", required: ["n"], properties: #{ n: #{ default: 1 } } };
        tool("bash", "", SCHEMA, #{ overrides: true, read_only: true }, |args| "mine");
        tool("risky", "", SCHEMA, #{ requires_approval: true }, |args| "ran");
        on("tool_output", |out| #{ content: `${out.content} ${out.read_only}` });
        "#,
    );
    let args = || json!({ "n": 1 });
    assert_eq!(
        call(&agent, "bash", args()).await.content.text(),
        "mine true"
    );
    assert_eq!(
        call(&agent, "bash", json!({})).await.status,
        CallStatus::Invalid
    );
    assert_eq!(
        call(&agent, "risky", args()).await.status,
        CallStatus::NeedsApproval
    );
}

#[tokio::test]
async fn a_command_gets_its_line_and_may_send_a_prompt() {
    let agent = agent(
        r#"
        command("review", "Asks for a review.", |line| #{ prompt: `Review ${line}.` });
        command("typo", "", || #{ promt: "x" });
        "#,
    );
    assert_eq!(
        agent.commands().next().unwrap().description,
        "Asks for a review."
    );
    let session = agent.session("s");
    let reply = session.command("review", "a.rs").await.unwrap();
    assert_eq!(reply, CommandReply::prompt("Review a.rs."));
    let error = session.command("typo", "").await.unwrap_err().to_string();
    assert_has(
        &error,
        "demo.rhai:3:9: the command's reply: unknown key `promt`",
    );
}
