//! Whether the server is up, as its clients last found it.

use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::fault::Fault;

pub(super) struct Health {
    place: String,
    state: Mutex<State>,
    /// Set once the way to the server has passed the check for a pooler.
    pub pooler_checked: OnceCell<()>,
}

#[derive(Default)]
struct State {
    was_up: bool,
    down_since: Option<Instant>,
    last_failure: Option<(Instant, Fault)>,
}

impl Health {
    pub fn new(place: String) -> Self {
        Self {
            place,
            state: Mutex::default(),
            pooler_checked: OnceCell::new(),
        }
    }

    pub fn answered(&self) {
        let mut state = self.state.lock();
        state.last_failure = None;
        if state.down_since.take().is_some() && state.was_up {
            let place = &self.place;
            tracing::info!(
                extension = "store",
                "the session store {place} is available again"
            );
        }
        state.was_up = true;
    }

    /// Logs once for each outage. Before the first answer, the caller's own error says it all.
    pub fn failed(&self, fault: &Fault) {
        let mut state = self.state.lock();
        let now = Instant::now();
        if state.down_since.is_none() && state.was_up {
            tracing::warn!(
                extension = "store",
                "{}",
                fault.clone().explain(&self.place)
            );
        }
        state.down_since.get_or_insert(now);
        state.last_failure = Some((now, fault.clone()));
    }

    pub fn was_up(&self) -> bool {
        self.state.lock().was_up
    }

    pub fn down_since(&self) -> Option<Instant> {
        self.state.lock().down_since
    }

    /// What another request has run into since `then`, unless one has got through after it.
    pub fn failure_since(&self, then: Instant) -> Option<Fault> {
        let (at, fault) = self.state.lock().last_failure.clone()?;
        (at > then).then_some(fault)
    }
}
