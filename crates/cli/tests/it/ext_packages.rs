//! Extensions that declare packages, installed from a mirror that the user's settings name.
#![cfg(target_os = "linux")]

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use crate::support::*;

/// An example, with what calls its tool and what it needs.
struct Example {
    file: &'static str,
    source: &'static str,
    call: [&'static str; 2],
    package: &'static str,
    lock: &'static str,
    /// The mirror's first and second version.
    versions: [&'static str; 2],
}

const PYTHON: Example = Example {
    file: "sizes.py",
    source: include_str!("../../../../examples/extensions/sizes.py"),
    call: ["size", r#"{"count": 1}"#],
    package: "humanize",
    lock: "sizes.packages/python.lock",
    versions: ["4.1", "4.2"],
};
const TYPESCRIPT: Example = Example {
    file: "durations.ts",
    source: include_str!("../../../../examples/extensions/durations.ts"),
    call: ["duration", r#"{"millis": 1}"#],
    package: "ms",
    lock: "durations.packages/npm.lock",
    versions: ["2.1.0", "2.2.0"],
};

struct Mirror(Child);

impl Drop for Mirror {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        _ = self.0.wait();
    }
}

/// Starts the mirror, and writes the user's settings for it.
fn mirror(sandbox: &Sandbox) -> Mirror {
    sandbox.write("versions", "1");
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("registry.py")]);
    let python = python.current_dir(&sandbox.work).stdin(Stdio::piped());
    let mut mirror = python.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(mirror.stdout.take().unwrap()).lines();
    let host = format!("127.0.0.1:{}", lines.next().unwrap().unwrap());
    let home = sandbox.home.with_file_name("user");
    let pip =
        format!("[global]\nindex-url = http://ann:hush@{host}/simple\n[install]\nuser = true");
    put(&home.join(".config/pip/pip.conf"), pip);
    let npm = format!("registry=http://{host}/\n//{host}/:_authToken=${{MIRROR_TOKEN}}");
    put(&home.join(".npmrc"), npm);
    Mirror(mirror)
}

fn tenon(sandbox: &Sandbox, args: &[&str]) -> Ran {
    ran(sandbox.command(args).env("MIRROR_TOKEN", "hush"))
}

/// Commits all of `repo`, and gives its URL.
fn publish(sandbox: &Sandbox) -> String {
    let script = "git init -q && git add -f . && git -c user.name=T -c user.email=t@example.test commit -qm Change";
    let mut shell = Command::new("sh");
    let shell = shell
        .args(["-c", script])
        .current_dir(sandbox.work.join("repo"));
    assert!(shell.env("HOME", &sandbox.work).status().unwrap().success());
    format!("file://{}/repo", sandbox.work.display())
}

fn installs_from_git_and_stays_pinned(example: Example) {
    assert!(example.source.lines().count() <= 20);
    let sandbox = Sandbox::new([]);
    let _mirror = mirror(&sandbox);
    let name = example.file.split('.').next().unwrap();
    let version_used = || {
        let ran = tenon(
            &sandbox,
            &["tool", "call", example.call[0], example.call[1]],
        );
        ran.exits(0).stdout.trim().replace("from ", "")
    };
    sandbox.write(&format!("repo/{}", example.file), example.source);
    sandbox.write("repo/setup.py", "raise SystemExit");
    let added = tenon(&sandbox, &["ext", "add", &publish(&sandbox), "--yes"]);
    added.exits(0).says(example.package);
    assert_eq!(version_used(), example.versions[0]);

    let updated = tenon(&sandbox, &["ext", "update", name]).exits(0);
    assert!(updated.stdout.contains("is up to date"), "{updated:?}");

    let lock_file = sandbox.home.join("extensions").join(example.lock);
    let lock = fs::read_to_string(&lock_file).unwrap();
    assert!(!lock.contains("127.0.0.1"), "{lock}");
    tenon(&sandbox, &["ext", "remove", name]).exits(0);
    assert!(!lock_file.exists());
    sandbox.write("versions", "1 2");
    sandbox.write(&format!("repo/{}", example.lock), lock);
    tenon(&sandbox, &["ext", "add", &publish(&sandbox), "--yes"]).exits(0);
    assert_eq!(version_used(), example.versions[0]);

    fs::remove_file(lock_file).unwrap();
    tenon(&sandbox, &["ext", "packages", name]).exits(0);
    assert_eq!(version_used(), example.versions[1]);

    let source = example.source.replacen("= [", "= [\"absent\", ", 1);
    sandbox.extension(example.file, &source);
    tenon(&sandbox, &["tool", "list"]).refuses(&["lacks the package `absent`", "ext packages"]);
    tenon(&sandbox, &["ext", "packages"])
        .exits(1)
        .says("absent");
    sandbox.extension(example.file, example.source);
    assert_eq!(version_used(), example.versions[1]);
}

#[test]
#[ignore = "needs Python and pip"]
fn a_python_file_installs_from_git_and_stays_pinned() {
    installs_from_git_and_stays_pinned(PYTHON);
}

#[test]
#[ignore = "needs Python, Node and npm"]
fn a_typescript_file_installs_from_git_and_stays_pinned() {
    installs_from_git_and_stays_pinned(TYPESCRIPT);
}

#[test]
#[ignore = "needs Python, Node and npm"]
fn a_trusted_projects_folder_gets_its_packages_and_stays_trusted() {
    let sandbox = Sandbox::new([]);
    let _mirror = mirror(&sandbox);
    let manifest = "command = ['node', 'main.ts']\ndependencies = ['ms@2']";
    sandbox.write(".tenon/extensions/words/extension.toml", manifest);
    sandbox.write(
        ".tenon/extensions/words/main.ts",
        "import './lib/tools.ts'; // tenon-sdk",
    );
    sandbox.write(".tenon/extensions/words/lib/tools.ts", TYPESCRIPT.source);
    tenon(&sandbox, &["trust"]).exits(0);
    tenon(&sandbox, &["tool", "list"]).exits(2).says("`ms@2`");
    tenon(&sandbox, &["ext", "packages", "words"]).exits(0);
    let ran = tenon(&sandbox, &["tool", "call", "duration", TYPESCRIPT.call[1]]);
    assert_eq!(ran.exits(0).stdout.trim(), "from 2.1.0");
}
