//! Runs that fail, and questions that nobody answers.

use crate::rig::*;

#[test]
fn only_its_user_can_retry_a_failed_run_which_repeats_no_message_or_call() {
    let failure = Reply::error(400, "out of order");
    let sandbox = Sandbox::new([
        Reply::call("tick", json!({})),
        failure,
        Reply::text("Done."),
    ]);
    let tick = r#"tool("tick", "Ticks.", #{ type: "object" }, || "tock");"#;
    sandbox.extension("tick.rhai", tick);
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    assert_eq!(ann.say("s", "Go").is(200)["outcome"], "failed");
    let before = sandbox.conversation();
    let retry = |client: &Client| client.post("/api/sessions/s/retry", json!({}));
    retry(&served.admin()).refuses(409, "if it is yours");
    assert_eq!(retry(&ann).status, 204);
    wait_until("it is done", || {
        ann.get("/api/sessions/s").is(200)["outcome"] == "done"
    });
    assert_eq!(sandbox.conversation(), before);
    retry(&ann).is(409);
    sandbox.replays("s");
}

#[test]
fn a_run_whose_question_expires_goes_on_without_the_call() {
    let sandbox = Sandbox::new([Reply::call("pay", json!({})), Reply::text("Not paid.")]);
    sandbox.configure("[limits]\napproval_expiry = '1s'");
    let pay =
        r#"tool("pay", "Pays.", #{ type: "object" }, #{ requires_approval: true }, || "paid");"#;
    sandbox.extension("pay.rhai", pay);
    let served = Served::start(&sandbox);
    let ann = served.user("ann");
    ann.say("s", "Go").is(200);
    wait_until("it is done", || {
        ann.get("/api/sessions/s").is(200)["outcome"] == "done"
    });
    assert!(sandbox.results()[0].contains("nobody approved it in time"));
}
