//! Real interpreters, confined, wherever they are installed.

use std::fs;

use serde_json::{Value, json};
use tenon_core::CallStatus;

use crate::support::{Fixture, assert_has, call, work};

/// The manual's guard, which speaks the protocol itself.
fn example() -> &'static str {
    let manual = include_str!("../../../../docs/processes.md");
    let mut blocks = manual.split("```python\n").skip(1);
    blocks.next().unwrap().split("```").next().unwrap()
}

fn with_program(command: Value, file: &str, source: &str) -> Fixture {
    let fixture = Fixture::new(Value::Null);
    fixture.write("extension.toml", &format!("command = {command}"));
    fixture.write(file, source);
    fixture
}

async fn assert_refuses_force(fixture: &Fixture) {
    let agent = fixture.agent().await;
    let forced = call(
        &agent,
        "work",
        json!({ "command": "git push --force 分支" }),
    )
    .await;
    assert_has(forced.content.text(), "no force pushes");
    assert_eq!(work(&agent).await.status, CallStatus::Ran);
    agent.shutdown().await;
    assert_eq!(fixture.failures(), []);
}

#[tokio::test]
#[ignore = "needs python3"]
async fn the_manuals_guard_works_and_leaves_no_bytecode_even_unconfined() {
    for unconfined in [false, true] {
        let fixture = with_program(json!(["python3", "main.py"]), "guard.py", example());
        fixture.write("main.py", "import guard");
        let fixture = fixture.launched(|launch| launch.unconfined(unconfined));
        assert_refuses_force(&fixture).await;
        assert_eq!(fs::read_dir(&fixture.folder).unwrap().count(), 3);
    }
}

#[tokio::test]
#[ignore = "needs python3"]
async fn a_virtual_environment_elsewhere_works_confined() {
    let scratch = tempfile::tempdir().unwrap();
    let mut python = std::process::Command::new("python3");
    let made = python
        .args(["-m", "venv", "--without-pip"])
        .arg(scratch.path())
        .status();
    assert!(made.unwrap().success());
    let command = json!([scratch.path().join("bin/python"), "main.py"]);
    assert_refuses_force(&with_program(command, "main.py", example())).await;
}

#[tokio::test]
#[ignore = "needs node"]
async fn a_node_guard_works_confined() {
    let source = r#"
        require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
          const { id, method, params } = JSON.parse(line);
          let result = null;
          if (method === "initialize") result = { hooks: [{ point: "tool_gate" }] };
          if (params.event?.args.command?.includes("--force")) result = { deny: "no force pushes" };
          if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
        });"#;
    assert_refuses_force(&with_program(json!(["node", "main.js"]), "main.js", source)).await;
}
