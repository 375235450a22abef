//! A command's questions, and what follows its reply.

use std::slice;

use tenon_core::{ApprovalRequest, CommandReply, Decision, Error, Outcome, RunEnd, Session};

use super::{Answer, Begun, Driven, FrontEnd, ask};

/// `None` if the person stopped the command.
type Shown = Option<Result<CommandReply, Error>>;

/// Asks each question of a command that has given `reply`, until it has done its work or waits.
pub(super) async fn go_on(
    front_end: &mut impl FrontEnd,
    session: Session,
    mut reply: Shown,
) -> Result<Begun, Error> {
    loop {
        let Some(given) = reply.transpose()? else {
            return Ok(Begun::Ended(Driven::Stopped));
        };
        let request = match (given.question, given.prompt) {
            (Some(request), _) => *request,
            (None, Some(prompt)) => return Ok(Begun::Run(Box::new(session.run(prompt)))),
            (None, None) => return Ok(Begun::Ended(Driven::Command)),
        };
        match ask(front_end, &session, &request, slice::from_ref(&request)).await {
            Answer::Decided(it) => reply = answer(front_end, &session, &request, it).await,
            Answer::Cancel => {
                session.cancel_command().await?;
                return Ok(Begun::Ended(Driven::Stopped));
            }
            Answer::Later => {
                let mut end = RunEnd::new("", session.id(), Outcome::Waiting, None);
                end.approvals.push(request);
                front_end.finish(&end);
                return Ok(Begun::Ended(Driven::Ran(Box::new(end))));
            }
        }
    }
}

pub(super) async fn answer(
    front_end: &mut impl FrontEnd,
    session: &Session,
    request: &ApprovalRequest,
    decision: Decision,
) -> Shown {
    let rest = request.command.as_ref().map_or("", |it| &it.line);
    let line = format!("{} {rest}", request.name);
    let running = session.answer_command(&request.id, decision);
    front_end.show_command(line.trim_end(), running).await
}

/// The session as the command's own user has it, who may not be the one that answers.
pub(super) fn of(session: &Session, request: &ApprovalRequest) -> Session {
    match &request.command {
        Some(command) => session.clone().options(command.options.clone()),
        None => session.clone(),
    }
}
