//! `PreToolUse`. One reply may rewrite, guard and approve, so a command runs at `tool_args`, and its
//! answer is kept with a fingerprint of what it judged. It runs again only for another input.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenon_core::{
    BoxError, Effects, Run, ToolProfile,
    point::{ToolArgs, ToolArgsReply, ToolGate, Verdict},
};

use super::{call_job, matching, may_allow, profile_of};
use crate::{
    activation::Active,
    answer::Answer,
    event::Event,
    handler::{Handler, short_hash},
    paths::Links,
    runner::{COMMAND_RECORD, Runner, reasons},
    sessions::folder,
    tools::{CallView, TenonCall},
};

/// A command's answer to one input. It is journaled, for a resume in another process.
#[derive(Clone, Serialize, Deserialize)]
struct SavedAnswer {
    /// Of the command and the input that it answered.
    #[serde(rename = "of")]
    fingerprint: String,
    answer: Answer,
    /// The command wants other arguments than those that it was given.
    #[serde(
        rename = "objects",
        default,
        skip_serializing_if = "std::ops::Not::not"
    )]
    wants_other_args: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    replay: bool,
}

/// An argument, and its new value unless it is removed.
type Edit = (String, Option<Value>);

/// What the three hooks of one call pass on to each other.
#[derive(Default)]
struct CallState {
    saved_answers: Vec<SavedAnswer>,
    /// The answers at `tool_args` that refuse the call, whatever its arguments become.
    refusals: Vec<(Arc<Handler>, Answer)>,
    /// The arguments that each command set, or removed, at `tool_args`.
    edits: Vec<(Arc<Handler>, Edit)>,
    background_started: bool,
    allowed: bool,
    context: Option<String>,
    /// What the tool told the gates, for the points that come later.
    gated: Option<(Arc<ToolProfile>, Effects)>,
}

impl CallState {
    fn answer_for(&self, fingerprint: &str) -> Option<&SavedAnswer> {
        let mut newest_first = self.saved_answers.iter().rev();
        newest_first.find(|saved| saved.fingerprint == fingerprint)
    }
}

pub(crate) async fn rewrite(
    runner: &Arc<Runner>,
    event: &ToolArgs,
    run: &Run,
) -> Result<Option<ToolArgsReply>, BoxError> {
    let profile = profile_of(run, &event.name);
    let call = TenonCall {
        name: &event.name,
        args: &event.args,
        folder: &folder(run),
        profile: profile.as_deref(),
    };
    let mut matches = Vec::new();
    for handler in matching(runner, run, Event::PreToolUse, call, None).await {
        let view = call.for_hook(handler.dialect, Links::Kept);
        matches.push((handler, view));
    }
    let (answers, updated) = run_commands(runner, run, call, matches, true).await?;
    let scratch = run.scratch::<Mutex<CallState>>();
    let mut state = scratch.lock();
    state.background_started = true;
    state.refusals = answers.into_iter().filter(|(_, a)| a.refuses()).collect();
    Ok(updated
        .filter(|_| state.refusals.is_empty())
        .map(ToolArgsReply::args))
}

pub(crate) async fn gate(
    runner: &Arc<Runner>,
    event: &ToolGate,
    run: &Run,
) -> Result<Verdict, BoxError> {
    let scratch = run.scratch::<Mutex<CallState>>();
    let refusals = scratch.lock().refusals.clone();
    if !refusals.is_empty() {
        return Ok(verdict(&refusals));
    }
    // A replayed event has no profile.
    let replayed = run.is_replay().then(|| profile_of(run, &event.name));
    let profile = replayed.flatten().unwrap_or_else(|| event.profile.clone());
    scratch.lock().gated = Some((profile.clone(), event.effects.clone()));
    if profile.sub_agent.is_some() {
        Active::in_run(runner, run).hand_down(run)?;
    }
    let call = TenonCall {
        name: &event.name,
        args: &event.args,
        folder: &folder(run),
        profile: Some(&profile),
    };
    let started = event.recheck || scratch.lock().background_started;
    let mut matches: Vec<(Arc<Handler>, CallView)> = Vec::new();
    for handler in matching(runner, run, Event::PreToolUse, call, Some(&event.effects)).await {
        // A guard of paths must pass both the name that was used and the file that it leads to.
        let named = call.for_hook(handler.dialect, Links::Kept);
        let real = call.for_hook(handler.dialect, Links::Followed);
        let is_link = real != named;
        if !handler.background || !started {
            matches.push((handler.clone(), named));
        }
        if is_link && !handler.background {
            matches.push((handler, real));
        }
    }
    if event.recheck && !matches.is_empty() && scratch.lock().saved_answers.is_empty() {
        scratch.lock().saved_answers = journaled(run, &event.id);
    }
    let find = |(handler, view): &(Arc<Handler>, CallView)| {
        let fingerprint = fingerprint_of(handler, view);
        scratch.lock().answer_for(&fingerprint).cloned()
    };
    let runs_again = event.recheck && runner.settings.recheck;
    let pending = matches
        .iter()
        .filter(|job| runs_again || find(job).is_none());
    run_commands(runner, run, call, pending.cloned().collect(), false).await?;

    let mut answers = Vec::new();
    for job @ (handler, _) in &matches {
        let Some(saved) = find(job) else { continue };
        let mut answer = saved.answer;
        if saved.wants_other_args {
            let label = handler.label();
            let why = "another hook has had the last word on them";
            let why = format!("the hook `{label}` wants to change the arguments, but {why}");
            answer.block.get_or_insert(why);
        }
        answers.push((handler.clone(), answer));
    }
    let verdict = verdict(&answers);
    let mut state = scratch.lock();
    state.allowed = verdict == Verdict::Pass && may_allow(&answers, call);
    state.context = reasons(&answers, |answer| &answer.context);
    Ok(verdict)
}

/// Whether a command said `allow`, and none objected.
pub(super) fn is_allowed(run: &Run) -> bool {
    run.scratch::<Mutex<CallState>>().lock().allowed
}

pub(super) fn gated_profile(run: &Run) -> Option<Arc<ToolProfile>> {
    let scratch = run.scratch::<Mutex<CallState>>();
    let state = scratch.lock();
    state.gated.as_ref().map(|(profile, _)| profile.clone())
}

pub(super) fn gated_effects(run: &Run) -> Option<Effects> {
    let scratch = run.scratch::<Mutex<CallState>>();
    let state = scratch.lock();
    state.gated.as_ref().map(|(_, effects)| effects.clone())
}

/// The `additionalContext` that goes with the call's result.
pub(super) fn context(run: &Run) -> Option<String> {
    run.scratch::<Mutex<CallState>>().lock().context.clone()
}

fn verdict(answers: &[(Arc<Handler>, Answer)]) -> Verdict {
    if let Some(why) = reasons(answers, |answer| &answer.halt) {
        return Verdict::abort(why);
    }
    if let Some(why) = reasons(answers, |answer| &answer.block) {
        return Verdict::deny(why);
    }
    let asked = reasons(answers, |answer| &answer.ask);
    // A flag that approves everything was not meant to stand in for a guard.
    match (reasons(answers, |answer| &answer.failure), asked) {
        (Some(failed), Some(asked)) => Verdict::ask_human(format!("{failed}\n{asked}")),
        (Some(failed), None) => Verdict::ask_human(failed),
        (None, asked) => asked.map_or(Verdict::Pass, Verdict::ask),
    }
}

/// Runs the commands and keeps what they said. While the arguments `may_change`, it also
/// gives them with every `updatedInput`'s changes, in the files' order.
async fn run_commands(
    runner: &Arc<Runner>,
    run: &Run,
    call: TenonCall<'_>,
    matches: Vec<(Arc<Handler>, CallView)>,
    may_change: bool,
) -> Result<(Vec<(Arc<Handler>, Answer)>, Option<Value>), BoxError> {
    let id = run.call_id().unwrap_or_default();
    let jobs = matches
        .iter()
        .map(|(h, view)| call_job(h.clone(), view, id));
    let mut all = runner.run_all(run, jobs.collect()).await;
    let awaited = matches.iter().filter(|(handler, _)| !handler.background);
    let scratch = run.scratch::<Mutex<CallState>>();
    let mut updated = None;
    for (execution, (handler, view)) in all.iter_mut().zip(awaited) {
        let answer = execution.answer.as_ref().ok();
        let input = answer.and_then(|answer| answer.input.as_ref());
        let is_embedded = answer.is_some_and(|answer| answer.is_embedded);
        let args = input.map(|input| call.updated(handler.dialect, input));
        let args = args.transpose().unwrap_or_else(|why| {
            execution.answer = Err(why);
            None
        });
        let mut fingerprint = fingerprint_of(handler, view);
        let mut wants_other_args = false;
        match args.filter(|args| args != call.args) {
            Some(args) if may_change => {
                let after = TenonCall {
                    args: &args,
                    ..call
                };
                if !is_embedded {
                    let view = after.for_hook(handler.dialect, Links::Kept);
                    fingerprint = fingerprint_of(handler, &view);
                }
                for edit in edits(call.args, &args) {
                    apply(&edit, updated.get_or_insert_with(|| call.args.clone()));
                    scratch.lock().edits.push((handler.clone(), edit));
                }
            }
            // A command that adds a prefix would add it again to its own rewrite: no conflict.
            Some(args) => {
                let state = scratch.lock();
                let is_own_edit = |(key, _): &Edit| {
                    let mut own = state
                        .edits
                        .iter()
                        .filter(|(by, _)| Arc::ptr_eq(by, handler));
                    own.any(|(_, (set, to))| set == key && to.as_ref() == call.args.get(key))
                };
                let before = state.answer_for(&fingerprint);
                wants_other_args = before.is_none_or(|old| old.wants_other_args)
                    && !edits(call.args, &args).iter().all(is_own_edit);
            }
            None => {}
        }
        let mut record = execution.record(run);
        if execution.answer.is_ok() || runner.settings.fail_open {
            let saved = SavedAnswer {
                fingerprint,
                answer: execution.answer.clone().unwrap_or_default(),
                wants_other_args,
                replay: run.is_replay(),
            };
            record["judgement"] = json!(saved);
            scratch.lock().saved_answers.push(saved);
        }
        run.record(COMMAND_RECORD, record)?;
    }
    Ok((runner.collect_answers(run, all, "")?, updated))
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

fn journaled(run: &Run, call: &str) -> Vec<SavedAnswer> {
    let records = run.records_with(COMMAND_RECORD, call).into_iter();
    let own = records.filter(|record| record["call"] == call);
    let read = own.filter_map(|record| SavedAnswer::deserialize(&record["judgement"]).ok());
    read.filter(|old| old.replay == run.is_replay()).collect()
}

fn fingerprint_of(handler: &Handler, view: &CallView) -> String {
    let root = handler.home.as_ref().map(|it| &it.root);
    let folder = handler
        .plugin_folder()
        .or(root)
        .map(|it| it.to_string_lossy());
    let mut subject = json!([
        handler.command,
        handler.args,
        folder,
        view.names,
        view.input
    ]);
    // A store may give an object's keys back in another order.
    subject.sort_all_objects();
    short_hash(&subject.to_string())
}
