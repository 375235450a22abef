//! A checklist that the model keeps, whose steps are phases.

mod deed;
mod point;
mod tracker;

use deed::Deed;
pub use point::{PhaseEnd, PhaseEndReply, PhaseStart, PhaseStartReply};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenon_core::{
    BoxError, Error, Extension, Hook, Installer, Output, Run, Session, Tool, ToolProfile,
    async_trait,
    event::CustomEvent,
    journal::{Entry, Record},
    point::{Context, ContextReply, ToolOutput},
};
use tokio::sync::Mutex;
use tracker::{PLAN_ENTRY, Saved, Tracker};

const NAME: &str = "plan";
const TOOL: &str = "update_plan";
const MOST_STEPS: usize = 50;
const LONGEST_LABEL: usize = 200;

/// The `update_plan` tool, the points [`PhaseStart`] and [`PhaseEnd`], and the event
/// [`PlanUpdated`].
///
/// ```
/// use tenon_standard::{PhaseStart, PhaseStartReply, Plan};
///
/// let agent = tenon_core::Agent::builder("helper")
///     .with(Plan::default())
///     .on(async |start: &PhaseStart| {
///         Ok(PhaseStartReply::phase(format!("{}. {}", start.number, start.phase)))
///     });
/// ```
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Plan {}

/// The event `plan`: the whole list, each time that the model gives one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PlanUpdated {
    /// The steps, in order; none if the plan was dropped.
    pub steps: Vec<PlanStep>,
}

impl CustomEvent for PlanUpdated {
    const NAME: &'static str = "plan";
}

/// One step of a plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PlanStep {
    /// Its name, on one line.
    pub phase: String,
    /// How far it is.
    pub status: PlanStatus,
    /// Once it is done, what it did, such as `edited`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verb: Option<String>,
    /// To what, such as `3 files`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
}

/// How far a step is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PlanStatus {
    /// Not begun.
    Pending,
    /// Being worked on.
    InProgress,
    /// Finished.
    Done,
}

impl PlanStatus {
    fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::InProgress => "in_progress",
            Self::Done => "done",
        }
    }
}

impl Plan {
    /// The session's current plan; empty if it has none.
    pub async fn of(session: &Session) -> Result<Vec<PlanStep>, Error> {
        Ok(Self::in_entries(&session.entries().await?))
    }

    /// The same, from a journal that has been read already.
    fn in_entries(entries: &[Entry]) -> Vec<PlanStep> {
        let latest = entries.iter().rev().find_map(|entry| match &entry.record {
            Record::Custom {
                extension,
                kind,
                data,
                ..
            } if extension == NAME && kind == PLAN_ENTRY => Saved::deserialize(data).ok(),
            _ => None,
        });
        let steps = latest.unwrap_or_default().steps;
        steps.into_iter().map(|step| step.shown).collect()
    }
}

/// Held across a whole update, since two in one message run side by side.
type Kept = Mutex<Option<Tracker>>;

impl Extension for Plan {
    fn name(&self) -> &str {
        NAME
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        ext.define::<PhaseStart>().define::<PhaseEnd>();
        ext.define_event::<PlanUpdated>().tool(UpdatePlan);
        let watching = Hook::new().allow_progress().guards_nothing();
        ext.on_with(watching, async |call: &ToolOutput, run: Run| {
            if call.name == TOOL || run.is_replay() {
                return Ok(());
            }
            let kept = run.run_scratch::<Kept>();
            let mut kept = kept.lock().await;
            let tracker = kept.get_or_insert_with(|| Tracker::load(&run));
            let deed = tracker.is_open().then(|| Deed::of(call, &run)).flatten();
            deed.map_or(Ok(()), |deed| tracker.note(deed, &run))
        });
        ext.on(async |_: &Context, run: Run| {
            let kept = run.run_scratch::<Kept>();
            let mut kept = kept.lock().await;
            let tracker = kept.get_or_insert_with(|| Tracker::load(&run));
            let reminder = tracker.is_open().then(|| tracker.reminder(&run.history()));
            Ok(reminder.flatten().map(|text| ContextReply::notes([text])))
        });
        Ok(())
    }
}

struct UpdatePlan;

#[derive(Deserialize)]
struct Args {
    steps: Vec<PlanStep>,
}

#[async_trait]
impl Tool for UpdatePlan {
    fn name(&self) -> &str {
        TOOL
    }

    fn description(&self) -> &str {
        "Shows the user your plan as a checklist. Use it for work of three or more steps. Give the \
         whole list each time, with the same wording: when you begin, and whenever a step is done. \
         Keep one step in_progress."
    }

    fn profile(&self) -> ToolProfile {
        ToolProfile::default().title("Update plan")
    }

    fn parameters(&self) -> Value {
        let step = json!({
            "type": "object",
            "properties": {
                "phase": { "type": "string", "description": "The step, in a few words." },
                "status": { "type": "string", "enum": ["pending", "in_progress", "done"] },
            },
            "required": ["phase", "status"],
        });
        json!({
            "type": "object",
            "properties": { "steps": { "type": "array", "items": step, "maxItems": MOST_STEPS } },
            "required": ["steps"],
        })
    }

    fn read_only(&self, _: &Value) -> bool {
        true
    }

    fn enabled(&self, run: &Run) -> bool {
        !crate::small_model::serves(run)
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        let steps = Args::deserialize(args)?.steps;
        let steps: Vec<_> = steps.iter().map(|s| (label(&s.phase), s.status)).collect();
        if let Some(at) = steps.iter().position(|(title, _)| title.is_empty()) {
            return Err(format!("step {} has no name: the plan is unchanged", at + 1).into());
        }
        let done = steps.iter().filter(|(_, s)| *s == PlanStatus::Done).count();
        let told = format!("Plan updated: {done} of {} steps done.", steps.len());
        let kept = run.run_scratch::<Kept>();
        let mut kept = kept.lock().await;
        let tracker = kept.get_or_insert_with(|| Tracker::load(&run));
        tracker.update(steps, &run).await?;
        Ok(told.into())
    }
}

fn label(text: &str) -> String {
    tenon_text::one_line(text, LONGEST_LABEL)
}
