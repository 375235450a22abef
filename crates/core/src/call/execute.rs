//! Runs a cleared call, between `tool_run` and `tool_output`.

use std::time::Duration;

use tokio::time::Instant;
use tracing::{Instrument, Span, field::Empty};

use super::{Clearance, Pending, Refusal, approve::announce_preview, settle};
use crate::{
    CallStatus, Error, Output, Run, Suspend, ToolResult, clock,
    hook::{Fault, HookFailed, catch_panic},
    journal::Record,
    message::check_content,
    point::{ToolOutput, ToolRun},
    run::Asker,
    tool::LoadedTool,
    trace,
};

/// What came of a call. It is journaled in a separate step, so that results stand in call order.
pub(crate) struct Finished {
    call: Pending,
    end: End,
}

enum End {
    Settled,
    Suspended(Suspend),
    Ran {
        output: Output,
        withheld_by: Option<String>,
        took: Option<Duration>,
    },
}

pub(crate) async fn execute(run: &Run, mut call: Pending) -> Result<Finished, Error> {
    let span = tracing::info_span!(
        "execute_tool",
        otel.name = format!("execute_tool {}", call.call.name),
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = call.call.name,
        gen_ai.tool.call.id = call.call.id,
        gen_ai.tool.call.arguments = Empty,
        gen_ai.tool.call.result = Empty,
        "error.type" = Empty,
    );
    let arguments = || call.shown_args(run).to_string();
    trace::add_content(&span, "gen_ai.tool.call.arguments", arguments);
    let end = match (&call.clearance, &call.tool) {
        (Clearance::Cleared(_), Ok(tool)) => {
            let run = call.within(run);
            execute_with_hooks(&run, &call, tool)
                .instrument(span.clone())
                .await?
        }
        _ => Ok(End::Settled),
    };
    // Refused at once: if a parallel call's failure dropped this one, `recover` would give the call another chance.
    let end = end.unwrap_or_else(|refusal| {
        call.refuse(run, refusal);
        End::Settled
    });
    trace_result(run, &span, &end);
    Ok(Finished { call, end })
}

fn trace_result(run: &Run, span: &Span, end: &End) {
    if let End::Ran { output, .. } = end {
        let result = || run.mask(&output.content.text()).into_owned();
        trace::add_content(span, "gen_ai.tool.call.result", result);
        if output.is_error {
            trace::fail(span, "tool_error");
        }
    }
}

async fn execute_with_hooks(
    run: &Run,
    call: &Pending,
    tool: &LoadedTool,
) -> Result<Result<End, Refusal>, Error> {
    if let Some(source) = tool.spec.profile.result_source()
        && call.scope.source().is_none()
    {
        call.scope.set_source(source);
    }
    let mut stand_in = None;
    if run.is_hooked::<ToolRun>() {
        let mut event = ToolRun {
            id: call.call.id.clone(),
            name: call.call.name.clone(),
            args: call.args.clone(),
            read_only: call.read_only,
        };
        let outcome = run.ask(&mut event).await;
        if let Some(failure) = outcome.failure {
            return Ok(Err((&failure).into()));
        }
        stand_in = outcome.result;
    }
    let (output, took) = match stand_in {
        Some(output) => (output, None),
        None => {
            run.check_halt()?;
            let preview = match announce_preview(run, call).await {
                Ok(preview) => preview,
                Err(refusal) => return Ok(Err(refusal)),
            };
            if !call.read_only {
                mark_started(run, call, preview).await?;
            }
            let started = Instant::now();
            match run_tool(run, call, tool).await {
                Ok(output) => (output, Some(started.elapsed())),
                Err(suspend) => return Ok(Ok(End::Suspended(suspend))),
            }
        }
    };
    let (output, withheld_by) = filter_output(run, call, output).await;
    Ok(Ok(End::Ran {
        output,
        withheld_by,
        took,
    }))
}

/// A read-only tool that led to this call has side effects after all, so it is marked too.
async fn mark_started(run: &Run, call: &Pending, mut preview: Option<String>) -> Result<(), Error> {
    for id in call.scope.callers().chain([call.call.id.as_str()]) {
        if run.view(|view| view.open_call(id).is_some_and(|open| !open.started)) {
            let preview = preview.take_if(|_| id == call.call.id);
            let call = id.to_owned();
            run.log(Record::CallStarted { call, preview });
        }
    }
    run.flush().await?;
    run.count_side_effect();
    Ok(())
}

async fn run_tool(run: &Run, call: &Pending, offered: &LoadedTool) -> Result<Output, Suspend> {
    call.scope.set_running(true);
    let asking = run.asking_as(Asker::Tool(offered.host.clone()), call.can_wait(run));
    let handle = asking.for_extension(&offered.host);
    let returned =
        catch_panic(async { offered.tool.execute(call.args.clone(), handle).await }).await;
    call.scope.end_progress(run).await;
    if asking.journal_questions().is_some() {
        // What it kept at an earlier suspension stays.
        let kept = run.view(|view| view.open_call(&call.call.id)?.suspended.clone());
        let (state, approvals) = kept.unwrap_or_default();
        return Err(Suspend { state, approvals });
    }
    let why = match returned {
        Ok(Ok(output)) => match check_content(output.content.parts()) {
            Ok(()) => return Ok(output),
            Err(why) => format!("The tool's result is not valid: {why}."),
        },
        Ok(Err(error)) => match error.downcast::<Suspend>() {
            Ok(_) if call.caller.is_some() => {
                "The tool needs a person, and a nested call cannot wait for one.".into()
            }
            Ok(suspend) if asks_anything_new(run, call, &suspend) => return Err(*suspend),
            Ok(_) => "The tool suspended itself with nothing to wait for.".into(),
            Err(error) => Fault::from(error).message,
        },
        Err(panic) => {
            let message = format!("The tool panicked: {}", panic.message);
            // The panic's message may quote what `tool_output` would hide, so only the result has it.
            let fault = Fault::new(panic.kind, format!("in the tool `{}`", call.call.name));
            let mut failure = HookFailed::new(offered.host.name(), "tool", fault, "error result");
            failure.call = Some(call.call.id.clone());
            run.report(failure);
            message
        }
    };
    Ok(Output::error(why))
}

fn asks_anything_new(run: &Run, call: &Pending, suspend: &Suspend) -> bool {
    run.view(|view| {
        let open = view.open_call(&call.call.id);
        let is_new = |id| open.is_some_and(|open| open.decision(id).is_none());
        suspend.approvals.iter().any(|asked| is_new(&asked.id))
    })
}

async fn filter_output(run: &Run, call: &Pending, output: Output) -> (Output, Option<String>) {
    if !run.is_hooked::<ToolOutput>() {
        return (output, None);
    }
    let mut event = ToolOutput {
        id: call.call.id.clone(),
        name: call.call.name.clone(),
        args: call.args.clone(),
        read_only: call.read_only,
        profile: call.profile(),
        content: output.content,
        is_error: output.is_error,
        source: call.scope.source(),
    };
    let outcome = run.ask(&mut event).await;
    if let Some(reason) = outcome.abort {
        run.halt(Error::Stopped(reason));
    }
    let output = Output {
        content: event.content,
        is_error: event.is_error,
    };
    (output, outcome.withheld_by)
}

impl Finished {
    /// Gives the call's result, unless its tool suspended itself.
    pub fn journal(self, run: &Run) -> Option<ToolResult> {
        let Self { call, end } = self;
        match end {
            End::Settled => {}
            End::Suspended(Suspend {
                state,
                mut approvals,
            }) => {
                // A sub-agent's questions are answered here, where the person is.
                approvals
                    .iter_mut()
                    .for_each(|asked| run.session().clone_into(&mut asked.session));
                run.log(Record::CallSuspended {
                    call: call.call.id,
                    state,
                    approvals,
                });
                return None;
            }
            End::Ran {
                output,
                withheld_by,
                took,
            } => {
                let mut result = ToolResult::new(&call.call, output.content);
                result.is_error = output.is_error;
                result.source = call.scope.source();
                if withheld_by.is_some() {
                    result.status = CallStatus::Withheld;
                }
                settle(run, result.clone(), withheld_by, took.map(clock::micros));
                return Some(result);
            }
        }
        match call.clearance {
            Clearance::Refused(result) => Some(*result),
            _ => None,
        }
    }
}
