use std::time::Duration;

use serde_json::{Value, json};
use tenon_core::{Agent, Outcome, Scope, hook::FailureKind, tool};

use crate::support::*;

const FOR_EVER: u64 = u64::MAX;

async fn failure(body: &str) -> String {
    let script = script(&format!(
        "fn down(n) {{ down(n + 1) }}\non(\"tool_gate\", || {{ {body} }});"
    ));
    let script = script.limits(|limits| (limits.operations, limits.memory) = (300_000, 256 << 10));
    let agent = bare().with(script).build().unwrap();
    let error = gate(&agent, "ls").await.unwrap_err().error;
    assert_has(&error, "dir/demo.rhai:");
    error
}

#[tokio::test]
async fn an_endless_loop_fails_and_cannot_be_caught() {
    let bodies = [
        "loop {}",
        "try { loop {} } catch {}",
        "try { [1].map(|x| { loop {} }); } catch {}",
        "let list = [2, 1]; list.sort(|a, b| { loop {} });",
    ];
    for body in bodies {
        assert_has(&failure(body).await, "over the limit of 300000 operations");
    }
}

#[tokio::test]
async fn endless_growth_fails() {
    let bodies = [
        r#"let s = "x"; loop { s += s; }"#,
        r#"let s = "xx"; loop { s.replace("x", s); }"#,
        r#"let s = "xx"; loop { s = regex_replace(s, "x", s); }"#,
        "let a = [1]; loop { a += a; }",
        "let a = []; loop { a.push(1); }",
        "let m = #{}; let n = 0; loop { n += 1; m[`key ${n}`] = n; }",
        r#"let s = "x"; s.pad(9999, "x"); loop { record("r", s); }"#,
    ];
    for body in bodies {
        assert_has(&failure(body).await, "over the memory limit");
    }
}

#[tokio::test]
async fn a_doubling_string_fails_under_the_default_limits() {
    let failure = guard(r#"let s = "x"; loop { s += s; }"#).await.unwrap_err();
    assert_has(&failure.error, "over the memory limit");
}

#[tokio::test]
async fn endless_depth_fails() {
    let bodies = [
        "down(0)",
        "let a = []; loop { a = [a]; }",
        "let f = || 1; loop { let g = f; f = || g.call(); }",
    ];
    for body in bodies {
        assert_has(&failure(body).await, "over the depth limit");
    }
}

#[tokio::test]
async fn real_work_fits_the_default_limits() {
    let agent = agent(
        r#"
        fn sum(n) { if n == 0 { 0 } else { n + sum(n - 1) } }
        command("x", "", || { let all = sum(80); for n in 0..20000 { all += 1; } all });
        "#,
    );
    assert_eq!(say(&agent, "s", "x").await, "23240");
}

fn endless(text: &str) -> Agent {
    let script = script(text).limits(|limits| limits.operations = FOR_EVER);
    bare().with(script).build().unwrap()
}

/// A script's thread holds its run, and so the agent, which holds the store.
async fn assert_stops(agent: Agent) {
    let store = std::sync::Arc::downgrade(agent.store());
    drop(agent);
    eventually(async || store.strong_count() == 0).await;
}

#[tokio::test]
async fn a_loop_ends_with_its_hooks_time() {
    let agent = endless(r#"on("tool_gate", #{ timeout: "50ms" }, || { loop {} });"#);
    assert_eq!(
        gate(&agent, "ls").await.unwrap_err().kind,
        FailureKind::Timeout
    );
    assert_stops(agent).await;
}

#[tokio::test]
async fn a_loop_ends_with_its_tools_time() {
    let agent =
        endless(r#"tool("t", "", #{ type: "object" }, #{ timeout: 0.05 }, || { loop {} });"#);
    let result = call(&agent, "t", json!({})).await;
    assert!(result.is_error);
    assert_has(&result.content.text(), "timed out after 50ms");
}

#[tokio::test]
async fn a_loop_leaves_the_runtime_free_and_ends_with_a_cancelled_run() {
    let text = r#"on("context", #{ timeout: "1h" }, || { state_set("in", true); loop {} });"#;
    let script = script(text).limits(|limits| limits.operations = FOR_EVER);
    let agent = bare().with(script).build().unwrap();
    let run = agent.session("s").run("go");
    let cancel = run.cancellation();
    let space = tenon_core::store::Space::new(Scope::Session, "s", "demo");
    let stop = async {
        eventually(async || agent.store().state(&space, "in").await.unwrap().is_some()).await;
        cancel.cancel();
    };
    let (end, ()) = tokio::join!(async { run.await.unwrap() }, stop);
    assert_eq!(end.outcome, Outcome::Cancelled);
    assert_stops(agent).await;
}

#[tokio::test]
async fn time_in_callbacks_does_not_count() {
    let slow = tool("slow", async |_: serde_json::Map<String, Value>| {
        tokio::time::sleep(Duration::from_millis(3200)).await;
        Ok("late")
    });
    let text = r#"
        tool("t", "", #{ type: "object" }, #{ timeout: 3 }, || call_tool("slow").content + "r");
        on("input", #{ timeout: 3 }, || #{ answer: call_tool("t").content });
    "#;
    let agent = builder(text).with_tool(slow).build().unwrap();
    assert_eq!(agent.session("s").run("go").await.unwrap().text, "later");
}

#[tokio::test]
async fn a_quick_guard_stays_on_its_callers_thread() {
    let log = Log::default();
    let _logging = tracing::subscriber::set_default(log.clone());
    let agent = agent(r#"on("tool_gate", |call| if call.name.regex_match("^b") { print(1) });"#);
    // A call moves if it compiles a pattern, or if the machine stalls it.
    eventually(async || {
        gate(&agent, "ls").await.unwrap();
        log.0.lock().last().is_some_and(|(_, moved)| !moved)
    })
    .await;
    assert!(log.0.lock()[0].1);
}
