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
