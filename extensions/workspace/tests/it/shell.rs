use std::process::Command;

use futures_util::StreamExt;
use serde_json::json;
use tenon_core::{Agent, Event, Outcome, testing::ScriptedModel};
use tenon_workspace::Workspace;

use crate::support::*;

/// Starts a grandchild that ignores polite signals, and waits until it has written its id.
const GRANDCHILD: &str = r#"(sh -c 'trap "" TERM HUP; echo $$ >id; mv id pid; exec sleep 300' &); until [ -e pid ]; do sleep 0.05; done"#;

async fn grandchild_ends(project: &Project) {
    let id = project.text("pid");
    until(|| !is_running(id.trim())).await;
}

/// In a container, nothing may reap an orphan, so a zombie counts as ended.
fn is_running(id: &str) -> bool {
    if cfg!(target_os = "linux") {
        let stat = std::fs::read_to_string(format!("/proc/{id}/stat"));
        return stat.is_ok_and(|stat| !stat.contains(") Z "));
    }
    let probe = Command::new("kill").args(["-0", id]).output();
    probe.unwrap().status.success()
}

#[tokio::test]
async fn a_command_runs_in_the_folder_and_its_streams_keep_their_order() {
    let project = Project::new();
    let output = project
        .ok("bash", json!({"command": "pwd; echo 错 >&2; echo out"}))
        .await;
    assert_eq!(output, format!("{}\n错\nout\n", project.folder.display()));
}

#[tokio::test]
async fn output_comes_without_its_colours() {
    let command = r"printf '\033[32m\033[1m71 passed\033[0m\n'";
    let project = Project::new();
    let output = project.ok("bash", json!({ "command": command })).await;
    assert_eq!(output, "71 passed\n");
}

#[tokio::test]
async fn a_failure_is_an_error_that_says_how_it_ended() {
    let project = Project::new();
    assert_eq!(
        project
            .ok("bash", json!({"command": "true", "timeout": 1e300}))
            .await,
        "[exit code 0]"
    );
    for (args, cause) in [
        (json!({"command": "echo no; exit 3"}), "no\n[exit code 3]"),
        (json!({"command": "kill -9 $$"}), "signal 9"),
        (json!({"command": "--version"}), "[exit code 127]"),
        (json!({"command": "true", "timeout": 0}), "more than 0"),
        (json!({"command": "a\0"}), "NUL"),
        (json!({"command": "#".repeat(3_000_000)}), "too long"),
    ] {
        has(&project.error("bash", args).await, cause);
    }
}

#[tokio::test]
async fn there_is_no_input_to_wait_for() {
    let command = "cat; read -r line || echo ended; (: </dev/tty) 2>&- || echo no terminal";
    assert_eq!(
        Project::new().ok("bash", json!({"command": command})).await,
        "ended\nno terminal\n"
    );
}

#[tokio::test]
async fn a_call_returns_when_the_shell_exits_and_leaves_nothing_running() {
    let project = Project::new();
    let output = project
        .ok(
            "bash",
            json!({"command": format!("sleep 300 & {GRANDCHILD}; echo done")}),
        )
        .await;
    has(&output, "done\n[Background processes were ended");
    grandchild_ends(&project).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_daemon_that_holds_the_output_open_does_not_hold_the_call() {
    let project = Project::new();
    let daemon = "setsid -f sh -c 'echo $$ >id; mv id pid; while [ -e pid ]; do sleep 0.1; done'";
    let command = format!("{daemon}; until [ -e pid ]; do sleep 0.05; done; echo started");
    assert_eq!(
        project.ok("bash", json!({"command": command})).await,
        "started\n"
    );
}

#[tokio::test]
async fn a_time_out_ends_grandchildren_and_keeps_the_output() {
    let project = Project::new();
    let command = format!("echo begun; {GRANDCHILD}; sleep 300");
    // On a busy machine, the shortest time-out may pass before the command has got going.
    for timeout in [0.5, 5.0, 50.0] {
        let output = project
            .error("bash", json!({"command": command, "timeout": timeout}))
            .await;
        has(&output, &format!("timed out after {timeout} s"));
        if project.path("pid").exists() {
            has(&output, "begun\n");
            break;
        }
    }
    grandchild_ends(&project).await;
}

#[tokio::test]
async fn output_is_shown_as_it_comes_and_cancelling_ends_the_group() {
    let model = calling([(
        "bash",
        json!({"command": format!("{GRANDCHILD}; echo 开始; sleep 300")}),
    )]);
    let project = Project::of(builder(&model));
    let mut run = project.session().run("Go.");
    let shown = loop {
        if let Event::ToolProgress { text, .. } = run.next().await.unwrap() {
            break text;
        }
    };
    assert_eq!(shown, "开始\n");
    run.cancel();
    assert_eq!(run.await.unwrap().outcome, Outcome::Cancelled);
    grandchild_ends(&project).await;
}

#[tokio::test]
async fn a_gigabyte_of_output_keeps_its_head_and_tail_in_whole_lines() {
    let command = "seq 9000; head -c 1000000000 /dev/zero; seq 9000; echo last";
    let output = Project::new()
        .ok("bash", json!({"command": command, "timeout": 900}))
        .await;
    let (head, rest) = output.split_once('[').unwrap();
    let (remark, tail) = rest.split_once("]\n").unwrap();
    assert!(head.lines().zip(1..).all(|(line, n)| line == n.to_string()));
    let numbers = tail.strip_suffix("last\n").unwrap().lines().rev();
    assert!(
        numbers
            .zip(0..)
            .all(|(line, n)| line == (9000 - n).to_string())
    );
    let total = 1_000_000_000 + 2 * 43_893 + 5;
    has(
        remark,
        &format!("{} bytes are left out", total - head.len() - tail.len()),
    );
}

#[tokio::test]
async fn a_cut_never_falls_inside_a_character() {
    let project = Project::new();
    for padding in ["", "a", "ab"] {
        project.put("f", format!("{padding}{}{padding}", "汉".repeat(100_000)));
        let output = project.ok("bash", json!({"command": "cat f"})).await;
        assert!(
            output.contains("汉\n[") && output.contains("]\n汉") && !output.contains('\u{FFFD}')
        );
    }
}

/// Runs again in a process of its own, since a test cannot safely change its environment.
#[tokio::test]
async fn secrets_are_not_in_the_environment() {
    let kept = [("KEPT", "fox"), ("TENON_HOME", "/nowhere"), ("EMPTY", "")];
    let hidden = [
        ("TENON_TOKEN", "admin"),
        ("MY_KEY", "1"),
        ("CLOUD_SECRET", "2"),
        ("COPY", "sk-0123456789"),
        ("HEADER", "Bearer sk-0123456789"),
        ("SHORT", "x"),
        ("CDPATH", "/"),
    ];
    if std::env::var_os("KEPT").is_none() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .envs(kept)
            .envs(hidden);
        let output = again
            .arg("secrets_are_not_in_the_environment")
            .output()
            .unwrap();
        return has(&String::from_utf8_lossy(&output.stdout), "ok. 1 passed");
    }
    let workspace =
        Workspace::default()
            .hide_env(["MY_KEY"])
            .hide_values(["sk-0123456789", "x", ""]);
    assert!(!format!("{workspace:?}").contains("sk-"));
    let builder = Agent::builder("test")
        .model(ScriptedModel::new([]))
        .with(workspace);
    let project = Project::of(builder.config("workspace", json!({"hide_env": ["CLOUD_*"]})));
    let environment = project.ok("bash", json!({"command": "env"})).await;
    let is_set = |(name, value)| {
        environment
            .lines()
            .any(|line| line == format!("{name}={value}"))
    };
    assert!(
        kept.into_iter().all(is_set) && !hidden.into_iter().any(is_set),
        "{environment}"
    );
}

#[tokio::test]
async fn long_output_is_given_whole_if_an_extension_keeps_results() {
    let model = calling([("bash", json!({"command": "seq 100000"}))]);
    let project = Project::of(builder(&model).provide(tenon_kit::budget::KeepsResults));
    let whole: String = (1..=100_000).map(|n| format!("{n}\n")).collect();
    assert!(project.results().await[0].content.text() == whole);
}
