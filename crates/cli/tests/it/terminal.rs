use crate::{permissions::asking, pty::Pty, support::*};

#[test]
fn approval_is_a_question_that_shows_the_command_or_the_diff() {
    let edit = json!({ "path": ".git/note", "old_text": "old line", "new_text": "new line" });
    let sandbox = asking([
        bash("sudo touch refused"),
        Reply::call("edit_file", edit),
        Reply::text("Finished."),
    ]);
    sandbox.write(".git/note", "old line\n");
    let mut pty = Pty::spawn(sandbox.command(&["run", "Go."]));
    pty.expect("command: sudo touch refused")
        .expect("angerous")
        .expect("[y/N")
        .press("\n");
    pty.expect("-old line")
        .expect("+new line")
        .expect("[y/N")
        .press("y\n");
    pty.exits(0);
    assert_eq!(pty.text().matches("Finished.").count(), 1);
    assert_eq!(sandbox.results()[0], "Error: Denied by `local`.");
    assert_eq!(sandbox.read(".git/note"), "new line\n");
}

#[test]
fn ctrl_c_at_the_question_leaves_the_call_waiting() {
    let sandbox = asking([bash("touch made")]);
    let mut pty = Pty::spawn(sandbox.command(&["run", "Go."]));
    pty.expect("[y/N")
        .press("\x03")
        .expect("tenon approve ap_")
        .exits(130);
    assert_eq!(
        sandbox.tenon(&["approvals", "--json"]).json()[0]["name"],
        "bash"
    );
}

#[test]
fn the_answer_streams() {
    let sandbox = Sandbox::new([Reply::text("First words.\n\n").and_hang()]);
    let mut pty = Pty::spawn(sandbox.command(&["run", "Go."]));
    pty.expect("First words.").press("\x03").exits(130);
}

#[test]
fn escape_sequences_from_a_model_or_a_tool_are_shown_not_obeyed() {
    let evil = "\x1b]0;title\x07\x1b[2J";
    let sandbox = asking([bash(&format!("printf '{evil}' | tee x")), Reply::text(evil)]);
    let mut command = sandbox.command(&["run", "Go."]);
    command.env("NO_COLOR", "1");
    let output = Pty::spawn(command).expect("[y/N").press("y\n").exits(0);
    assert!(
        output.contains("]0;title") && !output.contains('\x1b'),
        "{output:?}"
    );
    assert_eq!(output.matches('\x07').count(), 1, "only the question rings");
}

#[test]
fn a_changed_project_can_be_trusted_again_at_the_question() {
    let sandbox = Sandbox::new([Reply::text("Done.")]);
    sandbox.write(".tenon/config.toml", "");
    sandbox.tenon(&["trust"]).exits(0);
    sandbox.write(".tenon/config.toml", "instructions = \"Rhyme.\"");
    let asked = |answer| {
        let mut pty = Pty::spawn(sandbox.command(&["run", "Go."]));
        pty.expect(".tenon/config.toml")
            .expect("[y/N")
            .press(answer);
        pty
    };
    asked("n\n").exits(2);
    asked("y\n").exits(0);
    assert!(
        sandbox.server.requests()[0]
            .body
            .to_string()
            .contains("Rhyme.")
    );
}

#[test]
fn a_direct_call_asks_too() {
    let sandbox = asking([]);
    let command = sandbox.command(&["tool", "call", "bash", r#"{"command": "touch made"}"#]);
    Pty::spawn(command).expect("[y/N").press("y\n").exits(0);
    assert!(sandbox.work.join("made").exists());
}
