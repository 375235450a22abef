//! The order of a chain, what it journals, and the caps on what hooks can repeat.

use std::time::Duration;

use serde_json::json;
use tenon_core::{
    Extension, Hook, Message, Outcome, ReasonKind, Run,
    hook::{FailureKind, Reply},
    model::ModelErrorKind,
    point::*,
    testing::{ScriptedModel, Turn},
    tool,
};

use crate::support::*;

/// Appends its name to the path, after `delay` milliseconds.
fn appender(name: &'static str, options: Hook, delay: u64) -> impl Extension {
    ext(name, move |ext| {
        ext.on_with(options, async move |call: &ToolArgs| {
            pause(delay).await;
            assert_eq!(call.original_args["path"], "a");
            let path = format!("{}+{name}", bare(&call.args["path"]));
            Ok(ToolArgsReply::args(json!({ "path": path })))
        });
    })
}

#[tokio::test(start_paused = true)]
async fn priority_and_then_load_order_decide_and_speed_does_not() {
    let bench = Bench::writing();
    let script = script(
        "json",
        "tool_args",
        |call| json!({ "args": { "path": format!("{}+json", bare(&call["args"]["path"])) } }),
    );
    let agent = bench
        .agent()
        .with(appender("always", Hook::new().priority(-9).always(), 0))
        .with(appender("late", Hook::new().priority(11), 0))
        .with(script)
        .with(appender("tie", Hook::new().priority(10), 0))
        .with(appender("slow", Hook::new().priority(9), 5000));
    agent.open().run("go").await.unwrap();
    assert_eq!(bench.ran.lines(), ["write a+slow+json+tie+late+always"]);
}

#[tokio::test]
async fn last_ends_the_chain_but_for_always_and_the_journal_names_those_skipped() {
    let bench = Bench::writing();
    let ender = ext("ender", |ext| {
        ext.on(async |_: &ToolArgs| Ok(ToolArgsReply::default().last()));
    });
    let session = bench
        .agent()
        .with(ender)
        .with(appender("skipped", Hook::new(), 0))
        .with(appender("always", Hook::new().always(), 0))
        .open();
    session.run("go").await.unwrap();

    assert_eq!(bench.ran.lines(), ["write a+always"]);
    let expected = [
        json!({ "extension": "ender", "point": "tool_args", "keys": ["last"], "skipped": ["skipped"] }),
        json!({ "extension": "always", "point": "tool_args", "keys": ["args"] }),
    ];
    assert_eq!(entries(&session, "hook").await, expected);
    let expected = [json!({ "args": { "path": "a+always" } })];
    assert_eq!(entries(&session, "call_args").await, expected);
}

#[tokio::test]
async fn last_is_a_failure_where_it_would_skip_a_guard_or_a_redactor() {
    for point in ["tool_gate", "tool_output", "chunk"] {
        let agent = Bench::writing().agent();
        let session = agent.with(says("x", point, json!({ "last": true }))).open();
        ended(session.run("go")).await;
        let failure = &failures(&session).await[0];
        let expected = format!("`last` would skip other hooks of {point}");
        assert_eq!(
            (failure.kind, &failure.error),
            (FailureKind::InvalidReply, &expected)
        );
    }
}

#[tokio::test]
async fn any_denial_wins_over_asks_and_approvals() {
    let bench = Bench::writing();
    let session = bench
        .agent()
        .with(asker())
        .with(says("yes", "approval", json!({ "approve": true })))
        .with(says("no", "tool_gate", json!({ "deny": "never" })))
        .on_with(Hook::new().always(), async |_: &ToolGate| {
            Ok(Verdict::ask("maybe"))
        })
        .open();
    session.run("go").await.unwrap();
    assert_eq!(results(&session).await, ["Denied!: Denied by `no`: never"]);

    let bench = Bench::writing();
    let session = bench
        .agent()
        .with(asker())
        .with(says("yes", "approval", json!({ "approve": true })))
        .with(says("no", "approval", json!({ "deny": true })))
        .open();
    session.run("go").await.unwrap();
    assert_eq!(results(&session).await, ["Denied!: Denied by `no`."]);
}

#[tokio::test]
async fn guards_people_and_the_tool_all_get_the_final_arguments() {
    let bench = Bench::writing();
    let log = Log::default();
    let seen = log.clone();
    let gate = async move |call: &ToolGate| {
        seen.push(format!("{} {}", bare(&call.args["path"]), call.recheck));
        Ok(Verdict::ask("look"))
    };
    let session = bench
        .agent()
        .on_with(Hook::new().priority(-99), gate)
        .with(appender("late", Hook::new().priority(99).always(), 0))
        .open();
    let waiting = session.run("go").await.unwrap();
    assert_eq!(waiting.approvals[0].args, json!({ "path": "a+late" }));

    approve_all(&session, &waiting).await;
    session.resume().await.unwrap();
    assert_eq!(log.lines(), ["a+late false", "a+late true"]);
    assert_eq!(bench.ran.lines(), ["write a+late"]);
    assert_eq!(entries(&session, "call_args").await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_hook_may_declare_its_own_time_limit() {
    for (limit, ran) in [
        (Hook::new(), 0),
        (Hook::new().timeout(Duration::from_secs(12)), 1),
    ] {
        let bench = Bench::writing();
        let session = bench.agent().with(appender("slow", limit, 11_000)).open();
        session.run("go").await.unwrap();
        let errors = failures(&session).await.into_iter().map(|f| f.error);
        assert_eq!(Vec::from_iter(errors), vec!["timed out after 10s"; 1 - ran]);
        assert_eq!(bench.ran.lines().len(), ran);
    }
}

#[tokio::test(start_paused = true)]
async fn a_hooks_clock_stops_while_the_host_works_for_it() {
    let slow = tool("slow", async |_: Path| {
        pause(60_000).await;
        Ok("slept")
    });
    let agent = Bench::new([Turn::text("done")]).agent().with_tool(slow);
    let hook = async |_: &Context, run: Run| {
        let result = run.call_tool("slow", json!({ "path": "a" })).await?;
        Ok(ContextReply::attach([result.content]))
    };
    let session = agent.on(hook).open();
    session.run("go").await.unwrap();
    assert_eq!(history(&session).await[1], "app:context#1: slept");
}

#[tokio::test]
async fn each_change_is_journaled_and_the_final_value_once_and_a_pass_not_at_all() {
    let session = Bench::writing()
        .agent()
        .with(says("quiet", "request", json!({})))
        .with(says("one", "request", json!({ "instructions": "first" })))
        .with(says("two", "request", json!({ "instructions": "second" })))
        .with(says("guard", "tool_gate", json!({ "deny": "no" })))
        .open();
    session.run("go").await.unwrap();

    let rewrite = |by| json!({ "extension": by, "point": "request", "keys": ["instructions"] });
    let denial =
        json!({ "extension": "guard", "point": "tool_gate", "keys": ["deny"], "reason": "no" });
    let expected = [
        rewrite("one"),
        rewrite("two"),
        denial,
        rewrite("one"),
        rewrite("two"),
    ];
    assert_eq!(entries(&session, "hook").await, expected);
    let expected = [json!({ "point": "request", "value": { "instructions": "second" } })];
    assert_eq!(entries(&session, "final_value").await, expected);
    assert!(!stored(&session).await.contains("first"));
}

fn for_ever(turn: Turn) -> Bench {
    Bench::of(ScriptedModel::from_fn(move |_| turn.clone()))
}

#[tokio::test]
async fn a_hook_that_always_denies_stops_the_run_at_a_cap_that_names_it() {
    let agent = for_ever(call("write", "a")).agent();
    let session = agent
        .with(says("x", "tool_gate", json!({ "deny": "no" })))
        .open();
    let end = session.run("go").await.unwrap();
    let words = "`x` refused the same call of `write` 5 times (limits.max_denials)";
    assert_eq!(
        why(&end),
        (Outcome::Stopped, ReasonKind::DenialLimit, "x", words)
    );
    assert_eq!(end.steps, 5);
}

#[tokio::test]
async fn a_hook_that_always_goes_on_stops_the_run_at_a_cap_that_names_it() {
    let agent = for_ever(Turn::text("done")).agent();
    let session = agent
        .with(says("x", "step_end", json!({ "go_on": "more" })))
        .open();
    let end = session.run("go").await.unwrap();
    let words = "`x` kept the run going 10 times (limits.max_go_on)";
    assert_eq!(
        why(&end),
        (Outcome::Stopped, ReasonKind::GoOnLimit, "x", words)
    );
    assert_eq!(end.steps, 11);
}

#[tokio::test]
async fn retries_and_resumes_each_have_a_cap_that_names_the_hook() {
    let cases = [
        (
            "model_failed",
            json!({ "retry_ms": 0 }),
            9,
            ReasonKind::RetryLimit,
            "`x` tried again 8 times (limits.max_retries): down",
        ),
        (
            "recover",
            json!({ "resume": true }),
            4,
            ReasonKind::ResumeLimit,
            "`x` resumed the run 3 times (limits.max_resumes): down",
        ),
    ];
    for (point, reply, attempts, kind, words) in cases {
        let bench = for_ever(Turn::error(ModelErrorKind::Server, "down"));
        let session = bench.agent().with(says("x", point, reply)).open();
        let end = session.run("go").await.unwrap();
        assert_eq!(why(&end), (Outcome::Stopped, kind, "x", words));
        assert_eq!(bench.model.requests().len(), attempts);
    }
}

#[tokio::test]
async fn steps_are_counted_from_the_journal_across_processes() {
    let bench = for_ever(call("write", "a"));
    let process = || {
        bench
            .agent()
            .with(asker())
            .limits(|l| l.max_steps = 3)
            .open()
    };
    let mut end = process().run("go").await.unwrap();
    while end.outcome == Outcome::Waiting {
        approve_all(&process(), &end).await;
        end = process().resume().await.unwrap();
    }
    let words = "the run reached its limit of 3 steps (max_steps)";
    assert_eq!(
        why(&end),
        (Outcome::Stopped, ReasonKind::StepLimit, "", words)
    );
    assert_eq!(bench.ran.lines(), ["write a"; 3]);
}

#[tokio::test]
async fn a_hook_that_calls_the_model_from_request_ends_at_the_depth_cap() {
    let bench = for_ever(Turn::text("done"));
    let hook = async |_: &Request, run: Run| {
        run.generate(Request::new("loop", vec![Message::user("x")]))
            .await?;
        Ok(())
    };
    let session = bench.agent().on(hook).limits(|l| l.max_depth = 2).open();
    assert_eq!(ended(session.run("go")).await.outcome, Outcome::Failed);
    let expected = "calling the model would nest more than 2 deep (limits.max_depth)";
    assert_eq!(failures(&session).await[0].error, expected);
}

#[tokio::test(start_paused = true)]
async fn recovering_from_a_neighbours_failure_undoes_no_denial_and_no_abort() {
    let cases = [
        ("tool_run", json!({ "misspelt": true }), Outcome::Done, 0),
        (
            "tool_output",
            json!({ "abort": "leak" }),
            Outcome::Stopped,
            1,
        ),
    ];
    for (point, reply, outcome, ran) in cases {
        let bench = Bench::new([
            call("noisy", "a").and(call("read", "b")),
            Turn::text("done"),
        ]);
        let noisy = tool("noisy", async |_: Path, run: Run| {
            pause(1).await;
            run.progress("noise").await;
            pause(5).await;
            Ok("")
        });
        let asked = Log::default();
        let once = Json(move |call: serde_json::Value| {
            asked.push(bare(&call["name"]));
            json!(
                (asked.lines() == ["noisy", "read"] || asked.lines() == ["read"]).then_some(&reply)
            )
        });
        let guard = ext("guard", move |ext| {
            ext.on_with(Hook::new().allow_progress(), async |_: &ToolOutput| {
                pause(3).await;
                Ok(())
            });
            ext.on_json(point, Hook::new().allow_progress(), once);
            ext.on(async |chunk: &Chunk| {
                assert_ne!(chunk.kind, ChunkKind::ToolProgress);
                Ok(())
            });
        });
        let agent = bench.agent().with_tool(noisy.read_only()).with(guard);
        let session = agent
            .with(says("x", "recover", json!({ "resume": true })))
            .open();
        let end = session.run("go").await.unwrap();
        assert_eq!((end.outcome, bench.ran.lines().len()), (outcome, ran));
    }
}

#[test]
fn a_limit_of_zero_is_refused() {
    let agent = Bench::writing()
        .agent()
        .limits(|l| l.max_parallel_calls = 0);
    assert_eq!(
        agent.refusal(),
        "limits.max_parallel_calls: must be more than zero"
    );
}

#[tokio::test]
async fn a_hook_that_denies_whatever_the_model_tries_is_named_at_the_cap() {
    let bench = Bench::new((0..30).map(|n| call("read", &n.to_string())));
    let no = says("no", "tool_gate", json!({ "deny": "never" }));
    let end = bench.agent().with(no).open().run("go").await.unwrap();
    let reason = end.reason.unwrap();
    assert_eq!(
        (reason.kind, reason.by.as_deref(), end.steps),
        (tenon_core::ReasonKind::DenialLimit, Some("no"), 20)
    );
}

#[test]
fn the_loop_has_at_most_120_lines_of_code() {
    let source = include_str!("../../src/agent_loop.rs");
    let lines = source.lines().map(str::trim);
    let code = lines.filter(|line| !line.is_empty() && !line.starts_with("//"));
    assert!(code.count() <= 120);
}
