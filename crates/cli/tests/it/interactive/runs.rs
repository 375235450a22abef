use super::*;

#[test]
fn a_prompt_is_answered_once_under_the_banner_and_above_the_status() {
    let reply = Reply::pieces(["Hel", "lo **there**.\n\n- one\n- t", "wo"]).usage(11_000, 1_000);
    let sandbox = Sandbox::new([reply]);
    sandbox.configure("context_window = 100000\nprice = { input = 3.0, output = 15.0 }");
    sandbox.extension("mine.rhai", "on(\"tool_gate\", || ());");
    let mut pty = talk(&sandbox, &["--session", "s1"]);
    pty.shows("model       main (mock)").shows("my 项目");
    pty.shows("extensions  mine, ")
        .shows("context 0 of 100k (0%) · cost 0");
    pty.enter("Hi.")
        .settles_on("context 11k of 100k (11%) · cost 0.048");
    let screen = pty.leaves();
    let end = "\n\n› Hi.\n\nHello there.\n\n• one\n• two\n\nTo go on: tenon --session s1";
    assert!(screen.ends_with(end), "{screen}");
    assert!(pty.is_cooked() && !pty.output().contains("\x1b[?1049h"));
}

#[test]
fn what_is_not_known_is_shown_as_unknown() {
    let sandbox = Sandbox::new([Reply::text("Hello.")]);
    let mut pty = talk(&sandbox, &[]);
    pty.enter("Hi.").settles_on("Hello.").shows("context ~");
    pty.shows("of unknown · cost unknown");
}

#[test]
fn without_a_terminal_it_points_to_run_and_flags_do_not_slip_past_a_command() {
    let sandbox = Sandbox::new([]);
    sandbox.tenon(&[]).refuses(&["tenon run"]);
    let misplaced = sandbox.tenon(&["--approve", "none", "run", "Go."]);
    misplaced.refuses(&["after the command"]);
}

#[test]
fn messages_typed_during_a_run_join_its_next_step_in_order() {
    let sandbox = Sandbox::new([held(), Reply::text("All three seen.")]);
    let mut pty = talk(&sandbox, &["--approve", "all"]);
    pty.enter("First.").shows("│ started");
    pty.enter("Second.").shows("queued: Second.");
    pty.enter("Third.").shows("queued: Third.").enter("/usage");
    pty.shows("queued: Second.\nqueued: Third.\nqueued: /usage");
    sandbox.write("go", "");
    pty.settles_on("Calls");
    assert_eq!(said(&sandbox).concat(), "First.Second.Third.");
    assert_eq!(sandbox.server.request_count(), 2);
    pty.shows("│ ended\n\n› Second.\n\n› Third.\n\nAll three seen.\n\n› /usage");
}

#[test]
fn ctrl_c_cancels_the_run_and_keeps_the_session_and_the_draft() {
    let sleeping = bash("echo $$ > pid; echo started; exec sleep 300");
    let sandbox = asking([sleeping, Reply::text("Still here.")]);
    let mut pty = talk(&sandbox, &["--approve", "all"]);
    pty.enter("First.").shows("│ started").press("Sec");
    pty.press(CTRL_C).settles_on("\nCancelled.");
    wait_until("the command ends", || !is_alive(&sandbox.read("pid")));
    pty.enter("ond.").settles_on("Still here.");
    assert_eq!(said(&sandbox), ["First.", "Second."]);
}

#[test]
fn a_queued_message_outlives_a_run_that_is_cancelled() {
    let sandbox = Sandbox::new([
        Reply::text("Thinking it").and_hang(),
        Reply::text("Got it."),
    ]);
    let mut pty = talk(&sandbox, &[]);
    pty.enter("First.").shows("Thinking it");
    pty.enter("Instead, this.").shows("queued: Instead");
    pty.press(CTRL_C).settles_on("Got it.");
    assert!(said(&sandbox).concat().ends_with("Instead, this."));
    assert_eq!(pty.text().matches("Instead, this.").count(), 1);
}

#[test]
fn a_queued_message_outlives_leaving() {
    let sandbox = Sandbox::new([Reply::text("Hmm").and_hang(), Reply::text("Got it.")]);
    let mut pty = talk(&sandbox, &[]);
    pty.enter("First.")
        .shows("Hmm")
        .enter("Later.")
        .shows("queued: Later.");
    assert!(pty.leaves().contains("next run: Later."));
    sandbox.tenon(&["run", "--continue"]).exits(0);
    assert!(said(&sandbox).concat().ends_with("Later."));
}

#[test]
fn a_failed_run_says_why_and_the_next_one_works() {
    let sandbox = Sandbox::new([Reply::error(401, "bad key"), Reply::text("Better.")]);
    let mut pty = talk(&sandbox, &[]);
    pty.enter("One.").settles_on("bad key").shows("error: ");
    pty.enter("Two.").settles_on("Better.");
}

#[test]
fn a_signal_ends_the_run_and_gives_the_terminal_back() {
    for name in ["TERM", "HUP"] {
        let sandbox = asking([bash("echo $$ > pid; echo started; exec sleep 300")]);
        let mut pty = talk(&sandbox, &["--approve", "all"]);
        pty.enter("Go.").shows("│ started");
        assert!(!pty.is_cooked() && pty.screen().bracketed_paste());
        signal(&pty.child, name);
        pty.exits(130);
        assert!(pty.is_cooked() && !pty.screen().bracketed_paste() && !pty.screen().hide_cursor());
        wait_until("the command ends", || !is_alive(&sandbox.read("pid")));
        let sessions = sandbox.tenon(&["sessions", "--json"]).json();
        assert_eq!(sessions[0]["outcome"], "cancelled");
    }
}
