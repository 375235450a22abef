//! A disk that takes no more, and a home folder that cannot be written to.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use rustix::process::{Pid, prlimit};

use super::*;
use crate::serve::rig::Gate;

/// Something of each kind that Tenon stores.
fn lived_in() -> Sandbox {
    let sandbox = Sandbox::with(MockServer::answering(|body| {
        match conversation(body)
            .iter()
            .any(|(_, text)| text == "Remember.")
        {
            true if conversation(body).iter().all(|(role, _)| role != "tool") => {
                Reply::call("remember", json!({ "text": "Likes pears." }))
            }
            _ => Reply::text("Done."),
        }
    }));
    sandbox.configure(&format!("{RAG}\n[ext.memory]\nevery = 0"));
    sandbox.extension("guard.rhai", "");
    sandbox.write("docs/a.md", "Quinces ripen in October.");
    sandbox.write(".tenon/config.toml", "");
    sandbox.tenon(&["trust"]).exits(0);
    sandbox.tenon(&["run", "--session=s", QUESTION]).exits(0);
    let figs = r#"{"text": "Likes figs."}"#;
    sandbox
        .tenon(&["tool", "call", "remember", figs, "--approve=all"])
        .exits(0);
    sandbox.write("docs/b.md", "Pears ripen in May.");
    sandbox
}

fn paths(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false)
        .build()
        .map(|entry| entry.unwrap().into_path())
}

/// Less locks, which are empty, and SQLite's shared memory.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = paths(folder).filter(|path| path.is_file() && !path.ends_with("sessions.db-shm"));
    let files = files.map(|path| (path.clone(), fs::read(path).unwrap()));
    files.filter(|(_, bytes)| !bytes.is_empty()).collect()
}

/// Each kind of write fails with `cause`, and changes nothing.
fn check_writes_fail(sandbox: &Sandbox, hamper: fn(&mut Command), cause: &str, of_store: &str) {
    let before = contents(&sandbox.home);
    let fails = |args: &[&str], code: i32, texts: [&str; 2]| {
        let mut command = sandbox.command(args);
        hamper(cap(&mut command));
        let said = ran(&mut command).exits(code).stderr;
        let is_clear = texts.iter().all(|text| said.contains(text)) && !said.contains("IoError");
        assert!(is_clear, "{args:?}: {said}");
        assert!(contents(&sandbox.home) == before, "{args:?} changed a file");
    };
    fails(
        &["run", "--session=s", "More."],
        1,
        ["sessions.db", of_store],
    );
    fails(&["ext", "disable", "guard"], 1, ["config.toml", cause]);
    fails(&["trust"], 2, ["trusted", cause]);
    let remember = ["run", "--no-save", "--approve=all", "Remember."];
    fails(&remember, 0, ["✗ remember", cause]);
    let search = ["run", "--no-save", QUESTION];
    fails(&search, 0, ["✗ rag_search: cannot use the index", cause]);
}

fn check_all_opens(sandbox: &Sandbox) {
    sandbox.tenon(&["run", "--session=s", "More."]).exits(0);
    assert!(sandbox.conversation()[0].1.contains(QUESTION));
    let memory = sandbox.tenon(&["memory", "show"]).stdout;
    assert!(
        memory.contains("Likes figs.") && !memory.contains("pears"),
        "{memory}"
    );
    let found = sandbox.tenon(&["rag", "search", "ripen"]).stdout;
    assert!(
        found.contains("October") && found.contains("May"),
        "{found}"
    );
}

/// As on a full disk, a write is cut short and the next fails.
fn leave_little_room(command: &mut Command) {
    // SAFETY: only a system call is made.
    unsafe { command.pre_exec(|| Ok(setrlimit(Resource::Fsize, exactly(20))?)) };
}

#[test]
fn a_full_disk_is_named_and_loses_nothing() {
    let sandbox = lived_in();
    check_writes_fail(&sandbox, leave_little_room, "too large", "disk is not full");
    check_all_opens(&sandbox);
}

#[test]
fn a_full_disk_leaves_no_part_of_a_config() {
    let sandbox = answering();
    sandbox.extension("guard.rhai", "");
    let disable = || {
        let mut command = sandbox.command(&["ext", "disable", "guard"]);
        leave_little_room(&mut command);
        ran(&mut command).exits(1).says("too large");
    };
    // With a second name, it is written in place.
    let config = sandbox.home.join("config.toml");
    let other = sandbox.work.join("other");
    fs::hard_link(&config, other).unwrap();
    let before = fs::read_to_string(&config).unwrap();
    disable();
    assert_eq!(fs::read_to_string(&config).unwrap(), before);
    fs::remove_file(&config).unwrap();
    disable();
    assert!(!config.exists());
}

#[test]
fn a_read_only_home_is_named_and_loses_nothing() {
    let sandbox = lived_in();
    let allow = |writing: u32| {
        for path in paths(&sandbox.home) {
            let mode = if path.is_dir() { 0o500 } else { 0o400 };
            fs::set_permissions(path, fs::Permissions::from_mode(mode | writing)).unwrap();
        }
    };
    let heed_modes = |command: &mut Command| {
        const DAC_OVERRIDE: libc::c_ulong = 1;
        // SAFETY: only a system call is made. It fails for all but root, who alone needs it.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_CAPBSET_DROP, DAC_OVERRIDE, 0, 0, 0);
                Ok(())
            })
        };
    };
    allow(0);
    // So that the failure is the folder's, as for the other files.
    let config = sandbox.home.join("config.toml");
    fs::set_permissions(config, fs::Permissions::from_mode(0o600)).unwrap();
    check_writes_fail(
        &sandbox,
        heed_modes,
        "ermission denied",
        "can be written to",
    );
    allow(0o200);
    check_all_opens(&sandbox);
}

#[test]
fn a_disk_that_fills_during_a_run_stops_it_before_any_side_effect() {
    let asked = Gate::default();
    let gate = Gate::default();
    let is_asked = asked.clone();
    let held = gate.clone();
    let sandbox = Sandbox::with(MockServer::answering(move |body| {
        is_asked.open();
        held.wait();
        match conversation(body).len() {
            1 => bash("touch done"),
            _ => Reply::text("Done."),
        }
    }));
    let mut command = sandbox.command(&["run", "--session=s", "--approve=all", "Go."]);
    let child = cap(&mut command).spawn().unwrap();
    asked.wait();
    prlimit(Some(Pid::from_child(&child)), Resource::Fsize, exactly(0)).unwrap();
    gate.open();
    finish(child).exits(1).says("sessions.db").says("full");
    assert!(!sandbox.work.join("done").exists());

    sandbox
        .tenon(&["run", "--session=s", "--approve=all"])
        .exits(0);
    assert_eq!(sandbox.conversation()[0].1, "Go.");
    assert!(sandbox.work.join("done").exists());
}
