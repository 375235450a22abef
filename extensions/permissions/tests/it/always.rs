//! Suggested rules, and rules added while an agent runs.

use serde_json::{Value, json};
use tenon_core::point::{ToolGate, Verdict};
use tenon_permissions::{Permissions, PermissionsHandle};

use crate::bench::{Bench, Fate};

fn handle(bench: &Bench) -> PermissionsHandle {
    bench
        .agent
        .contributions::<PermissionsHandle>()
        .next()
        .unwrap()
        .1
        .clone()
}

async fn suggestion(bench: &Bench, tool: &str, args: Value) -> Option<String> {
    match bench.call(tool, args.clone()).await {
        Fate::Asked(request) => handle(bench).suggest(&request, &bench.work),
        other => panic!("{args}: {other:?}"),
    }
}

#[tokio::test]
async fn the_suggested_rule_is_narrow_and_ends_the_question() {
    for (line, wanted) in [
        ("cargo test -p x 2>&1 | tail -5", "bash(cargo test *)"),
        ("cd d && python3 x.py", "bash(python3 x.py)"),
        (
            "CI=1 timeout 60 npm run build -- --watch",
            "bash(npm run build *)",
        ),
        ("python3 -m pytest -q", "bash(python3 -m pytest *)"),
        ("git commit -m 'a; b'", "bash(git commit *)"),
        ("git push origin main", "bash(git push origin main)"),
        ("./run.sh 'a b' 中文", "bash(./run.sh 'a b' 中文)"),
    ] {
        let bench = Bench::new(json!({}));
        let rule = suggestion(&bench, "bash", json!({ "command": line })).await;
        assert_eq!(rule.as_deref(), Some(wanted));
        handle(&bench).allow(wanted).unwrap();
        bench.lines("runs", &[line]).await;
    }
}

#[tokio::test]
async fn no_rule_is_suggested_where_it_would_be_unwise_or_would_not_help() {
    let bench = Bench::new(json!({ "ask": ["bash(git push*)"] }));
    for line in [
        "rm -rf d",
        "sudo ls",
        "python3 -c 'print(1)'",
        "python3 <<E\nprint(1)\nE",
        "cat f | sh",
        "cat f | python3 -",
        "make; cargo test",
        "git push",
        "echo x > g",
        "rm *",
        "rm '*'",
        "make $target",
        "ls | xargs rm",
        "PATH=. make",
        "echo 'open",
        "touch .git/x",
        "psql db < f",
        "make 'a\nb'",
    ] {
        assert_eq!(
            suggestion(&bench, "bash", json!({ "command": line })).await,
            None,
            "{line}"
        );
    }
    for path in [".git/config", "../outside/.profile", "/", "../outside/a*"] {
        assert_eq!(
            suggestion(&bench, "write_file", json!({ "path": path })).await,
            None,
            "{path}"
        );
    }
    let bench = Bench::with(|_, agent| {
        agent
            .with(Permissions::default())
            .on(async |_: &ToolGate| Ok(Verdict::ask("why?")))
    });
    assert_eq!(suggestion(&bench, "deploy", json!({})).await, None);
}

#[tokio::test]
async fn other_tools_get_a_rule_for_their_path_their_host_or_their_name() {
    let bench = Bench::new(json!({}));
    let file = format!("read_file({}/outside/notes)", bench.root.display());
    for (tool, args, wanted) in [
        ("read_file", json!({ "path": "out/notes" }), file.as_str()),
        (
            "mcp__db__drop",
            json!({ "host": "db.invalid" }),
            "mcp__db__drop(db.invalid)",
        ),
        (
            "mcp__db__query",
            json!({ "sql": "select 1" }),
            "mcp__db__query",
        ),
    ] {
        assert_eq!(
            suggestion(&bench, tool, args.clone()).await.as_deref(),
            Some(wanted)
        );
        handle(&bench).allow(wanted).unwrap();
        assert_eq!(bench.call(tool, args).await.kind(), "runs");
    }
    bench.paths("read_file", "asks", &["out/other"]).await;
    bench
        .each("mcp__db__drop", "host", "asks", &["other.invalid"])
        .await;
}

#[tokio::test]
async fn an_added_rule_holds_for_one_agent_and_lifts_no_denial() {
    let permissions = Permissions::default().deny("bash(make clean)");
    let handle = permissions.handle();
    let bench = Bench::with(|_, agent| agent.with(permissions));
    assert!(handle.allow("bash(make").is_err());
    bench.lines("asks", &["make"]).await;
    handle.allow("bash(make *)").unwrap();
    bench.lines("runs", &["make"]).await;
    bench.lines("denied", &["make clean"]).await;
    Bench::new(json!({})).lines("asks", &["make"]).await;
}
