//! Stopping, being killed, and starting again.

use super::rig::*;
use crate::support::*;

/// A model that hangs in mid-answer until the gate opens.
fn stuck() -> (Sandbox, Gate) {
    let gate = Gate::default();
    let held = gate.clone();
    let model = MockServer::answering(move |body| {
        if held.is_open() {
            echo(body)
        } else {
            Reply::text("I was saying. ").and_hang()
        }
    });
    (Sandbox::with(model), gate)
}

#[test]
fn a_kill_loses_no_acknowledged_message_and_leaves_the_command_lines_runs_alone() {
    const SESSIONS: usize = 20;
    let (sandbox, gate) = stuck();
    let mut own = sandbox
        .command(&["run", "--session", "cli", "Mine"])
        .spawn()
        .unwrap();
    assert!(sandbox.server.wait_for_requests(1, PATIENCE));
    own.kill().unwrap();
    own.wait().unwrap();

    let served = Served::start(&sandbox);
    let admin = served.admin().not_waiting();
    (0..SESSIONS).for_each(|n| _ = admin.say(&format!("s{n}"), &format!("first {n}")).is(202));
    assert!(sandbox.server.wait_for_requests(1 + SESSIONS, PATIENCE));
    (0..SESSIONS).for_each(|n| _ = admin.say(&format!("s{n}"), &format!("second {n}")).is(202));
    admin.say("last", "just in time").is(202);
    drop(served);

    gate.open();
    let served = Served::start(&sandbox);
    // A run that was cut off gives way to its user's later message.
    let ended = |id: &str| {
        let mut stream = served.admin().get(&format!("/api/sessions/{id}/events"));
        let mut events = stream.until("run_end");
        if events.last().unwrap()["reason"]["kind"] == "superseded" {
            events.extend(stream.until("run_end"));
        }
        events
    };
    for n in 0..SESSIONS {
        let events = ended(&format!("s{n}"));
        let messages = events.iter().filter(|event| event["type"] == "message");
        let texts: Vec<_> = messages.map(|event| event["text"].clone()).collect();
        assert_eq!(texts, [format!("first {n}"), format!("second {n}")]);
        assert!(
            shown(&events).ends_with(&format!("second {n}")),
            "{events:?}"
        );
    }
    assert_eq!(shown(&ended("last")), "re: just in time");
    let left = served.admin().get("/api/sessions/cli").is(200);
    assert_eq!(
        [&left["outcome"], &left["running"]],
        [&json!(null), &json!(false)]
    );
}

#[test]
fn a_stop_lets_runs_end_and_takes_no_new_ones() {
    let gate = Gate::default();
    let held = gate.clone();
    let sandbox = Sandbox::with(MockServer::answering(move |body| {
        held.wait();
        echo(body)
    }));
    sandbox.configure("[ext.server]\nshutdown_grace = \"2m\"");
    let mut served = Served::start(&sandbox);
    let mut running = served.admin().streaming().say("s", "tea");
    running.until("step_start");
    signal(&served.child, "TERM");
    wait_until("it is stopping", || served.log().contains("Stopping"));
    wait_until("it refuses", || {
        served.admin().not_waiting().say("other", "late").status == 503
    });
    gate.open();
    assert_eq!(running.until("run_end").pop().unwrap()["text"], "re: tea");
    assert_eq!(served.child.wait().unwrap().code(), Some(0));
}
