//! The verdict on a call, and the answer to a tool's own question.

use std::path::PathBuf;
use std::sync::Arc;

use tenon_core::point::{Approval, ApprovalReply, Question, ToolGate, Verdict};
use tenon_core::{Ask, BoxError, Run};
use tenon_kit::{answers::can_be_reviewed, point::Undoable};

use crate::PermissionsHandle;
use crate::confinement::Confinement;
use crate::extension::profile_of;
use crate::judge::{Call, Cause, Destruction, Judgement, Ruling};
use crate::policy::Policy;
use crate::read_only;
use crate::rule::SHELL;

pub(crate) async fn verdict(
    handle: &PermissionsHandle,
    gate: &ToolGate,
    run: &Run,
) -> Result<Verdict, BoxError> {
    let confinement = (gate.name == SHELL).then(|| Confinement::of(run)).flatten();
    if let Some(refusal) = read_only::refusal(gate, confinement.as_ref(), run).await {
        return Ok(Verdict::Deny(refusal));
    }
    let confinement = confinement.unwrap_or_default();
    let call = Call::new(&gate.name, &gate.args, run.folder());
    let mut call = call.effects(&gate.effects).profile(&gate.profile);
    call.sandbox = confinement.sandbox;

    let mut policy = handle.policy_for(run);
    let mut judgement = policy.clone().judge(call).await?;
    // Saved answers only allow, so most calls need not read them.
    if (matches!(judgement.ruling, Ruling::Ask { .. }) || !judgement.destructions.is_empty())
        && let Some(wider) = handle.with_saved(run).await
    {
        policy = wider;
        judgement = policy.clone().judge(call).await?;
    }
    let (mut reasons, mut cause) = match &judgement.ruling {
        Ruling::Deny(reason) => return Ok(Verdict::deny(reason)),
        Ruling::Ask { reason, cause } => (vec![reason.clone()], *cause),
        Ruling::Allowed | Ruling::Free => (Vec::new(), Cause::Default),
    };
    // The files may have changed since the fence left these rules to the question.
    let is_unasked = |rule: &&String| !judgement.asked_rules.contains(rule);
    if let Some(rule) = confinement.asked_rules.iter().find(is_unasked) {
        reasons.push(format!("it may touch a file under the ask rule `{rule}`"));
        cause = Cause::Rule;
    }
    let losses = losses(&judgement.destructions, &confinement.write, run).await?;
    if reasons.is_empty() && losses.is_empty() {
        return Ok(Verdict::Pass);
    }
    let is_dangerous = judgement.is_dangerous || !losses.is_empty();
    let mut always = Vec::new();
    if cause == Cause::Default && losses.is_empty() {
        always = lasting_answer(&policy, judgement, call).await?;
    }
    if let Some(gap) = &confinement.gap {
        reasons.push(format!("the sandbox cannot hold every rule: {gap}"));
    }
    let mut question = Question::new([losses, reasons].concat().join("; "));
    if cause == Cause::Default && !confinement.leaves_rules {
        question = question.user_may_answer();
    }
    if is_dangerous {
        question = question.dangerous();
    }
    Ok(always.into_iter().fold(question, Question::always).into())
}

/// The suggested rules are tried on the call, so that "always" never asks again.
async fn lasting_answer(
    policy: &Policy,
    judgement: Judgement,
    call: Call<'_>,
) -> Result<Vec<String>, BoxError> {
    let rules = judgement.suggestions;
    if rules.is_empty() || !rules.iter().all(|rule| can_be_reviewed(rule)) {
        return Ok(Vec::new());
    }
    let ruling = Arc::new(policy.allowing(&rules)).judge(call).await?.ruling;
    let is_settled = matches!(ruling, Ruling::Allowed | Ruling::Free);
    Ok(if is_settled { rules } else { Vec::new() })
}

/// A reason for each kind of destruction that undo could not take back.
async fn losses(
    destructions: &[Destruction],
    writable: &[PathBuf],
    run: &Run,
) -> Result<Vec<String>, BoxError> {
    let mut losses = Vec::new();
    let has_undo = run.is_hooked::<Undoable>();
    for spares_ignored in [false, true] {
        let mut subjects = Vec::new();
        let mut paths = Vec::new();
        for destruction in destructions
            .iter()
            .filter(|it| it.spares_ignored == spares_ignored)
            .filter(|it| has_undo || !it.is_overwrite)
        {
            let reached = within(&destruction.paths, writable);
            if !reached.is_empty() && subjects.len() < 3 {
                subjects.push(destruction.subject.as_str());
            }
            paths.extend(reached);
        }
        if paths.is_empty() {
            continue;
        }
        paths.sort();
        paths.dedup_by(|inner, outer| inner.starts_with(outer));
        let mut event = Undoable::new(paths);
        event.spares_ignored = spares_ignored;
        let outcome = run.dispatch(&mut event).await?;
        run.cannot_replay("what undo covered depends on the files of that time");
        if let Some(why) = outcome.why_not() {
            let subjects = subjects.join(", ");
            losses.push(format!(
                "dangerous: undo cannot take back {subjects}: {why}"
            ));
        }
    }
    Ok(losses)
}

/// The parts of `paths` that a command can write. The sandbox keeps it from the rest.
fn within(paths: &[PathBuf], writable: &[PathBuf]) -> Vec<PathBuf> {
    let mut reached = Vec::new();
    for path in paths {
        for root in writable {
            if path.starts_with(root) {
                reached.push(path.clone());
            } else if root.starts_with(path) {
                reached.push(root.clone());
            }
        }
    }
    reached
}

/// An allow rule answers a tool's own question, and no guard's.
pub(crate) async fn answer(
    handle: &PermissionsHandle,
    asked: &Approval,
    run: &Run,
) -> Result<Option<ApprovalReply>, BoxError> {
    if !asked.asks.iter().all(|ask| ask.by == Ask::BY_TOOL) {
        return Ok(None);
    }
    let profile = profile_of(&asked.name, run);
    let call = Call::new(&asked.name, &asked.args, run.folder());
    let call = call.effects(&asked.effects).profile(&profile);
    let policy = handle.whole_policy(run).await;
    let is_allowed = policy.judge(call).await?.ruling == Ruling::Allowed;
    Ok(is_allowed.then(ApprovalReply::approve))
}
