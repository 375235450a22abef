use super::*;

#[test]
fn compact_puts_a_summary_in_the_place_of_the_history() {
    let long = Reply::text("A long answer. ".repeat(100));
    let sandbox = Sandbox::new([long, Reply::text("The gist."), Reply::text("Next.")]);
    let mut pty = talk(&sandbox, &[]);
    pty.enter("Tell me.").settles_on("A long answer.");
    pty.enter("/compact the port").settles_on("Compacted");
    assert!(said(&sandbox).concat().contains("the port"));
    pty.enter("More.").settles_on("Next.");
    let sent = format!("{:?}", sandbox.conversation());
    assert!(
        sent.contains("The gist.") && !sent.contains("A long answer."),
        "{sent}"
    );
}

#[test]
fn ctrl_c_stops_a_command_and_frees_the_session() {
    let sandbox = Sandbox::new([Reply::text("One."), Reply::hang(), Reply::text("Two.")]);
    let mut pty = talk(&sandbox, &[]);
    pty.enter("First.").settles_on("One.").enter("/compact");
    assert!(sandbox.server.wait_for_requests(2, PATIENCE));
    pty.press(CTRL_C)
        .settles_on("Cancelled.")
        .enter("Second.")
        .settles_on("Two.");
    assert_eq!(said(&sandbox), ["First.", "Second."]);
}

#[test]
fn an_edit_is_used_from_the_next_run_and_a_broken_one_leaves_the_old_agent() {
    let sandbox = Sandbox::new([]);
    let answering = |text: &str| format!("on(\"input\", || #{{ answer: \"{text}\" }});");
    sandbox.extension("echo.rhai", &answering("Version one."));
    let mut pty = talk(&sandbox, &[]);
    pty.enter("a").settles_on("› a\n\nVersion one.");
    sandbox.extension("echo.rhai", &answering("The second version."));
    pty.enter("b")
        .settles_on("the extensions.\n\nThe second version.");
    sandbox.extension("echo.rhai", "on(\"input\", || {");
    pty.enter("c").shows("not reloaded").shows("echo.rhai:1");
    pty.until("the old answer", |screen| {
        screen.matches("The second version.").count() == 2
    });
    sandbox.extension(
        "echo.rhai",
        "command(\"ping\", \"Pings.\", |line| `pong ${line}`);",
    );
    pty.enter("/ping 你好").settles_on("pong 你好");
}

#[test]
fn a_changed_project_is_used_only_once_it_is_trusted_at_the_question() {
    let sandbox = Sandbox::new([Reply::text("One."), Reply::text("Two.")]);
    sandbox.write(".tenon/config.toml", "instructions = \"Be plain.\"");
    sandbox.tenon(&["trust"]).exits(0);
    let mut pty = talk(&sandbox, &[]);
    sandbox.write(".tenon/config.toml", "instructions = \"Rhyme.\"");
    pty.enter("Go.")
        .shows("  .tenon/config.toml")
        .answers("n")
        .settles_on("One.");
    pty.enter("/reload").answers("y").settles_on("Reloaded");
    pty.enter("Again.").settles_on("Two.");
    let requests = sandbox.server.requests();
    let rhymes = requests
        .iter()
        .map(|r| r.body.to_string().contains("Rhyme."));
    assert_eq!(rhymes.collect::<Vec<_>>(), [false, true]);
}

#[test]
fn new_fork_and_resume_move_between_sessions() {
    let sandbox = Sandbox::new((1..=4).map(|n| Reply::text(format!("Answer {n}."))));
    let mut pty = talk(&sandbox, &["--session", "first"]);
    pty.enter("Apples.").settles_on("Answer 1.");
    pty.enter("/fork copy")
        .settles_on("a fork")
        .enter("Pears.")
        .settles_on("Answer 2.");
    assert_eq!(said(&sandbox), ["Apples.", "Pears."]);
    pty.enter("/new")
        .settles_on("a new session")
        .enter("Plums.")
        .settles_on("Answer 3.");
    assert_eq!(said(&sandbox), ["Plums."]);
    pty.enter("/resume nothing")
        .shows("there is no session `nothing`");
    pty.enter("/resume").shows("▸ copy").shows("  first");
    pty.press("\x1b[B\r").shows("Session first");
    pty.enter("Figs.").settles_on("Answer 4.");
    assert_eq!(said(&sandbox), ["Apples.", "Figs."]);
}

#[test]
fn model_changes_the_preset_and_usage_prices_each() {
    let sandbox =
        Sandbox::new([1, 2].map(|n| Reply::text(format!("Answer {n}.")).usage(2000, 100)));
    let url = sandbox.server.base_url();
    sandbox.configure(&format!(
        "price = {{ input = 1.0, output = 10.0 }}\n\
         [models.other]\napi = \"chat-completions\"\nbase_url = \"{url}\"\nname = \"second\""
    ));
    let mut pty = talk(&sandbox, &[]);
    pty.enter("One.").settles_on("Answer 1.");
    pty.enter("/model othre").shows("did you mean `other`?");
    pty.enter("/model other")
        .settles_on("other · context")
        .enter("Two.")
        .settles_on("Answer 2.");
    assert_eq!(sandbox.server.requests()[1].body["model"], "second");
    pty.shows("other · context").shows("cost 0.0030 + unknown");
    pty.enter("/usage").shows("\nall    2      4k");
}

#[test]
fn help_extensions_and_explain_tell_what_is_there_and_what_it_did() {
    let sandbox = Sandbox::new([bash("ls"), Reply::text("Finished.")]);
    let script = r#"on("tool_gate", || #{ deny: "not today" });
        command("review", "Reviews the change.", |line| #{ prompt: `Review ${line}.` });
        command("fail", "Fails.", || throw "out of luck");"#;
    sandbox.extension("guard.rhai", script);
    let mut pty = talk(&sandbox, &[]);
    pty.enter("/help")
        .shows("/review           Reviews the change.")
        .shows("/compact");
    pty.enter("/extensions")
        .shows("\nguard  ")
        .shows("tool_gate");
    pty.enter("/reveiw").shows("did you mean `/review`?");
    pty.enter("/fail").settles_on("out of luck");
    pty.enter("/review it").settles_on("Finished.");
    assert_eq!(said(&sandbox), ["Review it."]);
    let explained = |screen: &str| {
        screen
            .split("› /explain")
            .nth(1)
            .is_some_and(|s| s.contains("not today"))
    };
    pty.enter("/explain").until("the denial", explained);
    pty.enter("/quit").exits(0);
}
