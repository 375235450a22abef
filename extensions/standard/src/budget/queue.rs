//! Lets the requests that wait for the day's account together share one reading and one write.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicU64, Ordering::SeqCst},
};

use tenon_core::BoxError;
use tokio::sync::Mutex;

use super::{Limit, account::Account, limit::Spent};

#[derive(Default)]
pub(super) struct Queue {
    /// How many requests have come.
    arrived: AtomicU64,
    /// How many of those are still here.
    waiting: AtomicU64,
    group: Mutex<Group>,
    /// What has yet to be added, by the account's name.
    unwritten: parking_lot::Mutex<HashMap<String, Spent>>,
    writing: Mutex<()>,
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

    /// Returns once `used` is stored, by this call or by one ahead of it.
    pub async fn add(&self, account: &Account, used: Spent) -> Result<(), BoxError> {
        if used == Spent::default() {
            return Ok(());
        }
        self.leave_unwritten(account, used);
        let _turn = self.writing.lock().await;
        let all = self.unwritten.lock().remove(account.name());
        let all = all.unwrap_or_default();
        // After a failure the next in turn tries again, since some of it may be theirs.
        let added = account.add(all).await;
        added.inspect_err(|_| self.leave_unwritten(account, all))
    }

    fn leave_unwritten(&self, account: &Account, used: Spent) {
        let mut unwritten = self.unwritten.lock();
        let sum = unwritten.entry(account.name().to_owned()).or_default();
        *sum = sum.plus(used);
    }
}

struct Place<'a>(&'a AtomicU64);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}
