//! What a loaded skill's front matter does to the rest of its run.

use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use tenon_core::{
    BoxError, Run,
    model::Request,
    point::{RequestReply, ToolGate, Verdict},
};
use tenon_front_matter::Document;
use tenon_kit::{
    point::{Activate, Activated, FenceReply},
    rules::{Purpose, RuleSet, Rules},
};

use crate::{Library, Skill, keys, tools::LOAD};

const RECORD: &str = "active";
/// The names of the loaded skills that lie outside the working folder.
const SHOWN: &str = "shown";

/// It is journaled, so that it holds after a resume.
#[derive(Serialize, Deserialize)]
struct Active {
    run: String,
    name: String,
    disallowed: Vec<String>,
    model: Option<String>,
}

#[derive(Default)]
struct InForce {
    /// Each skill's name, and the calls that it disallows.
    disallowed: Vec<(String, Arc<dyn RuleSet>)>,
    model: Option<String>,
}

#[derive(Default)]
struct Cache(Mutex<Option<Arc<InForce>>>);

/// Hands over the skill's hooks, and says which of its guards do not hold.
pub(crate) async fn start_hooks(
    skill: &Skill,
    document: &Document<'_>,
    run: &Run,
) -> Result<(), BoxError> {
    let report = |key: &str, why: &str| {
        let error = format!("{}: `{key}` is not applied: {why}", skill.path.display());
        run.report_failure("loading", error, "skill loaded without it", "");
    };
    if document.text(keys::FORK_AGENT).is_some() {
        report(keys::FORK_AGENT, keys::NO_FORK);
    }
    if let Some(hooks) = document
        .fields
        .get("hooks")
        .filter(|_| document.text("hooks").is_some())
    {
        let project = skill.project.clone();
        let mut event = Activate::new(
            Activated::Skill,
            &skill.name,
            &skill.path,
            project,
            hooks.clone(),
        );
        if let Err(why) = run.dispatch(&mut event).await?.into_result() {
            report("hooks", &why);
        }
    }
    Ok(())
}

/// Holds `disallowed-tools` and `model` until the run ends. `presets` are those that may be named.
pub(crate) fn begin(
    skill: &Skill,
    document: &Document<'_>,
    presets: &[String],
    run: &Run,
) -> Result<(), BoxError> {
    let is_outside = skill
        .shown_folder()
        .is_some_and(|it| !it.starts_with(run.folder()));
    if is_outside && !run.records(SHOWN).iter().any(|name| *name == *skill.name) {
        run.record(SHOWN, &skill.name)?;
    }
    let lists = keys::DISALLOWED
        .iter()
        .filter_map(|key| document.words(key));
    let active = Active {
        run: run.id().to_owned(),
        name: skill.name.clone(),
        disallowed: lists.flatten().collect(),
        model: document
            .text("model")
            .filter(|model| presets.contains(model)),
    };
    if active.disallowed.is_empty() && active.model.is_none() {
        return Ok(());
    }
    if !active.disallowed.is_empty() {
        let read = Rules::read(run, &active.disallowed, Purpose::Deny);
        read.map_err(|why| format!("its `disallowed-tools` cannot be held: {why}"))?;
    }
    run.record(RECORD, active)?;
    let cache = run.run_scratch::<Cache>();
    *cache.0.lock().unwrap_or_else(PoisonError::into_inner) = None;
    Ok(())
}

fn in_force(run: &Run) -> Result<Arc<InForce>, BoxError> {
    let cache = run.run_scratch::<Cache>();
    let mut cached = cache.0.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = &*cached {
        return Ok(known.clone());
    }
    let mut all = InForce::default();
    let records = run.records(RECORD).into_iter();
    for record in records.filter(|record| record["run"] == run.id()) {
        let active: Active = serde_json::from_value(record)?;
        if !active.disallowed.is_empty() {
            let rules = Rules::read(run, &active.disallowed, Purpose::Deny)?;
            all.disallowed.push((active.name, rules));
        }
        all.model = active.model.or(all.model);
    }
    Ok(cached.insert(Arc::new(all)).clone())
}

/// Denies what a skill disallows, in its run's sub-agents too.
pub(crate) async fn gate(call: &ToolGate, run: Run) -> Result<Option<Verdict>, BoxError> {
    let outermost = run.parent().map(|_| run.outermost());
    for holder in [&run].into_iter().chain(&outermost) {
        for (skill, rules) in &in_force(holder)?.disallowed {
            if rules.includes(call, &run).await {
                let why = format!("the skill `{skill}` disallows this until the next message");
                return Ok(Some(Verdict::deny(why)));
            }
        }
    }
    Ok(None)
}

/// The calls of one message are judged before any runs, so a skill's guards would miss those that
/// follow its loading.
pub(crate) async fn wait_for_guards(
    library: &Library,
    call: &ToolGate,
    run: &Run,
) -> Result<Option<Verdict>, BoxError> {
    if call.name == LOAD || call.recheck || call.caller.is_some() {
        return Ok(None);
    }
    let earlier = call.batch.iter().take_while(|other| other.id != call.id);
    for loading in earlier.filter(|other| other.name == LOAD) {
        let listing = library.of_run(run).await?;
        let mut guarding = listing.skills.iter().filter(|skill| skill.has_guards);
        if let Some(skill) = guarding.find(|skill| loading.args["name"] == *skill.name) {
            let name = &skill.name;
            let why = format!("the skill `{name}` must be loaded first; then make this call again");
            return Ok(Some(Verdict::deny(why)));
        }
    }
    Ok(None)
}

pub(crate) async fn model(request: &Request, run: Run) -> Result<Option<RequestReply>, BoxError> {
    if request.purpose != Request::STEP {
        return Ok(None);
    }
    Ok(in_force(&run)?.model.clone().map(RequestReply::model))
}

/// Lets a confined command read the skills that the session has loaded, and so run their scripts.
/// A plugin's agents load no skill before they run its scripts.
pub(crate) async fn fence(library: &Library, run: &Run) -> Result<Option<FenceReply>, BoxError> {
    let mut names = run.records(SHOWN);
    if run.parent().is_some() {
        names.extend(run.outermost().records(SHOWN));
    }
    let mut reply = FenceReply::default();
    for plugin in &library.folders.plugins {
        if run.parent().is_some() && plugin.project.is_none() && !plugin.agents.is_empty() {
            reply.read.push(plugin.folder.clone());
        }
    }
    if !names.is_empty() {
        let listing = library.of_run(run).await?;
        let is_loaded = |skill: &&Skill| names.iter().any(|name| *name == *skill.name);
        let loaded = listing.skills.iter().filter(is_loaded);
        let folders = loaded.filter_map(Skill::shown_folder);
        reply.read.extend(folders.map(|folder| folder.to_owned()));
    }
    Ok((!reply.read.is_empty()).then_some(reply))
}
