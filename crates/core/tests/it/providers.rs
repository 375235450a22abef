//! Context providers, and the builder's shorthands.

use serde_json::json;
use tenon_core::{
    BoxError, ContextProvider, ContextResult, Message, Run, RunEnd, async_trait,
    model::ModelErrorKind,
    point::{ToolGate, ToolOutput, ToolOutputReply, Verdict},
    testing::Turn,
};

use crate::support::*;

/// Fails if it has no result.
struct Memory(Log, Option<ContextResult>);

#[async_trait]
impl ContextProvider for Memory {
    fn name(&self) -> &str {
        "memory"
    }

    async fn on_invoking(&self, run: &Run) -> Result<ContextResult, BoxError> {
        self.0.push(format!("invoking {}", run.input()));
        Ok(self.1.clone().ok_or("no index")?)
    }

    async fn on_invoked(&self, end: &RunEnd, _: &Run) -> Result<(), BoxError> {
        let reason = end.reason.as_ref().map(|reason| &reason.message);
        self.0
            .push(format!("{} {}", end.outcome, reason.unwrap_or(&end.text)));
        Ok(())
    }
}

#[tokio::test]
async fn a_provider_is_asked_once_for_a_run_though_another_process_resumes_it() {
    let bench = Bench::writing();
    let log = Log::default();
    let result = ContextResult::default()
        .instructions("Recall.")
        .message(Message::user("fact"));
    let memory = || Memory(log.clone(), Some(result.clone()));
    let process = || {
        bench
            .agent()
            .with(asker())
            .with_context_provider(memory())
            .open()
    };
    approve_all(&process(), &process().run("go").await.unwrap()).await;
    process().resume().await.unwrap();

    assert_eq!(log.lines(), ["invoking go", "waiting ", "done done"]);
    let prompts = bench.model.requests().into_iter().map(|r| r.instructions);
    assert_eq!(Vec::from_iter(prompts), ["Recall."; 2]);
    let expected = [
        "user: go",
        "memory: fact",
        "model: write(a)",
        "Ran: write a ok",
    ];
    assert_eq!(bench.request(1), expected);
}

#[tokio::test]
async fn a_providers_tool_exists_after_a_resume() {
    let bench = Bench::new([call("recall", "a"), Turn::text("done")]);
    let result = ContextResult::default().tool(bench.tool("recall").requires_approval());
    let memory = || Memory(Log::default(), Some(result.clone()));
    let process = || bench.agent().with_context_provider(memory()).open();
    approve_all(&process(), &process().run("go").await.unwrap()).await;
    process().resume().await.unwrap();
    assert_eq!(bench.ran.lines(), ["recall a"]);
}

#[tokio::test]
async fn a_providers_messages_can_stand_in_for_earlier_runs() {
    let bench = Bench::new([Turn::text("old"), call("read", "a"), Turn::text("new")]);
    bench.agent().open().run("first").await.unwrap();
    let result = ContextResult::default()
        .message(Message::user("digest"))
        .replace_messages();
    let memory = Memory(Log::default(), Some(result));
    let session = bench.agent().with_context_provider(memory).open();
    session.run("second").await.unwrap();

    let expected = [
        "user: digest",
        "user: second",
        "model: read(a)",
        "Ran: read a ok",
    ];
    assert_eq!(bench.request(2), expected);
    assert_eq!(history(&session).await[..2], ["user: first", "model: old"]);
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_failed_is_reported_and_still_hears_of_every_way_out() {
    let turns = [
        Turn::error(ModelErrorKind::Auth, "bad key"),
        Turn::hang(),
        call("read", "a"),
    ];
    let log = Log::default();
    let agent = Bench::new(turns).agent().limits(|l| l.max_steps = 1);
    let session = agent
        .with_context_provider(Memory(log.clone(), None))
        .open();
    for text in ["a", "b", "c"] {
        let second = std::time::Duration::from_secs(1);
        drop(tokio::time::timeout(second, session.run(text)).await);
    }
    let expected = [
        "invoking a",
        "failed bad key",
        "invoking b",
        "cancelled ",
        "invoking c",
        "stopped the run reached its limit of 1 steps (max_steps)",
    ];
    assert_eq!(log.lines(), expected);
    let errors = failures(&session).await.into_iter().map(|f| f.error);
    assert_eq!(Vec::from_iter(errors), ["no index"; 3]);
}

#[tokio::test]
async fn the_shorthands_are_hooks_and_observers() {
    let bench = Bench::new([
        Turn::thinking("hm").and(call("write", "a")),
        Turn::text("done"),
    ]);
    let log = Log::default();
    let [text, thinking, calls, outputs] = [(); 4].map(|()| log.clone());
    let session = bench
        .agent()
        .dynamic_instructions(|run| async move { Ok(format!("Step {}.", run.info().step)) })
        .before_tool_call(async |_: &ToolGate| Ok(Verdict::ask("sure?")))
        .after_tool_call(async |_: &ToolOutput| Ok(ToolOutputReply::content("seen")))
        .on_text(move |piece| text.push(format!("text {piece}")))
        .on_thinking(move |piece| thinking.push(format!("thinking {piece}")))
        .on_tool_call(move |name, args| calls.push(format!("call {name} {args}")))
        .on_tool_result(move |result| outputs.push(format!("result {}", result.content.text())))
        .open();
    approve_all(&session, &session.run("go").await.unwrap()).await;
    session.resume().await.unwrap();

    until(|| log.lines().len() >= 4).await;
    let mut lines = log.lines();
    lines.sort();
    let call = format!("call write {}", json!({ "path": "a" }));
    assert_eq!(lines, [&call, "result seen", "text done", "thinking hm"]);
    let prompts = bench.model.requests().into_iter().map(|r| r.instructions);
    assert_eq!(Vec::from_iter(prompts), ["Step 1.", "Step 2."]);
}

#[tokio::test]
async fn a_provider_is_no_guard_so_a_run_resumes_without_it() {
    let bench = Bench::writing();
    let memory = Memory(Log::default(), Some(ContextResult::default()));
    let first = bench
        .agent()
        .with(asker())
        .with_context_provider(memory)
        .open();
    approve_all(&first, &first.run("go").await.unwrap()).await;
    let without = bench.agent().with(asker()).open();
    assert_eq!(without.resume().await.unwrap().text, "done");
}
