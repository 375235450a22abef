//! The workflow and its activity. Temporal replays stored histories against this code, so its names
//! and the order of its commands must stay as they are.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_client::RetryPolicy;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::{
    ActivityOptions, ApplicationFailure, ContinueAsNewOptions, SyncWorkflowContext,
    WorkflowContext, WorkflowResult,
    activities::{ActivityContext, ActivityError},
};
use tenon_kit::serving::{Carrier, Job, RefusalKind};

/// Temporal wants a bound. An attempt that reaches it is followed by another, and its run goes on.
const LONGEST_ATTEMPT: Duration = Duration::from_secs(7 * 24 * 3600);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
pub(crate) const BEATS_IN_A_TIMEOUT: u32 = 4;

/// The input of the workflow, its signal and its activity.
#[derive(Clone, Serialize, Deserialize)]
pub struct Assignment {
    pub job: Job,
    pub heartbeat_timeout: Duration,
}

/// Why a worker will not do a job, when trying again would not help. Histories hold this form.
#[derive(Serialize, Deserialize)]
pub struct Refused {
    pub status: u16,
    pub message: String,
}

#[workflow]
#[derive(Default)]
pub struct TenonSession {
    /// What came while the activity ran, perhaps too late for it.
    next: Option<Assignment>,
}

#[workflow_methods]
impl TenonSession {
    #[run(name = "TenonSession")]
    pub async fn run(
        ctx: &mut WorkflowContext<Self>,
        first: Assignment,
    ) -> WorkflowResult<Option<Refused>> {
        let mut assignment = ctx.state_mut(|state| state.next.take()).unwrap_or(first);
        loop {
            let options = ActivityOptions::with_start_to_close_timeout(LONGEST_ATTEMPT)
                .heartbeat_timeout(assignment.heartbeat_timeout)
                .retry_policy(
                    RetryPolicy::builder()
                        .maximum_interval(LONGEST_PAUSE)
                        .build(),
                );
            let refused = ctx
                .execute_activity(Activities::advance, assignment, options.build())
                .await?;
            let Some(next) = ctx.state_mut(|state| state.next.take()) else {
                return Ok(refused);
            };
            assignment = next;
            if ctx.continue_as_new_suggested() {
                ctx.continue_as_new(assignment.clone(), ContinueAsNewOptions::default())?;
            }
        }
    }

    #[signal(name = "wake")]
    pub fn wake(&mut self, _: &mut SyncWorkflowContext<Self>, assignment: Assignment) {
        self.next = Some(assignment);
    }
}

pub struct Activities(pub Box<dyn Carrier>);

#[activities]
impl Activities {
    #[activity(name = "advance")]
    pub async fn advance(
        self: std::sync::Arc<Self>,
        ctx: ActivityContext,
        assignment: Assignment,
    ) -> Result<Option<Refused>, ActivityError> {
        let heartbeats = async {
            loop {
                tokio::time::sleep(assignment.heartbeat_timeout / BEATS_IN_A_TIMEOUT).await;
                // Only encoding can fail, and there is nothing to encode.
                _ = ctx.record_heartbeat(()).await;
            }
        };
        let carried = tokio::select! {
            carried = self.0.carry(&assignment.job) => carried,
            () = ctx.cancelled() => return Err(ActivityError::cancelled()),
            never = heartbeats => never,
        };
        match carried {
            Ok(()) => Ok(None),
            Err(why) if why.kind() == RefusalKind::Unavailable => {
                Err(ActivityError::application(ApplicationFailure::new(why)))
            }
            Err(why) => Ok(Some(Refused {
                status: why.status,
                message: why.message,
            })),
        }
    }
}
