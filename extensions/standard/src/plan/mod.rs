//! A checklist that the model keeps, whose steps are phases.

mod action;
mod point;
mod tracker;

use action::Action;
pub use point::{PhaseEnd, PhaseEndReply, PhaseStart, PhaseStartReply};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenon_core::{
    BoxError, Error, Extension, Hook, Installer, Output, Run, Session, Tool, ToolProfile,
    async_trait,
    event::CustomEvent,
    journal::Record,
    point::{Context, ContextReply, ToolOutput},
};
use tokio::sync::Mutex;
use tracker::{PLAN_ENTRY, PlanEntry, Tracker};

const NAME: &str = "plan";
const MAX_STEPS: usize = 50;
const MAX_LABEL_LENGTH: usize = 200;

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
    /// The name of its tool.
    pub const TOOL: &str = "update_plan";

    /// The session's current plan; empty if it has none.
    pub async fn of(session: &Session) -> Result<Vec<PlanStep>, Error> {
        let entries = session.entries().await?;
        let latest = entries.iter().rev().find_map(|entry| match &entry.record {
            Record::Custom {
                extension,
                kind,
                data,
                ..
            } if extension == NAME && kind == PLAN_ENTRY => PlanEntry::deserialize(data).ok(),
            _ => None,
        });
        let steps = latest.unwrap_or_default().steps;
        Ok(steps.into_iter().map(|step| step.shown).collect())
    }
}

/// Held across a whole update, since two in one message run side by side.
type SharedTracker = Mutex<Option<Tracker>>;

impl Extension for Plan {
    fn name(&self) -> &str {
        NAME
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        ext.define::<PhaseStart>().define::<PhaseEnd>();
        ext.define_event::<PlanUpdated>().tool(UpdatePlan);
        let watching = Hook::new().allow_progress().guards_nothing();
        ext.on_with(watching, async |call: &ToolOutput, run: Run| {
            if call.name == Plan::TOOL || run.is_replay() {
                return Ok(());
            }
            let shared = run.run_scratch::<SharedTracker>();
            let mut shared = shared.lock().await;
            let tracker = shared.get_or_insert_with(|| Tracker::load(&run));
            if tracker.is_open()
                && let Some(action) = Action::of(call, &run)
            {
                tracker.record(action, &run)?;
            }
            Ok(())
        });
        ext.on(async |_: &Context, run: Run| {
            let shared = run.run_scratch::<SharedTracker>();
            let mut shared = shared.lock().await;
            let tracker = shared.get_or_insert_with(|| Tracker::load(&run));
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
        Plan::TOOL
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
            "properties": { "steps": { "type": "array", "items": step, "maxItems": MAX_STEPS } },
            "required": ["steps"],
        })
    }

    fn read_only(&self, _: &Value) -> bool {
        true
    }

    fn enabled(&self, run: &Run) -> bool {
        !tenon_kit::small_model::serves(run)
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        let steps = Args::deserialize(args)?.steps;
        let steps: Vec<_> = steps.iter().map(|s| (label(&s.phase), s.status)).collect();
        if let Some(at) = steps.iter().position(|(title, _)| title.is_empty()) {
            return Err(format!("step {} has no name: the plan is unchanged", at + 1).into());
        }
        let done = steps.iter().filter(|(_, s)| *s == PlanStatus::Done).count();
        let confirmation = format!("Plan updated: {done} of {} steps done.", steps.len());
        let shared = run.run_scratch::<SharedTracker>();
        let mut shared = shared.lock().await;
        let tracker = shared.get_or_insert_with(|| Tracker::load(&run));
        tracker.update(steps, &run).await?;
        Ok(confirmation.into())
    }
}

fn label(text: &str) -> String {
    tenon_text::one_line(text, MAX_LABEL_LENGTH)
}
