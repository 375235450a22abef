//! Gets the answer to a call's asks: from the journal, a hook or a person.

use std::{any::TypeId, mem::take, sync::Arc};

use serde_json::Value;

use super::{Clearance, Pending, Refusal};
use crate::{
    ApprovalRequest, Ask, CallStatus, Decision, Effects, Event, Run,
    agent::AgentInner,
    clock,
    hook::{Dispatch, Hooks},
    journal::{OpenCall, Record},
    point::{Approval, ChunkKind, ToolGate},
    run::Inbox,
    turn::ChunkFilter,
};

/// Leaves the call cleared or waiting.
pub(crate) async fn approve(
    run: &Run,
    call: &mut Pending,
    mut asks: Vec<Ask>,
) -> Result<(), Refusal> {
    let run = &call.within(run);
    // Even if the question expires this instant: only the gate can say what follows from that.
    if call.awaits_answer {
        call.clearance = Clearance::Waiting;
        return Ok(());
    }
    let mut open = None;
    let has_asked = run.view(|view| {
        view.open_call(&call.call.id)
            .is_some_and(OpenCall::has_asked)
    });
    if !asks.is_empty() || has_asked {
        expire(run, &call.call.id);
        open = run.view(|view| view.open_call(&call.call.id).cloned());
    }
    call.clearance = Clearance::Waiting;
    let asked = open.as_ref().and_then(|open| open.asked.as_ref());
    let decided = open
        .as_ref()
        .zip(asked)
        .and_then(|(open, asked)| open.decision(&asked.id));
    // A person's no stands, even if the gates have since stopped asking.
    decided.map_or(Ok(()), refuse_if_denied)?;
    // What the user was asked earlier comes before any approval.
    let has_question = |open: &OpenCall| open.undecided().any(|it| it.question.is_some());
    if open.as_ref().is_some_and(has_question) {
        return Ok(());
    }
    // A question stays open too: the gate may only have lost its memory, or its settings.
    let unanswered = asked.filter(|_| decided.is_none()).into_iter();
    for old in unanswered.flat_map(|asked| &asked.asks) {
        if !asks.iter().any(|ask| ask.covers(old)) {
            asks.push(old.clone());
        }
    }
    let asked = asked.filter(|asked| asked.covers(&call.shown_args(run), &call.effects, &asks));
    if !asks.is_empty() && (asked.is_none() || decided.is_none()) {
        match Box::pin(decide(run, call, asks, asked.cloned())).await? {
            Some(decision) => refuse_if_denied(&decision)?,
            None => return Ok(()),
        }
    }
    let is_suspended = |open: &OpenCall| open.undecided().next().is_some();
    if !run.view(|view| view.open_call(&call.call.id).is_some_and(is_suspended)) {
        call.clearance = Clearance::Cleared(run.side_effects());
    }
    Ok(())
}

fn refuse_if_denied(decision: &Decision) -> Result<(), Refusal> {
    let why = decision.reason.as_deref().unwrap_or_default();
    if decision.approve {
        Ok(())
    } else {
        Err(Refusal::denied(&decision.by, why))
    }
}

fn expire(run: &Run, call: &str) {
    let expired: Vec<_> = run.view(|view| {
        let waiting = view
            .open_call(call)
            .into_iter()
            .flat_map(OpenCall::undecided);
        waiting
            .filter(|asked| asked.is_expired())
            .cloned()
            .collect()
    });
    for asked in expired {
        run.log(Record::decided(&asked, Decision::expired()));
    }
}

/// `None` if it must wait. A request that is `asked` already keeps its id.
async fn decide(
    run: &Run,
    call: &Pending,
    asks: Vec<Ask>,
    asked: Option<ApprovalRequest>,
) -> Result<Option<Decision>, Refusal> {
    let asked = match asked {
        Some(asked) => asked,
        None => {
            let effects = filter_preview(run, call.effects.clone()).await?;
            let mut asked = approval_request(run, call.shown_args(run), effects, asks.clone());
            run.mask_noting("a question", &mut asked);
            run.log(Record::Asked(Box::new(asked.clone())));
            asked
        }
    };
    let mut decision = None;
    if !asks.iter().any(|ask| ask.human_only) {
        let mut event = Approval {
            id: call.call.id.clone(),
            name: call.call.name.clone(),
            args: call.args.clone(),
            read_only: call.read_only,
            effects: call.effects.clone(),
            asks,
            approved: false,
        };
        decision = ask_hooks(run, &mut event).await;
    }
    if let Some(own) = decision.take_if(|_| call.caller.is_none()) {
        let first = Inbox(run).first_answer(&asked.id, own).await;
        decision = first.map_err(|error| run.halt(error)).ok();
    } else if decision.is_none() && !call.can_wait(run) {
        decision = Some(ask_approver(run, &asked).await?);
    }
    if let Some(decision) = &decision {
        run.log(Record::decided(&asked, decision.clone()));
    }
    Ok(decision)
}

/// A child's hooks may refuse a call that a gate above it asked about, but not allow it.
async fn ask_hooks(run: &Run, event: &mut Approval) -> Option<Decision> {
    let levels = run.agent().levels();
    let has_asked = |level: &Arc<AgentInner>| {
        let mut gates = level.all.chains.links::<ToolGate>().iter();
        gates.any(|gate| event.asks.iter().any(|ask| ask.by == gate.name))
    };
    let Some(asker) = levels
        .iter()
        .rposition(has_asked)
        .filter(|index| *index > 0)
    else {
        return run.ask(event).await.decision;
    };
    let (inner, outer) = levels.split_at(asker);
    let [inner, outer] = [inner, outer].map(|levels| {
        Hooks::joined(levels, run, &|chains| {
            chains.by_type(TypeId::of::<Approval>())
        })
    });
    let mut dispatch = Dispatch::new(event);
    inner.run(&mut dispatch, run).await;
    let below = take(&mut dispatch.outcome);
    if let Some(denial) = below.decision.filter(|decision| !decision.approve) {
        return Some(denial);
    }
    event.approved = false;
    let mut dispatch = Dispatch::new(event);
    outer.run(&mut dispatch, run).await;
    let decision = dispatch.outcome.decision;
    decision.filter(|decision| !(decision.approve && below.failed))
}

async fn ask_approver(run: &Run, asked: &ApprovalRequest) -> Result<Decision, Refusal> {
    if let Some(approver) = &run.agent().root().approver
        && !run.agent().is_unattended()
        && let Some(decision) = approver(asked.clone()).await
    {
        return Ok(decision);
    }
    let reasons: Vec<_> = asked.asks.iter().map(|ask| ask.reason.as_str()).collect();
    let reasons = reasons.join("; ");
    let message = format!("The call needs a person's approval, and cannot wait for it: {reasons}");
    Err(Refusal::new(CallStatus::NeedsApproval, message))
}

/// Shows viewers what a cleared call will write, whether or not anyone was asked, and gives that.
pub(super) async fn announce_preview(run: &Run, call: &Pending) -> Result<Option<String>, Refusal> {
    if call.effects.writes.is_empty() || !run.agent().shows_progress() {
        return Ok(None);
    }
    let preview = filter_preview(run, call.effects.clone()).await?.preview;
    if let Some(text) = preview.clone() {
        let id = call.call.id.clone();
        run.announce(Event::ToolPreview { id, text });
    }
    Ok(preview)
}

/// A preview may quote a file, so it passes the hooks that rewrite what a tool shows.
async fn filter_preview(run: &Run, mut effects: Effects) -> Result<Effects, Refusal> {
    if let Some(preview) = effects.preview.take() {
        let mut filter = ChunkFilter::new(run, ChunkKind::ToolProgress);
        let passed = filter.pass(preview, true).await;
        effects.preview = Some(passed.map_err(|failure| {
            run.halt(failure.clone().into());
            Refusal::from(&failure)
        })?);
    }
    Ok(effects)
}

/// A new request about the call that `run` is within.
pub(crate) fn approval_request(
    run: &Run,
    args: Value,
    effects: Effects,
    asks: Vec<Ask>,
) -> ApprovalRequest {
    let call = run.call.as_deref();
    let time = clock::now();
    let expiry = run.limits().approval_expiry;
    ApprovalRequest {
        id: clock::new_id("ap_"),
        session: run.session().to_owned(),
        call: call.map(|call| call.id.clone()).unwrap_or_default(),
        name: call.map(|call| call.name.clone()).unwrap_or_default(),
        args,
        effects,
        asks,
        time,
        expires: expiry.map(|expiry| time.saturating_add(clock::millis(expiry))),
        question: None,
        command: None,
    }
}
