//! Metrics.

use crate::rig::*;

#[test]
fn metrics_count_runs_tokens_and_each_extensions_work_across_a_reload() {
    let calls = read_file("a").and_call("made_up", json!({})).usage(100, 7);
    let sandbox = Sandbox::new([
        calls,
        Reply::text("No.").usage(200, 3),
        Reply::error(401, "no"),
    ]);
    sandbox.configure("price = { input = 1000.0, output = 0.0 }");
    sandbox.extension(
        "broken.rhai",
        r#"on("tool_gate", |call| { throw "oops" });"#,
    );
    let served = Served::start(&sandbox);
    assert_eq!(
        served.metric(r#"tenon_runs_total{outcome="done"}"#),
        Some(0.0)
    );
    served.admin().say("s", "Read a").is(200);
    served.admin().post("/api/reload", json!({})).is(200);
    assert_eq!(served.admin().say("t", "Hi").is(200)["outcome"], "failed");
    for (series, value) in [
        (r#"runs_total{outcome="done"}"#, 1.0),
        (r#"runs_total{outcome="failed"}"#, 1.0),
        (r#"run_seconds_count{outcome="done"}"#, 1.0),
        ("active_sessions", 0.0),
        (r#"model_requests_total{model="main",result="ok"}"#, 2.0),
        (r#"model_requests_total{model="main",result="auth"}"#, 1.0),
        (r#"tokens_total{kind="input",model="main"}"#, 300.0),
        (r#"tokens_total{kind="output",model="main"}"#, 10.0),
        (r#"cost_total{model="main"}"#, 0.3),
        (
            r#"tool_calls_total{status="hook_failed",tool="read_file"}"#,
            1.0,
        ),
        (r#"tool_calls_total{status="unknown_tool",tool=""}"#, 1.0),
        (
            r#"hook_calls_total{extension="broken",point="tool_gate"}"#,
            1.0,
        ),
        (
            r#"hook_failures_total{extension="broken",point="tool_gate"}"#,
            1.0,
        ),
        (
            r#"hook_failures_total{extension="permissions",point="tool_gate"}"#,
            0.0,
        ),
    ] {
        let is_reached = |now: f64| (now - value).abs() < 1e-9;
        wait_until(series, || {
            served
                .metric(&format!("tenon_{series}"))
                .is_some_and(is_reached)
        });
    }
    let time = r#"tenon_hook_seconds_total{extension="broken",point="tool_gate"}"#;
    assert!(served.metric(time) > Some(0.0));
    served
        .user("ann")
        .get("/metrics")
        .refuses(403, "the role `metrics`");
    served
        .user_with_role("prometheus", "metrics")
        .get("/metrics")
        .is(200);
    assert_eq!(
        served.metric(r#"tenon_http_responses_total{status="403"}"#),
        Some(1.0)
    );
}
