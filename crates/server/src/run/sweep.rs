//! Finds work that a server accepted and that no process is doing: at the start, and from then on
//! for the sake of other nodes, which may never come back. What the command line left unfinished is
//! its user's to take up.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tenon_agent::{
    serving::is_served,
    store::{Filter, SessionSummary, StoreError},
};

use super::{
    Runner, Work,
    work::{Next, has_served_message},
};

const PERIOD: Duration = Duration::from_secs(2);

/// An unfinished session, as the last sweep found it.
struct Sighting {
    position: u64,
    updated: u64,
    /// How many sweeps have found it so, with no writer.
    idle: u64,
}

impl Runner {
    pub async fn keep_sweeping(self: &Arc<Self>) {
        let mut seen = None;
        let mut has_failed = false;
        loop {
            match self.sweep(seen.as_ref()).await {
                Ok(now) => {
                    seen = Some(now);
                    has_failed = false;
                }
                Err(error) if !std::mem::replace(&mut has_failed, true) => {
                    tracing::error!("cannot look for unfinished runs: {error}");
                }
                Err(_) => {}
            }
            tokio::time::sleep(PERIOD).await;
        }
    }

    async fn sweep(
        self: &Arc<Self>,
        before: Option<&HashMap<String, Sighting>>,
    ) -> Result<HashMap<String, Sighting>, StoreError> {
        let mut filter = Filter::default();
        let mut seen = HashMap::new();
        let mut count = 0;
        filter.unfinished = true;
        for session in self.store.sessions(&filter).await? {
            if session.digest.parent.is_some() || session.id.starts_with("child:") {
                continue;
            }
            let position = session.position;
            let updated = session.updated;
            let is_same = |then: &&Sighting| (then.position, then.updated) == (position, updated);
            let mut idle = before.map_or(1, |before| {
                before
                    .get(&session.id)
                    .filter(is_same)
                    .map_or(0, |then| then.idle + 1)
            });
            // What cannot go on, or is not a server's, is looked at less and less often.
            if idle.is_power_of_two() {
                match self.adopt(&session).await {
                    Ok(is_adopted) => count += usize::from(is_adopted),
                    Err(StoreError::Busy(_)) => idle -= 1,
                    Err(error @ StoreError::Unavailable(_)) => return Err(error),
                    Err(error) => tracing::error!(session = session.id, "not resumed: {error}"),
                }
            }
            seen.insert(
                session.id,
                Sighting {
                    position,
                    updated,
                    idle,
                },
            );
        }
        if count > 0 {
            tracing::info!("resuming unfinished sessions: {count}");
        }
        Ok(seen)
    }

    async fn adopt(self: &Arc<Self>, session: &SessionSummary) -> Result<bool, StoreError> {
        let id = &session.id;
        if self.is_running(id) {
            return Err(StoreError::Busy(id.clone()));
        }
        drop(self.store.lease(id).await?);
        let inbox = self.store.inbox(id, 0).await?;
        let is_adopted = match Next::of(&self.store, session, &inbox).await? {
            // Only its own server knows which guards a message is to get.
            Next::Work(work @ Work::Begin(_), _) => self.agents.is_own(&work),
            Next::Work(work, _) if is_served(work.options()) => true,
            _ => {
                if has_served_message(&inbox) {
                    self.stalled.lock().insert(id.clone());
                }
                false
            }
        };
        if is_adopted {
            self.carry_on(id, None);
        }
        Ok(is_adopted)
    }
}
