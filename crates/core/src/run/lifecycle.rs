//! Takes a run from wherever its journal stands to an end, and journals that end.

use std::pin::pin;

use tracing::{Instrument, Span, field::Empty};

use super::{Exit, Inbox, Outcome, Outstanding, Reason, ReasonKind, Run, RunEnd, Steps};
use crate::{
    Error, Event, Message, agent_loop,
    call::{self, Closing},
    child::Ancestors,
    hook::{HookFailed, Injector, catch_panic, with_time_limit},
    journal::Record,
    point::Recover,
    trace, turn,
};

/// Whatever happens, every call gets its result and the end is announced.
pub(crate) async fn run_to_end(run: &Run, resumed: bool) -> RunEnd {
    let span = tracing::info_span!(
        "invoke_agent",
        otel.name = format!("invoke_agent {}", run.agent().name()),
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.name = run.agent().name(),
        gen_ai.conversation.id = run.session(),
        traceparent = run
            .options()
            .metadata
            .get(trace::PARENT)
            .and_then(|it| it.as_str()),
        tenon.run.outcome = Empty,
        gen_ai.input.messages = Empty,
        gen_ai.output.messages = Empty,
        "error.type" = Empty,
    );
    let whole = async {
        let end = match begin(run, resumed).await {
            Ok(()) => advance_until_end(run).await,
            Err(error) => end_early(run, Outcome::Failed, Some((&error).into())).await,
        };
        after_end(run, &end).await;
        pass_on_outside_text(run);
        Ancestors::of(run).pass_on_abort(&end);
        end
    };
    let end = whole.instrument(span.clone()).await;
    trace_end(run, &span, &end);
    end
}

fn trace_end(run: &Run, span: &Span, end: &RunEnd) {
    span.record("tenon.run.outcome", tracing::field::display(end.outcome));
    if let (Outcome::Failed, Some(reason)) = (end.outcome, &end.reason) {
        trace::fail(span, reason.kind);
    }
    let input = || trace::messages([&Message::user(run.input())]);
    trace::add_content(span, "gen_ai.input.messages", input);
    let output = || trace::messages([&Message::assistant(end.text.clone())]);
    trace::add_content(span, "gen_ai.output.messages", output);
}

/// A child's answer may repeat whatever it has read.
fn pass_on_outside_text(run: &Run) {
    let parent = Ancestors::of(run).iter().next();
    if let Some(call) = parent.and_then(|parent| parent.call.as_ref())
        && run.transcript().has_outside()
    {
        call.mix_in_outside();
    }
}

/// Ends a run that waits, or whose process died, without going on with it.
pub(crate) async fn end_without_resuming(
    run: &Run,
    outcome: Outcome,
    reason: Option<Reason>,
) -> RunEnd {
    call::close_interrupted(run);
    let end = end_early(run, outcome, reason).await;
    after_end(run, &end).await;
    end
}

async fn begin(run: &Run, resumed: bool) -> Result<(), Error> {
    if resumed {
        run.log(Record::RunResume);
        call::close_interrupted(run);
    } else {
        Inbox(run).admit_messages();
    }
    run.flush().await?;
    run.announce(Event::RunStart {
        id: run.id().to_owned(),
        session: run.session().to_owned(),
        resumed,
    });
    Ok(())
}

async fn advance_until_end(run: &Run) -> RunEnd {
    let inbox = Inbox(run);
    loop {
        let advanced = tokio::select! {
            biased;
            () = inbox.cancelled() => {
                // Boxed, so that runs which are not cancelled hold no room for it.
                Box::pin(turn::keep_stopped_answer(run)).await;
                return end_early(run, Outcome::Cancelled, None).await;
            }
            advanced = advance_past_errors(run) => advanced,
        };
        // Not cancellable, so that the end which is stored is the end which is announced.
        let ended = match advanced {
            Ok(exit) => end_unless_new_work(run, exit).await,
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
        // Pinned here, or `catch_panic` would hold room for the largest future of a run twice.
        let advanced = catch_panic(pin!(agent_loop::advance(run))).await;
        match advanced.unwrap_or_else(|panic| Err(Error::Panic(panic.message))) {
            // A store that failed cannot journal a recovery.
            exit @ (Ok(_) | Err(Error::Stopped(_) | Error::Store(_))) => return exit,
            Err(error) => recover(run, error).await?,
        }
    }
}

async fn recover(run: &Run, error: Error) -> Result<(), Error> {
    if let Some(stop @ Error::Stopped(_)) = run.context.halt.lock().take() {
        return Err(stop);
    }
    let was_asking = Steps(run).is_asking_model();
    Steps(run).set_asking_model(false);
    let mut event = Recover {
        error: (&error).into(),
    };
    let outcome = run.ask(&mut event).await;
    let Some(by) = outcome.resumed_by.filter(|_| !outcome.failed) else {
        return Err(error);
    };
    let limit = run.limits().max_resumes;
    if run.view(|view| view.run.recoveries) >= limit {
        let why = format!("`{by}` resumed the run {limit} times (limits.max_resumes): {error}");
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

/// Stores the end, unless mail has come that gives the run more to do.
async fn end_unless_new_work(run: &Run, exit: Exit) -> Result<Option<RunEnd>, Error> {
    let mut end = match exit {
        Exit::Delivered(end) => *end,
        Exit::Waiting => {
            call::journal_final_args(run);
            run.end(Outcome::Waiting, None)
        }
    };
    call::close_nested(run, &Closing::Cancelled);
    run.flush().await?;
    add_totals(run, &mut end);
    while !Inbox(run).has_new_work() {
        if run.journal().end_unless_mail(&end).await? {
            return Ok(Some(end));
        }
    }
    Ok(None)
}

async fn end_early(run: &Run, outcome: Outcome, reason: Option<Reason>) -> RunEnd {
    Steps(run).set_asking_model(false);
    Outstanding(run).wait().await;
    let closing = match &reason {
        None => Closing::Cancelled,
        Some(reason) if reason.kind == ReasonKind::Superseded => Closing::Superseded,
        Some(reason) => Closing::Aborted(reason.clone()),
    };
    call::close_all(run, &closing);
    let mut end = run.end(outcome, reason);
    add_totals(run, &mut end);
    run.log(Record::RunEnd(Box::new(end.clone())));
    if let Err(error) = run.flush().await
        && outcome != Outcome::Failed
    {
        end.outcome = Outcome::Failed;
        end.reason = Some((&error).into());
    }
    end
}

/// Announces what was held back until the end, and runs the `finally` handlers.
async fn after_end(run: &Run, end: &RunEnd) {
    if run.withholds_text() && !end.text.is_empty() {
        let text = end.text.clone();
        run.announce(Event::Text { text });
    }
    for finally in &run.agent().0.all.finally {
        let from = Injector::new(run, &finally.host);
        let work = async { Ok((finally.handler)(end, &from).await?) };
        if let (Err(fault), _) = with_time_limit(work, run.limits().hook_timeout, &from.clock).await
        {
            run.report(HookFailed::new(
                finally.host.name(),
                "finally",
                fault,
                "skipped",
            ));
        }
    }
    // While a run waits, decisions stay in the inbox until a resume, which checks the guards first.
    if run.view(|view| view.open_run().is_none()) {
        run.journal().apply_mail();
    }
    if let Err(error) = run.flush().await {
        tracing::warn!(%error, "entries after the run's end were not stored");
    }
    for request in &end.approvals {
        run.announce(Event::ApprovalNeeded(Box::new(request.clone())));
    }
}

fn add_totals(run: &Run, end: &mut RunEnd) {
    run.view(|view| {
        end.steps = view.run.steps;
        end.usage = view.run.usage.unwrap_or_default();
        end.approvals = view.approvals();
    });
}
