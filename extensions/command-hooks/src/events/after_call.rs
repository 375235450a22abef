//! `PostToolUse`, and what `PreToolUse` wanted to go with the result.

use std::sync::Arc;

use tenon_core::{
    BoxError, Part, Run,
    point::{ToolOutput, ToolOutputReply},
};

use super::{before_call, call_job, matching};
use crate::{
    handler::{Dialect, Event},
    paths::Links,
    runner::{Runner, reasons},
    sessions::folder,
    tools::{TenonCall, updated_output},
};

pub(crate) async fn review(
    runner: &Arc<Runner>,
    event: &ToolOutput,
    run: &Run,
) -> Result<Option<ToolOutputReply>, BoxError> {
    let name = &event.name;
    let args = &event.args;
    let folder = &folder(run);
    let call = TenonCall { name, args, folder };
    let mut jobs = Vec::new();
    for (handler, view) in matching(runner, Event::PostToolUse, call, Links::Kept) {
        // Claude Code has another event for failed calls; Codex reviews failed commands too.
        if !event.is_error || (handler.dialect == Dialect::Codex && name == "bash") {
            let response = call.response(handler.dialect, &event.content);
            let mut job = call_job(handler, &view, &event.id);
            job.fields["tool_response"] = response;
            jobs.push(job);
        }
    }
    let answers = runner
        .run_and_record(run, jobs, &event.content.text())
        .await?;
    let (codex, claude): (Vec<_>, Vec<_>) = answers
        .iter()
        .cloned()
        .partition(|(handler, _)| handler.dialect == Dialect::Codex);
    if let Some(why) = reasons(&claude, |answer| &answer.halt) {
        return Ok(Some(ToolOutputReply::abort(why)));
    }
    // In Codex the feedback stands in the result's place; in Claude Code, beside it.
    let instead = reasons(
        &codex,
        |a| if a.halt.is_some() { &a.halt } else { &a.block },
    );
    let updated = answers.iter().rev().find_map(|(_, a)| a.output.as_ref());
    let replaced = instead
        .map(|text| vec![Part::text(text)])
        .or(updated.map(updated_output));
    let notes = [
        before_call::context(run),
        reasons(&claude, |answer| &answer.block),
        reasons(&answers, |answer| &answer.context),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    if replaced.is_none() && notes.is_empty() {
        return Ok(None);
    }
    let mut parts = replaced.unwrap_or_else(|| event.content.parts().to_vec());
    let marked = |note| Part::text(format!("[From a hook] {note}"));
    parts.extend(notes.into_iter().map(marked));
    Ok(Some(ToolOutputReply::content(parts)))
}
