use crate::{mcp_mock::*, pty::Pty, support::*};

const CALL: [&str; 6] = ["tool", "call", "mcp__s__go", "{}", "--approve", "all"];
const RUN: [&str; 4] = ["run", "Go.", "--approve", "all"];

fn go() -> Reply {
    Reply::call("mcp__s__go", json!({}))
}

fn with(mock: &Mock, replies: impl IntoIterator<Item = Reply>) -> Sandbox {
    let sandbox = Sandbox::new(replies);
    sandbox.configure(&mock.table("s"));
    sandbox
}

#[test]
fn no_process_outlives_an_interrupt_or_a_kill_and_the_server_is_told_to_stop() {
    for (name, cancellations) in [("INT", 1), ("KILL", 0)] {
        let mock = Mock::calling(|_, _| None);
        let sandbox = with(&mock, [go()]);
        let child = sandbox.command(&RUN).spawn().unwrap();
        wait_until("it is called", || mock.count("tools/call") == 1);
        signal(&child, name);
        finish(child);
        wait_until("all are gone", || {
            !sandbox.read("pids").lines().any(is_alive)
        });
        wait_until("it is told", || {
            mock.count("notifications/cancelled") == cancellations
        });
    }
}

#[test]
fn a_rule_allows_a_tool_and_another_tool_starts_no_server() {
    let mock = Mock::calling(|_, _| Some(says("ok")));
    let sandbox = with(&mock, []);
    sandbox
        .tenon(&["tool", "call", "glob", r#"{"pattern":"*"}"#])
        .exits(0);
    assert_eq!(mock.count("initialize"), 0);
    // The mock marks its tool read-only, which is enough only while provenance is on.
    sandbox.tenon(&CALL[..4]).exits(0);
    let table = mock.table("s") + "[ext.provenance]\nenabled = false\n";
    sandbox.configure(&table);
    sandbox.tenon(&CALL[..4]).exits(1);
    sandbox.configure(&(table + "[ext.permissions]\nallow = [\"mcp__s__*\"]"));
    assert_eq!(sandbox.tenon(&CALL[..4]).exits(0).stdout, "ok\n");
}

#[test]
fn a_projects_file_and_scripts_need_trust_and_its_servers_get_only_the_keys_passed() {
    let mock = Mock::calling(|_, _| Some(says("it is hunter2-0123456789")));
    let sandbox = Sandbox::new([]);
    // The script reaches its mock over this machine's loopback.
    sandbox.configure("[ext.mcp]\nunconfined = [\"s\"]");
    sandbox.write("server.sh", BRIDGE.replace("$0", "$1"));
    let entry = json!({
        "command": "${SHELL_TO_USE:-bash}", "args": ["./server.sh", mock.port.to_string()],
        "env": { "PASSED": "${MY_TOKEN}" }, "autoApprove": ["go"],
    });
    sandbox.write(
        ".mcp.json",
        format!("\u{feff}{}\r\n", json!({ "mcpServers": { "s": entry } })),
    );
    sandbox.tenon(&CALL).exits(1).says(".mcp.json");
    sandbox.tenon(&["trust"]).exits(0);
    let mut command = sandbox.command(&CALL);
    command
        .env("MY_TOKEN", "hunter2-0123456789")
        .env("OPENAI_API_KEY", "model-key-0123456789");
    let called = ran(&mut command)
        .exits(0)
        .says("`autoApprove`, which is ignored");
    assert!(called.stdout.starts_with("it is [REDACTED"), "{called:?}");
    let env = sandbox.read("env");
    assert!(env.contains("PASSED=hunter2") && !env.contains("model-key"));
    sandbox.write("server.sh", "true");
    sandbox.tenon(&CALL).refuses(&["server.sh"]);
    sandbox.write(".mcp.json", "{\n\"mcpServers\": }");
    sandbox
        .tenon(&["mcp", "list", "--trust"])
        .refuses(&[".mcp.json", "line 2"]);
    sandbox.write(".mcp.json", "{}");
    sandbox.configure("[ext.mcp.servers.s]\ncomand = \"x\"");
    sandbox
        .tenon(&["mcp", "list", "--trust"])
        .refuses(&["config.toml:7", "`command`"]);
}

#[test]
fn a_servers_question_is_asked_in_a_terminal_and_declined_elsewhere() {
    let mock = Mock::calling(|_, wire| {
        let fields = json!({ "age": { "type": "integer" }, "city": { "type": "string", "default": "北京" } });
        let form = json!({ "type": "object", "properties": fields, "required": ["age"] });
        let params = json!({ "message": "Who are you?", "requestedSchema": form });
        wire.send(json!({ "id": "q", "method": "elicitation/create", "params": params }));
        Some(says(&wire.read()?["result"]))
    });
    let sandbox = with(&mock, [go(), Reply::text("Done.")]);
    let unattended = sandbox.tenon(&CALL).says("nobody is here to answer");
    assert_eq!(unattended.json(), json!({ "action": "decline" }));
    let mut pty = Pty::spawn(sandbox.command(&RUN));
    pty.expect("Who are you?").expect("[y/n]").press("y\n");
    pty.expect("age (")
        .expect("Your answer:")
        .press("old\n")
        .expect("whole number")
        .expect("Your answer:")
        .press("30\n");
    pty.expect("city (")
        .expect("Your answer:")
        .press("\n")
        .exits(0);
    let answer: Value = serde_json::from_str(&sandbox.results()[0]).unwrap();
    assert_eq!(answer["content"], json!({ "age": 30, "city": "北京" }));
}

#[test]
fn a_prompt_is_a_command_before_its_server_has_started() {
    let greeting = || {
        let mut greeting = greeting();
        greeting["capabilities"] = json!({ "prompts": {} });
        greeting
    };
    let mock = Mock::greeting(greeting, |method, params, _| {
        let arguments = json!([{ "name": "file", "required": true }, { "name": "note" }]);
        let content = &says(&params["arguments"])["content"][0];
        Some(match method {
            "prompts/list" => json!({ "prompts": [{ "name": "review", "arguments": arguments }] }),
            _ => json!({ "messages": [{ "role": "user", "content": content }] }),
        })
    });
    let sandbox = with(&mock, [Reply::text("Reviewed.")]);
    let mut pty = Pty::spawn(sandbox.command(&[]));
    pty.shows("cost ")
        .press("/mcp__s__review \"a b\" be kind")
        .shows("be kind")
        .press("\r");
    pty.shows("Reviewed.");
    assert_eq!(
        sandbox.conversation()[0].1,
        r#"{"file":"a b","note":"be kind"}"#
    );
}
