//! Stopping, and starting again.

use crate::rig::*;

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
fn a_run_that_outlasts_the_stop_goes_on_at_the_next_start() {
    let (sandbox, gate) = stuck();
    sandbox.configure("[ext.server]\nshutdown_grace = \"0s\"");
    let served = Served::start(&sandbox);
    let mut running = served.admin().streaming().say("s", "tea");
    running.until("text");
    served.stop();
    assert_eq!(
        running.until("error").pop().unwrap()["error"]["code"],
        "unavailable"
    );
    gate.open();
    let served = Served::start(&sandbox);
    let events = served
        .admin()
        .get("/api/sessions/s/events")
        .until("run_end");
    assert_eq!(events.last().unwrap()["text"], "re: tea");
}
