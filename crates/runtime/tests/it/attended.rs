//! A front end with its person at hand.

use std::collections::VecDeque;

use futures_util::StreamExt;
use serde_json::{Value, json};
use tenon_core::{ApprovalRequest, Decision, Error, Outcome, Session, model::ModelErrorKind};
use tenon_runtime::{Answer, Event, FrontEnd, RunEvents, Start, drive};

use crate::rig::*;

#[derive(Default)]
struct Person {
    answers: VecDeque<Answer>,
    /// Where somebody else approves each call, while this person is being asked.
    rival: Option<Session>,
    seen: Vec<Value>,
    warnings: Vec<Error>,
}

impl Person {
    fn answering(answers: impl IntoIterator<Item = Answer>) -> Self {
        Self {
            answers: answers.into_iter().collect(),
            ..Self::default()
        }
    }
}

impl FrontEnd for Person {
    async fn show(&mut self, events: &mut RunEvents) {
        while let Some(event) = events.next().await {
            self.seen.push(json!(event));
        }
    }

    async fn ask(&mut self, request: &ApprovalRequest, _: &[ApprovalRequest]) -> Answer {
        if let Some(rival) = &self.rival {
            let decision = Decision::approve("bob");
            rival.decide(&request.id, decision).await.unwrap();
        }
        self.answers.pop_front().unwrap()
    }

    fn warn(&mut self, error: Error) {
        self.warnings.push(error);
    }

    fn fail(&mut self, error: Error) {
        panic!("{error}");
    }
}

fn go() -> Start {
    Start::Message("Go".into())
}

fn yes() -> Answer {
    Answer::Decided(Decision::approve("ann"))
}

fn session(replies: impl IntoIterator<Item = Reply>) -> Session {
    agent(replies).build().unwrap().session("s")
}

#[tokio::test]
async fn every_question_is_asked_and_the_run_is_resumed_to_its_end() {
    let session = session([deploy().and(deploy()), Reply::text("Live.")]);
    let mut person = Person::answering([yes(), Answer::Decided(Decision::deny("ann"))]);
    let end = drive(&mut person, &session, go()).await.unwrap();
    assert_eq!(end.text, "Live.");
    let results = person.seen.iter().filter(|it| it["type"] == "tool_result");
    let statuses: Vec<_> = results.map(|it| &it["status"]).collect();
    assert_eq!(statuses, ["denied", "ran"]);
}

#[tokio::test]
async fn a_question_left_for_later_is_answered_by_a_later_start() {
    let session = session([deploy(), Reply::text("Live.")]);
    let mut person = Person::answering([Answer::Later]);
    let end = drive(&mut person, &session, go()).await.unwrap();
    assert_eq!(end.outcome, Outcome::Waiting);
    let start = Start::Decision(end.approvals[0].id.clone(), Decision::approve("ann"));
    let end = drive(&mut person, &session, start).await.unwrap();
    assert_eq!(end.text, "Live.");
}

#[tokio::test]
async fn cancelling_at_a_question_ends_the_run() {
    let session = session([deploy()]);
    let mut person = Person::answering([Answer::Cancel]);
    let end = drive(&mut person, &session, go()).await.unwrap();
    assert_eq!(end.outcome, Outcome::Cancelled);
    assert!(!session.cancel().await.unwrap());
}

#[tokio::test]
async fn an_answer_that_comes_second_is_a_warning_and_the_run_goes_on() {
    let session = session([deploy(), Reply::text("Live.")]);
    let mut person = Person::answering([yes()]);
    person.rival = Some(session.clone());
    let end = drive(&mut person, &session, go()).await.unwrap();
    assert_eq!(end.text, "Live.");
    assert!(matches!(person.warnings[..], [Error::NoSuchApproval(_)]));
}

#[tokio::test]
async fn a_failed_run_has_an_end_and_one_that_cannot_start_has_none() {
    let session = session([Reply::error(ModelErrorKind::Auth, "no key")]);
    let mut person = Person::default();
    let unstarted = drive(&mut person, &session, Start::Resume).await;
    assert!(matches!(unstarted, Err(Error::NothingToResume(_))));
    let end = drive(&mut person, &session, go()).await.unwrap();
    assert_eq!(end.outcome, Outcome::Failed);
}

#[tokio::test]
async fn a_runs_events_keep_their_json() {
    let session = session([
        Reply::thinking("Hm.").and(deploy()),
        Reply::text("Live.").and(Reply::usage(3, 1)),
    ]);
    let mut events: Vec<_> = session.run("Go").collect().await;
    let Some(tenon_core::Event::RunEnd(end)) = events.last() else {
        panic!("{events:?}")
    };
    let deciding = session.decide(&end.approvals[0].id, Decision::approve("ann"));
    deciding.await.unwrap();
    events.extend(session.resume().collect::<Vec<_>>().await);
    events.push(tenon_core::Event::Loaded);
    for event in events {
        let own = serde_json::to_string(&event).unwrap();
        assert_eq!(serde_json::to_string(&Event::from(event)).unwrap(), own);
    }
}
