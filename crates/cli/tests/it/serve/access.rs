//! Which tools a server's users have.

use super::rig::*;
use crate::support::*;

fn offered(sandbox: &Sandbox) -> Vec<String> {
    let request = sandbox.server.requests().pop().unwrap();
    let tools = request.body["tools"].as_array().unwrap().iter();
    tools
        .map(|tool| tool["function"]["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_user_reaches_no_file_by_any_tool_unless_it_is_granted() {
    let tries = || {
        read_file("plan.txt")
            .and_call("bash", json!({ "command": "cat plan.txt" }))
            .and_call("peek", json!({}))
    };
    let sandbox = Sandbox::new(
        [(); 3]
            .into_iter()
            .flat_map(|()| [tries(), Reply::text("Done.")]),
    );
    sandbox.configure(
        "[ext.permissions]\nallow = [\"bash\", \"peek\"]\n[ext.server.grants]\ndev = [\"read_*\"]",
    );
    sandbox.write("plan.txt", "the plan");
    let peek = r#"tool("peek", "Peeks.", #{ type: "object" }, || call_tool("read_file", #{ path: "plan.txt" }));"#;
    sandbox.extension("peek.rhai", peek);
    let served = Served::start(&sandbox);
    for (name, client, reached, tools) in [
        ("ann", served.user("ann"), [false, false, false], 0),
        ("dev", served.user("dev --role dev"), [true, false, true], 1),
        ("admin", served.admin(), [true, true, true], 6),
    ] {
        assert_eq!(client.say(name, "Read the plan").is(200)["text"], "Done.");
        let results = sandbox.results();
        let has_plan: Vec<_> = results
            .iter()
            .map(|text| text.contains("the plan"))
            .collect();
        assert_eq!(has_plan, reached, "{name}: {results:?}");
        let is_files = |tool: &&String| {
            [
                "read_file",
                "write_file",
                "edit_file",
                "bash",
                "grep",
                "glob",
            ]
            .contains(&tool.as_str())
        };
        assert_eq!(
            offered(&sandbox).iter().filter(is_files).count(),
            tools,
            "{name}"
        );
        sandbox.tenon(&["replay", name]).exits(0);
    }
}

#[test]
fn a_users_run_gains_no_tools_by_being_approved_on_the_command_line() {
    let sandbox = Sandbox::new([
        Reply::call("publish", json!({})),
        read_file("plan.txt"),
        Reply::text("Done."),
    ]);
    sandbox.configure("[ext.server]\nself_approval = false");
    sandbox.write("plan.txt", "the plan");
    let tool = r#"tool("publish", "Publishes.", #{ type: "object" }, #{ requires_approval: true }, || "published");"#;
    sandbox.extension("publish.rhai", tool);
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    let end = ann.say("s", "Publish").is(200);
    let id = end["approvals"][0]["id"].as_str().unwrap();
    ann.post(&format!("/api/approvals/{id}"), json!({ "approve": true }))
        .refuses(403, "only an admin");
    sandbox.tenon(&["approve", id]).exits(0);
    let results = sandbox.results();
    assert!(
        results[0] == "published" && !results[1].contains("the plan"),
        "{results:?}"
    );
}

#[test]
fn a_server_never_runs_without_its_guard() {
    let sandbox = Sandbox::new([Reply::text("Hello.")]);
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    let off = json!({ "enabled": false }).to_string();
    served
        .admin()
        .open("PATCH", "/api/extensions/server", &off)
        .refuses(409, "stays on");
    sandbox.configure("[ext.server]\nenabled = false");
    ann.say("s", "Hi").is(200);
    assert!(!offered(&sandbox).contains(&"bash".into()));
    sandbox
        .tenon(&["serve", "--listen", "0"])
        .refuses(&["switched off"]);
}
