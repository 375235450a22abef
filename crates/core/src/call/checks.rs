//! What comes before approval: coercion, the rewrites, the schema, the gates.

use serde_json::Value;

use super::{Pending, Refusal};
use crate::{
    Ask, Call, CallStatus, Effects, Error, Run,
    hook::{FailureKind, Fault, HookFailed, Injector, with_time_limit},
    journal::Record,
    point::{Approval, ToolArgs, ToolGate, inform},
    rehearsal::Described,
    run::Asker,
    schema::arguments_of,
    tool::LoadedTool,
};

/// Done before any hook or the journal has the call, so that none sees `"true"` where the tool would
/// get `true`. What a hook writes afterwards must fit the schema as it is.
pub(crate) fn coerce(run: &Run, call: &mut Call) {
    if let Some(tool) = run.agent().0.all.toolbox.last_offered(&call.name, run) {
        tool.coerce(&mut call.args);
    }
}

pub(crate) async fn rewrite(run: &Run, call: &mut Pending) -> Result<(), Refusal> {
    if let Some(why) = &call.call.malformed {
        return Err(Refusal::invalid(why));
    }
    call.tool.as_ref().map_err(Refusal::clone)?;
    if !call.is_rewritten && run.is_hooked::<ToolArgs>() {
        let mut event = ToolArgs {
            id: call.call.id.clone(),
            name: call.call.name.clone(),
            args: call.args.clone(),
            original_args: call.args.clone(),
        };
        if let Some(failure) = call.within(run).ask(&mut event).await {
            return Err((&failure).into());
        }
        let is_changed = event.args != call.args;
        call.args = event.args;
        let shown = is_changed.then(|| call.shown_args(run));
        run.log(Record::CallArgs {
            call: event.id,
            masked: shown.as_ref().is_some_and(|shown| *shown != call.args),
            args: shown,
        });
    }
    call.announce(run);
    Ok(())
}

pub(crate) fn validate(call: &Pending) -> Result<(), Refusal> {
    let tool = call.tool.as_ref().map_err(Refusal::clone)?;
    tool.validate(&call.args)
        .map_err(|why| Refusal::invalid(&(why + &arguments_of(&tool.spec.parameters))))
}

/// Gives the reasons why the call needs approval.
pub(crate) async fn gate(run: &Run, call: &mut Pending) -> Result<Vec<Ask>, Refusal> {
    let run = &call.within(run);
    // A gate that passes leaves no entry, and a replay must ask it just as often.
    if call.recheck && (run.is_hooked::<ToolGate>() || run.is_hooked::<Approval>()) {
        let call = call.call.id.clone();
        run.log(Record::Recheck { call });
    }
    let mut asks = Vec::from_iter(describe(run, call).await?.then(|| Ask {
        by: Ask::BY_TOOL.into(),
        reason: format!("`{}` always needs approval", call.call.name),
        human_only: false,
        user_may_answer: true,
        dangerous: false,
        always: Vec::new(),
    }));
    let recheck = std::mem::replace(&mut call.recheck, true);
    if !run.is_hooked::<ToolGate>() {
        return Ok(asks);
    }
    let profile = call.profile();
    let mut event = ToolGate {
        id: call.call.id.clone(),
        name: call.call.name.clone(),
        args: call.args.clone(),
        read_only: call.read_only,
        kind: profile.kind,
        profile,
        spec: call.tool.as_ref().ok().map(|tool| tool.real_spec().clone()),
        effects: call.effects.clone(),
        batch: call.batch.clone(),
        recheck,
        caller: call.caller.clone(),
        outside_seen: false,
        origins: Default::default(),
        only_reads: None,
    };
    inform(&mut event, run)
        .await
        .map_err(|failure| Refusal::from(&*failure))?;
    let asker = Asker::Gates(call.effects.without_preview());
    let run = &run.asking_as(asker, call.can_wait(run));
    let outcome = run.ask(&mut event).await;
    call.awaits_answer = outcome.refusal.is_none() && run.journal_questions().is_some();
    if let Some(reason) = outcome.abort {
        run.halt(Error::Stopped(reason));
    }
    asks.extend(outcome.asks);
    outcome.refusal.map_or(Ok(asks), Err)
}

/// Asks the tool what the call is and would touch. Says whether the tool wants approval.
async fn describe(run: &Run, call: &mut Pending) -> Result<bool, Refusal> {
    let offered = call.tool.clone()?;
    match describe_call(run, &offered, &call.args).await {
        Ok(described) => {
            call.read_only = described.read_only;
            call.effects = described.effects;
            Ok(described.requires_approval)
        }
        Err(fault) if fault.kind == FailureKind::Error => {
            Err(Refusal::new(CallStatus::Invalid, fault.message))
        }
        Err(fault) => {
            let mut failure = HookFailed::new(offered.host.name(), "effects", fault, "call denied");
            failure.call = Some(call.call.id.clone());
            Err((&run.report(failure)).into())
        }
    }
}

pub(crate) async fn describe_call(
    run: &Run,
    of: &LoadedTool,
    args: &Value,
) -> Result<Described, Fault> {
    let from = Injector::new(run, &of.host);
    let tool = &of.tool;
    let work = async {
        let requires_approval = tool.requires_approval(args);
        let mut effects = Effects::default();
        if requires_approval || run.is_hooked::<ToolGate>() {
            effects = tool.effects(args, &from.run()).await?;
            effects
                .check()
                .map_err(|why| Fault::new(FailureKind::Error, why))?;
        }
        Ok(Described {
            read_only: tool.read_only(args),
            requires_approval,
            effects,
        })
    };
    let limit = run.limits().hook_timeout;
    with_time_limit(work, limit, &from.clock).await.0
}
