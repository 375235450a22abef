//! The plainest runs, end to end.

use tenon_core::{Outcome, model::Usage, testing::Turn};

use crate::support::*;

#[tokio::test]
async fn a_text_answer_streams_and_is_kept() {
    let reply = Turn::thinking("hm").and(Turn::pieces(["你", "好"]));
    let bench = Bench::new([reply]);
    let session = bench.agent().instructions("Be brief.").open();

    let expected = [
        "session_start",
        "run_start",
        "step_start",
        "thinking hm",
        "text 你",
        "text 好",
        "usage",
        "run_end done",
    ];
    assert_eq!(named(&events(session.run("hi")).await), expected);
    assert_eq!(history(&session).await, ["user: hi", "model: (hm) 你好"]);
    assert_eq!(bench.model.requests()[0].instructions, "Be brief.");
}

#[tokio::test]
async fn a_call_runs_and_the_model_gets_its_result() {
    let bench = Bench::new([
        call("write", "a").and(Turn::usage(10, 1)),
        Turn::text("done").and(Turn::usage(20, 2)),
    ]);
    let end = bench.agent().open().run("go").await.unwrap();

    assert_eq!(
        (end.outcome, &*end.text, end.steps, end.usage),
        (Outcome::Done, "done", 2, Usage::new(30, 3))
    );
    let expected = ["user: go", "model: write(a)", "Ran: write a ok"];
    assert_eq!(bench.request(1), expected);
}

#[tokio::test]
async fn a_call_waits_for_approval_and_runs_on_resume() {
    let bench = Bench::writing();
    let session = bench.agent().with(asker()).open();
    let waiting = session.run("go").await.unwrap();
    assert_eq!(waiting.outcome, Outcome::Waiting);
    assert_eq!(bench.ran.lines(), NOTHING);

    approve_all(&session, &waiting).await;
    let end = session.resume().await.unwrap();
    assert_eq!((end.id, &*end.text), (waiting.id, "done"));
    assert_eq!(bench.ran.lines(), ["write a"]);
}

#[tokio::test]
async fn a_cancelled_run_gives_each_call_a_result_and_can_go_on() {
    let bench = Bench::new([call("hang", "a").and(call("write", "b")), Turn::text("ok")]);
    let session = bench.agent().open();
    let run = session.run("go");
    let cancellation = run.cancellation();
    let (end, ()) = tokio::join!(run, async {
        bench.ran.until("hang a").await;
        cancellation.cancel();
    });

    assert_eq!(end.unwrap().outcome, Outcome::Cancelled);
    let expected = [
        "Cancelled!: Cancelled while it ran: it may have had some of its effects.",
        "Cancelled!: Cancelled.",
    ];
    assert_eq!(results(&session).await, expected);
    assert_eq!(session.resume().await.unwrap().text, "ok");
    assert_eq!(bench.ran.lines(), ["hang a"]);
}
