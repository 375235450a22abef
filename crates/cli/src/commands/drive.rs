//! Shows a run to its end, asking the person at the terminal whenever it waits.

use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use tenon_agent::{Error, Outcome, RunEnd, RunHandle, Session};

use crate::{
    args::Approve,
    exit::{Exit, Failure},
    interrupt::Interrupt,
    terminal::{self, Style, ask, calls, viewer::Viewer},
};

/// Past this many events, a run's are shown in batches: waking this thread costs more than showing one.
const PROMPT_EVENTS: usize = 64;
const BATCH: Duration = Duration::from_millis(10);

pub struct Drive {
    pub session: Session,
    pub approve: Approve,
    pub json: bool,
    pub is_saved: bool,
    pub interrupt: Interrupt,
}

impl Drive {
    pub async fn to_the_end(&self, mut run: RunHandle) -> Result<Exit, Failure> {
        let mut viewer = Viewer::new(self.json);
        loop {
            let (end, shown) = self.show(run, &mut viewer).await?;
            let answered = self.ask(&end).await;
            if matches!(answered, Ok(true)) {
                run = self.session.resume();
                continue;
            }
            shown.and(viewer.finish(&end))?;
            self.say_how_to_go_on(&end);
            return answered.map(|_| end.outcome.into());
        }
    }

    /// A viewer that cannot write changes nothing in the run: its failure is given with the end.
    async fn show(
        &self,
        mut run: RunHandle,
        viewer: &mut Viewer,
    ) -> Result<(RunEnd, Result<(), Failure>), Failure> {
        let interrupt = self.interrupt.clone();
        let cancellation = run.cancellation();
        // A task of its own, since this one may be stuck writing.
        let canceller = tokio::spawn(async move {
            interrupt.came().await;
            cancellation.cancel();
        });
        let mut shown = Ok(());
        let mut count = 0;
        'run: loop {
            let mut next = tokio::select! {
                event = run.next() => Some(event),
                () = tokio::time::sleep(terminal::transcript::TICK), if viewer.is_live() => {
                    viewer.tick();
                    continue;
                }
            };
            while let Some(event) = next {
                let Some(event) = event else { break 'run };
                shown = shown.and_then(|()| viewer.show(&event));
                count += 1;
                next = tokio::task::unconstrained(run.next()).now_or_never();
            }
            if count > PROMPT_EVENTS {
                tokio::time::sleep(BATCH).await;
            }
        }
        let ended = run.await;
        canceller.abort();
        match ended {
            Ok(end) => Ok((end, shown)),
            Err(Error::Failed(end)) => Ok((*end, shown)),
            Err(error) => Err(error.into()),
        }
    }

    /// Says whether all that the run waits for is now answered.
    async fn ask(&self, end: &RunEnd) -> Result<bool, Failure> {
        if end.approvals.is_empty() || self.approve == Approve::None || !terminal::is_attended() {
            return Ok(false);
        }
        for request in &end.approvals {
            let Some(decision) = self.interrupt.unless(ask::approval(request)).await? else {
                return Ok(false);
            };
            match self.session.decide(&request.id, decision).await {
                // It expired, or was answered elsewhere: the resume finds out which.
                Err(error @ Error::NoSuchApproval(_)) => terminal::warn(error),
                decided => decided?,
            }
        }
        Ok(true)
    }

    fn say_how_to_go_on(&self, end: &RunEnd) {
        let hint = |text: &str| terminal::note(&Style::Dim.paint(text));
        let id = self.session.id();
        if !self.json && !terminal::is_attended() {
            end.approvals
                .iter()
                .for_each(|request| terminal::note(&calls::question(request)));
        }
        match end.outcome {
            _ if self.json => {}
            Outcome::Waiting if !self.is_saved => {
                hint("The run was not saved, so it cannot be approved later: use --approve.");
            }
            Outcome::Waiting => end.approvals.iter().for_each(|request| {
                let call = calls::summary(&request.name, &request.args);
                let id = &request.id;
                hint(&format!(
                    "Waiting: `tenon approve {id}` or `tenon deny {id}` ({call})"
                ));
            }),
            Outcome::Cancelled if self.is_saved => {
                hint(&format!("Cancelled. To go on: tenon run --session {id}"));
            }
            _ => {}
        }
    }
}
