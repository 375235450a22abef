//! What the model gets from the bundled extensions together, under default settings.

use std::process::Command;

use crate::support::*;

fn start(replies: impl IntoIterator<Item = Reply>, more: &str) -> (Machine, MockServer) {
    let server = MockServer::script(replies);
    let machine = Machine::new();
    machine.configure(&server, more);
    (machine, server)
}

fn tool_names(request: &Value) -> Vec<&str> {
    let tools = request["tools"].as_array().unwrap().iter();
    tools
        .map(|tool| tool["function"]["name"].as_str().unwrap())
        .collect()
}

#[tokio::test]
async fn the_first_request_briefs_the_model_in_under_nine_kilobytes() {
    let (machine, server) = start([Reply::text("Hello.")], "");
    for number in 0..30 {
        machine.write(&format!("work/unfinished_work_{number}.txt"), "");
    }
    let mut git = Command::new("git");
    git.args(["init", "-q", "-b", "fix-the-cache"]);
    assert!(git.arg(machine.path("work")).status().unwrap().success());
    let agent = build(&machine.setup()).await;
    let mut options = machine.options();
    options.attended = true;
    agent
        .session("s")
        .options(options)
        .run("Hi.")
        .await
        .unwrap();

    let request = last_request(&server);
    let prompt = request["messages"][0]["content"].as_str().unwrap();
    for part in [
        std::env::consts::OS,
        "on branch fix-the-cache; 31 uncommitted",
        "Sandbox: commands write only the working folder",
        "Verify your work",
    ] {
        assert!(prompt.contains(part), "no {part:?} in {prompt}");
    }
    assert!(tool_names(&request).contains(&"explore"));
    let size = request.to_string().len();
    assert!(size < 9000, "{size}");
}

#[tokio::test]
async fn explore_reads_and_can_neither_write_nor_ask() {
    let attempts = Reply::call("read_file", json!({ "path": "a.txt" }))
        .and_call("write_file", json!({ "path": "made", "content": "" }))
        .and_call("bash", json!({ "command": "touch made" }))
        .and_call("read_file", json!({ "path": "../beside.txt" }))
        .and_call("read_file", json!({ "path": "key.pem" }));
    let replies = [
        Reply::call("explore", json!({ "task": "Look around." })),
        attempts,
        Reply::text("It says content."),
        Reply::text("Done."),
    ];
    let rules = "[ext.permissions]\nallow = [\"bash\"]\ndeny = [\"read_file(*.pem)\"]";
    let (machine, server) = start(replies, rules);
    machine.write("beside.txt", "private");
    machine.write("work/key.pem", "private");
    machine.run(&build(&machine.setup()).await).await;

    let child = server.requests().remove(2).body;
    assert_eq!(
        tool_names(&child),
        ["read_file", "grep", "glob", "read_result"]
    );
    assert!(!child["messages"][0].to_string().contains("Sandbox:"));
    let told = results(&child);
    let causes = [
        "1\tcontent",
        "no tool",
        "no tool",
        "needs a person's approval",
        "Denied",
    ];
    for (index, cause) in causes.into_iter().enumerate() {
        assert!(told[index].contains(cause), "{told:?}");
    }
    assert!(!machine.path("work/made").exists());
    assert_eq!(results(&last_request(&server)), ["It says content."]);
}

#[tokio::test]
async fn numbering_lines_hides_no_secret_from_the_redactor() {
    let read = Reply::call("read_file", json!({ "path": "a.txt" }));
    let pattern = "[ext.redact]\npatterns = ['^pin (?<secret>\\d+)']";
    let (machine, server) = start([read, Reply::text("Done.")], pattern);
    machine.write("work/a.txt", "first\npin 314159\n");
    machine.run(&build(&machine.setup()).await).await;
    let told = results(&last_request(&server)).remove(0);
    assert!(told.starts_with("first\npin [REDACTED"), "{told}");
}
