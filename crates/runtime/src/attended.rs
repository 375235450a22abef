//! Show, ask, decide and resume, for a front end that has one session and its person at hand.

use std::{
    pin::Pin,
    task::{Context, Poll},
};

use futures_util::{Stream, StreamExt};
use tenon_core::{
    ApprovalRequest, CancellationToken, Decision, Error, Outcome, RunEnd, RunHandle, Session,
    UserMessage,
};

use crate::Event;

/// What sets a session going.
#[derive(Debug)]
#[non_exhaustive]
pub enum Start {
    /// A new message.
    Message(UserMessage),
    /// Whatever the session has left to do.
    Resume,
    /// The answer to the approval with this id.
    Decision(String, Decision),
}

/// What a person makes of a call that waits.
#[derive(Debug)]
#[non_exhaustive]
pub enum Answer {
    /// They allow it or refuse it.
    Decided(Decision),
    /// Nobody answers now, so the run goes on waiting.
    Later,
    /// They want the run cancelled.
    Cancel,
}

/// The adapter between [`drive`] and a terminal or an editor.
pub trait FrontEnd {
    /// Shows one run's events. If it returns before they end, the run goes on unseen.
    fn show(&mut self, events: &mut RunEvents) -> impl Future<Output = ()>;

    /// Asks about `request`. It is one of `all` that the run waits for, which come in order.
    fn ask(
        &mut self,
        request: &ApprovalRequest,
        all: &[ApprovalRequest],
    ) -> impl Future<Output = Answer>;

    /// An answer came too late: the question had expired, or was answered elsewhere.
    fn warn(&mut self, error: Error);

    /// An answer could not be stored, so the run goes on waiting.
    fn fail(&mut self, error: Error);
}

/// The events of a run in this process, straight from the run. Nothing is read back from the store,
/// so `message`, `step_end` and `decided` are not among them.
pub struct RunEvents(RunHandle);

impl RunEvents {
    /// Cancels the run. Its events go on until its end.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Cancels the run from another task.
    pub fn cancellation(&self) -> CancellationToken {
        self.0.cancellation()
    }
}

impl Stream for RunEvents {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        let event = std::task::ready!(self.0.poll_next_unpin(context));
        Poll::Ready(event.map(Event::from))
    }
}

/// Runs `session` until its run ends, or waits for an answer that `front_end` does not give.
///
/// A run that failed is `Ok`, with that outcome. `Err` means that it could not start.
pub async fn drive(
    front_end: &mut impl FrontEnd,
    session: &Session,
    start: Start,
) -> Result<RunEnd, Error> {
    let mut run = match start {
        Start::Message(message) => session.run(message),
        Start::Resume => session.resume(),
        Start::Decision(approval, decision) => {
            session.decide(&approval, decision).await?;
            session.resume()
        }
    };
    loop {
        let mut events = RunEvents(run);
        front_end.show(&mut events).await;
        let mut end = events.0.ended().await?;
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
        match front_end.ask(request, &end.approvals).await {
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
