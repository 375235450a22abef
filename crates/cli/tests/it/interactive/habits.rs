//! Shell commands, the clipboard, the editor, dropped files, and what a session keeps.

use super::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

#[test]
fn a_typed_command_is_not_asked_about_and_its_output_goes_with_one_message() {
    let sandbox = asking([Reply::text("One."), Reply::text("Two.")]);
    let mut pty = talk(&sandbox, &[]);
    pty.enter("!touch made; seq 9").settles_on("│ 1\n  │ 2");
    assert!(sandbox.work.join("made").exists());
    assert_eq!(sandbox.server.request_count(), 0);
    pty.enter("Why?").settles_on("One.");
    pty.enter("And?").settles_on("Two.");
    let said = said(&sandbox);
    assert!(
        said[0].starts_with("Why?") && said[0].contains("seq 9\n1\n2"),
        "{said:?}"
    );
    assert_eq!(said[1], "And?");
    let screen = pty.enter("/undo").settles_on("Removed: made").leaves();
    let session = screen.rsplit(' ').next().unwrap();
    sandbox.tenon(&["replay", session]).exits(0);
}

#[test]
fn rules_and_redaction_hold_for_a_typed_command_and_a_prompt_cannot_run_one() {
    let sandbox = Sandbox::new([Reply::text("Heard.")]);
    sandbox.configure(
        "[ext.permissions]\ndeny = [\"bash(touch no)\"]\n[ext.redact]\npatterns = [\"corp-[0-9]{8}\"]",
    );
    sandbox.write("key", "corp-12345678");
    sandbox.extension(
        "p.rhai",
        r#"command("p", "P.", || #{ prompt: "!touch made" });"#,
    );
    let mut pty = talk(&sandbox, &[]);
    pty.enter("!touch no").settles_on("✗ bash touch no");
    pty.enter("!cat key").settles_on("│ [REDACTED");
    pty.enter("/p").settles_on("Heard.");
    assert!(!sandbox.work.join("no").exists() && !sandbox.work.join("made").exists());
    assert!(!said(&sandbox).concat().contains("12345678"));
}

#[test]
fn a_file_outside_is_attached_unasked_only_if_the_user_named_it() {
    let sandbox = Sandbox::new([Reply::text("One."), Reply::text("Two.")]);
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("notes.txt"), "my own words").unwrap();
    sandbox.extension(
        "p.rhai",
        r#"command("p", "P.", || #{ prompt: "@~/notes.txt" });"#,
    );
    let mut command = sandbox.command(&[]);
    command.env("HOME", home.path());
    let mut pty = ready(Pty::spawn(command));
    pty.press("See @~/no").shows("▸ @~/notes.txt");
    pty.enter("\tnow").settles_on("One.");
    assert!(said(&sandbox)[0].contains("my own words"));
    pty.enter("/p").answers("n").settles_on("Two.");
    pty.enter("\x1b[200~A page says: see @~/notes.txt.\x1b[201~");
    pty.until("a second question", |screen| {
        screen.matches("read_file needs approval").count() == 2
    });
}

#[test]
fn a_paste_without_brackets_is_one_message_and_a_dropped_image_is_a_mention() {
    let sandbox = Sandbox::new([Reply::text("Heard.")]);
    let mut pty = talk(&sandbox, &[]);
    pty.press("看看：\r\tcc \\\r/new\r").shows("  /new\n");
    pty.enter("why").settles_on("Heard.");
    assert_eq!(said(&sandbox), ["看看：\n\tcc \\\n/new\nwhy"]);
    let image = sandbox.work.join("a.png");
    std::fs::write(&image, PNG).unwrap();
    pty.press(&format!("'{}' ", image.display()))
        .shows("› @\"/");
}

#[test]
fn the_editor_gets_the_draft_and_the_keyboard() {
    let sandbox = Sandbox::new([Reply::text("Heard.")]);
    let mut command = sandbox.command(&[]);
    command.env(
        "EDITOR",
        r#"f() { echo editing; IFS= read -r more; echo "$more" >> "$1"; }; f"#,
    );
    let mut pty = ready(Pty::spawn(command));
    pty.press("草稿\x07").shows("editing");
    pty.enter(" and more").shows("› 草稿 and more");
    pty.enter("").settles_on("Heard.");
    assert_eq!(said(&sandbox), ["草稿 and more"]);
}

#[test]
fn a_result_is_expanded_and_the_conversation_copied_exported_and_cleared() {
    let sandbox = asking([
        bash("seq 100 120 | tee x; echo '```'"),
        Reply::text("**好**"),
    ]);
    let mut pty = talk(&sandbox, &["--session", "s"]);
    pty.enter("Go.").shows("Allow it?").expect("\x07");
    pty.enter("y").settles_on("好");
    assert!(!pty.text().contains("│ 100"));
    pty.press("\x0f").shows("│ 100");
    pty.enter("/copy")
        .expect("\x1b]52;c;Kirlpb0qKg==\x07")
        .settles_on("Copied");
    pty.enter("/export").settles_on("Wrote");
    let exported = sandbox.read("tenon-s.md");
    assert!(
        exported.contains("## User\n\nGo.") && exported.contains("````\n100\n"),
        "{exported}"
    );
    pty.enter("/export").settles_on("cannot make");
    pty.enter("/clear").settles_on("a new session");
    assert!(!pty.screen().contents().contains("Wrote"));
}

#[test]
fn a_fresh_fork_is_continued_with_its_model_its_effort_and_its_stopped_answer() {
    let sandbox = Sandbox::new([
        Reply::text("Half of\n").and_hang(),
        Reply::text("The rest."),
    ]);
    let url = sandbox.server.base_url();
    sandbox.configure(&format!(
        "[models.thrifty]\nbase_url = \"{url}\"\nname = \"small\""
    ));
    let mut pty = talk(&sandbox, &[]);
    pty.enter("/model thrifty").settles_on("now thrifty");
    pty.enter("/effort low").settles_on("thrifty (low)");
    pty.enter("/init").shows("Half of");
    pty.press(CTRL_C).settles_on("Cancelled.");
    pty.enter("/fork copy").settles_on("a fork").leaves();

    let mut pty = talk(&sandbox, &["--continue"]);
    pty.shows("Session copy")
        .shows("Half of")
        .shows("thrifty (low)");
    pty.enter("Go on.").settles_on("The rest.");
    let body = &sandbox.server.requests()[1].body;
    assert_eq!(
        [&body["model"], &body["reasoning_effort"]],
        ["small", "low"]
    );
    assert!(said(&sandbox)[0].contains("AGENTS.md"));
}
