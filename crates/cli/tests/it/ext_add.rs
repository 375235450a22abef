//! `tenon ext add`.

use std::{fs, os::unix::fs::symlink, process::Command};

use crate::{ext_manage::listed, ext_test::GUARD, pty::Pty, support::*};

/// Leaves `ran` in the project when it starts.
pub fn process(sandbox: &Sandbox, folder: &str) {
    let manifest = "command = ['sh', 'main.sh']\ntrust = 'observe'\n[permissions]\nwrite = ['$WORKSPACE']\nenv = ['SOME_TOKEN']";
    sandbox.write(&format!("{folder}/extension.toml"), manifest);
    let main = r#": > "$TENON_WORKSPACE/ran"; read -r line
        echo '{"jsonrpc": "2.0", "id": 1, "result": {}}'; read -r line"#;
    sandbox.write(&format!("{folder}/main.sh"), main);
}

fn git(sandbox: &Sandbox, args: &[&str]) -> String {
    let mut git = Command::new("git");
    git.env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap());
    git.args(["-c", "user.name=T", "-c", "user.email=t@example.test"]);
    let ran = git
        .args(args)
        .current_dir(sandbox.work.join("repo.git"))
        .output()
        .unwrap();
    assert!(ran.status.success(), "{ran:?}");
    String::from_utf8(ran.stdout).unwrap().trim().to_owned()
}

pub fn commit(sandbox: &Sandbox) -> String {
    git(sandbox, &["init"]);
    git(sandbox, &["add", "."]);
    git(sandbox, &["commit", "-m", "Change"]);
    git(sandbox, &["rev-parse", "HEAD"])
}

pub fn url(sandbox: &Sandbox) -> String {
    format!("file://{}/repo.git", sandbox.work.display())
}

#[track_caller]
fn nothing_is_installed(sandbox: &Sandbox) {
    let left = fs::read_dir(sandbox.home.join("extensions"));
    assert_eq!(left.into_iter().flatten().count(), 0);
}

#[test]
fn nothing_runs_until_the_permissions_are_granted() {
    let sandbox = Sandbox::new([]);
    process(&sandbox, "audit");
    let ran = sandbox
        .tenon(&["ext", "add", "audit"])
        .exits(2)
        .says("--yes");
    ran.says("Trust: observe")
        .says("change the project's folder")
        .says("SOME_TOKEN");
    let mut terminal = Pty::spawn(sandbox.command(&["ext", "add", "audit"]));
    terminal
        .expect("SOME_TOKEN")
        .expect("Install it?")
        .press("n\n")
        .exits(1);
    nothing_is_installed(&sandbox);
    assert!(!sandbox.work.join("ran").exists());

    let mut terminal = Pty::spawn(sandbox.command(&["ext", "add", "audit/"]));
    terminal.expect("Install it?");
    sandbox.write("audit/extension.toml", "command = ['sh', 'main.sh']");
    terminal.press("y\n").exits(0);
    assert!(sandbox.work.join("ran").exists());
    assert_eq!(listed(&sandbox, "audit")["trust"], "observe");
    sandbox
        .tenon(&["ext", "add", "audit", "--yes"])
        .refuses(&["already", "--name"]);
}

#[test]
fn a_lifted_confinement_is_shown_in_place_of_the_permissions() {
    let sandbox = Sandbox::new([]);
    process(&sandbox, "audit");
    sandbox.configure("[ext.audit]\nunconfined = true");
    sandbox
        .tenon(&["ext", "add", "audit"])
        .exits(2)
        .says("all of yours");
}

#[test]
fn a_script_comes_with_its_cases_under_its_new_name() {
    let sandbox = Sandbox::new([]);
    sandbox.write("guard.rhai", GUARD);
    let case =
        "[[case]]\non = 'tool_gate'\nevent = { name = 'bash', args.command = '' }\npasses = true";
    sandbox.write("guard.test.toml", case);
    sandbox.write(".tenon/config.toml", "");
    sandbox.tenon(&["trust"]).exits(0);
    let add = [
        "ext",
        "add",
        "guard.rhai",
        "--name",
        "mine",
        "--project",
        "--yes",
        "--json",
    ];
    assert_eq!(sandbox.tenon(&add).exits(0).json()["name"], "mine");
    sandbox.tenon(&["ext", "test", "mine"]).exits(0);
}

#[test]
fn a_repository_is_pinned_to_a_commit() {
    let sandbox = Sandbox::new([]);
    process(&sandbox, "repo.git");
    let first = commit(&sandbox);
    git(&sandbox, &["tag", "-a", "-m", "One", "v1"]);
    sandbox.write("repo.git/later", "");
    let second = commit(&sandbox);
    sandbox.write("repo.git/uncommitted", "");
    sandbox
        .tenon(&["ext", "add", &url(&sandbox), "--yes"])
        .exits(0)
        .says(&second);
    assert_eq!(listed(&sandbox, "repo")["origin"]["commit"], second);
    let has = |path: &str| sandbox.home.join("extensions").join(path).exists();
    assert!(has("repo/later") && !has("repo/uncommitted") && !has("repo/.git"));
    for (name, rev) in [("tagged", "v1"), ("short", &first[..10])] {
        let add = [
            "ext", "add", "repo.git", "--rev", rev, "--name", name, "--yes",
        ];
        sandbox.tenon(&add).exits(0);
        assert_eq!(listed(&sandbox, name)["origin"]["commit"], first);
        assert!(!has(&format!("{name}/later")));
    }
    sandbox
        .tenon(&["ext", "add", &url(&sandbox), "--rev", "v9"])
        .refuses(&["`v9`"]);
    sandbox.tenon(&["ext", "remove", "repo"]).exits(0);
    assert!(!has("repo.lock"));
}

#[test]
fn a_url_or_a_revision_is_never_an_option_or_a_command() {
    let sandbox = Sandbox::new([]);
    process(&sandbox, "repo.git");
    commit(&sandbox);
    let option = "--upload-pack=touch ran;:";
    sandbox
        .tenon(&["ext", "add", "--yes", "--", option])
        .refuses(&["not a git URL"]);
    let rev = format!("--rev={option}");
    sandbox
        .tenon(&["ext", "add", "--yes", &url(&sandbox), &rev])
        .refuses(&["not a git revision"]);
    sandbox
        .tenon(&["ext", "add", "--yes", "ext::touch ran"])
        .exits(1)
        .says("not allowed");
    assert!(!sandbox.work.join("ran").exists());
    nothing_is_installed(&sandbox);
}

#[test]
fn a_link_that_leads_out_is_refused_and_one_inside_is_kept() {
    let sandbox = Sandbox::new([]);
    process(&sandbox, "repo.git");
    sandbox.write("secret.rhai", "");
    let link = sandbox.work.join("repo.git/link");
    for to in [
        sandbox.work.join("secret.rhai"),
        "../secret.rhai".into(),
        "..".into(),
    ] {
        symlink(to, &link).unwrap();
        commit(&sandbox);
        for source in ["repo.git", &url(&sandbox)] {
            let ran = sandbox.tenon(&["ext", "add", source, "--name", "x", "--yes"]);
            ran.refuses(&["repo.git/link", "leads out"]);
        }
        fs::remove_file(&link).unwrap();
    }
    sandbox.write("scripts/README.md", "");
    symlink("../secret.rhai", sandbox.work.join("scripts/guard.rhai")).unwrap();
    sandbox
        .tenon(&["ext", "add", "scripts", "--yes"])
        .refuses(&["leads out"]);
    nothing_is_installed(&sandbox);
    symlink("main.sh", &link).unwrap();
    sandbox
        .tenon(&["ext", "add", "repo.git", "--name", "x", "--yes"])
        .exits(0);
    assert!(sandbox.home.join("extensions/x/link").is_symlink());
}

#[test]
fn one_that_does_not_load_is_not_installed() {
    let sandbox = Sandbox::new([]);
    sandbox.write("repo.git/guard.rhai", "\nlet = ;");
    commit(&sandbox);
    let ran = sandbox
        .tenon(&["ext", "add", &url(&sandbox), "--yes"])
        .exits(2);
    ran.says("not installed").says("repo.git/guard.rhai:2");
    sandbox.write("clash.rhai", r#"tool("bash", "Mine.", #{}, || 1);"#);
    sandbox
        .tenon(&["ext", "add", "clash.rhai", "--yes"])
        .exits(2)
        .says("`bash`");
    sandbox
        .tenon(&["ext", "add", "nothing"])
        .refuses(&["no such file"]);
    nothing_is_installed(&sandbox);
}
