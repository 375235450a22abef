//! Work in other tasks that a run waits for before it ends, even when it is cancelled.

use tokio::{runtime::Handle, task::JoinHandle};

use super::Run;
use crate::{child::Ancestors, clock, journal::UsageRecord, point::Charge, store::Spending};

pub(crate) struct Outstanding<'a>(pub &'a Run);

impl Outstanding<'_> {
    /// Keeps the run from ending until the value is dropped. A child run holds one.
    pub fn begin(&self) -> impl Send + use<> {
        self.0.context.outstanding.clone().try_read_owned()
    }

    /// Adds an attempt to the ledger and then runs the `charge` hooks, where no cancellation reaches
    /// either. A failure ends the run at its next check. With no hook to wait for it, the ledger's
    /// row shares the journal's next transaction.
    pub fn charge(&self, record: &UsageRecord, charge: Option<Charge>) -> Option<JoinHandle<()>> {
        let run = self.0.clone();
        let outermost = Ancestors::of(&run).iter().last().unwrap_or(&run);
        let spending = Spending::new(clock::new_id(""), clock::now(), outermost.session(), record);
        let is_billed = !run.is_replay() && run.agent().store().ledger().is_some();
        if charge.is_none() {
            if !is_billed {
                return None;
            }
            let mut journal = self.0.journal().lock();
            if journal.is_leased {
                journal.unbilled.push(spending);
                return None;
            }
        }
        let outstanding = self.begin();
        Some(Handle::try_current().ok()?.spawn(async move {
            if is_billed
                && let Some(ledger) = run.agent().store().ledger()
                && let Err(error) = ledger.add(&spending).await
            {
                run.halt(error.into());
            }
            if let Some(mut charge) = charge {
                charge.spending = Some(spending);
                if let Some(failure) = run.ask(&mut charge).await {
                    run.halt(failure.into());
                }
            }
            drop(outstanding);
        }))
    }

    /// Waits for the charges of attempts that were dropped, and for children that were cancelled.
    pub async fn wait(&self) {
        drop(self.0.context.outstanding.write().await);
    }
}
