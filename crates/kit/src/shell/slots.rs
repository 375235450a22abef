//! The limit on commands at once.

use std::sync::Arc;

use tenon_core::Run;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The service of a program that has open files for only so many commands at once. Clones share
/// their slots.
#[derive(Debug, Clone)]
pub struct CommandSlots(Arc<Semaphore>);

impl CommandSlots {
    /// Room for `most` commands.
    pub fn new(most: usize) -> Self {
        Self(Arc::new(Semaphore::new(most.min(Semaphore::MAX_PERMITS))))
    }

    /// Takes `count` of the free slots away for good.
    pub fn remove(&self, count: usize) {
        self.0.forget_permits(count);
    }

    /// Waits for a slot, if the run's agent has this service. Hold it until the command has ended.
    pub async fn wait_for_one(run: &Run) -> Option<OwnedSemaphorePermit> {
        let slots = run.host().service::<Self>()?.0.clone();
        slots.acquire_owned().await.ok()
    }
}
