use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn echoing() -> Sandbox {
    Sandbox::with(MockServer::answering(|body| {
        Reply::text(conversation(body).len().to_string())
    }))
}

#[test]
fn a_session_keeps_its_history_and_continue_finds_this_folders_latest() {
    let sandbox = echoing();
    let messages_seen = |args: &[&str]| sandbox.tenon(args).exits(0).stdout;
    assert_eq!(
        messages_seen(&["run", "--session", "会话-1", "One."]),
        "1\n"
    );
    assert_eq!(
        messages_seen(&["run", "--session", "会话-1", "Two."]),
        "3\n"
    );
    assert_eq!(messages_seen(&["run", "--no-save", "Aside."]), "1\n");
    ran(sandbox
        .command(&["run", "--session", "far", "Far."])
        .current_dir(&sandbox.home))
    .exits(0);
    assert_eq!(messages_seen(&["run", "--continue", "Three."]), "5\n");

    let list = sandbox.tenon(&["sessions", "--json"]).json();
    let ids: Vec<_> = list
        .as_array()
        .unwrap()
        .iter()
        .map(|s| [&s["id"], &s["title"]])
        .collect();
    assert_eq!(ids, [["会话-1", "One."], ["far", "Far."]]);
    let table = sandbox.tenon(&["sessions", "--here"]).stdout;
    assert!(
        table.contains("会话-1") && table.contains("done") && !table.contains("far"),
        "{table}"
    );

    sandbox.tenon(&["sessions", "delete", "会话-1"]).exits(0);
    assert_eq!(
        messages_seen(&["run", "--session", "会话-1", "Anew."]),
        "1\n"
    );
}

#[test]
fn no_save_leaves_nothing_behind() {
    let sandbox = echoing();
    sandbox.tenon(&["run", "--no-save", "Go."]).exits(0);
    assert_eq!(std::fs::read_dir(&sandbox.home).unwrap().count(), 1);
}

#[test]
fn a_second_writer_is_refused_and_stores_nothing() {
    let sandbox = Sandbox::new([Reply::hang(), Reply::text("Done.")]);
    let mut first = sandbox
        .command(&["run", "--session", "s", "First."])
        .spawn()
        .unwrap();
    assert!(sandbox.server.wait_for_requests(1, PATIENCE));
    sandbox
        .tenon(&["run", "--session", "s", "Second."])
        .exits(1)
        .says("`s` is in use");
    for file in std::fs::read_dir(&sandbox.home)
        .unwrap()
        .map(Result::unwrap)
    {
        let others = file.metadata().unwrap().permissions().mode() & 0o077;
        assert!(others == 0 || file.file_name() == "config.toml", "{file:?}");
    }
    first.kill().unwrap();
    first.wait().unwrap();
    sandbox.tenon(&["run", "--session", "s"]).exits(0);
    assert_eq!(sandbox.conversation(), [("user".into(), "First.".into())]);
}
