//! Messages, their events, approvals and limits.

use super::rig::*;
use crate::support::*;

fn write(path: &str) -> Reply {
    Reply::call("write_file", json!({ "path": path, "content": "new\n" }))
}

#[test]
fn a_message_is_answered_whole_or_as_events_and_a_replay_tells_the_same() {
    let sandbox = Sandbox::new([
        Reply::text("One.").usage(5, 2),
        Reply::pieces(["Let me ", "look."]).and_call("read_file", json!({ "path": "a.txt" })),
        Reply::pieces(["你", "好"]),
    ]);
    sandbox.write("a.txt", "tea");
    let served = Served::start(&sandbox);
    let admin = served.admin();
    let end = admin.say("s", "Hi").is(200);
    assert_eq!(
        [&end["type"], &end["outcome"], &end["text"]],
        ["run_end", "done", "One."]
    );

    let live = admin.streaming().say("s", "Read it").events();
    assert_eq!(
        types(&live),
        "run_start message step_start text text usage step_end tool_call tool_result \
         step_start text text usage step_end run_end"
    );
    assert_eq!(shown(&live), "Let me look.你好");
    assert!(sandbox.results()[0].contains("tea"));

    let after = live[0]["position"].to_string();
    let replayed = admin
        .with("last-event-id", &after)
        .get("/api/sessions/s/events?follow=false")
        .events();
    let stored = |events: &[Value]| -> Vec<Value> {
        let stored = events.iter().filter(|event| event["position"].is_u64());
        stored.cloned().collect()
    };
    assert_eq!(
        (stored(&replayed), shown(&replayed)),
        (stored(&live[1..]), shown(&live))
    );

    let session = admin.get("/api/sessions/s").is(200);
    let roles = json!([
        "user",
        "assistant",
        "user",
        "assistant",
        "tool",
        "assistant"
    ]);
    assert_eq!(each(&session["messages"], "role"), roles);
    let explained = sandbox.tenon(&["explain", "s", "--json"]).json();
    assert_eq!(admin.get("/api/sessions/s/explain").is(200), explained);
    sandbox.tenon(&["replay", "s"]).exits(0);
    assert_eq!(
        admin.get("/api/usage").is(200),
        sandbox.tenon(&["usage", "--json"]).json()
    );

    let mut following = admin.get("/api/sessions/s/events");
    following.until("run_end");
    admin.open("DELETE", "/api/sessions/s", "").is(204);
    assert_eq!(
        following.until("error").pop().unwrap()["error"]["code"],
        "not_found"
    );
    assert_eq!(admin.get("/api/sessions").is(200), json!([]));
}

#[test]
fn approvals_are_the_command_lines_and_either_can_decide() {
    let sandbox = Sandbox::new([
        write("a"),
        write("b"),
        Reply::text("Did a."),
        Reply::text("Did b."),
    ]);
    sandbox.configure("[ext.permissions]\nask = [\"write_file\"]");
    let served = Served::start(&sandbox);
    let admin = served.admin();
    sandbox
        .tenon(&["run", "--session", "cli", "Write a"])
        .exits(3);
    let asked = admin.streaming().say("api", "Write b").events();
    assert!(
        types(&asked).ends_with("tool_call approval_needed run_end"),
        "{asked:?}"
    );
    let waiting = admin.get("/api/approvals").is(200);
    assert_eq!(waiting, sandbox.tenon(&["approvals", "--json"]).json());
    assert!(
        waiting[1]["effects"]["preview"]
            .as_str()
            .unwrap()
            .contains("+new")
    );
    let [a, b] = [0, 1].map(|at| waiting[at]["id"].as_str().unwrap());

    let path = format!("/api/approvals/{a}");
    let events = admin
        .streaming()
        .post(&path, json!({ "approve": true }))
        .events();
    assert_eq!(
        (&events[0]["by"], &*shown(&events)),
        (&json!("admin"), "Did a.")
    );
    admin
        .post(&path, json!({ "approve": true }))
        .refuses(404, "decided");

    // This run is another process's, and so is followed through the store.
    let mut following = admin.get("/api/sessions/api/events");
    following.until("run_end");
    sandbox.tenon(&["approve", b]).exits(0);
    assert_eq!(shown(&following.until("run_end")), "Did b.");
    assert_eq!([sandbox.read("a"), sandbox.read("b")], ["new\n", "new\n"]);
}

#[test]
fn bad_requests_say_what_is_wrong_and_store_nothing() {
    let sandbox = Sandbox::new([]);
    let served = Served::start(&sandbox);
    let admin = served.admin();
    for (body, why) in [
        ("{", "not JSON"),
        ("[\"hi\"]", "not a JSON object"),
        (r#"{"txet":"hi"}"#, "text"),
        (r#"{"text":" "}"#, "empty"),
        (r#"{"text":"hi","model":"openai/other"}"#, "use main"),
        (
            r#"{"text":"hi","images":[{"media_type":"image/png","data":"?"}]}"#,
            "base64",
        ),
    ] {
        admin
            .open("POST", "/api/sessions/s/messages", body)
            .refuses(400, why);
    }
    admin.say("a%2Fb", "hi").refuses(400, "not a session id");
    admin.get("/api/sessions?limit=many").refuses(400, "limit");
    admin.get("/api/usage?since=26-01-31").refuses(400, "date");
    admin.get("/api/nothing").refuses(404, "no route");
    admin
        .open("PUT", "/api/sessions", "")
        .refuses(405, "methods");
    assert_eq!(admin.get("/api/sessions").is(200), json!([]));
    sandbox
        .tenon(&["serve", "--listen", &served.address])
        .exits(1)
        .says("cannot listen");
    sandbox.configure("[ext.server]\nmax_rnus = 1");
    sandbox
        .tenon(&["serve", "--listen", "0"])
        .refuses(&["config.toml:7", "max_runs"]);
}

#[test]
fn a_message_behind_the_command_lines_question_runs_once_that_is_answered_there() {
    let sandbox = Sandbox::new([write("a"), Reply::text("Did a."), Reply::text("Yes?")]);
    sandbox.configure("[ext.permissions]\nask = [\"write_file\"]");
    sandbox
        .tenon(&["run", "--session", "s", "Write a"])
        .exits(3);
    let served = Served::start(&sandbox);
    assert_eq!(
        served.admin().say("s", "Hi").is(200)["reason"]["kind"],
        "queued"
    );
    let waiting = served.admin().get("/api/approvals").is(200);
    sandbox
        .tenon(&["approve", waiting[0]["id"].as_str().unwrap()])
        .exits(0);
    assert!(sandbox.server.wait_for_requests(3, PATIENCE));
    assert_eq!(sandbox.conversation().pop().unwrap().1, "Hi");
}

#[test]
fn a_stream_ends_when_another_process_deletes_its_session_and_takes_the_id() {
    let sandbox = Sandbox::with(MockServer::answering(echo));
    let served = Served::start(&sandbox);
    served.admin().say("s", "old").is(200);
    let mut stream = served.admin().get("/api/sessions/s/events");
    stream.until("run_end");
    sandbox.tenon(&["sessions", "delete", "s"]).exits(0);
    for _ in 0..3 {
        sandbox.tenon(&["run", "--session", "s", "new"]).exits(0);
    }
    let rest = stream.events();
    assert_eq!(types(&rest), "error", "{rest:?}");
}
