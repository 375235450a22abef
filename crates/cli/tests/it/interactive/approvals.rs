use super::*;

#[test]
fn yes_runs_the_call_and_no_tells_the_model_why() {
    let calls = [bash("touch one"), bash("touch two"), bash("touch three")];
    let sandbox = asking(calls.into_iter().chain([Reply::text("Finished.")]));
    let mut pty = talk(&sandbox, &[]);
    // An empty line is no answer.
    pty.enter("Go.").shows("command: touch one").answers("");
    pty.enter("y").shows("command: touch two").answers("n");
    pty.shows("command: touch three")
        .answers("用 git 吧")
        .settles_on("Finished.");
    let made = ["one", "two", "three"].map(|name| sandbox.work.join(name).exists());
    assert_eq!(made, [true, false, false]);
    let denials = [
        "Error: Denied by `local`.",
        "Error: Denied by `local`: 用 git 吧",
    ];
    assert_eq!(sandbox.results()[1..], denials);
}

#[test]
fn always_names_its_rule_and_holds_for_the_step_and_across_a_reload() {
    let again = bash("make check");
    let both_checks = bash("make check").and_call("bash", json!({ "command": "make check" }));
    let sandbox = asking([both_checks, Reply::text("One."), again, Reply::text("Two.")]);
    let mut pty = talk(&sandbox, &[]);
    pty.enter("Go.")
        .shows("always: allow bash(make check")
        .answers("a");
    pty.settles_on("One.")
        .enter("/reload")
        .settles_on("Reloaded");
    pty.enter("Again.").settles_on("Two.");
    assert_eq!(pty.leaves().matches("needs approval").count(), 1);
    assert!(!sandbox.results().concat().contains("Denied"));
}

#[test]
fn always_is_not_offered_or_taken_for_what_only_a_person_may_answer() {
    let sandbox = asking([bash("touch made"), Reply::text("Finished.")]);
    let guard = r#"on("tool_gate", || #{ ask: "look first", human_only: true });"#;
    sandbox.extension("strict.rhai", guard);
    let mut pty = talk(&sandbox, &["--approve", "all"]);
    pty.enter("Go.").shows("strict: look first").answers("a");
    assert!(
        !pty.shows("type one of the letters")
            .text()
            .contains("always")
    );
    assert!(!sandbox.work.join("made").exists());
    pty.enter("y").settles_on("Finished.");
    assert!(sandbox.work.join("made").exists());
}

#[test]
fn keys_typed_ahead_do_not_answer() {
    let sandbox = asking([held(), bash("sudo touch made"), Reply::text("Finished.")]);
    configure_asking(
        &sandbox,
        "[ext.permissions]\nallow = [\"bash\"]\nask = [\"bash(sudo *)\"]",
    );
    let mut pty = talk(&sandbox, &[]);
    pty.enter("Go.").shows("│ started").press("y").shows("› y");
    sandbox.write("go", "");
    pty.answers("").shows("type one of the letters");
    pty.enter("n").settles_on("Finished.").shows("\n› y\n");
    assert_eq!(sandbox.results()[1], "Error: Denied by `local`.");
}

#[test]
fn ctrl_c_at_a_question_cancels_and_ctrl_d_keeps_it_for_next_time() {
    let sandbox = asking([
        bash("touch one"),
        bash("touch two"),
        Reply::text("Finished."),
    ]);
    let mut pty = talk(&sandbox, &[]);
    pty.enter("Go.")
        .shows("Allow it?")
        .press(CTRL_C)
        .settles_on("Cancelled.");
    assert_eq!(sandbox.tenon(&["approvals", "--json"]).json(), json!([]));
    pty.enter("Again.")
        .shows("touch two")
        .shows("Allow it?")
        .leaves();
    let mut pty = talk(&sandbox, &["--continue"]);
    pty.shows("› Again.").shows("command: touch two");
    pty.answers("y").settles_on("Finished.");
    assert!(!sandbox.work.join("one").exists() && sandbox.work.join("two").exists());
}

#[test]
fn a_call_made_by_an_extension_is_asked_about_on_the_spot() {
    let sandbox = asking([]);
    let script = r#"command("mark", "Marks.", || { call_tool("bash", #{ command: "touch made" }); "Marked." });"#;
    sandbox.extension("mark.rhai", script);
    let mut pty = talk(&sandbox, &[]);
    pty.enter("/mark")
        .shows("command: touch made")
        .answers("y")
        .settles_on("Marked.");
    assert!(sandbox.work.join("made").exists());
}

#[test]
fn a_sessions_answer_survives_a_resume_and_a_projects_holds_until_it_is_removed() {
    let both = || bash("touch a && touch b");
    let done = Reply::text;
    let sandbox = asking([
        both(),
        done("One."),
        both(),
        done("Two."),
        both(),
        done("Three."),
        both(),
        done("Four."),
        both(),
    ]);
    let mut pty = talk(&sandbox, &[]);
    pty.enter("Go.")
        .shows("always: allow bash(touch a) and bash(touch b) in this session")
        .answers("a");
    pty.settles_on("One.").leaves();
    let mut pty = talk(&sandbox, &["--continue"]);
    pty.enter("Again.").settles_on("Two.");
    pty.enter("/new")
        .settles_on("a new session")
        .enter("Anew.")
        .answers("p")
        .settles_on("Three.");
    pty.leaves();
    let mut pty = talk(&sandbox, &[]);
    pty.enter("Go.").settles_on("Four.");
    pty.enter("/permissions").settles_on("2.    bash(touch b)");
    pty.enter("/permissions remove 2")
        .settles_on("Removed bash(touch b).");
    pty.enter("Go.").shows("always: allow bash(touch b) in");
}

#[test]
fn a_question_comes_after_the_diffs_of_the_earlier_calls_which_are_shown_once() {
    let write = json!({ "path": "Makefile", "content": "all: the-new-line\n" });
    let calls = Reply::call("write_file", write).and_call("bash", json!({ "command": "touch x" }));
    let sandbox = asking([calls, Reply::text("Finished.")]);
    let mut pty = talk(&sandbox, &[]);
    let screen = pty.enter("Go.").shows("Allow it?").text();
    let (before, _) = screen.split_once("bash needs approval").unwrap();
    assert!(before.contains("all: the-new-line"), "{screen}");
    pty.enter("y").settles_on("Finished.");
    assert_eq!(pty.leaves().matches("the-new-line").count(), 1);
}
