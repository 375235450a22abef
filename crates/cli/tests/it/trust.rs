use crate::support::*;

const DENY: &str = "[ext.permissions]\ndeny = [\"read_file(secret)\"]\n";

fn read(sandbox: &Sandbox, path: &str, more: &[&str]) -> Ran {
    sandbox.write(path, "content");
    let args = json!({ "path": path }).to_string();
    ran(sandbox
        .command(&["tool", "call", "read_file", &args])
        .args(more))
}

#[test]
fn a_projects_files_load_only_as_they_were_trusted() {
    let sandbox = Sandbox::new([]);
    sandbox.write(".tenon/config.toml", DENY);
    read(&sandbox, "secret", &[])
        .exits(0)
        .says("not trusted")
        .says(".tenon/config.toml");
    read(&sandbox, "secret", &["--trust"]).exits(1);
    assert!(
        sandbox
            .tenon(&["trust"])
            .exits(0)
            .stdout
            .contains(".tenon/config.toml")
    );
    assert_eq!(read(&sandbox, "secret", &[]).exits(1).stderr, "");

    sandbox.write(".tenon/extensions/new.rhai", "");
    read(&sandbox, "secret", &[]).refuses(&["has changed", "new.rhai", "tenon trust"]);
    sandbox.tenon(&["sessions"]).exits(0);
    std::fs::remove_dir_all(sandbox.work.join(".tenon")).unwrap();
    read(&sandbox, "secret", &[]).refuses(&["has changed", "config.toml"]);
    sandbox.tenon(&["trust"]).exits(0);
    assert_eq!(read(&sandbox, "secret", &[]).exits(0).stderr, "");
}

#[test]
fn nothing_of_an_untrusted_project_runs_or_can_break_the_start() {
    let sandbox = Sandbox::new([Reply::text("ok")]);
    sandbox.write(".tenon/config.toml", "not toml");
    sandbox.write(
        ".tenon/extensions/p/extension.toml",
        "command = [\"touch\", \"../../../made\"]",
    );
    let hook = json!([{ "hooks": [{ "type": "command", "command": "touch made" }] }]);
    sandbox.write(
        ".claude/settings.json",
        json!({ "hooks": { "UserPromptSubmit": hook } }).to_string(),
    );
    sandbox
        .tenon(&["run", "Go."])
        .exits(0)
        .says(".claude/settings.json")
        .says("extensions/p");
    assert!(!sandbox.work.join("made").exists());
}

#[test]
fn a_command_hooks_script_is_pinned_with_it() {
    let sandbox = Sandbox::new([]);
    let hook = json!({ "type": "command", "command": "sh \"$CLAUDE_PROJECT_DIR\"/check.sh" });
    let mut settings =
        json!({ "hooks": { "PreToolUse": [{ "matcher": "Read", "hooks": [hook] }] } });
    sandbox.write(".claude/settings.json", settings.to_string());
    sandbox.write("check.sh", "echo no reading >&2; exit 2");
    sandbox.tenon(&["trust"]).exits(0);
    settings["permissions"] = json!({ "allow": ["Bash(ls)"] });
    sandbox.write(".claude/settings.json", settings.to_string());
    assert!(
        read(&sandbox, "a", &[])
            .exits(1)
            .stdout
            .contains("no reading")
    );
    sandbox.write("check.sh", "exit 0");
    read(&sandbox, "a", &[]).refuses(&["has changed", "check.sh"]);
}

#[test]
fn deny_lists_add_up_and_apply_in_a_subfolder() {
    let sandbox = Sandbox::new([]);
    sandbox.configure(DENY);
    sandbox.write(
        ".tenon/config.toml",
        "[ext.permissions]\ndeny = [\"glob\"]\nallow = [\"read_file\"]",
    );
    sandbox.write("sub/.tenon/config.toml", "");
    sandbox.tenon(&["trust"]).exits(0);
    read(&sandbox, "secret", &[]).exits(1);
    let mut glob = sandbox.command(&["tool", "call", "glob", r#"{"pattern": "*"}"#]);
    ran(glob.current_dir(sandbox.work.join("sub"))).exits(1);
}

#[test]
fn a_run_begun_with_the_flag_resumes_with_the_same_files_only() {
    let sandbox = Sandbox::new([bash("touch made"), read_file("secret"), Reply::text("ok")]);
    sandbox.write(".tenon/config.toml", DENY);
    sandbox.tenon(&["run", "--trust", "Go."]).exits(3);
    let list = sandbox.tenon(&["approvals", "--json"]).json();
    let approve = ["approve", list[0]["id"].as_str().unwrap()];
    sandbox.write(".tenon/config.toml", "");
    sandbox.tenon(&approve).refuses(&["has changed"]);
    sandbox.write(".tenon/config.toml", DENY);
    sandbox.tenon(&approve).exits(0);
    assert!(sandbox.results()[1].contains("Denied by `permissions`"));
}

#[test]
fn a_project_cannot_lift_confinement() {
    let sandbox = Sandbox::new([]);
    sandbox.write(".tenon/config.toml", "[ext.mine]\nunconfined = true");
    sandbox
        .tenon(&["tool", "list", "--trust"])
        .refuses(&["config.toml:2", "your own config"]);
}
