//! The examples' case files, and the commands of `docs/extensions.md` as they stand.

use std::{fs, path::Path, process::Command};

use crate::support::*;

const GUIDE: &str = include_str!("../../../../docs/extensions.md");

fn blocks(language: &str) -> Vec<&'static str> {
    let starts = GUIDE.split("```").skip(1).step_by(2);
    Vec::from_iter(starts.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')))
}

/// Runs `script` in a shell that has `tenon`, with the usual folders under a new home.
fn shell(sandbox: &Sandbox, script: &str) -> Ran {
    let programs = Path::new(env!("CARGO_BIN_EXE_tenon")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell
        .args(["-c", script])
        .current_dir(&sandbox.work)
        .env_clear();
    shell.envs([("PATH", &*path), ("HF_HUB_OFFLINE", "1")]);
    let output = shell.env("HOME", &sandbox.home).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        code: output.status.code(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_newcomer_gets_a_rhai_guard() {
    gets_a_guard_sees_what_it_did_and_tests_it("rhai", "rhai");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Python and Node"]
fn a_newcomer_gets_a_python_or_typescript_guard() {
    gets_a_guard_sees_what_it_did_and_tests_it("python", "py");
    gets_a_guard_sees_what_it_did_and_tests_it("ts", "ts");
}

#[cfg(target_os = "linux")]
fn gets_a_guard_sees_what_it_did_and_tests_it(language: &str, ending: &str) {
    let sandbox = Sandbox::new([bash("git push --force"), Reply::text("I may not.")]);
    let [guard, explain, replay, test] = blocks("sh")[..] else {
        panic!("the guide has a block that is not run here");
    };
    let [denied, timeline] = blocks("text")[..] else {
        panic!("the guide has output that is not checked here");
    };
    let folder = sandbox.home.join(".config/tenon");
    let script = folder.join(format!("extensions/guard.{ending}"));
    put(&script, blocks(language)[0]);
    let ran = shell(&sandbox, guard).exits(1);
    assert_eq!(ran.stdout.trim_end(), denied.trim_end());

    fs::copy(sandbox.home.join("config.toml"), folder.join("config.toml")).unwrap();
    let explained = shell(&sandbox, explain).exits(0).stdout;

    for line in timeline.lines().filter(|line| line.trim() != "…") {
        let untimed = line.split("  (").next().unwrap();
        assert!(
            explained.contains(untimed),
            "{line}
{explained}"
        );
    }
    shell(&sandbox, test).exits(0);
    shell(&sandbox, replay).exits(0);
    put(
        &script,
        fs::read_to_string(&script)
            .unwrap()
            .replace("--force", "--mirror"),
    );
    shell(&sandbox, replay).exits(1);
    shell(&sandbox, test).exits(1);
}

#[test]
fn the_case_files_pass() {
    let sandbox = Sandbox::new([]);
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/extensions");
    let entries = fs::read_dir(&folder).unwrap().map(Result::unwrap);
    let names: Vec<_> = entries
        .map(|entry| entry.file_name().into_string().unwrap())
        .collect();
    let tested: Vec<_> = names
        .iter()
        .filter_map(|it| it.strip_suffix(".test.toml"))
        .collect();
    assert!(tested.len() >= 5);
    for name in tested {
        let script = folder.join(format!("{name}.rhai"));
        sandbox
            .tenon(&["ext", "test", script.to_str().unwrap()])
            .exits(0);
    }
}
