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

fn with_file(replies: impl IntoIterator<Item = Reply>, file: &str) -> Sandbox {
    let sandbox = Sandbox::new(replies);
    sandbox.write("a.yaml", file);
    sandbox
}

const RUN: [&str; 4] = ["run", "--agent", "a.yaml", "Go."];

fn offered(sandbox: &Sandbox) -> Value {
    sandbox.server.requests().pop().unwrap().body["tools"].take()
}

#[test]
fn only_the_files_tools_are_offered_and_guards_see_their_real_names() {
    let calls = run_command("mkdir denied").and_call("bash", json!({ "command": "touch direct" }));
    let calls = calls.and_call("RunCommand", json!({ "command": "echo hi" }));
    let sandbox = with_file([calls, Reply::text("Done."), Reply::text("Again.")], RUNNER);
    sandbox.configure("[ext.permissions]\ndeny = [\"bash(mkdir*)\"]\nallow = [\"bash\"]");
    sandbox.tenon(&RUN).exits(0);
    let results = sandbox.results();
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
    assert_eq!(offered(&sandbox), tools);
    sandbox.tenon(&["run", "--continue", "More."]).exits(0);
    assert_eq!(offered(&sandbox), tools);
}

#[test]
fn a_tool_that_a_hook_hides_is_hidden_under_the_files_name_too() {
    let sandbox = with_file([run_command("touch made"), Reply::text("Done.")], RUNNER);
    sandbox.extension(
        "hide.rhai",
        r#"on("request", |r| #{ hide_tools: ["bash"] });"#,
    );
    sandbox
        .tenon(&[&RUN[..], &["--approve", "all"]].concat())
        .exits(0);
    assert!(offered(&sandbox).is_null() && !sandbox.work.join("made").exists());
}

#[test]
fn an_approval_from_another_folder_builds_the_same_agent_unless_the_file_changed() {
    let sandbox = with_file([run_command("touch made"), Reply::text("Done.")], RUNNER);
    sandbox.tenon(&RUN).exits(3);
    let waiting = sandbox.tenon(&["approvals", "--json"]).json();
    let approve = ["approve", waiting[0]["id"].as_str().unwrap()];
    let approve = || ran(sandbox.command(&approve).current_dir(&sandbox.home));
    sandbox.write("a.yaml", RUNNER.replace("quick", "slow"));
    approve().refuses(&["a.yaml", "has changed since the run began"]);
    std::fs::remove_file(sandbox.work.join("a.yaml")).unwrap();
    approve().refuses(&["a.yaml", "no such agent file"]);
    sandbox.write("a.yaml", RUNNER);
    assert_eq!(approve().exits(0).stdout, "Done.\n");
    assert!(sandbox.work.join("made").exists());
    assert_eq!(offered(&sandbox)[0]["function"]["name"], "RunCommand");
}

#[test]
fn the_files_model_gets_its_options_and_its_key_is_kept_from_the_shell_and_the_model() {
    const KEY: &str = "file-key-0123456789";
    let server = MockServer::script([run_command("echo [$MY_KEY]; cat key"), Reply::text("{}")]);
    let model = "model:
  id: =Env.MY_MODEL
  provider: OpenAI
  apiType: Chat
  connection:
    kind: ApiKey
    key: =Env.MY_KEY
    endpoint: =Env.MY_URL
  options: { temperature: '0.5', topP: 1, seed: 7, stopSequences: [END], chatToolMode: required }
outputSchema:
  properties:
    answer: { type: string, required: true }
";
    let sandbox = with_file([Reply::text("Other.")], &format!("{RUNNER}{model}"));
    sandbox.write("key", KEY);
    let mut command = sandbox.command(&[&RUN[..], &["--approve", "all"]].concat());
    command
        .env("MY_MODEL", "m1")
        .env("MY_URL", server.base_url());
    ran(&mut command).refuses(&["a.yaml:21", "the variable MY_KEY is not set"]);
    ran(command.env("MY_KEY", KEY)).exits(0);

    let [first, second] = &server.requests()[..] else {
        panic!("two requests should be made")
    };
    assert_eq!(
        first.header("authorization"),
        Some(&*format!("Bearer {KEY}"))
    );
    let fields = [
        "model",
        "temperature",
        "top_p",
        "seed",
        "stop",
        "tool_choice",
    ];
    let sent = |body: &Value| json!(fields.map(|field| body[field].clone()));
    assert_eq!(
        sent(&first.body),
        json!(["m1", 0.5, 1.0, 7, ["END"], "required"])
    );
    assert_eq!(
        sent(&second.body),
        json!(["m1", 0.5, 1.0, 7, ["END"], null])
    );
    // Beside tools, a server of unknown make gets the schema in the prompt.
    let prompt = first.body["messages"][0]["content"].as_str().unwrap();
    assert!(prompt.contains(r#""required":["answer"]"#), "{prompt}");
    let told = conversation(&second.body).pop().unwrap().1;
    assert!(told.starts_with("[]\n[REDACTED"), "{told}");

    let other = sandbox.tenon(&[&RUN[..], &["--model", "main"]].concat());
    assert_eq!(other.exits(0).stdout, "Other.\n");
}

#[test]
fn a_file_saved_on_windows_means_the_same() {
    let sandbox = Sandbox::with(MockServer::answering(|_| Reply::text("ok")));
    let crlf = format!("\u{feff}{}", RUNNER.replace('\n', "\r\n"));
    let utf16 = crlf.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [RUNNER.into(), crlf.into_bytes(), utf16] {
        sandbox.write("a.yaml", bytes);
        sandbox.tenon(&RUN).exits(0);
        let body = sandbox.server.requests().pop().unwrap().body;
        let prompt = body["messages"][0]["content"].as_str().unwrap();
        assert!(prompt.starts_with("你跑命令。\nBe quick.\n"), "{prompt}");
    }
}

#[test]
fn what_is_wrong_or_unsupported_is_named_with_its_line() {
    let sandbox = Sandbox::new([]);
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
        sandbox.write("a.yaml", format!("kind: Prompt\n{rest}\n"));
        sandbox
            .tenon(&RUN)
            .refuses(&[&format!("a.yaml:{line}:"), why]);
    }
    for whole in ["kind: Workflow", "", "- a"] {
        sandbox.write("a.yaml", whole);
        sandbox.tenon(&RUN).refuses(&["a.yaml:1:", "kind: Prompt"]);
    }
}
