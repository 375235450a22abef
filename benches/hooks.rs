//! What one more guard adds to a call, its time-out and panic capture included.

use std::time::{Duration, Instant};

use criterion::{Criterion, criterion_group, criterion_main};
use serde_json::{Value, json};
use tenon_core::{
    Agent, AgentBuilder, BoxError, CallStatus, RunOptions,
    point::{ToolGate, Verdict},
    testing::ScriptedModel,
    tool,
};
use tenon_process::{Launch, Process};
use tenon_rhai::Script;
use tokio::runtime::Runtime;

const RHAI: &str = r#"on("tool_gate", |call| {
    if call.name == "bash" && call.args.command.contains("--force") { #{ deny: "no force pushes" } }
});"#;
const PYTHON: &str = r#"
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    if asked["method"] == "initialize":
        result = {"hooks": [{"point": "tool_gate"}]}
    elif asked["method"] == "hook":
        result = {"deny": "no force pushes"} if "--force" in asked["params"]["event"]["args"]["command"] else None
    else:
        continue
    print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"#;

fn bare() -> AgentBuilder {
    let bash = tool("bash", async |_: serde_json::Map<String, Value>| Ok("done"));
    Agent::builder("bench")
        .model(ScriptedModel::new([]))
        .with_tool(bash)
}

async fn time(agent: Agent, calls: u64, command: &str, expected: CallStatus) -> Duration {
    let began = Instant::now();
    for _ in 0..calls {
        let run = agent.standalone(RunOptions::default());
        let result = run.call_tool("bash", json!({ "command": command })).await;
        assert_eq!(result.unwrap().status, expected);
    }
    began.elapsed()
}

/// The difference between a call under `count` guards and one under none, for each guard.
fn measure(c: &mut Criterion, runtime: &Runtime, name: &str, guarded: AgentBuilder, count: u32) {
    let [guarded, bare] = [guarded, bare()].map(|builder| builder.build().unwrap());
    let on_a_worker = |agent: &Agent, calls, command, expected| {
        let timing = runtime.spawn(time(agent.clone(), calls, command, expected));
        runtime.block_on(timing).unwrap()
    };
    on_a_worker(&guarded, 1, "git push --force", CallStatus::Denied);
    c.bench_function(name, |b| {
        b.iter_custom(|calls| {
            let [with, without] = [&guarded, &bare]
                .map(|agent| on_a_worker(agent, calls, "git push", CallStatus::Ran));
            with.saturating_sub(without).max(Duration::from_micros(1)) / count
        })
    });
    runtime.block_on(guarded.shutdown());
}

async fn native(call: &ToolGate) -> Result<Option<Verdict>, BoxError> {
    let command = call.args["command"].as_str().unwrap_or_default();
    Ok((call.name == "bash" && command.contains("--force"))
        .then(|| Verdict::deny("no force pushes")))
}

fn guards(c: &mut Criterion) {
    let runtime = Runtime::new().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let many = (0..100).fold(bare(), |builder, _| builder.on(native));
    measure(c, &runtime, "a native guard", many, 100);

    let script = Script::from_text("guard.rhai", RHAI).unwrap();
    measure(c, &runtime, "a Rhai guard", bare().with(script), 1);

    let own = folder.path().join("guard");
    std::fs::create_dir(&own).unwrap();
    std::fs::write(
        own.join("extension.toml"),
        r#"command = ["python3", "main.py"]"#,
    )
    .unwrap();
    std::fs::write(own.join("main.py"), PYTHON).unwrap();
    let process = runtime.block_on(Process::start(
        &own,
        Launch::new(folder.path().join("data")),
    ));
    measure(
        c,
        &runtime,
        "a Python guard, with its own work",
        bare().with(process.unwrap()),
        1,
    );
}

criterion_group!(benches, guards);
criterion_main!(benches);
