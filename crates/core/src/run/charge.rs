//! Runs the `charge` hooks where no cancellation reaches them.

use tokio::{runtime::Handle, task::JoinHandle};

use super::Run;
use crate::point::Charge;

impl Run {
    /// Starts the chain in a task of its own. A failure ends the run at its next check.
    pub(crate) fn charge(&self, mut charge: Charge) -> Option<JoinHandle<()>> {
        let run = self.clone();
        let under_way = self.live.charging.clone().try_read_owned();
        Some(Handle::try_current().ok()?.spawn(async move {
            if let Some(failure) = run.ask(&mut charge).await {
                run.halt(failure.into());
            }
            drop(under_way);
        }))
    }

    /// Keeps the run from ending before a child of it has.
    pub(crate) fn await_child(&self) -> impl Send + use<> {
        self.live.charging.clone().try_read_owned()
    }

    /// Waits for the charges of attempts that were dropped, and for children that were cancelled.
    pub(super) async fn charged(&self) {
        drop(self.live.charging.write().await);
    }
}
