//! What a sub-agent hands back when it reaches a limit.

use tenon_core::{
    BoxError, Message, ReasonKind, Role, Run, RunEnd,
    point::{Context, ContextReply},
};

const LAST_STEP: &str = "This is your last step. Call no tool. Report what you have found, and \
    say that you reached your limit and what is left to do.";
const MOST_CALLS_LISTED: usize = 30;

/// Many models say nothing between their calls, and would have nothing to hand back.
pub(super) async fn warn_of_last_step(
    step: &Context,
    run: Run,
) -> Result<Option<ContextReply>, BoxError> {
    let is_last = run.parent().is_some() && run.options().max_steps == Some(run.info().step);
    Ok((is_last && !step.first).then(|| ContextReply::notes([LAST_STEP])))
}

/// What the child had said and done by `end`. It is empty if a guard ended the child or failed, since
/// that may have been over those very words.
pub(super) async fn so_far(end: &RunEnd, run: &Run) -> String {
    use ReasonKind::{DenialLimit, GoOnLimit, Model, RetryLimit, StepLimit, Stopped};
    let kind = end.reason.as_ref().map(|reason| reason.kind);
    let is_limit = matches!(
        kind,
        Some(StepLimit | DenialLimit | GoOnLimit | RetryLimit | Stopped | Model)
    );
    let Some(agent) = run.host().agent().ok().filter(|_| is_limit) else {
        return String::new();
    };
    let history = agent.session(&end.session).history().await;
    let history = history.unwrap_or_default();
    let own = history.iter().filter(|it| it.role() == Role::Assistant);

    let mut report = String::new();
    let said = own.clone().map(Message::text);
    let said = Vec::from_iter(said.filter(|text| !text.trim().is_empty()));
    if !said.is_empty() {
        report += &format!("\n\nWhat it had found:\n{}", said.join("\n"));
    }
    let calls = own.flat_map(Message::calls).map(|call| {
        let arguments = super::tool::short_arguments(&call.args);
        format!("{} {arguments}", call.name)
    });
    let calls = Vec::from_iter(calls);
    let last = &calls[calls.len().saturating_sub(MOST_CALLS_LISTED)..];
    if !last.is_empty() {
        report += &format!("\n\nIts last calls:\n{}", last.join("\n"));
    }
    report
}
