//! A front end with its person at hand.

use std::collections::VecDeque;

use futures_util::StreamExt;
use serde_json::{Value, json};
use tenon_core::{
    ApprovalRequest, BoxError, CommandReply, Decision, Error, Extension, Installer, Outcome,
    RunEnd, Session, model::ModelErrorKind,
};
use tenon_runtime::{Answer, Driven, Event, FrontEnd, RunEvents, RunningCommand, Start, drive};

use crate::rig::*;

#[derive(Default)]
struct Person {
    answers: VecDeque<Answer>,
    /// Where somebody else approves each call, while this person is being asked.
    rival: Option<Session>,
    seen: Vec<Value>,
    warnings: Vec<Error>,
    session: Option<Session>,
    loads: usize,
    /// Sent as the first run ends.
    follow_up: Option<&'static str>,
    has_sent: bool,
}

impl Person {
    fn answering(answers: impl IntoIterator<Item = Answer>) -> Self {
        Self {
            answers: answers.into_iter().collect(),
            ..Self::default()
        }
    }

    async fn drive(&mut self, session: &Session, start: Start) -> Result<Driven, Error> {
        self.session = Some(session.clone());
        drive(self, start).await
    }

    async fn run(&mut self, session: &Session, start: Start) -> RunEnd {
        match self.drive(session, start).await.unwrap() {
            Driven::Ran(end) => *end,
            other => panic!("{other:?}"),
        }
    }

    fn saw(&self, kind: &str, field: &str) -> Vec<Value> {
        let events = self.seen.iter().filter(|event| event["type"] == kind);
        events.map(|event| event[field].clone()).collect()
    }
}

impl FrontEnd for Person {
    async fn load_session(&mut self) -> Option<Session> {
        self.loads += 1;
        self.session.clone()
    }

    async fn show_command(
        &mut self,
        _: &str,
        command: RunningCommand<'_>,
    ) -> Option<Result<CommandReply, Error>> {
        let reply = command.await;
        self.seen
            .push(json!({ "type": "reply", "text": reply.as_ref().unwrap().text }));
        Some(reply)
    }

    fn finish(&mut self, _: &RunEnd) -> bool {
        std::mem::take(&mut self.has_sent)
    }

    async fn show(&mut self, events: &mut RunEvents) {
        while let Some(event) = events.next().await {
            self.seen.push(json!(event));
        }
        if let Some(text) = self.follow_up.take() {
            self.session.as_ref().unwrap().submit(text).await.unwrap();
            self.has_sent = true;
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
    let end = person.run(&session, go()).await;
    assert_eq!(end.text, "Live.");
    let results = person.seen.iter().filter(|it| it["type"] == "tool_result");
    let statuses: Vec<_> = results.map(|it| &it["status"]).collect();
    assert_eq!(statuses, ["denied", "ran"]);
}

#[tokio::test]
async fn a_question_left_for_later_is_answered_by_a_later_start() {
    let session = session([deploy(), Reply::text("Live.")]);
    let mut person = Person::answering([Answer::Later]);
    let end = person.run(&session, go()).await;
    assert_eq!(end.outcome, Outcome::Waiting);
    let start = Start::Decision(end.approvals[0].id.clone(), Decision::approve("ann"));
    let end = person.run(&session, start).await;
    assert_eq!(end.text, "Live.");
}

#[tokio::test]
async fn cancelling_at_a_question_ends_the_run() {
    let session = session([deploy()]);
    let mut person = Person::answering([Answer::Cancel]);
    let end = person.run(&session, go()).await;
    assert_eq!(end.outcome, Outcome::Cancelled);
    assert!(!session.cancel().await.unwrap());
}

#[tokio::test]
async fn an_answer_that_comes_second_is_a_warning_and_the_run_goes_on() {
    let session = session([deploy(), Reply::text("Live.")]);
    let mut person = Person::answering([yes()]);
    person.rival = Some(session.clone());
    let end = person.run(&session, go()).await;
    assert_eq!(end.text, "Live.");
    assert!(matches!(person.warnings[..], [Error::NoSuchApproval(_)]));
}

#[tokio::test]
async fn a_failed_run_has_an_end_and_one_that_cannot_start_has_none() {
    let session = session([Reply::error(ModelErrorKind::Auth, "no key")]);
    let mut person = Person::default();
    let unstarted = person.drive(&session, Start::Resume).await;
    assert!(matches!(unstarted, Err(Error::NothingToResume(_))));
    let end = person.run(&session, go()).await;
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

#[tokio::test]
async fn messages_decisions_and_the_ends_of_steps_come_in_their_places() {
    let session = session([deploy(), Reply::text("Live.")]);
    let mut person = Person::answering([yes()]);
    person.run(&session, go()).await;
    let kinds = person
        .seen
        .iter()
        .map(|event| event["type"].as_str().unwrap());
    let wanted = [
        "message",
        "step_start",
        "step_end",
        "decided",
        "tool_result",
        "text",
    ];
    let kinds: Vec<_> = kinds.filter(|kind| wanted.contains(kind)).collect();
    let expected = "message step_start step_end decided tool_result step_start text step_end";
    assert_eq!(kinds.join(" "), expected);
    assert_eq!(person.saw("message", "text"), ["Go"]);
    assert_eq!(person.saw("step_end", "step"), [1, 2]);
    assert_eq!(person.saw("decided", "by"), ["ann"]);
}

#[tokio::test]
async fn a_message_that_a_run_did_not_read_gets_its_own_after_a_reload() {
    let session = session([Reply::text("One."), Reply::text("Two.")]);
    let mut person = Person {
        follow_up: Some("More"),
        ..Person::default()
    };
    assert_eq!(person.run(&session, go()).await.text, "Two.");
    assert_eq!(person.loads, 2);
}

struct Commands;

impl Extension for Commands {
    fn name(&self) -> &str {
        "commands"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        ext.command("shout", "Shouts", async |line: String| {
            Ok(line.to_uppercase())
        });
        ext.command("review", "Reviews", async |line: String| {
            Ok(CommandReply::prompt(format!("Review {line}")))
        });
        Ok(())
    }
}

#[tokio::test]
async fn a_typed_line_is_a_command_if_an_extension_has_it() {
    let agent = agent([Reply::text("Fine."), Reply::text("A file.")]).with(Commands);
    let session = agent.build().unwrap().session("s");
    let typed = |line: &str| Start::Typed(line.into());
    let mut person = Person::default();
    let driven = person.drive(&session, typed("/shout hi")).await.unwrap();
    assert!(matches!(driven, Driven::Command));
    assert_eq!(person.saw("reply", "text"), ["HI"]);
    person.run(&session, typed("/review a.rs")).await;
    person.run(&session, typed("/etc is what?")).await;
    assert_eq!(
        person.saw("message", "text"),
        ["Review a.rs", "/etc is what?"]
    );
}

#[tokio::test]
async fn a_commands_question_is_asked_again_until_it_is_answered_and_may_be_left_for_later() {
    let agent = agent([Reply::text("Shipped.")]).install(|ext| {
        ext.command("ship", "", async |_: String, run: tenon_core::Run| {
            let place = run.choose("Where?", &["dev", "prod"]).await?;
            Ok(CommandReply::prompt(format!(
                "Ship to {}.",
                place.unwrap_or_default()
            )))
        });
    });
    let session = agent.build().unwrap().session("s");
    let wrong = Answer::Decided(Decision::answer("ann", "moon"));
    let mut person = Person::answering([wrong, Answer::Later]);
    let end = person.run(&session, Start::Typed("/ship".into())).await;
    assert_eq!(end.outcome, Outcome::Waiting);
    assert_eq!(person.warnings.len(), 1);
    let start = Start::Decision(end.approvals[0].id.clone(), Decision::answer("ann", "prod"));
    assert_eq!(person.run(&session, start).await.text, "Shipped.");
    assert_eq!(person.saw("message", "text"), ["Ship to prod."]);
}
