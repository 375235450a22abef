//! Which tools are on offer, and the way of a call.

use std::sync::Arc;

use serde_json::{Value, json};
use tenon_core::{
    BoxError, Call, Decision, FnTool, Outcome, Output, Run, RunOptions, Suspend, Tool, ToolSource,
    User, async_trait,
    model::Delta,
    point::{ToolGate, Verdict},
    testing::Turn,
    tool,
};

use crate::support::*;

fn calls(calls: &[(&str, &str)]) -> Bench {
    let turns = calls.iter().map(|(name, path)| call(name, path));
    Bench::new([turns.reduce(Turn::and).unwrap(), Turn::text("done")])
}

fn offered(bench: &Bench, request: usize) -> Vec<String> {
    let tools = bench.model.requests().remove(request).tools;
    tools.iter().map(|tool| tool.name.clone()).collect()
}

#[test]
fn a_function_over_a_struct_is_a_tool_described_by_its_doc_comment() {
    let read = Bench::writing().tool("read");
    let schema = json!({
        "type": "object",
        "properties": { "path": { "type": "string" } },
        "required": ["path"],
    });
    assert_eq!(
        (read.description(), read.parameters()),
        ("Works on a path.", schema)
    );
}

#[test]
fn a_name_that_is_taken_or_that_providers_refuse_fails_the_build() {
    let bench = Bench::writing();
    assert_eq!(
        bench.agent().with_tool(bench.tool("read")).refusal(),
        "extension `app`: `app` has a tool `read` too: rename one, or have one say that it overrides"
    );
    assert_eq!(
        bench.agent().with_tool(bench.tool("a.b")).refusal(),
        "extension `app`: `a.b` is not a tool name: use up to 64 ASCII letters, digits, `_` and `-`"
    );
}

#[tokio::test]
async fn a_tool_that_overrides_wins_in_either_load_order() {
    let bench = calls(&[("write", "a"), ("late", "a")]);
    let own = |name| tool(name, async |_: Path| Ok("overridden")).overrides();
    let agent = bench.agent().with_tool(own("write")).with_tool(own("late"));
    let session = agent.with_tool(bench.tool("late")).open();
    session.run("go").await.unwrap();
    assert_eq!(results(&session).await, ["Ran: overridden"; 2]);
}

#[tokio::test]
async fn each_bad_call_gets_its_own_error_in_call_order() {
    let odd = [
        Call::malformed("write", "cut off"),
        Call::new("write", json!([])),
    ];
    let turn = call("read", "a")
        .and(call("wrte", "a"))
        .and(Turn::call("write", json!({ "path": 1 })))
        .and(Turn::deltas(odd.map(Delta::Call)))
        .and(call("fails", "error").and(call("fails", "panic")));
    let fails = tool("fails", async |Path { path }: Path| match &*path {
        "error" => Err::<String, _>("no such file".into()),
        _ => std::panic::resume_unwind(Box::new("bang")),
    });
    let bench = Bench::new([turn, Turn::text("done")]);
    bench
        .agent()
        .with_tool(fails)
        .open()
        .run("go")
        .await
        .unwrap();

    let expected = [
        "Ran: read a ok",
        "UnknownTool!: There is no tool `wrte`; did you mean `write`?",
        r#"Invalid!: Invalid call: path: 1 is not of type "string". Valid arguments: path (string, required)"#,
        "Invalid!: Invalid call: cut off",
        "Invalid!: Invalid call: the arguments must be a JSON object. Valid arguments: path (string, required)",
        "Ran!: no such file",
        "Ran!: The tool panicked: bang",
    ];
    assert_eq!(bench.request(1)[2..], expected);
}

#[tokio::test]
async fn calls_get_ids_of_our_own_and_a_providers_repeated_id_is_dropped() {
    let mut theirs = Call::new("read", json!({ "path": "a" }));
    theirs.provider_id = Some("0".into());
    let turn = Turn::deltas([theirs.clone(), theirs].map(Delta::Call));
    let session = Bench::new([turn, Turn::text("done")]).agent().open();
    session.run("go").await.unwrap();

    let history = session.history().await.unwrap();
    let calls = Vec::from_iter(history[1].calls());
    assert_ne!(calls[0].id, calls[1].id);
    let wire_ids = history[2..4].iter().map(|m| m.result().unwrap().wire_id());
    assert_eq!(Vec::from_iter(wire_ids), ["0", &*calls[1].id]);
}

#[tokio::test(start_paused = true)]
async fn only_neighbouring_read_only_calls_run_side_by_side() {
    let bench = calls(&[("r", "30"), ("r", "10"), ("w", "5"), ("w", "4"), ("r", "1")]);
    let timed = |name| {
        let log = bench.ran.clone();
        tool(name, async move |Path { path }: Path| {
            log.push(format!("+{path}"));
            pause(path.parse()?).await;
            log.push(format!("-{path}"));
            Ok(path)
        })
    };
    let agent = bench.agent().with_tool(timed("r").read_only());
    let session = agent.with_tool(timed("w")).open();
    session.run("go").await.unwrap();

    assert_eq!(
        bench.ran.lines().join(" "),
        "+30 +10 -10 -30 +5 -5 +4 -4 +1 -1"
    );
    assert_eq!(
        results(&session).await.join(" "),
        "Ran: 30 Ran: 10 Ran: 5 Ran: 4 Ran: 1"
    );
}

#[tokio::test]
async fn a_call_is_gated_again_after_side_effects_and_may_then_be_denied() {
    let bench = calls(&[("read", "a"), ("write", "b"), ("read", "c")]);
    let log = bench.ran.clone();
    let gate = async move |call: &ToolGate| {
        assert_eq!(call.batch.len(), 3);
        log.push(format!(
            "gate {} {}",
            bare(&call.args["path"]),
            call.recheck
        ));
        Ok(call.recheck.then(|| Verdict::deny("it changed")))
    };
    bench.agent().on(gate).open().run("go").await.unwrap();
    let expected = [
        "gate a false",
        "gate b false",
        "gate c false",
        "read a",
        "write b",
        "gate c true",
    ];
    assert_eq!(bench.ran.lines(), expected);
}

/// Offers the tools that its log names, and fails once that says `down`.
struct Shelf(Log);

#[async_trait]
impl ToolSource for Shelf {
    async fn tools(&self, _: &Run) -> Result<Vec<Arc<dyn Tool>>, BoxError> {
        let make = |name: String| match &*name {
            "down" => Err("the server is down".into()),
            _ => Ok(Arc::new(tool(name, async |_: Path| Ok("sourced"))) as _),
        };
        self.0.lines().into_iter().map(make).collect()
    }
}

#[tokio::test]
async fn a_sources_tool_comes_mid_run_passes_the_gates_and_exists_after_a_resume() {
    let bench = Bench::new([call("add", "new"), call("new", "a"), Turn::text("done")]);
    let shelf = Log::default();
    let process = || {
        let stock = shelf.clone();
        let add = tool("add", async move |Path { path }: Path| {
            stock.push(path);
            Ok("added")
        });
        let gate = async |call: &ToolGate| Ok((call.name == "new").then(|| Verdict::ask("new")));
        let agent = bench.agent().with_tool(add).on(gate);
        agent.with_tool_source(Shelf(shelf.clone())).open()
    };
    approve_all(&process(), &process().run("go").await.unwrap()).await;
    process().resume().await.unwrap();

    assert_eq!(offered(&bench, 0), ["read", "write", "hang", "add"]);
    assert_eq!(offered(&bench, 1), ["read", "write", "hang", "add", "new"]);
    assert_eq!(results(&process()).await, ["Ran: added", "Ran: sourced"]);
}

#[tokio::test]
async fn a_source_that_fails_or_clashes_is_reported_and_the_other_tools_stay() {
    for (name, consequence) in [
        ("down", "its tools are not on offer"),
        ("write", "tool skipped"),
    ] {
        let bench = Bench::writing();
        let shelf = Log::default();
        shelf.push(name);
        let session = bench.agent().with_tool_source(Shelf(shelf)).open();
        session.run("go").await.unwrap();
        assert_eq!(failures(&session).await[0].consequence, consequence);
        assert_eq!(bench.ran.lines(), ["write a"]);
    }
}

struct ForAdmins;

#[async_trait]
impl Tool for ForAdmins {
    fn name(&self) -> &str {
        "purge"
    }

    fn description(&self) -> &str {
        "Purges."
    }

    fn parameters(&self) -> Value {
        json!({ "type": "object" })
    }

    fn enabled(&self, run: &Run) -> bool {
        run.user().has_role("admin")
    }

    async fn execute(&self, _: Value, _: Run) -> Result<Output, BoxError> {
        Ok("purged".into())
    }
}

#[tokio::test]
async fn a_tool_that_is_not_enabled_is_neither_listed_nor_called() {
    let cases = [
        ("admin", 4, "Ran: purged"),
        ("guest", 3, "UnknownTool!: There is no tool `purge`"),
    ];
    for (role, listed, result) in cases {
        let bench = calls(&[("purge", "a")]);
        let session = bench.agent().with_tool(ForAdmins).open();
        let session = session.user(User::new("ann").with_role(role));
        session.run("go").await.unwrap();
        assert_eq!(
            (offered(&bench, 0).len(), &*bench.request(1)[2]),
            (listed, result)
        );
    }
}

/// Calls the tool that its path names.
fn relay() -> FnTool {
    tool("relay", async |Path { path }: Path, run: Run| {
        let result = run.call_tool(&path, json!({ "path": path })).await?;
        Ok(result.content)
    })
}

#[tokio::test]
async fn a_nested_call_passes_the_same_hooks_with_its_caller_and_depth() {
    let bench = calls(&[("relay", "write")]);
    let mut agent = bench
        .agent()
        .with(ext("script", |ext| _ = ext.tool(relay())));
    for point in ["tool_args", "tool_gate", "tool_run", "tool_output"] {
        let log = bench.ran.clone();
        agent = agent.with(script(point, point, move |call| {
            if call["name"] == "write" {
                log.push(format!(
                    "{point} {} {}",
                    call["run"]["depth"], call["caller"]
                ));
            }
            Value::Null
        }));
    }
    agent.open().run("go").await.unwrap();
    let expected = [
        "tool_args 1 null",
        r#"tool_gate 1 "script""#,
        "tool_run 1 null",
        "write write",
        "tool_output 1 null",
    ];
    assert_eq!(bench.ran.lines(), expected);
    assert_eq!(bench.request(1)[2..], ["Ran: write write ok"]);
}

#[tokio::test]
async fn nesting_is_capped() {
    let bench = calls(&[("relay", "relay")]);
    let session = bench.agent().with_tool(relay()).open();
    session.run("go").await.unwrap();
    let expected = ["Ran: calling a tool would nest more than 8 deep (limits.max_depth)"];
    assert_eq!(results(&session).await, expected);
    assert_eq!(entries(&session, "call_result").await.len(), 9);
}

#[tokio::test]
async fn a_nested_call_that_needs_a_person_fails_saying_so_unless_one_is_at_hand() {
    let bench = calls(&[("relay", "write")]);
    let agent = bench.agent().with_tool(relay()).with(asker());
    assert_eq!(agent.open().run("go").await.unwrap().outcome, Outcome::Done);
    let expected = "Ran: The call needs a person's approval, and cannot wait for it: it writes";
    assert_eq!(bench.request(1)[2], expected);

    let bench = calls(&[("relay", "write")]);
    let agent = bench.agent().with_tool(relay()).with(asker());
    let agent = agent.approver(|_| async { Some(Decision::approve("ann")) });
    agent.open().run("go").await.unwrap();
    assert_eq!(bench.ran.lines(), ["write write"]);
}

#[tokio::test]
async fn a_read_only_tool_that_made_a_call_with_side_effects_does_not_run_again_after_a_crash() {
    let bench = calls(&[("relay", "hang")]);
    let store = MortalStore::over(&bench.store);
    let agent = || bench.agent().with_tool(relay().read_only());
    agent().store(store.clone()).open().run("go").detach();
    bench.ran.until("hang hang").await;
    store.kill("s").await;

    agent().open().resume().await.unwrap();
    assert!(bench.request(1)[2].starts_with("UnknownOutcome!"));
    assert_eq!(bench.ran.lines(), ["hang hang"]);
}

#[tokio::test]
async fn a_call_outside_any_session_is_gated_and_stores_nothing() {
    let agent = Bench::writing().agent();
    let agent = agent.with(says("x", "tool_gate", json!({ "deny": "no" })));
    let agent = agent.build().unwrap();
    let run = agent.standalone(RunOptions::default());
    let result = run.call_tool("write", json!({ "path": "a" })).await;
    assert_eq!(result.unwrap().content.text(), "Denied by `x`: no");
    assert_eq!(
        agent.store().sessions(&Default::default()).await,
        Ok(vec![])
    );
}

fn interview() -> FnTool {
    tool("interview", async |Path { path }: Path, run: Run| {
        let Some(resumed) = run.resumed() else {
            return Err(Suspend::new(json!(path), vec![run.question("which?")]).into());
        };
        Ok(json!([resumed.state, resumed.decisions[0].1.reason]))
    })
}

#[tokio::test]
async fn a_tool_suspends_and_gets_its_state_and_the_answer_in_another_process() {
    let bench = calls(&[("interview", "kept"), ("write", "b")]);
    let process = || bench.agent().with_tool(interview()).open();
    let asked = process().run("go").await.unwrap().approvals;
    assert_eq!(process().resume().await.unwrap().approvals, asked);
    assert_eq!(bench.ran.lines(), NOTHING);

    let answer = Decision::approve("ann").because("blue");
    process().decide(&asked[0].id, answer).await.unwrap();
    process().resume().await.unwrap();
    assert_eq!(
        bench.request(1)[2..],
        [r#"Ran: ["kept","blue"]"#, "Ran: write b ok"]
    );
}

#[tokio::test]
async fn a_suspended_call_that_is_given_up_is_not_said_never_to_have_run() {
    let bench = calls(&[("interview", "a")]);
    let session = bench.agent().with_tool(interview()).open();
    session.run("go").await.unwrap();
    session.run("forget it").await.unwrap();
    let expected = "Superseded!: Not finished: superseded by a new message from the user. \
        It had begun, and may have had some of its effects.";
    assert_eq!(results(&session).await, [expected]);
}

#[tokio::test]
async fn a_nested_call_cannot_suspend() {
    let bench = calls(&[("relay", "interview")]);
    let session = bench
        .agent()
        .with_tool(relay())
        .with_tool(interview())
        .open();
    session.run("go").await.unwrap();
    let expected = ["Ran: The tool needs a person, and a nested call cannot wait for one."];
    assert_eq!(results(&session).await, expected);
}
