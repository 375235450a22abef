//! Questions for a person, across processes, crashes and wrong setups.

use std::time::Duration;

use serde_json::{Value, json};
use tenon_core::{
    BoxError, Decision, Effects, Error, Outcome, Output, ReasonKind, Run, Tool, async_trait,
    point::{Approval, ApprovalReply},
    store::Filter,
    testing::Turn,
};

use crate::support::*;

async fn listed(bench: &Bench) -> Vec<String> {
    let agent = bench.agent().build().unwrap();
    let waiting = agent.store().approvals(&Filter::default()).await.unwrap();
    waiting.into_iter().map(|asked| asked.id).collect()
}

#[tokio::test]
async fn a_call_that_was_killed_has_an_unknown_outcome_and_never_runs_again() {
    let bench = Bench::new([
        call("hang", "a").and(call("write", "b")),
        Turn::text("done"),
    ]);
    let store = MortalStore::over(&bench.store);
    bench.agent().store(store.clone()).open().run("go").detach();
    bench.ran.until("hang a").await;
    store.kill("s").await;

    assert_eq!(bench.agent().open().resume().await.unwrap().text, "done");
    let expected = [
        "user: go",
        "model: hang(a) write(b)",
        "UnknownOutcome!: Outcome unknown: the call had started when the run was interrupted. \
         Check whether it took effect before you make it again.",
        "Ran: write b ok",
    ];
    assert_eq!(bench.request(1), expected);
    assert_eq!(bench.ran.lines(), ["hang a", "write b"]);
}

#[tokio::test]
async fn a_gated_and_an_ungated_call_each_run_once_across_a_restart() {
    let bench = Bench::new([
        call("read", "a").and(call("write", "b")),
        Turn::text("done"),
    ]);
    let process = || bench.agent().with(asker()).open();
    let waiting = process().run("go").await.unwrap();
    let again = process().resume().await.unwrap();
    assert_eq!(again.approvals, waiting.approvals);
    assert_eq!(listed(&bench).await, [&*waiting.approvals[0].id]);

    approve_all(&process(), &waiting).await;
    assert_eq!(listed(&bench).await, NOTHING);
    process().resume().await.unwrap();
    assert_eq!(bench.ran.lines(), ["read a", "write b"]);
    assert_eq!(bench.request(1)[2..], ["Ran: read a ok", "Ran: write b ok"]);
}

#[tokio::test]
async fn a_denial_records_who_why_and_when_and_the_model_is_told() {
    let bench = Bench::writing();
    let session = bench.agent().with(asker()).open();
    let id = session.run("go").await.unwrap().approvals.remove(0).id;
    let decision = Decision::deny("ann").because("not today");
    session.decide(&id, decision.clone()).await.unwrap();
    session.resume().await.unwrap();

    let expected = [json!({ "approval": id, "decision": decision })];
    assert_eq!(entries(&session, "decided").await, expected);
    assert_eq!(bench.request(1)[2], "Denied!: Denied by `ann`: not today");
}

#[tokio::test(start_paused = true)]
async fn of_two_decisions_at_once_one_counts_and_the_other_is_an_error() {
    let bench = Bench::writing();
    let store = MortalStore::over(&bench.store).slow(5);
    let session = bench.agent().store(store).with(asker()).open();
    let id = session.run("go").await.unwrap().approvals.remove(0).id;
    let (no, yes) = tokio::join!(
        session.decide(&id, Decision::deny("ann")),
        session.decide(&id, Decision::approve("bob")),
    );
    let expected = match (no, yes) {
        (Ok(()), Err(Error::NoSuchApproval(_))) => "Denied!: Denied by `ann`.",
        (Err(Error::NoSuchApproval(_)), Ok(())) => "Ran: write a ok",
        both => panic!("{both:?}"),
    };

    session.resume().await.unwrap();
    assert_eq!(results(&session).await, [expected]);
}

#[tokio::test]
async fn an_approval_holds_once_so_the_same_call_asks_again() {
    let bench = Bench::new([call("write", "a"), call("write", "a")]);
    let session = bench.agent().with(asker()).open();
    let first = session.run("go").await.unwrap();
    approve_all(&session, &first).await;
    let second = session.resume().await.unwrap();
    assert_eq!(
        (second.outcome, bench.ran.lines().len()),
        (Outcome::Waiting, 1)
    );

    let again = session.decide(&first.approvals[0].id, Decision::approve("x"));
    assert!(matches!(again.await, Err(Error::NoSuchApproval(_))));
}

#[tokio::test]
async fn an_expired_approval_cannot_be_given_and_counts_as_denied() {
    let bench = Bench::writing();
    let agent = bench.agent().with(asker());
    let session = agent
        .limits(|l| l.approval_expiry = Some(Duration::from_millis(1)))
        .open();
    let asked = session.run("go").await.unwrap().approvals.remove(0);
    until(|| asked.is_expired()).await;

    assert_eq!(listed(&bench).await, NOTHING);
    let late = session.decide(&asked.id, Decision::approve("ann")).await;
    assert!(matches!(late, Err(Error::NoSuchApproval(_))));
    session.resume().await.unwrap();
    let expected = ["Denied!: Denied by `tenon`: nobody approved it in time"];
    assert_eq!(results(&session).await, expected);
}

#[tokio::test]
async fn no_hook_answers_a_human_only_ask() {
    let session = Bench::writing()
        .agent()
        .with(says(
            "x",
            "tool_gate",
            json!({ "ask": "a", "human_only": true }),
        ))
        .with(says("yes", "approval", json!({ "approve": true })))
        .open();
    assert_eq!(session.run("go").await.unwrap().outcome, Outcome::Waiting);
}

#[tokio::test]
async fn a_gate_that_denies_on_resume_wins_over_the_approval() {
    let bench = Bench::writing();
    let first = bench.agent().with(asker()).open();
    approve_all(&first, &first.run("go").await.unwrap()).await;
    let stricter = says("asker", "tool_gate", json!({ "deny": "frozen" }));
    bench.agent().with(stricter).open().resume().await.unwrap();
    assert_eq!(
        results(&first).await,
        ["Denied!: Denied by `asker`: frozen"]
    );
}

/// Writes where the last line of its log leads, as through a link.
struct Linked(Log);

#[async_trait]
impl Tool for Linked {
    fn name(&self) -> &str {
        "linked"
    }

    fn description(&self) -> &str {
        "Writes through a link."
    }

    fn parameters(&self) -> Value {
        json!({ "type": "object" })
    }

    fn requires_approval(&self, _: &Value) -> bool {
        true
    }

    async fn effects(&self, _: &Value, _: &Run) -> Result<Effects, BoxError> {
        Ok(Effects::default()
            .write(self.0.lines().pop().unwrap())
            .preview("+line"))
    }

    async fn execute(&self, _: Value, _: Run) -> Result<Output, BoxError> {
        Ok("written".into())
    }
}

#[tokio::test]
async fn an_approval_does_not_cover_a_call_that_now_touches_something_else() {
    let bench = Bench::new([call("linked", "a")]);
    let link = Log::default();
    let session = bench.agent().with_tool(Linked(link.clone())).open();
    link.push("/notes");
    let first = session.run("go").await.unwrap();
    let shown = |path| Effects::default().write(path).preview("+line");
    assert_eq!(first.approvals[0].effects, shown("/notes"));

    approve_all(&session, &first).await;
    link.push("/keys");
    assert_eq!(
        session.resume().await.unwrap().approvals[0].effects,
        shown("/keys")
    );
}

#[tokio::test]
async fn without_its_guard_a_run_can_be_neither_resumed_nor_decided() {
    let bench = Bench::writing();
    let waiting = bench.agent().with(asker()).open().run("go").await.unwrap();
    let unguarded = bench.agent().open();
    let id = &waiting.approvals[0].id;

    let expected = "the run began under guards that are not loaded now: asker. Load them, or send a new message";
    assert_eq!(unguarded.resume().await.unwrap_err().to_string(), expected);
    let decided = unguarded.decide(id, Decision::approve("ann")).await;
    assert_eq!(decided.unwrap_err().to_string(), expected);
    assert_eq!(listed(&bench).await, [id.as_str()]);
    assert_eq!(bench.ran.lines(), NOTHING);
}

#[tokio::test]
async fn a_question_stands_though_its_gate_has_stopped_asking() {
    let bench = Bench::writing();
    let waiting = bench.agent().with(asker()).open().run("go").await.unwrap();
    let forgetful = bench
        .agent()
        .with(says("asker", "tool_gate", Value::Null))
        .open();
    assert_eq!(
        forgetful.resume().await.unwrap().approvals,
        waiting.approvals
    );
    assert_eq!(bench.ran.lines(), NOTHING);

    approve_all(&forgetful, &waiting).await;
    assert_eq!(forgetful.resume().await.unwrap().text, "done");
}

#[tokio::test]
async fn a_human_only_question_stays_so_though_its_gate_now_asks_for_less() {
    let bench = Bench::writing();
    let strict = says(
        "asker",
        "tool_gate",
        json!({ "ask": "a", "human_only": true }),
    );
    let waiting = bench.agent().with(strict).open().run("go").await.unwrap();
    let yes = says("yes", "approval", json!({ "approve": true }));
    let lax = bench.agent().with(asker()).with(yes).open();
    assert_eq!(lax.resume().await.unwrap().approvals, waiting.approvals);
}

#[tokio::test]
async fn an_unknown_preset_uses_up_neither_a_question_nor_its_answer() {
    let bench = Bench::writing();
    let session = bench.agent().with(asker()).open();
    let waiting = session.run("go").await.unwrap();
    let mistyped = session.clone().model("defualt");
    let expected = "there is no model `defualt`; did you mean `default`?";

    assert_eq!(mistyped.run("new").await.unwrap_err().to_string(), expected);
    approve_all(&session, &waiting).await;
    assert_eq!(mistyped.resume().await.unwrap_err().to_string(), expected);
    assert_eq!(bench.ran.lines(), NOTHING);

    let end = session.resume().await.unwrap();
    assert_eq!((end.id, &*end.text), (waiting.id, "done"));
    assert_eq!(bench.ran.lines(), ["write a"]);
}

#[tokio::test]
async fn an_approved_call_whose_tool_is_gone_says_so() {
    let bench = Bench::new([call("risky", "a"), Turn::text("done")]);
    let first = bench
        .agent()
        .with_tool(bench.tool("risky").requires_approval())
        .open();
    approve_all(&first, &first.run("go").await.unwrap()).await;
    bench.agent().open().resume().await.unwrap();
    let expected =
        "UnknownTool!: Not run: `risky` went off offer while the call waited for approval.";
    assert_eq!(results(&first).await, [expected]);
}

#[tokio::test]
async fn a_new_message_supersedes_the_calls_that_wait() {
    let bench = Bench::writing();
    let session = bench.agent().with(asker()).open();
    session.run("go").await.unwrap();
    assert_eq!(session.run("no, wait").await.unwrap().text, "done");

    let expected = [
        "Superseded!: Not run: superseded by a new message from the user.",
        "user: no, wait",
    ];
    assert_eq!(bench.request(1)[2..], expected);
    assert_eq!(listed(&bench).await, NOTHING);
    let ends = entries(&session, "run_end").await;
    assert_eq!(ends[1]["reason"]["kind"], json!(ReasonKind::Superseded));
}

#[tokio::test]
async fn a_new_message_does_not_undo_an_answer_that_came_first() {
    let bench = Bench::writing();
    let session = bench.agent().with(asker()).open();
    approve_all(&session, &session.run("go").await.unwrap()).await;
    session.run("thanks").await.unwrap();
    assert_eq!(bench.request(1)[2..], ["Ran: write a ok", "user: thanks"]);
}

#[tokio::test]
async fn cancelling_a_waiting_run_withdraws_its_questions() {
    let bench = Bench::writing();
    let session = bench.agent().with(asker()).open();
    session.run("go").await.unwrap();
    assert!(session.cancel().await.unwrap());
    assert!(!session.cancel().await.unwrap());
    assert_eq!(results(&session).await, ["Cancelled!: Cancelled."]);
    assert_eq!(listed(&bench).await, NOTHING);
}

#[tokio::test]
async fn a_cancel_left_in_the_inbox_keeps_an_approved_call_from_running() {
    let bench = Bench::writing();
    let session = bench.agent().with(asker()).open();
    approve_all(&session, &session.run("go").await.unwrap()).await;
    let lease = tenon_core::Store::lease(&bench.store, "s").await.unwrap();
    assert!(session.cancel().await.unwrap());
    drop(lease);

    assert_eq!(session.resume().await.unwrap().outcome, Outcome::Cancelled);
    assert_eq!(bench.ran.lines(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn of_a_persons_denial_and_a_hooks_approval_the_first_counts() {
    for (person_takes, expected) in [(5, "Denied!: Denied by `ann`."), (15, "Ran: write a ok")] {
        let bench = Bench::writing();
        let first = bench.agent().with(asker()).open();
        let id = first.run("go").await.unwrap().approvals.remove(0).id;
        let judge = async |_: &Approval| {
            pause(10).await;
            Ok(ApprovalReply::approve())
        };
        let slow = async |_: &tenon_core::point::ToolRun| {
            pause(50).await;
            Ok(())
        };
        let judged = bench.agent().with(asker()).on(judge).on(slow).open();
        let (end, denied) = tokio::join!(judged.resume(), async {
            pause(person_takes).await;
            first.decide(&id, Decision::deny("ann")).await
        });
        assert_eq!(
            (&*end.unwrap().text, denied.is_ok()),
            ("done", person_takes < 10)
        );
        assert_eq!(results(&first).await, [expected]);
    }
}
