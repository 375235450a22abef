//! `PreToolUse`. One reply may rewrite, guard and approve, so a command runs at `tool_args`, and its
//! answer is kept with a fingerprint of what it judged. It runs again only for another input.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tenon_core::{
    BoxError, Run,
    point::{Approval, ApprovalReply, ToolArgs, ToolArgsReply, ToolGate, Verdict},
};
use tenon_permissions::PermissionsHandle;

use super::{call_job, matching};
use crate::{
    answer::Answer,
    handler::{Event, Handler},
    paths::Links,
    runner::{RAN, Runner, reasons},
    sessions::folder,
    tools::{OurCall, Shown},
};

/// What a command said of one input. It is journaled, for a resume in another process.
#[derive(Clone, Serialize, Deserialize)]
struct Judgement {
    of: String,
    answer: Answer,
    /// The command wants other arguments than those that `of` stands for.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    objects: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    replay: bool,
}

type Edit = (String, Option<Value>);

#[derive(Default)]
struct Kept {
    judgements: Vec<Judgement>,
    /// The answers at `tool_args` that refuse the call, whatever its arguments become.
    refusals: Vec<(Arc<Handler>, Answer)>,
    /// The arguments that each command set, or removed, at `tool_args`.
    edits: Vec<(Arc<Handler>, Edit)>,
    background_started: bool,
    allowed: bool,
    context: Option<String>,
}

#[derive(Default)]
struct Scratch(Mutex<Kept>);

pub(crate) async fn rewrite(
    runner: &Arc<Runner>,
    event: &ToolArgs,
    run: &Run,
) -> Result<Option<ToolArgsReply>, BoxError> {
    let name = &event.name;
    let args = &event.args;
    let folder = &folder(run);
    let call = OurCall { name, args, folder };
    let wanted = matching(runner, Event::PreToolUse, call, Links::Kept);
    let (answers, updated) = judge(runner, run, call, wanted, true).await?;
    let scratch = run.scratch::<Scratch>();
    let mut kept = scratch.0.lock();
    kept.background_started = true;
    kept.refusals = answers.into_iter().filter(|(_, a)| refuses(a)).collect();
    Ok(updated
        .filter(|_| kept.refusals.is_empty())
        .map(ToolArgsReply::args))
}

pub(crate) async fn gate(
    runner: &Arc<Runner>,
    event: &ToolGate,
    run: &Run,
) -> Result<Verdict, BoxError> {
    let scratch = run.scratch::<Scratch>();
    let refusals = scratch.0.lock().refusals.clone();
    if !refusals.is_empty() {
        return Ok(verdict(&refusals));
    }
    let name = &event.name;
    let args = &event.args;
    let folder = &folder(run);
    let call = OurCall { name, args, folder };
    let started = event.recheck || scratch.0.lock().background_started;
    // A guard of paths must pass both the name that was used and the file that it leads to.
    let mut wanted: Vec<(Arc<Handler>, Shown)> = Vec::new();
    for links in [Links::Kept, Links::Followed] {
        for (handler, shown) in matching(runner, Event::PreToolUse, call, links) {
            let is_known = |(h, s): &(_, Shown)| Arc::ptr_eq(h, &handler) && *s == shown;
            let is_due = !handler.background || (links == Links::Kept && !started);
            if is_due && !wanted.iter().any(is_known) {
                wanted.push((handler, shown));
            }
        }
    }
    if event.recheck && !wanted.is_empty() && scratch.0.lock().judgements.is_empty() {
        scratch.0.lock().judgements = journaled(run, &event.id);
    }
    let find = |(handler, shown): &(Arc<Handler>, Shown)| {
        let of = fingerprint(handler, shown);
        let kept = scratch.0.lock();
        kept.judgements.iter().rfind(|old| old.of == of).cloned()
    };
    let again = event.recheck && runner.settings.recheck;
    let due = wanted.iter().filter(|job| again || find(job).is_none());
    judge(runner, run, call, due.cloned().collect(), false).await?;

    let mut answers = Vec::new();
    for (
        job,
        Judgement {
            mut answer,
            objects,
            ..
        },
    ) in wanted.iter().filter_map(|job| Some((job, find(job)?)))
    {
        if objects {
            let label = job.0.label();
            let why = "another hook has had the last word on them";
            let why = format!("the hook `{label}` wants to change the arguments, but {why}");
            answer.block.get_or_insert(why);
        }
        answers.push((job.0.clone(), answer));
    }
    let allows_all = |handler: &Arc<Handler>| {
        let mut own = answers.iter().filter(|(by, _)| Arc::ptr_eq(by, handler));
        own.all(|(_, answer)| answer.allow)
    };
    // A command that `if` ties to one spelling of a path does not allow the file behind it.
    let has_one_spelling =
        |h: &Handler| call.shown(h.dialect, Links::Kept) == call.shown(h.dialect, Links::Followed);
    let allows = |h: &Arc<Handler>| allows_all(h) && (h.condition.is_none() || has_one_spelling(h));
    let verdict = verdict(&answers);
    let mut kept = scratch.0.lock();
    kept.allowed = verdict == Verdict::Pass && answers.iter().any(|(handler, _)| allows(handler));
    kept.context = reasons(&answers, |answer| &answer.context);
    Ok(verdict)
}

/// As in Claude Code, `allow` spares the user a routine question: the tool's own, or one of the
/// default permissions. What the user's rules or other guards ask still stands.
pub(crate) async fn approve(
    runner: &Runner,
    asked: &Approval,
    run: &Run,
) -> Result<Option<ApprovalReply>, BoxError> {
    if runner.sits_out(run) || !run.scratch::<Scratch>().0.lock().allowed {
        return Ok(None);
    }
    for ask in asked.asks.iter().filter(|ask| ask.by != "tool") {
        let agent = run.host().agent()?;
        let rules = agent
            .contributions::<PermissionsHandle>()
            .find_map(|(host, rules)| (host.name() == ask.by).then(|| rules.clone()));
        match rules {
            Some(rules) if rules.asks_by_default(asked, run.folder()).await? => {}
            _ => return Ok(None),
        }
    }
    Ok(Some(ApprovalReply::approve()))
}

/// The `additionalContext` that goes with the call's result.
pub(super) fn context(run: &Run) -> Option<String> {
    run.scratch::<Scratch>().0.lock().context.clone()
}

fn refuses(answer: &Answer) -> bool {
    answer.halt.is_some() || answer.block.is_some()
}

fn verdict(answers: &[(Arc<Handler>, Answer)]) -> Verdict {
    if let Some(why) = reasons(answers, |answer| &answer.halt) {
        return Verdict::abort(why);
    }
    if let Some(why) = reasons(answers, |answer| &answer.block) {
        return Verdict::deny(why);
    }
    reasons(answers, |answer| &answer.ask).map_or(Verdict::Pass, Verdict::ask)
}

/// Runs the commands and keeps what they said. While the arguments `may_change`, it also
/// gives them with every `updatedInput`'s changes, in the files' order.
async fn judge(
    runner: &Arc<Runner>,
    run: &Run,
    call: OurCall<'_>,
    wanted: Vec<(Arc<Handler>, Shown)>,
    may_change: bool,
) -> Result<(Vec<(Arc<Handler>, Answer)>, Option<Value>), BoxError> {
    let id = run.call_id().unwrap_or_default();
    let jobs = wanted
        .iter()
        .map(|(h, shown)| call_job(h.clone(), shown, id));
    let mut all = runner.run_all(run, jobs.collect()).await;
    let awaited = wanted.iter().filter(|(handler, _)| !handler.background);
    let scratch = run.scratch::<Scratch>();
    let mut updated = None;
    for (ran, (handler, shown)) in all.iter_mut().zip(awaited) {
        let input = ran.answer.as_ref().ok().and_then(|a| a.input.as_ref());
        let args = input.map(|input| call.updated(handler.dialect, input));
        let args = args.transpose().unwrap_or_else(|why| {
            ran.answer = Err(why);
            None
        });
        let mut of = fingerprint(handler, shown);
        let mut objects = false;
        match args.filter(|args| args != call.args) {
            Some(args) if may_change => {
                let after = OurCall {
                    args: &args,
                    ..call
                };
                of = fingerprint(handler, &after.shown(handler.dialect, Links::Kept));
                for edit in edits(call.args, &args) {
                    apply(&edit, updated.get_or_insert_with(|| call.args.clone()));
                    scratch.0.lock().edits.push((handler.clone(), edit));
                }
            }
            // A command that adds a prefix would add it again to its own work: that is no objection.
            Some(args) => {
                let kept = scratch.0.lock();
                let is_own_work = |(key, _): &Edit| {
                    let mut own = kept.edits.iter().filter(|(by, _)| Arc::ptr_eq(by, handler));
                    own.any(|(_, (set, to))| set == key && to.as_ref() == call.args.get(key))
                };
                let before = kept.judgements.iter().rfind(|old| old.of == of);
                objects = before.is_none_or(|old| old.objects)
                    && !edits(call.args, &args).iter().all(is_own_work);
            }
            None => {}
        }
        let mut record = ran.record(run);
        if ran.answer.is_ok() || runner.settings.fail_open {
            let judgement = Judgement {
                of,
                answer: ran.answer.clone().unwrap_or_default(),
                objects,
                replay: run.is_replay(),
            };
            record["judgement"] = json!(judgement);
            scratch.0.lock().judgements.push(judgement);
        }
        run.record(RAN, record)?;
    }
    Ok((runner.settle(run, all, "")?, updated))
}

fn edits(before: &Value, after: &Value) -> Vec<Edit> {
    let objects = [before, after].map(Value::as_object);
    let keys = objects.into_iter().flatten().flat_map(|args| args.keys());
    let changed = keys.filter(|key| before.get(key) != after.get(key));
    let edit = |key: &String| (key.clone(), after.get(key).cloned());
    changed.map(edit).collect()
}

fn apply((key, value): &Edit, args: &mut Value) {
    if let Some(args) = args.as_object_mut() {
        match value {
            Some(value) => args.insert(key.clone(), value.clone()),
            None => args.shift_remove(key),
        };
    }
}

fn journaled(run: &Run, call: &str) -> Vec<Judgement> {
    let own = run.records(RAN).into_iter().filter(|r| r["call"] == call);
    let read = own.filter_map(|record| Judgement::deserialize(&record["judgement"]).ok());
    read.filter(|old| old.replay == run.is_replay()).collect()
}

fn fingerprint(handler: &Handler, shown: &Shown) -> String {
    let mut subject = json!([handler.command, handler.args, shown.names, shown.input]);
    // A store may give an object's keys back in another order.
    subject.sort_all_objects();
    let digest = Sha256::digest(subject.to_string());
    digest[..16].iter().map(|b| format!("{b:02x}")).collect()
}
