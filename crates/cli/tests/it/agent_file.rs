use crate::{permissions::asking, support::*};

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
    let sandbox = asking(replies);
    sandbox.write("a.yaml", file);
    sandbox
}

const RUN: [&str; 4] = ["run", "--agent", "a.yaml", "Go."];

fn offered(sandbox: &Sandbox) -> Value {
    sandbox.server.requests().pop().unwrap().body["tools"].take()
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
    let answer = || Reply::text(r#"{"answer": "yes"}"#);
    let server = MockServer::script([run_command("echo [$MY_KEY]; cat key"), answer()]);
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
    let sandbox = with_file(
        [Reply::text("Other."), answer()],
        &format!("{RUNNER}{model}"),
    );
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
    assert_eq!(other.exits(0).stdout, "{\"answer\": \"yes\"}\n");
}
