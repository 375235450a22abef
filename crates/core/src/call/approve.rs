//! Gets the answer to a call's asks: from the journal, a hook or a person.

use serde_json::Value;

use super::{Pending, Refusal, Standing};
use crate::{
    ApprovalRequest, Ask, CallStatus, Decision, Effects, Event, Run, clock,
    journal::{OpenCall, Record},
    point::{Approval, ChunkKind},
    turn::Sieve,
};

/// Leaves the call cleared or waiting.
pub(crate) async fn approve(
    run: &Run,
    call: &mut Pending,
    mut asks: Vec<Ask>,
) -> Result<(), Refusal> {
    let run = &call.within(run);
    let mut open = None;
    let has_asked = run.view(|view| {
        view.open_call(&call.call.id)
            .is_some_and(OpenCall::has_asked)
    });
    if !asks.is_empty() || has_asked {
        expire(run, &call.call.id);
        open = run.view(|view| view.open_call(&call.call.id).cloned());
    }
    call.standing = Standing::Waiting;
    let asked = open.as_ref().and_then(|open| open.asked.as_ref());
    let decided = open
        .as_ref()
        .zip(asked)
        .and_then(|(open, asked)| open.decision(&asked.id));
    // A person's no stands, even if the gates have since stopped asking.
    decided.map_or(Ok(()), refuse_if_denied)?;
    // Nor does a question lapse: the gate may only have lost its memory, or its settings.
    let unanswered = asked.filter(|_| decided.is_none()).into_iter();
    for old in unanswered.flat_map(|asked| &asked.asks) {
        if !asks.iter().any(|ask| ask.covers(old)) {
            asks.push(old.clone());
        }
    }
    let asked = asked.filter(|asked| asked.covers(&call.args, &call.effects, &asks));
    if !asks.is_empty() && (asked.is_none() || decided.is_none()) {
        match Box::pin(decide(run, call, asks, asked.cloned())).await? {
            Some(decision) => refuse_if_denied(&decision)?,
            None => return Ok(()),
        }
    }
    let is_suspended = |open: &OpenCall| open.undecided().next().is_some();
    if !run.view(|view| view.open_call(&call.call.id).is_some_and(is_suspended)) {
        call.standing = Standing::Cleared(run.side_effects());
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
        log_decision(run, &asked, Decision::expired());
    }
}

fn log_decision(run: &Run, asked: &ApprovalRequest, decision: Decision) {
    let approval = asked.id.clone();
    run.log(Record::Decided { approval, decision });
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
            let effects = fit_to_show(run, call.effects.clone()).await?;
            let asked = request(run, call.args.clone(), effects, asks.clone());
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
        };
        decision = run.ask_approval(&mut event).await;
    }
    if let Some(own) = decision.take_if(|_| call.caller.is_none()) {
        let first = run.first_answer(&asked.id, own).await;
        decision = first.map_err(|error| run.halt(error)).ok();
    } else if decision.is_none() && (call.caller.is_some() || !run.can_wait()) {
        decision = Some(ask_on_the_spot(run, &asked).await?);
    }
    if let Some(decision) = &decision {
        log_decision(run, &asked, decision.clone());
    }
    Ok(decision)
}

async fn ask_on_the_spot(run: &Run, asked: &ApprovalRequest) -> Result<Decision, Refusal> {
    if let Some(approver) = &run.agent().root().approver
        && let Some(decision) = approver(asked.clone()).await
    {
        return Ok(decision);
    }
    let reasons: Vec<_> = asked.asks.iter().map(|ask| ask.reason.as_str()).collect();
    let reasons = reasons.join("; ");
    let message = format!("The call needs a person's approval, and cannot wait for it: {reasons}");
    Err(Refusal::new(CallStatus::NeedsApproval, message))
}

/// Shows viewers what a cleared call will write, whether or not anyone was asked.
pub(super) async fn announce_preview(run: &Run, call: &Pending) -> Result<(), Refusal> {
    if !call.effects.writes.is_empty()
        && run.agent().shows_progress()
        && let Some(text) = fit_to_show(run, call.effects.clone()).await?.preview
    {
        let id = call.call.id.clone();
        run.announce(Event::ToolPreview { id, text });
    }
    Ok(())
}

/// A preview may quote a file, so it passes the hooks that rewrite what a tool shows.
async fn fit_to_show(run: &Run, mut effects: Effects) -> Result<Effects, Refusal> {
    if let Some(preview) = effects.preview.take() {
        let mut sieve = Sieve::new(run, ChunkKind::ToolProgress);
        let passed = sieve.pass(preview, true).await;
        effects.preview = Some(passed.map_err(|failure| {
            run.halt(failure.clone().into());
            Refusal::from(&failure)
        })?);
    }
    Ok(effects)
}

/// A new request about the call that `run` is within.
pub(super) fn request(run: &Run, args: Value, effects: Effects, asks: Vec<Ask>) -> ApprovalRequest {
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
    }
}
