use crate::support::*;

const RUNNER: &str = "kind: Prompt
name: Runner
instructions: |
  你跑命令。
  Be quick.
tools:
  - kind: function
    name: RunCommand
    description: Runs it.
    bindings:
      bash: bash
    parameters:
      properties:
        command: { kind: string, required: true }
";

fn run_command(command: &str) -> Reply {
    Reply::call("RunCommand", json!({ "command": command }))
}

fn with_file(server: &MockServer, config: &str) -> (Machine, Setup) {
    let machine = Machine::new();
    machine.configure(server, config);
    machine.write("work/a.yaml", RUNNER);
    let setup = machine.setup().agent_file("a.yaml");
    (machine, setup)
}

#[tokio::test]
async fn only_the_files_tools_are_offered_and_guards_see_their_real_names() {
    let calls = run_command("mkdir denied")
        .and_call("bash", json!({ "command": "touch direct" }))
        .and_call("RunCommand", json!({ "command": "echo hi" }));
    let server = MockServer::script([calls, Reply::text("Done."), Reply::text("Again.")]);
    let rules = "[ext.permissions]\ndeny = [\"bash(mkdir*)\"]\nallow = [\"bash\"]";
    let (machine, setup) = with_file(&server, rules);
    let agent = build(&setup).await;
    machine.run(&agent).await;
    let results = results(&last_request(&server));
    assert!(
        results[0].contains("Denied by `permissions`"),
        "{results:?}"
    );
    assert!(results[1].contains("There is no tool `bash`") && results[2].starts_with("hi"));
    let parameters = json!({
        "type": "object",
        "properties": { "command": { "type": "string" } },
        "required": ["command"],
    });
    let function =
        json!({ "name": "RunCommand", "description": "Runs it.", "parameters": parameters });
    let tools = json!([{ "type": "function", "function": function }]);
    assert_eq!(last_request(&server)["tools"], tools);

    let start = agent.store().last_run("s").await.unwrap().unwrap();
    let next = build(&machine.setup().following(&start)).await;
    assert_eq!(machine.run(&next).await, "Again.");
    assert_eq!(last_request(&server)["tools"], tools);
}

#[tokio::test]
async fn a_tool_that_a_hook_hides_is_hidden_under_the_files_name_too() {
    let server = MockServer::script([run_command("touch made"), Reply::text("Done.")]);
    let (machine, setup) = with_file(&server, "[ext.permissions]\nallow = [\"bash\"]");
    let hide = r#"on("request", |r| #{ hide_tools: ["bash"] });"#;
    machine.write("home/extensions/hide.rhai", hide);
    machine.run(&build(&setup).await).await;
    assert!(last_request(&server)["tools"].is_null());
    assert!(!machine.path("work/made").exists());
}

#[tokio::test]
async fn a_file_saved_on_windows_means_the_same() {
    let server = MockServer::answering(|_| Reply::text("ok"));
    let (machine, setup) = with_file(&server, "");
    let setup = setup.save(false);
    let crlf = format!("\u{feff}{}", RUNNER.replace('\n', "\r\n"));
    for bytes in [RUNNER.into(), utf16(&crlf), crlf.into_bytes()] {
        machine.write("work/a.yaml", bytes);
        machine.run(&build(&setup).await).await;
        let request = last_request(&server);
        let prompt = request["messages"][0]["content"].as_str().unwrap();
        assert!(prompt.starts_with("你跑命令。\nBe quick.\n"), "{prompt}");
    }
}

#[tokio::test]
async fn what_is_wrong_or_unsupported_is_named_with_its_line() {
    let server = MockServer::script([]);
    let (machine, setup) = with_file(&server, "");
    for (rest, line, why) in [
        ("instruction: x", 2, "instructions"),
        (
            "template:\n  format: mustache",
            2,
            "template: this is not supported",
        ),
        ("instructions: =Concat(a, b)", 2, "Power Fx"),
        ("instructions: =Env.PROMPT", 2, "PROMPT is not set"),
        ("name: a\nname: b", 3, "name"),
        ("name: [a\nb: c", 3, ""),
        (
            "tools:\n  - name: a\n    kind: mcp",
            3,
            "the server's `url`",
        ),
        (
            "tools:\n  - kind: file_search",
            3,
            "`file_search` are not supported",
        ),
        (
            "tools:\n  - { kind: function, name: read_fil }",
            3,
            "read_file",
        ),
        (
            "model:\n  id: x\n  provider: Foundry",
            4,
            "`Foundry` is not supported",
        ),
        (
            "model:\n  id: x\n  connection: { kind: remote }",
            2,
            "Foundry",
        ),
        (
            "model:\n  provider: OpenAI\n  apiType: Assistants",
            4,
            "`Assistants` is not",
        ),
        ("model:\n  id: gpt-x", 3, "there is no model `gpt-x`"),
        ("model:\n  options:\n    topP: high", 4, "topP"),
        (
            "outputSchema:\n  properties:\n    a:\n      kind: text",
            5,
            "not one of",
        ),
    ] {
        machine.write("work/a.yaml", format!("kind: Prompt\n{rest}\n"));
        assert_refused(&setup, &[&format!("a.yaml:{line}:"), why]).await;
    }
    for whole in ["kind: Workflow", "", "- a"] {
        machine.write("work/a.yaml", whole);
        assert_refused(&setup, &["a.yaml:1:", "kind: Prompt"]).await;
    }
}
