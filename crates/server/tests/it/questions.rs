//! Questions, notices and commands through the API.

use crate::rig::*;

const WIZARD: &str = r#"
    command("hello", "Greets.", |rest| { notify("greeted"); `hello ${rest} ${state_update("n", |n| (n ?? 0) + 1)}` });
    command("ship", "Ships.", || #{ text: "Shipping.", prompt: `ship to ${choose("Where?", ["dev", "prod"])}` });
    command("oops", "Fails.", || { throw "broken" });
    tool("wipe", "Wipes.", #{ type: "object" }, || `${ask_text("Which?")}`);
    on("tool_gate", |call| if call.name == "wipe" {
        try { if !confirm("Sure?") { return #{ deny: "no" }; } } catch { }
    });
    on("run_end", || set_status("idle"));
"#;

fn sandbox(server: MockServer, config: &str) -> Sandbox {
    let sandbox = Sandbox::with(server);
    sandbox.configure(config);
    sandbox.extension("wizard.rhai", WIZARD);
    sandbox
}

fn address(end: &Value) -> String {
    format!(
        "/api/approvals/{}",
        end["approvals"][0]["id"].as_str().unwrap()
    )
}

fn answer(text: &str) -> Value {
    json!({ "approve": true, "answer": text })
}

#[test]
fn a_command_runs_once_for_a_key_and_never_reaches_the_model() {
    let sandbox = sandbox(MockServer::answering(echo), "");
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    let keyed = ann.with("idempotency-key", "k");
    let events = keyed.streaming().say("s", "/hello 你").events();
    assert_eq!(types(&events), "user_notice text run_end");
    assert_eq!(shown(&events), "hello 你 1");
    assert_eq!(
        keyed.say("s", "/hello 你").is(200)["reason"]["kind"],
        "ignored"
    );
    assert_eq!(
        ann.not_waiting().say("s", "/hello").is(200)["text"],
        "hello  2"
    );
    assert_eq!(ann.say("s", "/oops").is(200)["outcome"], "failed");
    assert_eq!(sandbox.server.requests().len(), 0);
    assert_eq!(
        ann.say("s", "/etc is what?").is(200)["text"],
        "re: /etc is what?"
    );
}

#[test]
fn a_user_lists_and_runs_only_the_commands_that_are_theirs() {
    let config = "[ext.server]\nadmin_tools = ['/hello']\ngrants = { 'user:bob' = ['/hello'] }";
    let sandbox = sandbox(MockServer::answering(echo), config);
    let served = Served::start(&sandbox);
    let has = |client: &Client, name: &str| {
        let listed = each(&client.get("/api/commands").is(200), "name");
        listed.as_array().unwrap().contains(&name.into())
    };
    let ann = served.user("ann");
    for name in ["hello", "undo", "diff"] {
        assert!(has(&served.admin(), name) && !has(&ann, name), "{name}");
        ann.say("s", &format!("/{name}"))
            .refuses(403, "only admins");
    }
    assert!(has(&ann, "ship"));
    served.user("bob").say("t", "/hello").is(200);
}

#[test]
fn a_commands_question_outlasts_the_server_and_is_only_for_its_own_user() {
    let sandbox = sandbox(MockServer::answering(echo), "");
    let served = Served::start(&sandbox);
    let token = served.token("ann", &[]).unwrap();
    let ann = served.bearer(&token);
    ann.say("s", "Hi").is(200);
    let admins = address(&served.admin().say("s", "/ship").is(200));
    assert_eq!(ann.get("/api/approvals").is(200), json!([]));
    ann.post(&admins, answer("prod")).is(404);
    let path = address(&ann.say("s", "/ship").is(200));
    served.stop();

    let served = Served::start(&sandbox);
    let ann = served.bearer(&token);
    assert_eq!(
        ann.get(&path).is(200)["question"]["choices"],
        json!(["dev", "prod"])
    );
    ann.post(&path, json!({ "approve": true }))
        .refuses(400, "one of");
    let events = ann.streaming().post(&path, answer("prod")).events();
    assert_eq!(events[0]["text"], "Shipping.");
    assert_eq!(shown(&events), "re: ship to prod");
}

#[test]
fn a_gate_and_a_tool_ask_the_runs_user_and_the_session_replays() {
    let replies = [Reply::call("wipe", json!({})), Reply::text("Done.")];
    let sandbox = sandbox(MockServer::script(replies), "");
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    let end = ann.say("s", "Go").is(200);
    assert_eq!(end["approvals"][0]["asks"][0]["by"], "wizard");
    let mut followed = ann.get("/api/sessions/s/events");
    served
        .user("bob")
        .post(&address(&end), json!({ "approve": true }))
        .is(404);
    let end = ann.post(&address(&end), json!({ "approve": true })).is(200);
    assert_eq!(
        ann.post(&address(&end), answer("缓存")).is(200)["text"],
        "Done."
    );
    assert_eq!(sandbox.results(), ["缓存"]);
    assert_eq!(followed.until("status_line").pop().unwrap()["text"], "idle");
    sandbox.replays("s");
}
