//! Which tools a server's users have.

use crate::rig::*;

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
        (
            "dev",
            served.user_with_role("dev", "dev"),
            [true, false, true],
            1,
        ),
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
        sandbox.replays(name);
    }
}
