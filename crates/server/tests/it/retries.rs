//! A client of `/v1` that hangs up, or asks again.

use crate::rig::*;

const COMPLETIONS: &str = "/v1/chat/completions";
const RETRY: &str = "x-stainless-retry-count";
const TOOL: &str = r#"
    tool("pay", "Pays.", #{ type: "object" }, || state_update("agent", "paid", |n| (n ?? 0) + 1));
    route("GET", "/paid", || state_get("agent", "paid") ?? 0);
"#;

fn request(stream: bool) -> Value {
    json!({ "stream": stream, "messages": [{ "role": "user", "content": "Pay" }] })
}

#[derive(Clone, Default)]
struct Hold {
    reached: Gate,
    released: Gate,
}

/// Its model pays whenever it is spoken to, and holds back its reply to a message of `slow_role`.
fn shop(slow_role: &'static str) -> (Sandbox, Served, Hold) {
    let hold = Hold::default();
    let held = hold.clone();
    let sandbox = Sandbox::with(MockServer::answering(move |body| {
        let (role, _) = conversation(body).pop().unwrap();
        if role == slow_role {
            held.reached.open();
            held.released.wait();
        }
        match &*role {
            "tool" => Reply::text("Paid."),
            _ => Reply::call("pay", json!({})),
        }
    }));
    sandbox.extension("shop.rhai", TOOL);
    let served = Served::start(&sandbox);
    (sandbox, served, hold)
}

fn paid(served: &Served) -> Value {
    served.admin().get("/api/ext/shop/paid").is(200)
}

fn answer(client: &Client) -> Value {
    client.post(COMPLETIONS, request(false)).is(200)["choices"][0]["message"]["content"].take()
}

fn outcomes(served: &Served) -> Value {
    each(&served.admin().get("/api/sessions").is(200), "outcome")
}

fn hang_up_at(hold: &Hold, stream: bool, served: &Served) {
    let connection = served
        .admin()
        .begin("POST", COMPLETIONS, &request(stream).to_string());
    hold.reached.wait();
    drop(connection);
    wait_until("it is cancelled", || {
        outcomes(served) == json!(["cancelled"])
    });
}

#[test]
fn a_hang_up_cancels_the_run_and_a_retry_of_one_that_did_nothing_begins_anew() {
    for stream in [true, false] {
        let (_sandbox, served, hold) = shop("user");
        hang_up_at(&hold, stream, &served);
        hold.released.open();
        assert_eq!(paid(&served), 0);
        assert_eq!(answer(&served.admin().with(RETRY, "1")), "Paid.");
        assert_eq!(paid(&served), 1);
    }
}

#[test]
fn a_retry_of_a_run_that_had_effects_is_answered_without_tools() {
    let (sandbox, served, hold) = shop("tool");
    hang_up_at(&hold, false, &served);
    hold.released.open();
    for count in ["1", "2"] {
        assert_eq!(answer(&served.admin().with(RETRY, count)), "Paid.");
        assert_eq!(paid(&served), 1);
    }
    assert_eq!(sandbox.server.request_count(), 4);
    assert_eq!(outcomes(&served), json!(["done"]));
}

#[test]
fn identical_requests_each_run_unless_they_say_that_they_are_repeats() {
    let (_sandbox, served, _) = shop("none");
    let ann = served.user("ann");
    let keyed = |key| ann.with("idempotency-key", key);
    for (client, total) in [
        (ann.with(RETRY, "0"), 1),
        (ann.with(RETRY, "0"), 2),
        (ann.clone(), 3),
        (ann.with(RETRY, "1"), 3),
        (served.user("bob").with(RETRY, "1"), 4),
        (keyed("a"), 5),
        (keyed("a"), 5),
        (keyed("b"), 6),
    ] {
        assert_eq!(answer(&client), "Paid.");
        assert_eq!(paid(&served), total);
    }
    let replayed = keyed("c");
    for _ in 0..2 {
        let chunks = replayed.post(COMPLETIONS, request(true)).events();
        assert!(json!(chunks).to_string().contains("Paid."));
    }
    assert_eq!(paid(&served), 7);
}

#[test]
fn tool_choice_none_offers_no_tool_and_runs_none() {
    let (sandbox, served, _) = shop("none");
    let mut asked = request(false);
    asked["tool_choice"] = "none".into();
    served.admin().post(COMPLETIONS, asked).is(200);
    assert_eq!(paid(&served), 0);
    assert_eq!(sandbox.server.requests()[0].body["tools"], Value::Null);
}
