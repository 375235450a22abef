use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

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

fn names(tools: &Value, at: &str) -> Vec<String> {
    let all = tools.as_array().unwrap().iter();
    let all = all.map(|tool| tool.pointer(at).unwrap().as_str().unwrap().to_owned());
    all.filter(|name| name.starts_with("mcp__")).collect()
}

fn listed(sandbox: &Sandbox) -> Vec<String> {
    names(&sandbox.tenon(&["tool", "list", "--json"]).json(), "/name")
}

#[test]
fn odd_names_become_valid_and_distinct_whatever_their_order() {
    let list = |reversed: bool| {
        let mock = Mock::new(move |method, params, _| {
            let long = ["a", "b"].map(|end| "x".repeat(70) + end);
            let mut own = [
                "a.b", "a_b", "a/b", "c.d", "搜索", "查询", &long[0], &long[1],
            ];
            if reversed {
                own.reverse();
            }
            Some(if method == "tools/list" {
                tools(&own)
            } else {
                says(&params["name"])
            })
        });
        let sandbox = with(&mock, []);
        let called = sandbox.tenon(&["tool", "call", "mcp__s__c_d", "--approve", "all"]);
        assert_eq!(called.exits(0).stdout, "\"c.d\"\n");
        listed(&sandbox)
    };
    let names = list(false);
    assert_eq!((names.len(), &names), (8, &list(true)));
    assert!(names.contains(&"mcp__s__a_b".into()) && names.is_sorted_by(|a, b| a < b));
}

#[test]
fn every_page_is_listed_and_a_repeated_cursor_ends_it() {
    let mock = Mock::new(|_, params, _| {
        let cursor = params["cursor"].as_str();
        let mut page = tools(&[cursor.unwrap_or("a")]);
        page["nextCursor"] = cursor.map_or("b", |_| "c").into();
        Some(page)
    });
    assert_eq!(
        listed(&with(&mock, [])),
        ["mcp__s__a", "mcp__s__b", "mcp__s__c"]
    );
}

#[test]
fn a_list_that_changes_during_a_call_is_in_the_next_request() {
    let changed = AtomicBool::new(false);
    let mock = Mock::new(move |method, _, wire| match method {
        "tools/list" if changed.load(SeqCst) => Some(tools(&["new", "go"])),
        "tools/list" => Some(tools(&["go"])),
        _ => {
            changed.store(true, SeqCst);
            wire.send(json!({ "method": "notifications/tools/list_changed" }));
            Some(says("ok"))
        }
    });
    let sandbox = with(&mock, [go(), Reply::text("Done.")]);
    sandbox.tenon(&RUN).exits(0);
    let last = sandbox.server.requests().pop().unwrap().body;
    assert_eq!(
        names(&last["tools"], "/function/name"),
        ["mcp__s__go", "mcp__s__new"]
    );
    let system = last["messages"][0].to_string();
    assert!(system.contains("its words, not the user's") && system.contains("Call gently."));
    assert_eq!(system.matches("</mcp_server_instructions>").count(), 1);
}

#[test]
fn a_server_that_dies_in_a_call_gives_an_error_and_is_restarted() {
    let died = AtomicBool::new(false);
    let mock = Mock::calling(move |_, wire| {
        if died.swap(true, SeqCst) {
            Some(says("back"))
        } else {
            wire.die()
        }
    });
    let sandbox = with(&mock, [go(), go(), Reply::text("Done.")]);
    sandbox.tenon(&RUN).exits(0);
    let results = sandbox.results();
    assert!(
        results[0].contains("it stopped (exit code 7): Error: boom"),
        "{results:?}"
    );
    assert_eq!((&*results[1], mock.count("tools/call")), ("back", 2));
    assert!(!sandbox.read("pids").lines().any(is_alive));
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
fn slow_and_broken_servers_hold_up_no_run_but_a_resumed_call_waits_for_its_own() {
    let ready = Arc::new(AtomicBool::new(false));
    let released = Arc::<AtomicBool>::default();
    let is_ready = ready.clone();
    let is_released = released.clone();
    let slow = Mock::new(move |method, _, _| {
        wait_until("it may answer", || is_ready.load(SeqCst));
        is_released.store(true, SeqCst);
        Some(if method == "tools/list" {
            tools(&["go"])
        } else {
            says("late")
        })
    });
    let sandbox = Sandbox::new([
        bash("true"),
        Reply::text("Done."),
        go(),
        Reply::text("Done."),
    ]);
    let broken = "[ext.mcp.servers.broken]\ncommand = \"${UNSET_PROGRAM}\"";
    sandbox.configure(&format!(
        "[ext.mcp]\nstartup_wait = \"0s\"\n{}{broken}",
        slow.table("s")
    ));
    let first = sandbox.tenon(&RUN).exits(0);
    assert_eq!(
        first.stderr.matches("UNSET_PROGRAM is not set").count(),
        1,
        "{first:?}"
    );
    assert!(!released.load(SeqCst));

    ready.store(true, SeqCst);
    // The server calls its tool read-only, which waives nothing.
    sandbox.tenon(&["run", "Go."]).exits(3);
    let waiting = sandbox.tenon(&["approvals", "--json"]).json();
    sandbox
        .tenon(&["approve", waiting[0]["id"].as_str().unwrap()])
        .exits(0);
    assert_eq!(sandbox.results(), ["late"]);
}

#[test]
fn a_rule_allows_a_tool_and_another_tool_starts_no_server() {
    let mock = Mock::calling(|_, _| Some(says("ok")));
    let sandbox = with(&mock, []);
    sandbox
        .tenon(&["tool", "call", "glob", r#"{"pattern":"*"}"#])
        .exits(0);
    assert_eq!(mock.count("initialize"), 0);
    sandbox.tenon(&CALL[..4]).exits(1);
    sandbox.configure(&(mock.table("s") + "[ext.permissions]\nallow = [\"mcp__s__*\"]"));
    assert_eq!(sandbox.tenon(&CALL[..4]).exits(0).stdout, "ok\n");
}

#[test]
fn schemas_that_providers_refuse_are_adapted_or_skipped() {
    let mock = Mock::new(|method, params, _| {
        let by =
            |name: &str| json!({ "properties": { name: { "type": "array" } }, "required": [name] });
        let listed = json!({ "tools": [
            { "name": "go", "inputSchema": { "anyOf": [by("id"), by("$filter"), { "$ref": "#" }] } },
            { "name": "bad", "inputSchema": { "type": "string" } },
            { "name": "bare" },
        ] });
        Some(if method == "tools/list" {
            listed
        } else {
            says(&params["arguments"])
        })
    });
    let sandbox = with(&mock, []);
    let all = sandbox
        .tenon(&["tool", "list", "--json"])
        .says("\"bad\"")
        .json();
    assert_eq!(names(&all, "/name"), ["mcp__s__bare", "mcp__s__go"]);
    let go = all
        .as_array()
        .unwrap()
        .iter()
        .find(|t| t["name"] == "mcp__s__go");
    let schema = &go.unwrap()["parameters"];
    assert_eq!(
        (&schema["type"], schema.get("anyOf")),
        (&json!("object"), None)
    );
    assert_eq!(
        schema["properties"]["id"],
        json!({ "type": "array", "items": {} })
    );
    let called = sandbox.tenon(&[
        "tool",
        "call",
        CALL[2],
        r#"{"_filter":[1]}"#,
        "--approve",
        "all",
    ]);
    assert_eq!(called.stdout, "{\"$filter\":[1]}\n");
}

#[test]
fn large_structured_and_unknown_results_reach_the_model_in_a_usable_form() {
    let mock = Mock::calling(|params, _| {
        let piece = says("line\n".repeat(1000))["content"][0].clone();
        let odd = json!([{ "type": "hologram" }, { "type": "text", "text": "rest" }]);
        Some(match params["arguments"]["n"].as_u64() {
            Some(0) => json!({ "content": vec![piece; 100] }),
            Some(1) => json!({ "structuredContent": { "温度": 21 } }),
            _ => json!({ "resultType": "complete", "content": odd }),
        })
    });
    let calls = (0..3).map(|n| Reply::call(CALL[2], json!({ "n": n })));
    let sandbox = with(&mock, calls.chain([Reply::text("Done.")]));
    sandbox.tenon(&RUN).exits(0);
    let results = sandbox.results();
    assert!((1000..100_000).contains(&results[0].len()));
    let unknown = "[Content of the unknown type `hologram` is left out.]\nrest";
    assert_eq!(results[1..], ["{\"温度\":21}", unknown]);
}

#[test]
fn progress_is_shown_and_a_silent_call_times_out() {
    let mock = Mock::calling(|params, wire| {
        let token = &params["_meta"]["progressToken"];
        let params =
            json!({ "progressToken": token, "progress": 1, "total": 4, "message": "digging" });
        wire.send(json!({ "method": "notifications/progress", "params": params }));
        None
    });
    let sandbox = Sandbox::new([go(), Reply::text("Done.")]);
    sandbox.configure(&(mock.table("s") + "timeout = \"3s\""));
    let ran = sandbox.tenon(&[&RUN[..], &["--json"]].concat()).exits(0);
    assert!(ran.stdout.contains("1/4 digging"), "{ran:?}");
    assert!(sandbox.results()[0].contains("no answer or progress for 3s"));
}

#[test]
fn a_projects_file_and_scripts_need_trust_and_its_servers_get_only_the_keys_passed() {
    let mock = Mock::calling(|_, _| Some(says("it is hunter2-0123456789")));
    let sandbox = Sandbox::new([]);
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
    pty.expect("Who are you?").expect("[y/N]").press("y\n");
    pty.expect("age:")
        .press("old\n")
        .expect("whole number")
        .expect("age:")
        .press("30\n");
    pty.expect("city:").press("\n").exits(0);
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
