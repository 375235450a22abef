//! What a store says that a session needs next, and that a resume then does just that.

use std::time::Duration;

use futures_util::StreamExt;
use tenon_core::{
    Outcome, ReasonKind, Store, User,
    store::{Next, Work},
    testing::Turn,
};

use crate::support::*;

async fn next(bench: &Bench) -> String {
    let store: &dyn Store = &bench.store;
    match store.next_work("s").await.unwrap() {
        Next::Nothing => "nothing".into(),
        Next::Stalled => "stalled".into(),
        Next::Work(work, position) => {
            assert_eq!(position, store.read("s", 0).await.unwrap().len() as u64);
            let verb = match work {
                Work::Resume(_) => "resume",
                Work::Begin(_) => "begin",
            };
            format!("{verb} {}", work.options().user.id)
        }
    }
}

#[tokio::test]
async fn messages_wait_behind_another_users_question_until_it_is_answered() {
    let bench = Bench::new([call("write", "a"), Turn::text("one"), Turn::text("two")]);
    let session = bench.agent().with(asker()).open();
    assert_eq!(next(&bench).await, "nothing");
    session.submit("go").await.unwrap();
    assert_eq!(next(&bench).await, "begin user");
    let waiting = session.resume().await.unwrap();
    assert_eq!(next(&bench).await, "nothing");
    let other = session.clone().user(User::new("bob"));
    other.submit("me too").await.unwrap();
    assert_eq!(next(&bench).await, "stalled");
    approve_all(&session, &waiting).await;
    assert_eq!(next(&bench).await, "resume user");
    assert_eq!(session.resume().await.unwrap().text, "one");
    assert_eq!(next(&bench).await, "begin bob");
    assert_eq!(session.resume().await.unwrap().text, "two");
    assert_eq!(next(&bench).await, "nothing");
}

#[tokio::test]
async fn a_new_message_of_its_own_user_is_work_for_a_run_that_waits() {
    let bench = Bench::writing();
    let session = bench.agent().with(asker()).open();
    session.run("go").await.unwrap();
    session.submit("never mind").await.unwrap();
    assert_eq!(next(&bench).await, "resume user");
    assert_eq!(session.resume().await.unwrap().text, "done");
    assert_eq!(bench.ran.lines(), NOTHING);
}

#[tokio::test]
async fn an_expired_question_is_work_whether_or_not_a_message_waits_behind_it() {
    let bench = Bench::writing();
    let expiry = Some(Duration::from_millis(1));
    let agent = bench
        .agent()
        .limits(|limits| limits.approval_expiry = expiry);
    let session = agent.with(asker()).open();
    let waiting = session.run("go").await.unwrap();
    until(|| waiting.approvals[0].is_expired()).await;
    assert_eq!(next(&bench).await, "resume user");
    let other = session.clone().user(User::new("bob"));
    other.submit("me too").await.unwrap();
    assert_eq!(next(&bench).await, "resume user");
}

#[tokio::test]
async fn a_run_that_lost_its_lease_says_so_and_is_work_but_a_cancelled_one_is_not() {
    let bench = Bench::new([Turn::hang()]);
    let session = bench.agent().open();
    let mut run = session.run("go");
    while run.next().await.unwrap().name() != "step_start" {}
    bench.store.revoke("s").await.unwrap();
    run.cancel();
    let end = ended(run).await;
    assert_eq!(why(&end).0, Outcome::Failed);
    assert_eq!(why(&end).1, ReasonKind::Store);
    assert!(end.reason.unwrap().is_fenced());
    assert_eq!(next(&bench).await, "resume user");
    assert!(session.cancel().await.unwrap());
    assert_eq!(next(&bench).await, "nothing");
}
