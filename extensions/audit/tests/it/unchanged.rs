//! With nothing changed, a replay never differs: tried on random sessions under random hooks.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU64, Ordering::SeqCst},
};

use fastrand::Rng;
use serde_json::json;
use tenon_audit::{ReplayOptions, explain, replay};
use tenon_core::{
    AgentBuilder, Call, Decision, Hook, Run, Scope, Store,
    hook::Reply,
    journal::Record,
    model::{Delta, ModelErrorKind},
    point::*,
    store::MemoryStore,
    testing::{ScriptedModel, Turn},
};

use crate::support::*;

const WORDS: [&str; 10] = [
    "ls", "rm", "push", "secret", "crash", "abort", "human", "long", "cached", "ask push",
];
const SEEDS: u64 = 200;
const KINDS: u32 = 20;

fn model(seed: u64) -> ScriptedModel {
    let rng = Mutex::new(Rng::with_seed(seed));
    ScriptedModel::from_fn(move |_| {
        let rng = &mut *rng.lock().unwrap();
        let word = |rng: &mut Rng| WORDS[rng.usize(..WORDS.len())];
        let (start, end) = word(rng).split_at(2);
        let mut turn = Turn::pieces([start, end]).and(Turn::usage(rng.u64(..100), 5));
        for _ in 0..rng.usize(..4) {
            let tool = [
                "bash", "bash", "look", "look", "deploy", "script", "unknown",
            ][rng.usize(..7)];
            turn = turn.and(match rng.u8(..30) {
                0 => Turn::deltas([Delta::Call(Call::malformed(tool, "cut off"))]),
                1 => Turn::call(tool, json!([])),
                2 => Turn::error(ModelErrorKind::Other, "down"),
                _ => Turn::call(tool, json!({ "command": word(rng) })),
            });
        }
        turn
    })
}

#[derive(Default)]
struct Counter(AtomicU64);

impl Counter {
    fn is_nth(&self, n: u64) -> bool {
        self.0.fetch_add(1, SeqCst) % n == n - 1
    }
}

/// One of the extensions. `memory` stands for what a process keeps outside the store.
fn add(builder: AgentBuilder, kind: u32, memory: &Arc<Counter>) -> AgentBuilder {
    let memory = memory.clone();
    match kind {
        0 => builder.with(guard("deny", "rm", Verdict::deny("no"))),
        1 => builder.with(guard("ask", "push", Verdict::ask("sure?"))),
        2 => builder.with(guard("human", "human", Verdict::ask_human("sure?"))),
        3 => builder.with(guard("abort", "abort", Verdict::abort("enough"))),
        4 => builder.with(redactor()),
        5 => builder.on(async |call: &ToolArgs| {
            let args = json!({ "command": format!("nice {}", command(&call.args)) });
            Ok(ToolArgsReply::args(args).last())
        }),
        6 => builder.with(named("crash", |ext| {
            let crash = |text: &str, word| {
                if text.contains(word) {
                    Err("bug".into())
                } else {
                    Ok(())
                }
            };
            ext.on(async move |call: &ToolArgs| {
                crash(
                    &format!("{}{}", call.name, call.args),
                    "look{\"command\":\"crash",
                )
            });
            ext.on(async move |call: &ToolGate| crash(command(&call.args), "crash"));
            ext.on(async move |call: &Approval| crash(command(&call.args), "ask"));
            ext.on(async move |output: &ToolOutput| crash(&output.content.text(), "long"));
            ext.on(async move |answer: &Deliver| crash(&answer.text, "crash"));
        })),
        7 => builder.with(named("stored-count", |ext| {
            ext.on(async |_: &ToolGate, run: Run| {
                Ok(match count(&run, Scope::Session).await? % 5 {
                    0 => Verdict::deny("every fifth"),
                    3 => Verdict::ask("now and then"),
                    _ => Verdict::Pass,
                })
            });
        })),
        8 => builder.with(named("scratch-count", |ext| {
            ext.on(async |_: &ToolGate, run: Run| {
                let of_run = run.run_scratch::<Counter>();
                let of_call = run.scratch::<Counter>();
                Ok((of_run.is_nth(6) | of_call.is_nth(3)).then(|| Verdict::deny("often")))
            });
        })),
        9 => builder.with(named("memory-count", |ext| {
            ext.on_with(Hook::new().priority(0), async move |_: &ToolGate| {
                Ok(memory.is_nth(7).then(|| Verdict::deny("every seventh")))
            });
        })),
        10 => builder.with(named("count-everything", |ext| {
            ext.on(async |input: &Input, run: Run| {
                let count = count(&run, Scope::Session).await?;
                Ok((input.text == "rm" || count % 7 == 0).then(|| InputReply::reject("no")))
            });
            ext.on_with(
                Hook::new().priority(0),
                async |output: &ToolOutput, run: Run| {
                    let counts = output.content.text().contains("secret") || output.read_only;
                    let omits = counts && count(&run, Scope::Session).await? % 2 == 0;
                    Ok(omits.then(|| ToolOutputReply::omit("")))
                },
            );
            ext.on(async |_: &ToolGate, run: Run| {
                Ok((count(&run, Scope::Session).await? % 6 == 0).then(|| Verdict::ask("hm")))
            });
        })),
        11 => builder.with(named("auto", |ext| {
            ext.on(async |call: &Approval, run: Run| {
                Ok(
                    match count(&run, Scope::Session).await? % 3 + call.asks.len() as u64 {
                        1 => ApprovalReply::approve(),
                        2 => ApprovalReply::deny("not now"),
                        _ => ApprovalReply::default(),
                    },
                )
            });
        })),
        12 => builder.with(named("approve-flag", |ext| {
            ext.on(async |call: &Approval| {
                Ok(match call.name.as_str() {
                    "deploy" => ApprovalReply::deny("flag"),
                    _ => ApprovalReply::approve(),
                })
            });
        })),
        13 => builder.with(named("texts", |ext| {
            ext.on(async |it: &Input| Ok((it.text == "ls").then(|| InputReply::text("ls ls"))));
            ext.on(async |it: &Input| Ok((it.text == "cached").then(|| InputReply::answer("hit"))));
            ext.on(async |it: &Chunk| {
                Ok(ChunkReply::text(
                    it.text.replace("secret", "*").replace("ls", "lsls"),
                ))
            });
            ext.on(async |it: &Response| Ok((it.text == "rm").then(|| ResponseReply::text("rm!"))));
            ext.on(async |it: &Deliver| Ok(DeliverReply::text(format!("{}.", it.text))));
        })),
        14 => builder.with(named("steps", |ext| {
            ext.on(async |step: &StepEnd, run: Run| {
                let used = run.info().usage.input.unwrap_or(0);
                Ok(match (step.is_final, step.step) {
                    (true, 1) => StepEndReply::go_on("more"),
                    (false, 4) => StepEndReply::finish(),
                    _ if used > 200 => StepEndReply::stop("budget"),
                    _ => StepEndReply::default(),
                })
            });
        })),
        15 => builder.with(named("cache", |ext| {
            ext.on(async |call: &ToolRun| {
                Ok((command(&call.args) == "cached").then(|| ToolRunReply::result("secret")))
            });
        })),
        16 => builder.with(named("callback", |ext| {
            ext.on(async |call: &ToolGate, run: Run| {
                let looks = call.caller.is_none() && command(&call.args).contains("long");
                let failed = looks && run.call_tool("look", json!({})).await?.is_error;
                Ok((failed || looks && call.recheck).then(|| Verdict::deny("unchecked")))
            });
        })),
        17 => builder.with(named("records", |ext| {
            ext.on(async |call: &ToolGate, run: Run| {
                run.record("seen", &call.name)?;
                let is_due = (run.records("seen").len() + call.batch.len()).is_multiple_of(8);
                Ok(is_due.then(|| Verdict::deny("every eighth")))
            });
        })),
        18 => builder.with(named("recheck", |ext| {
            ext.on(async |call: &ToolGate, run: Run| {
                let is_due = call.recheck && run.history().len().is_multiple_of(3);
                Ok(is_due.then(|| Verdict::ask("things have changed")))
            });
        })),
        _ => builder.with(named("recover", |ext| {
            ext.on(async |_: &Recover| Ok(RecoverReply::resume()));
        })),
    }
}

#[tokio::test]
async fn with_nothing_changed_a_replay_never_differs() {
    let mut same = 0;
    let mut unknown = 0;
    let mut rechecks = 0;
    let mut resumes = 0;
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let mut kinds: Vec<_> = (0..KINDS).filter(|_| rng.u8(..3) == 0).collect();
        // A count that the host cannot see is only promised while all calls come in their order.
        if kinds.contains(&9) {
            kinds.retain(|kind| *kind != 16);
        }
        rng.shuffle(&mut kinds);
        let with_hooks = |builder: AgentBuilder, memory: &Arc<Counter>| {
            let builder = builder.limits(|limits| (limits.max_steps, limits.max_denials) = (6, 2));
            kinds
                .iter()
                .fold(builder, |builder, kind| add(builder, *kind, memory))
        };
        let model = model(seed);
        let memory = Arc::default();
        let store: Arc<dyn Store> = Arc::new(MemoryStore::new());
        let open = || {
            let builder = builder(model.clone()).shared_store(store.clone());
            with_hooks(builder, &memory).build().unwrap().session("s1")
        };
        let mut approvals = Vec::new();
        for _ in 0..rng.usize(2..9) {
            let session = open();
            let answered = approvals.iter().filter(|_| rng.u8(..5) > 0);
            for (index, id) in Vec::from_iter(answered).into_iter().enumerate() {
                let decision = match (seed + index as u64) % 4 {
                    0 => Decision::deny("alice"),
                    _ => Decision::approve("alice"),
                };
                session.decide(String::as_str(id), decision).await.ok();
            }
            let end = match rng.u8(..if approvals.is_empty() { 5 } else { 25 }) {
                0..4 => session.run(WORDS[rng.usize(..WORDS.len())]).await,
                4 if !approvals.is_empty() => {
                    session.cancel().await.unwrap();
                    session.resume().await
                }
                _ => session.resume().await,
            };
            approvals = Vec::from_iter(end.into_iter().flat_map(|end| end.approvals).map(|a| a.id));
        }

        let entries = open().entries().await.unwrap();
        let agent = with_hooks(today(), &Arc::default()).build().unwrap();
        let report = replay(&agent, "s1", &entries, ReplayOptions::default()).await;
        assert!(
            !report.differs() && report.removed_guards.is_empty(),
            "seed {seed}, hooks {kinds:?}\n{}\n{}",
            report.render(false),
            explain(&entries).render(false),
        );
        same += report.same;
        unknown += report.not_replayable.len() as u64;
        for entry in &entries {
            rechecks += u64::from(matches!(entry.record, Record::Recheck { .. }));
            resumes += u64::from(matches!(entry.record, Record::RunResume));
        }
    }
    // It would also hold if nothing were compared, or nothing hard had happened.
    assert!(
        same > 5 * unknown,
        "{same} the same, {unknown} not replayable"
    );
    assert!(
        rechecks > SEEDS && resumes > SEEDS / 4,
        "{rechecks} rechecks, {resumes} resumes"
    );
}
