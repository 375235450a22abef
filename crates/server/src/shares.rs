//! The limits on what is open at once, so that no user and no stream takes the last connection.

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

pub(crate) struct Shares {
    users: Mutex<HashMap<String, Weak<Semaphore>>>,
    streams: Arc<Semaphore>,
}

impl Shares {
    pub fn new(capacity: Capacity) -> Self {
        Self {
            users: Mutex::default(),
            streams: Arc::new(Semaphore::new(capacity.streams())),
        }
    }

    /// For a connection that has no end of its own, whoever opens it.
    pub fn take_stream(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        let why =
            "the server has all the streams and sockets open that its limit on open files allows";
        let place = self.streams.clone().try_acquire_owned();
        place.map_err(|_| Refusal::new(429, why))
    }

    pub fn take(
        &self,
        user: &str,
        capacity: Capacity,
        settings: &Settings,
    ) -> Result<Place, Refusal> {
        // Enough to send to each of their runs, and to follow it.
        let for_runs = settings.max_runs_per_user.min(capacity.runs) * 2;
        let most = for_runs.max(capacity.connections / 4);
        let mut all = self.users.lock();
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
        self.users
            .lock()
            .retain(|_, share| share.strong_count() > 0);
    }
}
