//! A worker's use of Temporal.

use std::error::Error;

use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::{
    Runtime, Worker, WorkerOptions,
    runtime::{
        RuntimeOptions,
        worker_tuner::{FixedSizeSlotSupplier, TunerHolder},
    },
};
use tenon_kit::serving::{Carrier, Refusal, RefusalKind};

use crate::{
    Temporal,
    client::cause,
    workflow::{Activities, BEATS_IN_A_TIMEOUT, TenonSession},
};

const WORKFLOW_TASKS: usize = 50;

impl Temporal {
    /// Gives `carrier` the queue's jobs until `stop` comes, and returns when it has done those that it
    /// has. The future is not `Send`, so await it in `main`.
    pub async fn work(
        &self,
        carrier: impl Carrier,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Refusal> {
        let worked = self.poll(Activities(Box::new(carrier)), stop).await;
        worked.map_err(|error| {
            Refusal::of(
                RefusalKind::Failed,
                format!("the Temporal worker failed: {}", cause(&*error)),
            )
        })
    }

    async fn poll(
        &self,
        activities: Activities,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Box<dyn Error>> {
        let settings = &self.settings;
        let slots = FixedSizeSlotSupplier::new;
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(slots(settings.max_runs))
            .workflow_task_slot_supplier(slots(WORKFLOW_TASKS))
            .local_activity_task_slot_supplier(slots(1))
            .nexus_task_slot_supplier(slots(1));
        let build = concat!("tenon-", env!("CARGO_PKG_VERSION"));
        let options = WorkerOptions::new(&settings.task_queue)
            .deployment_options(WorkerDeploymentOptions::from_build_id(build.to_owned()))
            .tuner(tuner.build())
            // A cached workflow sticks to its worker, and would wait for one that has died.
            .max_cached_workflows(0)
            .max_heartbeat_throttle_interval(settings.heartbeat_timeout / BEATS_IN_A_TIMEOUT)
            .register_workflow::<TenonSession>()?
            .register_activities(activities);
        let runtime = RuntimeOptions::builder()
            .disable_environment_info(true)
            .build()?;
        let runtime = Runtime::from_current_tokio(runtime)?;
        let mut worker = Worker::new(&runtime, self.client.clone(), options.build())?;
        let shut_down = worker.shutdown_handle();
        let mut working = std::pin::pin!(worker.run());
        tokio::select! {
            worked = &mut working => return Ok(worked?),
            () = stop => shut_down(),
        }
        Ok(working.await?)
    }
}
