//! The front end of `tenon run`, `approve` and `deny`: prints a run, and asks in the terminal.

use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use tenon_agent::{ApprovalRequest, Error, Outcome, RunEnd, Session};
use tenon_runtime::{Answer, FrontEnd, RunEvents, Start};

use crate::{
    args::Approve,
    exit::{Exit, Failure},
    interrupt::Interrupt,
    terminal::{self, Style, ask, calls, printer::Printer, transcript::TICK},
};

/// After this many events, the rest are printed in batches: waking this thread costs more than
/// printing one.
const UNBATCHED_EVENTS: usize = 64;
const BATCH_INTERVAL: Duration = Duration::from_millis(10);

pub struct CommandLine {
    printer: Printer,
    approve: Approve,
    interrupt: Interrupt,
    /// A failure to print does not stop the run. It is reported when the run has ended.
    print_failure: Option<Failure>,
    /// Why the run was left waiting although a question was asked.
    ask_failure: Option<Failure>,
}

impl CommandLine {
    pub fn new(printer: Printer, approve: Approve, interrupt: Interrupt) -> Self {
        Self {
            printer,
            approve,
            interrupt,
            print_failure: None,
            ask_failure: None,
        }
    }

    pub async fn run(
        mut self,
        session: &Session,
        start: Start,
        is_saved: bool,
    ) -> Result<Exit, Failure> {
        let end = tenon_runtime::drive(&mut self, session, start).await?;
        let finished = self.printer.finish(&end);
        self.print_failure.map_or(finished, Err)?;
        if !self.printer.is_json() {
            print_how_to_continue(&end, session.id(), is_saved);
        }
        self.ask_failure.map_or(Ok(end.outcome.into()), Err)
    }
}

impl FrontEnd for CommandLine {
    async fn show(&mut self, events: &mut RunEvents) {
        let interrupt = self.interrupt.clone();
        let cancellation = events.cancellation();
        // A task of its own, since this one may be stuck writing.
        let canceller = tokio::spawn(async move {
            interrupt.triggered().await;
            cancellation.cancel();
        });
        let mut count = 0;
        'run: loop {
            let mut ready = tokio::select! {
                event = events.next() => Some(event),
                () = tokio::time::sleep(TICK), if self.printer.is_live() => {
                    self.printer.tick();
                    continue;
                }
            };
            while let Some(event) = ready {
                let Some(event) = event else { break 'run };
                if self.print_failure.is_none() {
                    self.print_failure = self.printer.show(&event).err();
                }
                count += 1;
                ready = tokio::task::unconstrained(events.next()).now_or_never();
            }
            if count > UNBATCHED_EVENTS {
                tokio::time::sleep(BATCH_INTERVAL).await;
            }
        }
        canceller.abort();
    }

    async fn ask(&mut self, request: &ApprovalRequest, _: &[ApprovalRequest]) -> Answer {
        if self.approve == Approve::None || !terminal::can_ask() {
            return Answer::Later;
        }
        match self.interrupt.or_cancel(ask::approval(request)).await {
            Ok(decision) => decision.map_or(Answer::Later, Answer::Decided),
            Err(interrupted) => {
                self.ask_failure = Some(interrupted);
                Answer::Later
            }
        }
    }

    fn warn(&mut self, error: Error) {
        terminal::warn(error);
    }

    fn fail(&mut self, error: Error) {
        self.ask_failure = Some(error.into());
    }
}

fn print_how_to_continue(end: &RunEnd, session: &str, is_saved: bool) {
    let hint = |text: &str| terminal::note(&Style::DIM.paint(text));
    if !terminal::can_ask() {
        for request in &end.approvals {
            terminal::note(&calls::question(request));
        }
    }
    match end.outcome {
        Outcome::Waiting if !is_saved => {
            hint("The run was not saved, so it cannot be approved later: use --approve.");
        }
        Outcome::Waiting => {
            for request in &end.approvals {
                let call = calls::summary(&request.name, &request.args);
                let id = &request.id;
                hint(&format!(
                    "Waiting: `tenon approve {id}` or `tenon deny {id}` ({call})"
                ));
            }
        }
        Outcome::Cancelled if is_saved => {
            hint(&format!(
                "Cancelled. To go on: tenon run --session {session}"
            ));
        }
        _ => {}
    }
}
