//! The plan as a run knows it: read from the journal once, and then kept up.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use tenon_core::{BoxError, Message, Run};

use super::{
    PhaseEnd, PhaseStart, Plan, PlanStatus, PlanStep, PlanUpdated,
    action::{Action, summarize},
};

pub(super) const PLAN_ENTRY: &str = "plan";
/// The kind of the entry for one [`Action`].
const ACTION_ENTRY: &str = "deed";

/// The journal's entry for a whole plan.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct PlanEntry {
    pub steps: Vec<Step>,
    /// How many of the session's recorded actions belong to phases that have ended.
    #[serde(rename = "deeds_settled")]
    finished_actions: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Step {
    /// The model's name for it. A hook renames only `shown`.
    title: String,
    #[serde(flatten)]
    pub shown: PlanStep,
}

pub(super) struct Tracker {
    saved: PlanEntry,
    actions: Vec<Action>,
}

impl Tracker {
    pub fn load(run: &Run) -> Self {
        let latest = run.last_record(PLAN_ENTRY);
        let saved = latest.and_then(|entry| PlanEntry::deserialize(entry).ok());
        let saved = saved.unwrap_or_default();
        let actions = run.records(ACTION_ENTRY).into_iter();
        let actions = actions.skip(saved.finished_actions);
        let actions = actions.filter_map(|action| Action::deserialize(action).ok());
        Self {
            actions: actions.collect(),
            saved,
        }
    }

    fn has(&self, status: PlanStatus) -> bool {
        self.saved
            .steps
            .iter()
            .any(|step| step.shown.status == status)
    }

    pub fn is_open(&self) -> bool {
        self.has(PlanStatus::Pending) || self.has(PlanStatus::InProgress)
    }

    pub fn record(&mut self, action: Action, run: &Run) -> Result<(), BoxError> {
        run.record(ACTION_ENTRY, &action)?;
        self.actions.push(action);
        Ok(())
    }

    /// The plan in words, once a compaction has taken it from the model.
    pub fn reminder(&self, history: &[Message]) -> Option<String> {
        let updates = |message: &Message| message.calls().any(|call| call.name == Plan::TOOL);
        if history.iter().rev().any(updates) {
            return None;
        }
        let mut text = format!("Your plan, as you last gave it to `{}`:", Plan::TOOL);
        for Step { title, shown } in &self.saved.steps {
            let _ = write!(text, "\n- [{}] {title}", shown.status.name());
        }
        Some(text)
    }

    /// Replaces the plan. Phases end before others start, so that actions count for the right one.
    pub async fn update(
        &mut self,
        wanted: Vec<(String, PlanStatus)>,
        run: &Run,
    ) -> Result<(), BoxError> {
        let mut old = self.saved.steps.clone();
        let mut steps: Vec<_> = wanted
            .iter()
            .map(|(title, _)| take_step(&mut old, title))
            .collect();
        let mut order: Vec<_> = (0..steps.len()).collect();
        order.sort_by_key(|&at| {
            let is_starting = steps[at].shown.status != PlanStatus::InProgress;
            (wanted[at].1 != PlanStatus::Done, is_starting)
        });
        let mut summary = summarize(&self.actions);
        let mut keeps_actions = true;
        for at in order {
            let step = &mut steps[at];
            let status = wanted[at].1;
            let number = at + 1;
            let was = std::mem::replace(&mut step.shown.status, status);
            if was == status {
                continue;
            }
            step.shown.verb = None;
            step.shown.object = None;
            if status != PlanStatus::Pending && was != PlanStatus::InProgress {
                let phase = step.title.clone();
                let mut start = PhaseStart { phase, number };
                run.dispatch(&mut start).await?;
                step.shown.phase = start.phase;
                keeps_actions &= self.has(PlanStatus::InProgress);
            }
            if status == PlanStatus::Done {
                end_phase(&mut step.shown, number, summary.take(), run).await?;
                keeps_actions = false;
            }
        }
        self.saved.steps = steps;
        if !keeps_actions || !self.is_open() {
            self.saved.finished_actions += self.actions.drain(..).count();
        }
        run.record(PLAN_ENTRY, &self.saved)?;
        let steps = self.saved.steps.iter().map(|step| step.shown.clone());
        let steps = steps.collect();
        Ok(run.emit(&PlanUpdated { steps })?)
    }
}

/// The step of this title as it stood, or a new one.
fn take_step(old: &mut Vec<Step>, title: &str) -> Step {
    match old.iter().position(|step| step.title == title) {
        Some(at) => old.remove(at),
        None => Step {
            title: title.to_owned(),
            shown: PlanStep {
                phase: title.to_owned(),
                status: PlanStatus::Pending,
                verb: None,
                object: None,
            },
        },
    }
}

async fn end_phase(
    step: &mut PlanStep,
    number: usize,
    summary: Option<(String, String)>,
    run: &Run,
) -> Result<(), BoxError> {
    let (verb, object) = summary.unwrap_or_default();
    let mut end = PhaseEnd {
        phase: step.phase.clone(),
        number,
        verb,
        object,
    };
    run.dispatch(&mut end).await?;
    step.verb = Some(end.verb).filter(|verb| !verb.is_empty());
    step.object = Some(end.object).filter(|object| !object.is_empty());
    Ok(())
}
