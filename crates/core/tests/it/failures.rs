//! Each point's rule for a hook that fails, in every way that one can.

use serde_json::{Value, json};
use tenon_core::{
    AgentBuilder, BoxError, Event, Hook, Installer, Outcome, ReasonKind, Run, async_trait,
    hook::{FailureKind, JsonHook, Point},
    model::ModelErrorKind,
    point::*,
    testing::Turn,
};

use crate::support::*;

#[derive(Debug, Clone, Copy)]
enum Way {
    Typed(FailureKind),
    Json(FailureKind),
    WrongType,
}

const WAYS: [Way; 8] = [
    Way::Typed(FailureKind::Error),
    Way::Typed(FailureKind::Panic),
    Way::Typed(FailureKind::Timeout),
    Way::Json(FailureKind::Error),
    Way::Json(FailureKind::Panic),
    Way::Json(FailureKind::Timeout),
    Way::Json(FailureKind::InvalidReply),
    Way::WrongType,
];

async fn fail(kind: FailureKind) -> Result<(), BoxError> {
    match kind {
        FailureKind::Panic => panic!("bang"),
        FailureKind::Timeout => std::future::pending().await,
        FailureKind::Error => Err("bang".into()),
        _ => Ok(()),
    }
}

struct Broken(Way, String);

#[async_trait]
impl JsonHook for Broken {
    async fn call(&self, _: Value, _: Run) -> Result<Value, BoxError> {
        match self.0 {
            Way::Json(kind) => fail(kind).await.map(|()| json!({ "misspelt": true })),
            _ => Ok(json!({ &self.1: -1.5 })),
        }
    }
}

fn install<P: Point>(ext: &mut Installer, way: Way) {
    let schema = tenon_core::schema_of::<P::Reply>();
    let key = schema["properties"].as_object().unwrap().keys().next();
    match way {
        Way::Typed(kind) => ext.on(async move |_: &P| fail(kind).await),
        _ => ext.on_json(P::NAME, Hook::new(), Broken(way, key.unwrap().clone())),
    };
}

#[derive(Debug, PartialEq)]
struct Consequence {
    end: (Outcome, Option<ReasonKind>, String),
    ran: Vec<String>,
    history: Vec<String>,
}

fn consequence(end: (Outcome, Option<ReasonKind>, &str), ran: bool, rest: &[&str]) -> Consequence {
    Consequence {
        end: (end.0, end.1, end.2.into()),
        ran: Vec::from_iter(ran.then(|| "write a".into())),
        history: rest.iter().map(|&line| line.into()).collect(),
    }
}

/// Fails a hook of `P` in each way, and holds what comes of it, and that it is told.
async fn holds<P: Point>(
    bench: fn() -> Bench,
    others: fn(AgentBuilder) -> AgentBuilder,
    expected: Consequence,
) {
    for way in WAYS {
        let bench = bench();
        let broken = ext("broken", move |ext| install::<P>(ext, way));
        let session = others(bench.agent().with(broken)).open();
        let events = events(session.run("go")).await;

        let Some(Event::RunEnd(end)) = events.last() else {
            panic!("{way:?}: {events:?}");
        };
        let reason = end.reason.as_ref().map(|reason| reason.kind);
        let found = Consequence {
            end: (end.outcome, reason, end.text.clone()),
            ran: bench.ran.lines(),
            history: history(&session).await,
        };
        assert_eq!(found, expected, "{way:?}");

        let announced = events.iter().filter_map(|event| match event {
            Event::HookFailed(failure) => Some((**failure).clone()),
            _ => None,
        });
        let journaled = failures(&session).await;
        assert_eq!(announced.collect::<Vec<_>>(), journaled);
        let kind = match way {
            Way::Typed(kind) | Way::Json(kind) => kind,
            Way::WrongType => FailureKind::InvalidReply,
        };
        let first = &journaled[0];
        assert_eq!(
            (&*first.extension, &*first.point, first.kind),
            ("broken", P::NAME, kind)
        );
        assert_eq!(first.consequence, P::ON_FAILURE);
    }
}

const DONE: (Outcome, Option<ReasonKind>, &str) = (Outcome::Done, None, "done");
const BY_HOOK: Option<ReasonKind> = Some(ReasonKind::HookFailed);
const WHOLE: [&str; 4] = [
    "user: go",
    "model: write(a)",
    "Ran: write a ok",
    "model: done",
];

fn alone(agent: AgentBuilder) -> AgentBuilder {
    agent
}

fn talking() -> Bench {
    Bench::new([Turn::text("done")])
}

fn stumbling() -> Bench {
    let error = Turn::error(ModelErrorKind::Server, "down");
    Bench::new([error, Turn::text("done")])
}

fn run_fails() -> Consequence {
    consequence((Outcome::Failed, BY_HOOK, ""), false, &["user: go"])
}

fn call_denied(point: &str) -> Consequence {
    let result =
        format!("HookFailed!: The call did not run: the extension `broken` failed at {point}.");
    consequence(DONE, false, &[WHOLE[0], WHOLE[1], &result, WHOLE[3]])
}

#[tokio::test(start_paused = true)]
async fn a_failed_input_hook_rejects_the_message() {
    let expected = consequence((Outcome::Stopped, BY_HOOK, ""), false, &[]);
    holds::<Input>(Bench::writing, alone, expected).await;
}

#[tokio::test(start_paused = true)]
async fn a_failed_context_hook_is_skipped() {
    holds::<Context>(Bench::writing, alone, consequence(DONE, true, &WHOLE)).await;
}

#[tokio::test(start_paused = true)]
async fn a_failed_request_chunk_or_response_hook_fails_the_run() {
    holds::<Request>(talking, alone, run_fails()).await;
    holds::<Chunk>(talking, alone, run_fails()).await;
    holds::<Response>(Bench::writing, alone, run_fails()).await;
}

#[tokio::test(start_paused = true)]
async fn a_failed_model_failed_hook_leaves_it_to_the_next_or_fails_the_run() {
    let failed = (Outcome::Failed, Some(ReasonKind::Model), "");
    holds::<ModelFailed>(stumbling, alone, consequence(failed, false, &["user: go"])).await;

    let retrying = |agent: AgentBuilder| {
        agent.on(async |_: &ModelFailed| Ok(ModelFailedReply::retry_ms(5_u64)))
    };
    let expected = consequence(DONE, false, &["user: go", "model: done"]);
    holds::<ModelFailed>(stumbling, retrying, expected).await;
}

#[tokio::test(start_paused = true)]
async fn a_guard_that_crashes_hangs_or_misspells_is_a_failure_and_the_call_does_not_run() {
    holds::<ToolArgs>(Bench::writing, alone, call_denied("tool_args")).await;
    holds::<ToolGate>(Bench::writing, alone, call_denied("tool_gate")).await;
    holds::<ToolRun>(Bench::writing, alone, call_denied("tool_run")).await;
}

#[tokio::test(start_paused = true)]
async fn a_failed_approval_hook_waits_for_a_person_though_another_approves() {
    let others = |agent: AgentBuilder| {
        let approve = async |_: &Approval| Ok(ApprovalReply::approve());
        let agent = agent.with(asker()).on(approve);
        agent.on_with(Hook::new().priority(0), approve)
    };
    let expected = consequence((Outcome::Waiting, None, ""), false, &WHOLE[..2]);
    holds::<Approval>(Bench::writing, others, expected).await;
}

#[tokio::test(start_paused = true)]
async fn a_failed_tool_output_hook_withholds_the_result() {
    let result = "Withheld!: The tool ran; its result is withheld: the extension `broken` failed.";
    let expected = consequence(DONE, true, &[WHOLE[0], WHOLE[1], result, WHOLE[3]]);
    holds::<ToolOutput>(Bench::writing, alone, expected).await;
}

#[tokio::test(start_paused = true)]
async fn a_failed_step_end_hook_stops_the_run() {
    let expected = consequence((Outcome::Stopped, BY_HOOK, ""), true, &WHOLE[..3]);
    holds::<StepEnd>(Bench::writing, alone, expected).await;
}

#[tokio::test(start_paused = true)]
async fn a_failed_deliver_hook_suppresses_the_answer() {
    let expected = consequence((Outcome::Stopped, BY_HOOK, ""), true, &WHOLE);
    holds::<Deliver>(Bench::writing, alone, expected).await;
}

#[tokio::test(start_paused = true)]
async fn a_failed_recover_hook_fails_the_run_though_another_resumes() {
    let others = |agent: AgentBuilder| {
        let resume = async |_: &Recover| Ok(RecoverReply::resume());
        agent.on_with(Hook::new().priority(0), resume)
    };
    let failed = (Outcome::Failed, Some(ReasonKind::Model), "");
    holds::<Recover>(stumbling, others, consequence(failed, false, &["user: go"])).await;
}

#[tokio::test]
async fn an_invalid_reply_says_what_is_wrong_with_it() {
    let unpaired = json!([{ "role": "assistant", "parts": [
        { "type": "call", "id": "c", "name": "x", "args": {} },
    ] }]);
    let thinking = json!([{ "type": "thinking", "text": "x" }]);
    let cases = [
        (
            "tool_gate",
            json!({ "deni": "x" }),
            "unknown key `deni`; did you mean `deny`?",
        ),
        (
            "tool_gate",
            json!("deny"),
            "a reply is an object, or nothing",
        ),
        (
            "tool_gate",
            json!({ "human_only": true }),
            "`human_only` needs `ask`, with a reason",
        ),
        (
            "tool_args",
            json!({ "args": [] }),
            "args: expected an object",
        ),
        (
            "tool_args",
            json!({ "last": 1 }),
            "last: expected true or false",
        ),
        (
            "step_end",
            json!({ "go_on": " " }),
            "go_on: the message is empty",
        ),
        (
            "request",
            json!({ "messages": unpaired }),
            "messages: the call `c` has no result after it",
        ),
        (
            "input",
            json!({ "attachments": thinking }),
            "only text and image parts can stand here",
        ),
    ];
    for (point, reply, expected) in cases {
        let session = Bench::writing()
            .agent()
            .with(says("x", point, reply))
            .open();
        ended(session.run("go")).await;
        assert_eq!(failures(&session).await[0].error, expected);
    }
}
