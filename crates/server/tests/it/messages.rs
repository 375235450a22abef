//! Messages, their events, approvals and limits.

use crate::rig::*;

fn gated() -> (Sandbox, Gate) {
    let gate = Gate::default();
    let held = gate.clone();
    let model = MockServer::answering(move |body| {
        held.wait();
        echo(body)
    });
    (Sandbox::with(model), gate)
}

fn write(path: &str) -> Reply {
    Reply::call("write_file", json!({ "path": path, "content": "new\n" }))
}

#[test]
fn a_run_goes_on_when_its_client_drops_and_the_stream_resumes() {
    let (sandbox, gate) = gated();
    let served = Served::start(&sandbox);
    let before = served.admin().streaming().say("s", "tea").until("message");
    gate.open();
    let last = before.last().unwrap()["position"].to_string();
    let resumed = served.admin().with("last-event-id", &last);
    let after = resumed.get("/api/sessions/s/events").until("run_end");
    assert!(!types(&after).contains("message"), "{after:?}");
    assert_eq!(
        (&*shown(&after), sandbox.server.request_count()),
        ("re: tea", 1)
    );
}

#[test]
fn a_client_that_comes_back_to_a_later_session_of_the_same_id_is_told() {
    let sandbox = Sandbox::with(MockServer::answering(echo));
    let served = Served::start(&sandbox);
    let admin = served.admin();
    admin.say("s", "tea").is(200);
    admin.say("s", "more tea").is(200);
    let old = admin.get("/api/sessions/s").is(200);
    let same = format!("/api/sessions/s/events?created={}", old["created"]);
    let resumed = served.admin();
    let resumed = resumed.with("last-event-id", &old["position"].to_string());
    assert_eq!(resumed.get(&same).status, 200);

    wait_until("the session is deleted", || {
        admin.open("DELETE", "/api/sessions/s", "").status == 204
    });
    admin.say("s", "coffee").is(200);
    let told = "not the session that you followed";
    resumed.get("/api/sessions/s/events").refuses(404, told);
    admin.get(&format!("{same}&after=1")).refuses(404, told);
}

#[test]
fn a_client_that_comes_back_inside_a_step_gets_its_text_again_and_can_cancel() {
    let sandbox = Sandbox::new([Reply::text("So far, so good. ").and_hang()]);
    let served = Served::start(&sandbox);
    let admin = served.admin();
    let mut first = admin.streaming().say("s", "Go");
    let mut seen = first.until("text");
    let last = seen
        .iter()
        .rev()
        .find_map(|event| event["position"].as_u64());
    let mut second = admin.get(&format!("/api/sessions/s/events?after={}", last.unwrap()));
    seen.extend(second.until("text"));
    assert!(
        types(&seen).ends_with("text discard step_start text"),
        "{seen:?}"
    );
    assert_eq!(shown(&seen).matches("So far").count(), 1);
    admin
        .open("DELETE", "/api/sessions/s", "")
        .refuses(409, "in use");

    assert_eq!(
        admin.post("/api/sessions/s/cancel", json!({})).is(200)["cancelled"],
        true
    );
    for stream in [&mut first, &mut second] {
        assert_eq!(
            stream.until("run_end").pop().unwrap()["outcome"],
            "cancelled"
        );
    }
    assert_eq!(
        admin.post("/api/sessions/s/cancel", json!({})).is(200)["cancelled"],
        false
    );
    assert_eq!(sandbox.server.request_count(), 1);
}

#[test]
fn a_client_that_does_not_read_loses_no_text() {
    let pieces: Vec<_> = (0..3000)
        .map(|n| format!("{n} {} ", "x ".repeat(1000)))
        .collect();
    let sandbox = Sandbox::new([Reply::pieces(pieces.clone())]);
    sandbox.configure("[ext.redact]\nenabled = false\n[ext.stall]\nenabled = false");
    let served = Served::start(&sandbox);
    let mut system = served.admin().socket("/ws").unwrap();
    system.subscribe("system");
    let unread = served.admin().streaming().say("s", "Go");
    while system.data()["type"] != "run_end" {}
    assert!(shown(&unread.events()) == pieces.concat());
}

#[test]
fn only_its_authors_message_joins_a_running_turn() {
    let (sandbox, gate) = gated();
    let served = Served::start(&sandbox);
    let ann = served.user("ann").streaming();
    let mut first = ann.say("s", "one");
    let run = first.until("step_start")[0]["id"].take();
    let admins = served.admin().streaming().say("s", "mine");
    let joined = ann.say("s", "two");
    gate.open();
    let [first, admins, joined] = [first, admins, joined].map(Response::events);
    assert_eq!(first.last(), joined.last());
    assert!(joined[0]["id"] == run && admins[0]["id"] != run);
    assert_eq!(
        [shown(&first), shown(&joined), shown(&admins)],
        ["re: onere: two", "re: two", "re: mine"]
    );
    assert_eq!(each(&ann.get("/api/sessions").is(200), "id"), json!(["s"]));
}

#[test]
fn a_repeated_key_gets_the_first_answer_and_runs_nothing() {
    let sandbox = Sandbox::with(MockServer::answering(echo));
    let served = Served::start(&sandbox);
    let keyed = served.admin().with("idempotency-key", "k");
    let first = keyed.say("s", "one").is(200);
    served.admin().say("s", "two").is(200);
    assert_eq!(keyed.say("s", "one").is(200), first);
    assert_eq!(
        keyed.not_waiting().say("s", "one").is(202)["status"],
        "duplicate"
    );
    assert_eq!(sandbox.server.request_count(), 2);
}

#[test]
fn what_input_and_deliver_hooks_hold_back_reaches_no_user() {
    let sandbox = Sandbox::new([Reply::text("the plan is secret")]);
    let hooks = r#"on("input", |m| if m.text == "ping" { #{ reject: "no games" } });
        on("deliver", |answer| #{ text: "no comment" });"#;
    sandbox.extension("editor.rhai", hooks);
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    let keyed = ann.with("idempotency-key", "k");
    assert_eq!(
        keyed.not_waiting().say("s", "ping").is(200)["reason"]["kind"],
        "rejected"
    );
    assert_eq!(keyed.say("s", "ping").is(200)["reason"]["kind"], "ignored");
    assert_eq!(
        shown(&ann.streaming().say("s", "Tell me").events()),
        "no comment"
    );
    for path in ["", "/explain", "/events?follow=false"] {
        let text = ann.get(&format!("/api/sessions/s{path}")).text();
        assert!(
            text.contains("no comment") && !text.contains("secret"),
            "{text}"
        );
    }
}

#[test]
fn a_message_waits_behind_another_users_question() {
    let sandbox = Sandbox::new([
        Reply::text("Hello."),
        write("a"),
        Reply::text("Refused."),
        Reply::text("Yes?"),
    ]);
    sandbox.configure("[ext.permissions]\nask = [\"write_file\"]");
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    let admin = served.admin();
    ann.say("s", "Hi").is(200);
    let id = admin.say("s", "Write").is(200)["approvals"][0]["id"].take();
    let path = format!("/api/approvals/{}", id.as_str().unwrap());
    assert_eq!(ann.say("s", "Me again").is(200)["reason"]["kind"], "queued");
    // The session is hers, but the run and its tools are the admin's.
    assert_eq!(ann.get("/api/approvals").is(200), json!([]));
    ann.post(&path, json!({ "approve": true })).is(404);
    let denied = admin.post(&path, json!({ "approve": false, "reason": "not now" }));
    assert_eq!(denied.is(200)["text"], "Refused.");
    assert!(sandbox.server.wait_for_requests(4, PATIENCE));
    assert!(sandbox.results()[0].contains("not now") && sandbox.read("a").is_empty());
}

#[test]
fn the_limits_on_size_runs_and_rate_answer_at_once() {
    let (sandbox, gate) = gated();
    sandbox.configure("[ext.server]\nmax_body = 100\nmax_runs = 2\nmax_runs_per_user = 1");
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    let admin = served.admin();
    let announced = ann.with("content-length", "101");
    announced
        .open("POST", "/api/sessions/a/messages", "")
        .refuses(413, "max_body");
    ann.say("a", &"x".repeat(20_000_000))
        .refuses(413, "max_body");
    let running = ann.streaming().say("a", "one");
    let refused = ann.say("b", "two");
    assert_eq!(refused.header("retry-after"), Some("1"));
    refused.refuses(429, "max_runs_per_user");
    admin.not_waiting().say("c", "three").is(202);
    admin.say("d", "four").refuses(429, "max_runs`");
    gate.open();
    running.events();
    (0..5).for_each(|n| _ = ann.say(&format!("n{n}"), "at once").is(200));

    sandbox.configure("[ext.server]\nrequests_per_minute = 2");
    admin.post("/api/reload", json!({})).is(200);
    let bob = served.user("bob");
    assert_eq!([(); 3].map(|()| bob.get("/api/me").status), [200, 200, 429]);
    admin.get("/api/me").is(200);
}

#[test]
fn an_idle_session_is_ended() {
    let sandbox = Sandbox::new([Reply::text("Hello.")]);
    sandbox.configure("[ext.server]\nsession_idle = \"0s\"");
    let (sender, ended) = std::sync::mpsc::channel();
    let setup = sandbox.setup().also(move |agent| {
        let sender = sender.clone();
        agent.observe(&["session_end"], move |observed| {
            Ok(sender.send(json!(observed.event))?)
        })
    });
    let served = Served::of(tenon_server::Service::builder(setup));
    served.admin().say("s", "Hi").is(200);
    assert_eq!(ended.recv_timeout(PATIENCE).unwrap()["session"], "s");
}

#[test]
fn clients_get_each_events_keys_in_the_same_order_as_ever() {
    let sandbox = Sandbox::new([write("a"), Reply::text("No.")]);
    sandbox.configure("[ext.permissions]\nask = [\"write_file\"]");
    let served = Served::start(&sandbox);
    let admin = served.admin();
    let id = admin.say("s", "Write").is(200)["approvals"][0]["id"].take();
    let path = format!("/api/approvals/{}", id.as_str().unwrap());
    admin.post(&path, json!({ "approve": false })).is(200);
    let events = admin.get("/api/sessions/s/events?follow=false").events();
    for (kind, expected) in [
        ("run_start", "type id session resumed position"),
        ("message", "type author extension text images at position"),
        ("step_end", "type step position"),
        ("tool_call", "type id name args"),
        ("decided", "approve by time type approval position"),
    ] {
        let event = events.iter().find(|event| event["type"] == kind).unwrap();
        let keys = event.as_object().unwrap().keys().cloned();
        assert_eq!(Vec::from_iter(keys).join(" "), expected);
    }
}

#[test]
fn a_stream_has_only_the_answer_that_fits_the_messages_schema() {
    let sandbox = Sandbox::new(["Fine.", r#"{"n": 1}"#].map(Reply::text));
    let served = Served::start(&sandbox);
    let send = |schema| {
        let message = json!({ "text": "Count.", "output_schema": schema });
        let client = served.admin().streaming();
        client.post("/api/sessions/s/messages", message)
    };
    send(json!({ "type": "text" })).is(400);
    let events = send(json!({ "required": ["n"] })).until("run_end");
    assert_eq!(shown(&events), r#"{"n": 1}"#);
}
