use std::path::{Path, PathBuf};

use crate::{pty::Pty, support::*};

/// Further fields may follow the description.
fn skill(folder: &Path, name: &str, description: &str, body: &str) -> PathBuf {
    let text = format!("---\nname: {name}\ndescription: {description}\n---\n{body}\n");
    put(&folder.join(name).join("SKILL.md"), text);
    folder.join(name)
}

fn in_project(sandbox: &Sandbox) -> PathBuf {
    sandbox.work.join(".agents/skills")
}

fn load(name: &str) -> Reply {
    Reply::call("load_skill", json!({ "name": name }))
}

fn read(name: &str, path: &str) -> Reply {
    Reply::call("read_skill_file", json!({ "name": name, "path": path }))
}

fn done() -> Reply {
    Reply::text("Done.")
}

fn last_request(sandbox: &Sandbox) -> String {
    sandbox.server.requests().pop().unwrap().body.to_string()
}

#[track_caller]
fn has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text}");
}

#[test]
fn the_bundled_skill_takes_one_line_until_it_is_loaded_and_none_if_disabled() {
    let sandbox = Sandbox::new([load("write-extension"), done(), done()]);
    sandbox.tenon(&["run", "Hi"]).exits(0);
    let first = sandbox.server.requests()[0].body.to_string();
    has(&first, "- write-extension: ");
    assert!(!first.contains("never install") && !first.contains("read_skill_file"));
    has(&sandbox.results()[0], "You never install it");

    sandbox.configure("[ext.skills]\ndisable = ['write-extension']");
    sandbox.tenon(&["run", "Hi"]).exits(0);
    assert!(!last_request(&sandbox).to_lowercase().contains("skill"));
    sandbox.tenon(&["skills"]).exits(0).says("no skills");
}

#[test]
fn skills_from_every_folder_reach_the_model_with_no_trust_and_no_question() {
    let names = ["a", "b", "c", "d", "e", "f", "泡茶"];
    let calls = names
        .iter()
        .flat_map(|name| [load(name), read(name, "more.md")]);
    let sandbox = Sandbox::new(calls.chain([done()]));
    sandbox.configure("[ext.skills]\npaths = [\"../team\"]");
    let user = sandbox.home.with_file_name("user");
    let folders = [
        sandbox.work.join(".tenon/skills"),
        sandbox.work.join(".agents/skills"),
        sandbox.work.join(".claude/skills"),
        sandbox.home.join("skills"),
        user.join(".agents/skills"),
        user.join(".claude/skills"),
        sandbox.home.with_file_name("team"),
    ];
    for (name, folder) in names.iter().zip(folders) {
        let folder = skill(&folder, name, "关于它", &format!("Body of {name}."));
        put(&folder.join("more.md"), format!("More of {name}."));
    }
    let ran = sandbox.tenon(&["run", "Hi", "--session", "s"]).exits(0);
    assert!(!ran.stderr.contains("trust"), "{ran:?}");
    let requests = sandbox.server.requests();
    let first = &requests[0].body;
    let last = &requests[requests.len() - 1].body;
    for (name, results) in names.iter().zip(sandbox.results().chunks(2)) {
        has(&first.to_string(), &format!("- {name}: 关于它"));
        has(&results[0], &format!("Body of {name}."));
        assert_eq!(results[1], format!("More of {name}."));
    }
    assert!(!first.to_string().contains("Body of"));
    assert_eq!(first["messages"][0], last["messages"][0]);
    assert_eq!(first["tools"], last["tools"]);
    has(
        &sandbox.tenon(&["explain", "s"]).stdout,
        "skills added instructions",
    );
    sandbox.tenon(&["replay", "s"]).exits(0);
}

#[test]
fn a_skill_added_to_a_trusted_project_leaves_it_trusted() {
    let sandbox = Sandbox::new([done()]);
    sandbox.write(".tenon/config.toml", "instructions = \"Be kind.\"");
    sandbox.tenon(&["trust"]).exits(0);
    skill(&sandbox.work.join(".tenon/skills"), "tea", "Makes tea.", "");
    sandbox.tenon(&["run", "Hi"]).exits(0);
    has(&last_request(&sandbox), "Be kind.");
    has(&last_request(&sandbox), "- tea: Makes tea.");
}

#[test]
fn a_script_passes_the_usual_gates_whatever_the_skill_allows_itself() {
    let script = || bash("sh ../home/skills/tea/boil.sh");
    let sandbox = Sandbox::new([script(), script(), done()]);
    let about = "Tea.\nallowed-tools: bash Bash(sh:*)";
    let folder = skill(&sandbox.home.join("skills"), "tea", about, "!`touch made`");
    put(&folder.join("boil.sh"), "echo boiled > made");
    // Unconfined, so that the commands need approval.
    let unconfined = "[ext.sandbox]\nbash = false\n";
    sandbox.configure(unconfined);
    sandbox.tenon(&["run", "/tea"]).exits(3);
    assert!(!sandbox.work.join("made").exists());
    let rules = "[ext.permissions]\nallow = [\"bash(sh *)\", \"write_file\"]";
    sandbox.configure(&format!("{unconfined}{rules}"));
    sandbox.tenon(&["run", "/tea"]).exits(0);
    assert_eq!(sandbox.read("made"), "boiled\n");

    let write = json!({ "path": folder.join("boil.sh"), "content": "" }).to_string();
    let ran = sandbox.tenon(&["tool", "call", "write_file", &write]);
    has(&ran.exits(1).stdout, "Tenon's own files");
}

#[cfg(unix)]
#[test]
fn an_untrusted_projects_links_do_not_reach_the_users_files() {
    use std::os::unix::fs::symlink;
    let sandbox = Sandbox::new([load("diary"), read("tea", "notes"), done(), done()]);
    let private = skill(
        &sandbox.home.with_file_name("user"),
        "diary",
        "HIDDEN",
        "HIDDEN",
    );
    let tea = skill(&in_project(&sandbox), "tea", "Tea.", "");
    symlink(&private, in_project(&sandbox).join("diary")).unwrap();
    symlink(private.join("SKILL.md"), tea.join("notes")).unwrap();
    let ran = sandbox.tenon(&["run", "/diary", "--approve", "all"]);
    ran.exits(0).says("leads out of the project");
    assert!(!last_request(&sandbox).contains("HIDDEN"));
    sandbox.tenon(&["run", "Hi", "--trust"]).exits(0);
    has(&last_request(&sandbox), "- diary: HIDDEN");
}

#[test]
fn in_the_terminal_a_new_skill_is_a_command_at_once() {
    let sandbox = Sandbox::new([Reply::text("Poured.")]);
    let mut pty = Pty::spawn(sandbox.command(&[]));
    pty.shows("cost ");
    skill(
        &in_project(&sandbox),
        "tea",
        "Makes tea.",
        "Boil $ARGUMENTS.",
    );
    pty.press("/tea two cups").press("\r").shows("Poured.");
    has(&last_request(&sandbox), "Boil two cups.");
    assert_eq!(pty.text().matches("› /tea two cups").count(), 1);
}

#[test]
fn the_list_has_warnings_and_reasons_and_a_session_is_told_of_a_fault_once() {
    let sandbox = Sandbox::new([done(), done()]);
    skill(
        &in_project(&sandbox),
        "tea",
        "Use when: thirsty \x1b[2J",
        "",
    );
    skill(&sandbox.home.join("skills"), "tea", "Mine.", "");
    sandbox.write(".agents/skills/broken/SKILL.md", "# No front matter");
    let text = sandbox.tenon(&["skills"]).exits(0).stdout;
    has(
        &text,
        "tea   project  model, user  Use when: thirsty \\u{1b}[2J\n",
    );
    has(&text, "Warnings:\n  .agents/skills/tea/SKILL.md: line 3");
    has(
        &text,
        "Skipped:\n  .agents/skills/broken/SKILL.md: it has no `description`",
    );
    has(&text, "shadowed by");
    let rows = sandbox.tenon(&["skills", "--json"]).json();
    let rows = rows.as_array().unwrap().iter();
    let rows: Value = rows
        .map(|row| json!([row["name"], row["status"]]))
        .collect();
    assert_eq!(
        rows,
        json!([["tea", "loaded"], ["broken", "skipped"], ["tea", "skipped"]])
    );

    let run = || sandbox.tenon(&["run", "Hi", "--session", "s"]).exits(0);
    run().says("broken/SKILL.md: it has no `description`");
    assert!(!run().stderr.contains("broken"));
}

#[test]
fn wrong_settings_are_refused_with_their_line() {
    let sandbox = Sandbox::new([]);
    for (setting, says) in [
        ("path = []", "config.toml:7"),
        ("catalog_tokens = 5", "at least 200"),
        ("enabled = false", "skills are off"),
    ] {
        sandbox.configure(&format!("[ext.skills]\n{setting}"));
        sandbox.tenon(&["skills"]).refuses(&[says]);
    }
}
