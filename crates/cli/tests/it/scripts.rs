//! The flags that scripts and CI use.

use crate::support::*;

#[test]
fn only_an_answer_that_fits_the_schema_is_printed() {
    let answers = ["{}", "```json\n{\"好\": 1}\n```", "No.", "No.", "No."];
    let sandbox = Sandbox::new(answers.map(Reply::text));
    sandbox.write("s.json", "\u{feff}{\"required\":\r\n[\"好\"]}");
    let run = || sandbox.tenon(&["run", "--output-schema", "s.json", "Go."]);
    assert_eq!(run().exits(0).stdout, "{\"好\": 1}\n");
    assert_eq!(
        run().exits(1).says("does not fit the output schema").stdout,
        ""
    );
    for wrong in ["{", r#"{"type": "text"}"#] {
        sandbox.write("s.json", wrong);
        run().refuses(&["s.json: "]);
    }
}

#[test]
fn the_folder_the_tools_and_the_instructions_are_the_flags() {
    let read = Reply::call("read_file", json!({ "path": "a" }));
    let sandbox = Sandbox::new([read, bash("touch made"), Reply::text("Done.")]);
    sandbox.write("sub/a", "inside");
    let flags = [
        "--tools",
        "read_file, gr*",
        "--instructions",
        "Be terse.",
        "Go.",
    ];
    sandbox
        .tenon(&[&["run", "-C", "sub"], &flags[..]].concat())
        .exits(0);
    let body = &sandbox.server.requests()[0].body;
    let tools = body["tools"].as_array().unwrap().iter();
    let tools: Vec<_> = tools.map(|tool| &tool["function"]["name"]).collect();
    assert_eq!(tools, ["read_file", "grep", "read_result"]);
    assert!(body["messages"][0].to_string().contains("Be terse."));
    assert!(sandbox.results()[0].contains("inside"));
    assert!(!sandbox.work.join("sub/made").exists());

    let mistyped = sandbox.tenon(&["run", "--tools", "read_fiel", "Go."]);
    mistyped.refuses(&["did you mean `read_file`"]);
    sandbox
        .tenon(&["-C", "gone", "sessions"])
        .refuses(&["-C gone"]);
}

#[test]
fn refusing_every_question_refuses_nothing_that_an_allow_rule_covers() {
    let calls = ["allowed", "other"].map(|name| Reply::call(name, json!({})));
    let sandbox = Sandbox::new(calls.into_iter().chain([Reply::text("Done.")]));
    let tools = r#"for name in ["allowed", "other"] {
        tool(name, "Asks.", #{ type: "object" }, #{ requires_approval: true }, || "ran");
    }"#;
    sandbox.extension("asks.rhai", tools);
    sandbox
        .tenon(&["run", "--approve", "none", "--allow", "allowed", "Go."])
        .exits(0);
    let results = sandbox.results();
    assert!(
        results[0] == "ran" && results[1].contains("--approve none"),
        "{results:?}"
    );
}

#[test]
fn a_session_keeps_a_model_that_was_only_the_default_until_that_is_gone() {
    let sandbox = Sandbox::with(MockServer::answering(|body| {
        Reply::text(body["model"].to_string())
    }));
    let url = sandbox.server.base_url();
    let configure = |default: &str, presets: &[&str]| {
        let table = |name| format!("[models.{name}]\nbase_url = \"{url}\"\nname = \"{name}\"\n");
        let tables: String = presets.iter().map(table).collect();
        let config = format!("model = \"{default}\"\n{tables}");
        std::fs::write(sandbox.home.join("config.toml"), config).unwrap();
    };
    let run = || sandbox.tenon(&["run", "--session", "s", "Go."]).exits(0);
    configure("cheap", &["cheap", "dear"]);
    run();
    configure("dear", &["cheap", "dear"]);
    assert_eq!(run().stdout, "\"cheap\"\n");
    configure("dear", &["dear"]);
    assert_eq!(run().says("`cheap` is gone").stdout, "\"dear\"\n");
}

#[test]
fn without_a_terminal_a_call_is_summarized_as_its_tool_says() {
    let calls = Reply::call("bash", json!({ "command": "echo hi", "timeout": 200 }))
        .and_call("write_file", json!({ "path": "a", "content": "x" }));
    let sandbox = Sandbox::new([calls, Reply::text("Done.")]);
    sandbox
        .tenon(&["run", "--approve", "all", "Go."])
        .exits(0)
        .says("→ bash echo hi timeout=200\n")
        .says("→ write_file a\n");
}
