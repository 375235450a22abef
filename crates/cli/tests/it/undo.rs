//! The program's undo, as its users meet it.

mod crashes;

use crate::{pty::Pty, support::*};

const RUN: [&str; 6] = ["run", "--session", "s", "--approve", "all", "Tidy up."];

fn write_file(path: &str, content: &str) -> Reply {
    Reply::call("write_file", json!({ "path": path, "content": content }))
}

/// Its run replaces `kept`, removes `notes` and makes `made`.
fn tidying() -> Sandbox {
    let sandbox = Sandbox::new([
        read_file("kept"),
        write_file("kept", "new\n"),
        bash("rm notes; printf 'made\\033[2J\\n' > made"),
        Reply::text("Tidied."),
        Reply::text("Next."),
    ]);
    sandbox.write("kept", "kept\n");
    sandbox.write("notes", "notes\n");
    sandbox
}

fn files(sandbox: &Sandbox) -> String {
    ["kept", "notes", "made"]
        .map(|it| sandbox.read(it))
        .concat()
}

#[test]
fn undo_takes_back_the_folder_s_last_changes_and_a_second_brings_them_back() {
    let sandbox = tidying();
    assert!(
        sandbox
            .tenon(&["undo"])
            .exits(0)
            .stdout
            .contains("nothing to undo")
    );
    sandbox.tenon(&RUN).exits(0);
    let tidied = files(&sandbox);
    sandbox
        .tenon(&["run", "Another session, which only talks."])
        .exits(0);

    let diff = sandbox.tenon(&["diff"]).exits(0).stdout;
    assert!(
        diff.contains("-kept\n+new\n") && diff.contains("+made\\u{1b}[2J\n"),
        "{diff}"
    );
    let report = sandbox.tenon(&["undo", "--json"]).exits(0).json();
    assert_eq!(
        (&report["restored"], &report["removed"]),
        (&json!(["kept", "notes"]), &json!(["made"]))
    );
    assert_eq!(files(&sandbox), "kept\nnotes\n");
    sandbox.tenon(&["undo"]).exits(0);
    assert_eq!(files(&sandbox), tidied);

    let explained = sandbox.tenon(&["explain", "s"]).exits(0).stdout;
    assert!(
        explained.contains("recorded changes to kept"),
        "{explained}"
    );
    sandbox.replays("s");
}

#[test]
fn undo_names_what_the_user_changed_and_how_to_force_it() {
    let sandbox = tidying();
    sandbox.tenon(&RUN).exits(0);
    sandbox.write("kept", "mine\n");
    let undone = sandbox.tenon(&["undo", "--session", "s"]).exits(0);
    assert!(
        undone
            .stdout
            .contains("Left, as you changed it since: kept"),
        "{undone:?}"
    );
    undone.says("tenon undo --session s --to 1 --force");
    assert_eq!(files(&sandbox), "mine\nnotes\n");
    sandbox.tenon(&["undo", "--to", "1", "--force"]).exits(0);
    assert_eq!(files(&sandbox), "kept\nnotes\n");

    sandbox
        .tenon(&["undo", "--to", "9"])
        .refuses(&["no message 9"]);
    sandbox
        .tenon(&["diff", "--session", "t"])
        .refuses(&["no session `t`"]);
    sandbox.configure("[ext.undo]\nenabled = false");
    sandbox.tenon(&["undo"]).refuses(&["undo is off"]);
}

#[test]
fn no_copy_outlives_a_deleted_session_or_one_that_is_not_saved() {
    let is_stored = |sandbox: &Sandbox| {
        let files = std::fs::read_dir(sandbox.home.join("undo"))
            .into_iter()
            .flatten();
        let mut contents = files.map(|file| std::fs::read(file.unwrap().path()).unwrap());
        contents.any(|content| content.windows(6).any(|it| it == b"notes\n"))
    };
    let sandbox = tidying();
    sandbox.tenon(&RUN).exits(0);
    assert!(is_stored(&sandbox));
    sandbox.tenon(&["sessions", "delete", "s"]).exits(0);
    assert!(!is_stored(&sandbox));

    let sandbox = tidying();
    sandbox
        .tenon(&["run", "--no-save", "--approve", "all", "Tidy up."])
        .exits(0);
    assert!(sandbox.read("notes").is_empty() && !sandbox.home.join("undo").exists());
}

#[test]
fn the_terminal_shows_undoes_and_rewinds_even_when_nothing_is_saved() {
    let sandbox = tidying();
    let mut pty = Pty::spawn(sandbox.command(&["--no-save", "--approve", "all"]));
    let settle = |pty: &mut Pty, keys: &str, text: &str| {
        let is_settled = |screen: &str| screen.contains(text) && !screen.contains("Ctrl-C cancels");
        pty.press(keys).press("\r").until(text, is_settled);
    };
    pty.shows("cost ");
    settle(&mut pty, "Tidy up.", "Tidied.");
    settle(&mut pty, "/diff", "Deleted notes");
    settle(&mut pty, "/undo", "Restored: kept, notes");
    assert_eq!(files(&sandbox), "kept\nnotes\n");
    settle(&mut pty, "/undo", "Took back the last undo");

    settle(&mut pty, "/rewind", "▸ 1 ");
    settle(&mut pty, "", "Only the files");
    settle(&mut pty, "", "Took the files and the conversation back");
    assert_eq!(files(&sandbox), "kept\nnotes\n");
    settle(&mut pty, " Again.", "Next.");
    assert_eq!(
        sandbox.conversation(),
        [("user".into(), "Tidy up. Again.".into())]
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_destructive_command_asks_only_if_undo_does_not_cover_its_target() {
    let sandbox = Sandbox::new([
        bash("rm -r small"),
        bash("rm -r large"),
        Reply::text("Done."),
    ]);
    sandbox.write(".gitignore", "small\nlarge\n");
    sandbox.write("small/file", "small");
    for number in 0..5001 {
        sandbox.write(&format!("large/{number}"), "x");
    }
    sandbox
        .tenon(&["run", "--session", "s", "Tidy up."])
        .exits(3)
        .says("`large` is large");
    assert!(!sandbox.work.join("small").exists());
    sandbox.replays("s");
}

#[cfg(target_os = "linux")]
#[test]
fn a_script_cannot_change_data_that_has_no_copy_but_an_approved_command_can() {
    let script = "echo x > big; rm -rf data/1; mv data moved; touch target/new; touch data/new";
    let sandbox = Sandbox::new([
        bash("sh tidy.sh"),
        Reply::text("Tried."),
        bash("rm -r data; sh tidy.sh"),
        Reply::text("Removed."),
    ]);
    sandbox.write("tidy.sh", script);
    sandbox.write(".gitignore", "data\ntarget\n");
    sandbox.write("big", "");
    for name in ["data/1", "data/2", "data/huge", "target/huge"] {
        sandbox.write(name, "kept");
    }
    for name in ["big", "data/huge", "target/huge"] {
        let file = std::fs::File::create(sandbox.work.join(name)).unwrap();
        file.set_len(200 << 20).unwrap();
    }
    let size = |name: &str| sandbox.work.join(name).metadata().map(|it| it.len()).ok();

    sandbox.tenon(&["run", "Tidy up."]).exits(0);
    assert_eq!(sandbox.read("data/1"), "kept");
    assert_eq!(size("target/new"), Some(0));
    assert_eq!(size("big"), Some(200 << 20));

    sandbox.tenon(&RUN).exits(0);
    assert_eq!(size("data"), None);
    assert_eq!(size("big"), Some(200 << 20));
}
