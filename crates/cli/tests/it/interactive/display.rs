use vt100::Color;

use super::*;

fn edit() -> Reply {
    let args = json!({ "path": "a.txt", "old_text": "old line", "new_text": "new line" });
    Reply::call("edit_file", args)
}

fn plan(statuses: [&str; 2]) -> Reply {
    let step = |phase, status| json!({ "phase": phase, "status": status });
    let steps = [step("Look", statuses[0]), step("Mend", statuses[1])];
    Reply::call("update_plan", json!({ "steps": steps }))
}

#[test]
fn an_edit_that_needs_no_approval_shows_its_diff_in_colour_and_redacted() {
    let sandbox = Sandbox::new([edit(), Reply::text("Finished.")]);
    sandbox.configure("[ext.redact]\npatterns = [\"corp-[0-9]{8}\"]");
    sandbox.write("a.txt", "corp-12345678\nold line\n");
    let mut pty = talk(&sandbox, &[]);
    pty.enter("Go.")
        .settles_on("Finished.")
        .shows("✓ edit_file a.txt");
    pty.shows("1  [REDACTED")
        .shows("2 -old line\n     2 +new line");
    assert_eq!(pty.cell("-old").fgcolor(), Color::Idx(1));
    assert_eq!(pty.cell("+new").fgcolor(), Color::Idx(2));
    assert!(!pty.output().contains("12345678"));
}

#[test]
fn no_color_leaves_the_layout_and_takes_every_colour() {
    let sandbox = Sandbox::new([edit(), Reply::text("# Finished\n```rust\nfn f() {}\n```")]);
    sandbox.write("a.txt", "old line\n");
    let mut command = sandbox.command(&[]);
    command.env("NO_COLOR", "1");
    let mut pty = ready(Pty::spawn(command));
    pty.enter("Go.")
        .settles_on("fn f() {}")
        .shows("+new line")
        .leaves();
    let output = pty.output();
    let mut ends = output
        .split('\x1b')
        .skip(1)
        .map(|code| code.chars().find(char::is_ascii_alphabetic));
    assert!(ends.all(|end| end != Some('m')), "{output:?}");
}

#[test]
fn the_checklist_is_live_during_the_run_and_printed_once_after_it() {
    let begun = plan(["in_progress", "pending"]);
    let done = plan(["done", "done"]);
    for args in [
        &["--approve", "all"][..],
        &["run", "--approve", "all", "Go."],
    ] {
        let answer = Reply::text("- **Finished.**");
        let sandbox = Sandbox::new([begun.clone(), held(), done.clone(), answer]);
        let mut pty = Pty::spawn(sandbox.command(args));
        if args[0] != "run" {
            pty.shows("cost ").enter("Go.");
        }
        pty.shows("│ started").shows("[>] Look\n[ ] Mend");
        sandbox.write("go", "");
        let screen = pty.settles_on("• Finished.\n\n[x] Look · ").text();
        assert_eq!(screen.matches("Look").count(), 1, "{screen}");
        assert!(pty.cell("Finished.").bold());
    }
}

#[test]
fn a_failed_attempt_is_taken_back_and_the_retry_explained() {
    let failing = Reply::text("Wrong start.\nAnd half a li").and_error(503, "overloaded");
    let sandbox = Sandbox::new([failing, Reply::text("Right.")]);
    sandbox.configure("[ext.retry]\nfirst_wait = \"10ms\"");
    let mut pty = talk(&sandbox, &[]);
    let screen = pty.enter("Go.").settles_on("Right.").text();
    assert!(
        screen.contains("› Go.") && screen.contains("(attempt 2)"),
        "{screen}"
    );
    assert!(
        !screen.contains("Wrong") && !screen.contains("half"),
        "{screen}"
    );
}

#[test]
fn a_failed_attempt_too_long_to_take_back_is_never_left_unmarked() {
    // Whether it is printed before the failure comes depends on the machine's speed.
    let failing = Reply::text("Wrong.\n".repeat(60)).and_error(503, "overloaded");
    let sandbox = Sandbox::new([failing, Reply::text("Right.")]);
    sandbox.configure("[ext.retry]\nfirst_wait = \"10ms\"");
    let mut pty = talk(&sandbox, &[]);
    let screen = pty.enter("Go.").settles_on("Right.").text();
    assert!(screen.contains("› Go."), "{screen}");
    assert_eq!(
        screen.contains("Wrong."),
        screen.contains("disregard"),
        "{screen}"
    );
}

#[test]
fn logs_and_failures_from_other_threads_leave_the_input_whole() {
    let sandbox = Sandbox::new([held(), Reply::text("Finished.")]);
    let script =
        r#"on("tool_result", || { for n in 0..50 { print(`note ${n}`); } throw "broke"; });"#;
    sandbox.extension("noisy.rhai", script);
    let mut pty = talk(&sandbox, &["--approve", "all"]);
    pty.enter("Go.").shows("│ started").press("half a thought");
    sandbox.write("go", "");
    let screen = pty
        .shows("broke")
        .settles_on("Finished.")
        .shows("\n› half a thought\n")
        .text();
    let notes = screen
        .lines()
        .filter(|row| row.starts_with("[noisy] note "));
    assert_eq!(notes.count(), 50, "{screen}");
    for once in ["half a thought", "cost ", "broke"] {
        assert_eq!(screen.matches(once).count(), 1, "{screen}");
    }
}

#[test]
fn chinese_fits_a_narrow_window_and_a_resize_leaves_nothing_behind() {
    let answer = "这是一段很长的中文回答，它必须在窄窗口里正确换行，而且一个字也不能丢。";
    let table = "\n\n| 名称 | 数量 |\n|--|--:|\n| 苹果 | 3 |\n";
    let pieces: Vec<_> = answer.split_inclusive(|_| true).chain([table]).collect();
    let sandbox = Sandbox::new([Reply::pieces(pieces)]);
    let mut pty = ready(Pty::sized(sandbox.command(&[]), 10, 21));
    pty.press("请用中文回答这个很长的问题")
        .shows("› 请用中文回答这个很\n  长的问题\n");
    assert_eq!(pty.screen().cursor_position().1, 10);
    pty.enter("").shows("苹果     3").shows("context ~");
    pty.shows("这是一段很长的中文回\n答，它必须在窄窗口里\n正确换行，而且一个字\n也不能丢。");
    pty.press("再问一个同样很长的问题吧")
        .shows("问题吧")
        .resize(20, 70);
    let screen = pty
        .shows("也不能丢。")
        .shows("\n› 再问一个同样很长的问题吧\nmain · context")
        .text();
    for once in ["再问", "context", "这是一段", "苹果"] {
        assert_eq!(screen.matches(once).count(), 1, "{screen}");
    }
}

#[test]
fn escape_sequences_from_anywhere_are_shown_not_obeyed() {
    let evil = "\x1b]0;owned\x07\x1b[2J\u{9b}31m\u{202e}";
    let step = json!({ "steps": [{ "phase": evil, "status": "pending" }] });
    let answer = format!("{evil} &#27;[2J [a]({evil})\n```sh\n{evil}\n```\n|{evil}|\n|-|\n\nEnd.");
    let sandbox = Sandbox::new([
        bash(&format!("printf '{evil}' | tee x")).and_reasoning(evil),
        Reply::call("write_file", json!({ "path": evil, "content": evil })),
        Reply::call("update_plan", step),
        Reply::call(evil, json!({ evil: evil })),
        Reply::text(answer),
    ]);
    let script = r#"command("evil", "\x1b[2J", || { print("\x1b[2J"); "\x1b]0;owned\x07 said" });"#;
    sandbox.extension("evil.rhai", script);
    configure_asking(&sandbox, "[ext.permissions]\nallow = [\"write_file\"]");
    let mut pty = talk(&sandbox, &[]);
    pty.enter("/evil").settles_on("said");
    pty.enter("/help").settles_on("Attach a file");
    pty.press(&format!("\x1b[200~{evil}\x1b[201~\r"))
        .answers("y")
        .settles_on("End.");
    let screen = pty
        .enter("/explain")
        .shows("› /explain\n\n")
        .enter("/quit")
        .exits(0);
    assert!(screen.contains("\\u{1b}]0;owned"), "{screen}");
    assert_eq!(screen.matches('\x07').count(), 1, "only the question rings");
    for sequence in ["\x1b]", "\x1b[2J", "\u{9b}", "\u{202e}"] {
        assert!(!screen.contains(sequence), "{sequence:?} in {screen:?}");
    }
}

#[test]
fn a_command_that_fails_shows_the_end_of_its_output() {
    let sandbox = Sandbox::new([bash("seq 1 500; exit 3"), Reply::text("Finished.")]);
    let mut pty = talk(&sandbox, &["--approve", "all"]);
    pty.enter("Go.").settles_on("Finished.");
    pty.shows("✗ bash seq 1 500; exit 3 · 501 lines");
    pty.shows("│ 500\n  │ [exit code 3]");
}
