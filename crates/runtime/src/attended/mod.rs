//! Commands, runs and questions, for a front end that has one session and its person at hand.

mod command;
mod events;
mod front_end;

pub use events::RunEvents;
pub use front_end::{Answer, FrontEnd, RunningCommand};
use tenon_core::{
    ApprovalRequest, CommandReply, Decision, Error, Outcome, RunEnd, RunHandle, Session,
    UserMessage,
};

/// What sets a session going.
#[derive(Debug)]
#[non_exhaustive]
pub enum Start {
    /// What the person typed: an extension's command if it names one, and else a message.
    Typed(String),
    /// A new message.
    Message(UserMessage),
    /// Whatever the session has left to do.
    Resume,
    /// The answer to the approval or the question with this id.
    Decision(String, Decision),
}

/// What came of a [`Start`].
#[derive(Debug)]
pub enum Driven {
    /// The last run ended so. That may be a failure, or a wait for an answer that was not given.
    Ran(Box<RunEnd>),
    /// A command did its work, and began no run.
    Command,
    /// The person stopped it before any run began.
    Stopped,
}

/// What a [`Start`] leads to, once any command has had its turn.
enum Begun {
    Run(Box<RunHandle>),
    Ended(Driven),
}

/// The name of the command in `text`, and the rest. A message may begin with a path, such as
/// `/etc/hosts`.
pub fn parse_command(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('/')?;
    let (name, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (!name.is_empty() && !name.contains('/')).then_some((name, rest.trim()))
}

/// Does what `start` asks, and then the messages that were queued meanwhile.
///
/// `Err` means that a command failed, or that a run could not start.
pub async fn drive(front_end: &mut impl FrontEnd, start: Start) -> Result<Driven, Error> {
    let Some(mut session) = front_end.load_session().await else {
        return Ok(Driven::Stopped);
    };
    let mut run = match begin(front_end, &session, start).await? {
        Begun::Run(run) => *run,
        Begun::Ended(driven) => return Ok(driven),
    };
    loop {
        let end = attend(front_end, &session, run).await?;
        let has_sent_more = front_end.finish(&end) && end.outcome != Outcome::Waiting;
        if has_sent_more
            && session.has_messages().await?
            && let Some(current) = front_end.load_session().await
        {
            session = current;
            run = session.resume();
        } else {
            return Ok(Driven::Ran(Box::new(end)));
        }
    }
}

async fn begin(
    front_end: &mut impl FrontEnd,
    session: &Session,
    start: Start,
) -> Result<Begun, Error> {
    let run = match start {
        Start::Typed(text) => match parse_command(&text) {
            Some((name, rest)) if session.agent().has_command(name) => {
                let reply = front_end.show_command(&text, session.command(name, rest));
                let reply = reply.await;
                return command::go_on(front_end, session.clone(), reply).await;
            }
            _ => session.run(text),
        },
        Start::Message(message) => session.run(message),
        Start::Resume => {
            let question = session.command_question().await?;
            match question.filter(|request| !request.is_expired()) {
                Some(request) => {
                    let session = command::of(session, &request);
                    let mut reply = CommandReply::default();
                    reply.question = Some(Box::new(request));
                    return command::go_on(front_end, session, Some(Ok(reply))).await;
                }
                None => session.resume(),
            }
        }
        Start::Decision(approval, decision) => {
            let question = session.command_question().await?;
            if let Some(request) = question.filter(|request| request.id == approval) {
                let reply = command::answer(front_end, session, &request, decision).await;
                return command::go_on(front_end, command::of(session, &request), reply).await;
            }
            session.decide(&approval, decision).await?;
            session.resume()
        }
    };
    Ok(Begun::Run(Box::new(run)))
}

/// Shows, asks and resumes, until the run ends or waits for an answer that is not given.
async fn attend(
    front_end: &mut impl FrontEnd,
    session: &Session,
    mut run: RunHandle,
) -> Result<RunEnd, Error> {
    loop {
        let mut events = RunEvents::new(run);
        front_end.show(&mut events).await;
        let mut end = events.ended().await?;
        match ask_all(front_end, session, &mut end).await {
            Ok(true) => run = session.resume(),
            Ok(false) => return Ok(end),
            Err(error) => {
                front_end.fail(error);
                return Ok(end);
            }
        }
    }
}

/// Says whether the run had questions, and can now go on.
async fn ask_all(
    front_end: &mut impl FrontEnd,
    session: &Session,
    end: &mut RunEnd,
) -> Result<bool, Error> {
    for request in &end.approvals {
        match ask(front_end, session, request, &end.approvals).await {
            Answer::Decided(decision) => match session.decide(&request.id, decision).await {
                // The resume finds out whether it expired or was answered.
                Err(error @ Error::NoSuchApproval(_)) => front_end.warn(error),
                decided => decided?,
            },
            Answer::Later => return Ok(false),
            Answer::Cancel => {
                session.cancel().await?;
                end.outcome = Outcome::Cancelled;
                return Ok(false);
            }
        }
    }
    Ok(!end.approvals.is_empty())
}

/// Asks again for as long as what is typed cannot be taken.
async fn ask(
    front_end: &mut impl FrontEnd,
    session: &Session,
    request: &ApprovalRequest,
    all: &[ApprovalRequest],
) -> Answer {
    loop {
        let answer = front_end.ask(request, all).await;
        match &answer {
            Answer::Decided(decision) if decision.answer.is_some() => {
                match session.check_answer(request, decision) {
                    Ok(()) => return answer,
                    Err(error) => front_end.warn(error),
                }
            }
            _ => return answer,
        }
    }
}
