//! The limit on what one user has open at once, so that nobody can take all the connections.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tenon_agent::serving::{Refusal, Settings};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::capacity::Capacity;

/// One request, stream or socket of a user's, until its last clone is dropped.
pub(crate) type Place = Arc<OwnedSemaphorePermit>;

#[derive(Default)]
pub(crate) struct Shares(Mutex<HashMap<String, Weak<Semaphore>>>);

impl Shares {
    pub fn take(
        &self,
        user: &str,
        capacity: Capacity,
        settings: &Settings,
    ) -> Result<Place, Refusal> {
        // Enough to send to each of their runs, and to follow it.
        let for_runs = settings.max_runs_per_user.min(capacity.runs) * 2;
        let most = for_runs.max(capacity.connections / 4);
        let mut all = self.0.lock();
        let share = all.get(user).and_then(Weak::upgrade).unwrap_or_else(|| {
            let share = Arc::new(Semaphore::new(most));
            all.insert(user.to_owned(), Arc::downgrade(&share));
            share
        });
        let why = || format!("you have {most} requests or streams open: close some");
        let place = share.try_acquire_owned();
        place.map(Arc::new).map_err(|_| Refusal::new(429, why()))
    }

    /// Forgets the users who have nothing open.
    pub fn sweep(&self) {
        self.0.lock().retain(|_, share| share.strong_count() > 0);
    }
}
