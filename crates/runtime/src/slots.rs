//! The limits on runs at once.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tenon_core::User;
use tenon_kit::serving::{ADMIN, Settings};

use crate::Error;

#[derive(Default)]
struct Taken {
    /// How many permits there are, by user and session: messages that join one run share its slot.
    holders: HashMap<String, HashMap<String, usize>>,
    total: usize,
}

pub(crate) struct Slots {
    taken: Arc<Mutex<Taken>>,
    /// The most that the process can hold, whatever the settings allow.
    pub capacity: usize,
}

impl Slots {
    pub fn new(capacity: usize) -> Self {
        let taken = Arc::default();
        Self { taken, capacity }
    }

    pub fn take(&self, user: &User, session: &str, limits: &Settings) -> Result<Permit, Error> {
        let mut taken = self.taken.lock();
        let own = taken.holders.get(&user.id);
        if !own.is_some_and(|own| own.contains_key(session)) {
            if !user.has_role(ADMIN) && own.map_or(0, HashMap::len) >= limits.max_runs_per_user {
                return Err(Error::TooManyRunsOfUser(limits.max_runs_per_user));
            }
            if taken.total >= limits.max_runs {
                return Err(Error::TooManyRuns(limits.max_runs));
            }
            if taken.total >= self.capacity {
                return Err(Error::AtCapacity(self.capacity));
            }
            taken.total += 1;
        }
        let own = taken.holders.entry(user.id.clone()).or_default();
        *own.entry(session.to_owned()).or_default() += 1;
        let slot = Slot {
            taken: self.taken.clone(),
            user: user.id.clone(),
            session: session.to_owned(),
        };
        Ok(Permit(Arc::new(Mutex::new(Some(slot)))))
    }
}

struct Slot {
    taken: Arc<Mutex<Taken>>,
    user: String,
    session: String,
}

impl Drop for Slot {
    fn drop(&mut self) {
        let Taken { holders, total } = &mut *self.taken.lock();
        let Some(own) = holders.get_mut(&self.user) else {
            return;
        };
        match own.get_mut(&self.session) {
            Some(count) if *count > 1 => *count -= 1,
            _ => *total -= usize::from(own.remove(&self.session).is_some()),
        }
        if own.is_empty() {
            holders.remove(&self.user);
        }
    }
}

/// A hold on a slot. Whoever first learns that the run has ended releases it, so that a client
/// who has its answer can send again at once.
#[derive(Clone)]
pub(crate) struct Permit(Arc<Mutex<Option<Slot>>>);

impl Permit {
    pub fn release(&self) {
        self.0.lock().take();
    }

    pub fn is_held(&self) -> bool {
        self.0.lock().is_some()
    }
}
