//! The front end of `tenon run`, `approve` and `deny`: prints a run, and asks in the terminal.

use std::time::{Duration, Instant};

use futures_util::{FutureExt, StreamExt};
use tenon_agent::{ApprovalRequest, CommandReply, Error, Outcome, RunEnd, Session};
use tenon_runtime::{Answer, Driven, FrontEnd, RunEvents, RunningCommand, Start};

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
    session: Session,
    printer: Printer,
    approve: Approve,
    interrupt: Interrupt,
    /// A failure to print does not stop the run. It is reported when the run has ended.
    print_failure: Option<Failure>,
    /// Why the run was left waiting although a question was asked.
    ask_failure: Option<Failure>,
}

impl CommandLine {
    pub fn new(session: Session, printer: Printer, approve: Approve, interrupt: Interrupt) -> Self {
        Self {
            session,
            printer,
            approve,
            interrupt,
            print_failure: None,
            ask_failure: None,
        }
    }

    pub async fn run(mut self, start: Start, is_saved: bool) -> Result<Exit, Failure> {
        let began = Instant::now();
        let driven = tenon_runtime::drive(&mut self, start).await?;
        terminal::ring_if_long(began);
        self.print_failure.map_or(Ok(()), Err)?;
        let exit = match driven {
            Driven::Ran(end) => {
                if !self.printer.is_json() {
                    print_how_to_continue(&end, &self.printer, self.session.id(), is_saved);
                }
                end.outcome.into()
            }
            Driven::Command => Exit::Done,
            Driven::Stopped => Outcome::Cancelled.into(),
        };
        self.ask_failure.map_or(Ok(exit), Err)
    }

    fn keep_first_failure(&mut self, printed: Result<(), Failure>) {
        if self.print_failure.is_none() {
            self.print_failure = printed.err();
        }
    }
}

impl FrontEnd for CommandLine {
    /// The agent was built for this one command, so there is nothing to reload.
    async fn load_session(&mut self) -> Option<Session> {
        Some(self.session.clone())
    }

    async fn show_command(
        &mut self,
        _: &str,
        command: RunningCommand<'_>,
    ) -> Option<Result<CommandReply, Error>> {
        let reply = self.interrupt.or_cancel(command).await.ok()?;
        if let Ok(reply) = &reply {
            let printed = self.printer.show_reply(reply);
            self.keep_first_failure(printed);
        }
        Some(reply)
    }

    fn finish(&mut self, end: &RunEnd) -> bool {
        let printed = self.printer.finish(end);
        self.keep_first_failure(printed);
        false
    }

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

fn print_how_to_continue(end: &RunEnd, printer: &Printer, session: &str, is_saved: bool) {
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
                let call = printer.summary(&request.name, &request.args);
                let id = &request.id;
                hint(&match request.question {
                    Some(_) => format!("Waiting: `tenon answer {id} TEXT` or `tenon deny {id}`"),
                    None => format!("Waiting: `tenon approve {id}` or `tenon deny {id}` ({call})"),
                });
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
