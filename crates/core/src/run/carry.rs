//! Carries a run from wherever its journal stands to an end, and journals that end.

use std::{pin::pin, sync::atomic::Ordering};

use tracing::Instrument;

use super::{Exit, Outcome, Reason, ReasonKind, Run, RunEnd};
use crate::{
    Error, Event, agent_loop,
    call::{self, Closing},
    hook::{HookFailed, Injector, caught, guarded},
    journal::Record,
    point::{Deliver, Recover},
};

/// Whatever happens, every call gets its result and the end is announced.
pub(crate) async fn carry(run: &Run, resumed: bool) -> RunEnd {
    let span = tracing::info_span!(
        "invoke_agent",
        otel.name = format!("invoke_agent {}", run.agent().name()),
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.name = run.agent().name(),
        gen_ai.conversation.id = run.session(),
    );
    let whole = async {
        let end = match open(run, resumed).await {
            Ok(()) => work(run).await,
            Err(error) => end_early(run, Outcome::Failed, Some((&error).into())).await,
        };
        wind_up(run, &end).await;
        run.pass_abort_up(&end);
        end
    };
    whole.instrument(span).await
}

/// Ends a run that waits, or whose process died, without going on with it.
pub(crate) async fn end_unattended(run: &Run, outcome: Outcome, reason: Option<Reason>) -> RunEnd {
    call::close_interrupted(run);
    let end = end_early(run, outcome, reason).await;
    wind_up(run, &end).await;
    end
}

async fn open(run: &Run, resumed: bool) -> Result<(), Error> {
    if resumed {
        run.log(Record::RunResume);
        call::close_interrupted(run);
    } else {
        run.admit_messages();
    }
    run.flush().await?;
    run.announce(Event::RunStart {
        id: run.id().to_owned(),
        session: run.session().to_owned(),
        resumed,
    });
    Ok(())
}

async fn work(run: &Run) -> RunEnd {
    loop {
        let advanced = tokio::select! {
            biased;
            () = run.cancelled() => return end_early(run, Outcome::Cancelled, None).await,
            advanced = advance_past_errors(run) => advanced,
        };
        // Not cancellable, so that the end which is stored is the end which is told.
        let ended = match advanced {
            Ok(exit) => end_unless_news(run, exit).await,
            Err(error) => Err(error),
        };
        let (outcome, reason) = match ended {
            Ok(Some(end)) => return end,
            Ok(None) => continue,
            Err(Error::Stopped(reason)) => (Outcome::Stopped, reason),
            Err(error) => (Outcome::Failed, (&error).into()),
        };
        return end_early(run, outcome, Some(reason)).await;
    }
}

async fn advance_past_errors(run: &Run) -> Result<Exit, Error> {
    loop {
        // Pinned here, or `caught` would hold room for the largest future of a run twice.
        let advanced = caught(pin!(agent_loop::advance(run))).await;
        match advanced.unwrap_or_else(|panic| Err(Error::Panic(panic.message))) {
            // A store that failed cannot journal a recovery.
            exit @ (Ok(_) | Err(Error::Stopped(_) | Error::Store(_))) => return exit,
            Err(error) => recover(run, error).await?,
        }
    }
}

async fn recover(run: &Run, error: Error) -> Result<(), Error> {
    if let Some(stop @ Error::Stopped(_)) = run.live.halt.lock().take() {
        return Err(stop);
    }
    let was_asking = run.live.asking_model.swap(false, Ordering::Relaxed);
    let mut event = Recover {
        error: (&error).into(),
    };
    let outcome = run.ask(&mut event).await;
    let Some(by) = outcome.resumed_by.filter(|_| !outcome.failed) else {
        return Err(error);
    };
    let most = run.limits().max_resumes;
    if run.view(|view| view.run.recoveries) >= most {
        let why = format!("`{by}` resumed the run {most} times (limits.max_resumes): {error}");
        let reason = Reason::new(ReasonKind::ResumeLimit, why, Some(&by));
        return Err(Error::Stopped(reason));
    }
    if was_asking {
        let reason = event.error.message.clone();
        run.announce(Event::Discard { reason });
    }
    run.log(Record::Recovered { error: event.error });
    call::close_interrupted(run);
    Ok(())
}

async fn end_unless_news(run: &Run, exit: Exit) -> Result<Option<RunEnd>, Error> {
    let mut end = match exit {
        Exit::Delivered(end) => *end,
        Exit::Waiting => {
            call::keep_arguments(run);
            run.end(Outcome::Waiting, None)
        }
    };
    call::close_nested(run, &Closing::Cancelled);
    run.flush().await?;
    run.count_into(&mut end);
    while !run.has_news() {
        if run.live.journal.end_unless_mail(&end).await? {
            return Ok(Some(end));
        }
    }
    Ok(None)
}

async fn end_early(run: &Run, outcome: Outcome, reason: Option<Reason>) -> RunEnd {
    run.set_asking_model(false);
    run.charged().await;
    let closing = match &reason {
        None => Closing::Cancelled,
        Some(reason) if reason.kind == ReasonKind::Superseded => Closing::Superseded,
        Some(reason) => Closing::Aborted(reason.clone()),
    };
    call::close_all(run, &closing);
    let mut end = run.end(outcome, reason);
    run.count_into(&mut end);
    run.log(Record::RunEnd(Box::new(end.clone())));
    if let Err(error) = run.flush().await
        && outcome != Outcome::Failed
    {
        end.outcome = Outcome::Failed;
        end.reason = Some((&error).into());
    }
    end
}

async fn wind_up(run: &Run, end: &RunEnd) {
    if run.is_hooked::<Deliver>() && !end.text.is_empty() {
        let text = end.text.clone();
        run.announce(Event::Text { text });
    }
    for finally in &run.agent().0.all.finally {
        let from = Injector::new(run, &finally.host);
        let work = async { Ok((finally.handler)(end, &from).await?) };
        if let (Err(fault), _) = guarded(work, run.limits().hook_timeout, &from.clock).await {
            run.report(HookFailed::new(
                finally.host.name(),
                "finally",
                fault,
                "skipped",
            ));
        }
    }
    run.take_in_notes();
    if let Err(error) = run.flush().await {
        tracing::warn!(%error, "entries after the run's end were not stored");
    }
    for request in &end.approvals {
        run.announce(Event::ApprovalNeeded(Box::new(request.clone())));
    }
}

impl Run {
    pub(crate) fn end(&self, outcome: Outcome, reason: Option<Reason>) -> RunEnd {
        RunEnd::new(self.id(), self.session(), outcome, reason)
    }

    fn count_into(&self, end: &mut RunEnd) {
        self.view(|view| {
            end.steps = view.run.steps;
            end.usage = view.run.usage.unwrap_or_default();
            end.approvals = view.approvals();
        });
    }

    /// Decisions stay in the inbox until a resume, which checks the guards first.
    fn take_in_notes(&self) {
        if self.view(|view| view.open_run().is_none()) {
            self.take_in_mail();
        }
    }
}
