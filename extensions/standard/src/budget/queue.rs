//! Lets the requests that wait for the day's account together share one reading and one write.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use tenon_core::BoxError;
use tokio::sync::Mutex;

use super::{Limit, account::Account};

#[derive(Default)]
pub(super) struct Queue {
    /// How many requests have come.
    arrived: AtomicU64,
    /// How many of those are still here.
    waiting: AtomicU64,
    group: Mutex<Group>,
}

/// What one request was granted for those behind it.
#[derive(Default)]
struct Group {
    account: String,
    /// The last request that had come by then.
    last: u64,
    calls_left: u64,
}

impl Queue {
    /// Admits one call, or says which part of `limit` has been reached.
    pub async fn admit(&self, account: &Account, limit: Limit) -> Result<Option<String>, BoxError> {
        let number = self.arrived.fetch_add(1, SeqCst) + 1;
        self.waiting.fetch_add(1, SeqCst);
        let place = Place(&self.waiting);
        let mut group = self.group.lock().await;
        if group.account != account.name() {
            *group = Group::default();
            account.name().clone_into(&mut group.account);
        }
        // Some of the group have been cancelled. A later request must see what was spent since.
        if number > group.last && group.calls_left > 0 {
            let unused = std::mem::take(&mut group.calls_left);
            account.give_back(limit, unused).await?;
        }
        if group.calls_left == 0 {
            group.last = self.arrived.load(SeqCst);
            match account.admit(limit, self.waiting.load(SeqCst)).await? {
                Ok(calls) => group.calls_left = calls,
                Err(how) => return Ok(Some(how)),
            }
        }
        group.calls_left -= 1;
        // Before the lock is passed on, or the next would count this one.
        drop(place);
        Ok(None)
    }
}

struct Place<'a>(&'a AtomicU64);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}
