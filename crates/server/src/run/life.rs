//! The runner's start and end, and sessions' ends.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tenon_agent::{
    serving::is_served,
    store::{Filter, StoreError},
};

use super::{HANDOVER, Runner, work::Work};

const STORE_RETRY: Duration = Duration::from_secs(2);

impl Runner {
    /// Carries on what a server began or accepted and did not finish. What the command line left
    /// unfinished is its user's to take up.
    pub async fn recover(self: &Arc<Self>) {
        while let Err(error) = self.recover_once().await {
            tracing::error!("cannot look for unfinished runs yet: {error}");
            tokio::time::sleep(STORE_RETRY).await;
        }
    }

    async fn recover_once(self: &Arc<Self>) -> Result<(), StoreError> {
        let mut count = 0;
        for session in self.store.sessions(&Filter::default()).await? {
            if session.digest.parent.is_some() || session.id.starts_with("child:") {
                continue;
            }
            let inbox = self.store.inbox(&session.id, 0).await?;
            let work = Work::of(&self.store, &session, inbox).await?;
            if work.is_some_and(|work| is_served(work.options())) && !self.is_running(&session.id) {
                self.carry_on(&session.id, None);
                count += 1;
            }
        }
        if count > 0 {
            tracing::info!("resuming unfinished sessions: {count}");
        }
        Ok(())
    }

    pub(super) fn note_idle(&self, session: &str) {
        self.idle.lock().insert(session.to_owned(), Instant::now());
    }

    /// Announces `session_end` for those that have been idle for long enough.
    pub fn end_idle_sessions(&self) {
        let current = self.agents.current();
        let is_over =
            |_: &String, since: &mut Instant| since.elapsed() >= current.settings.session_idle;
        let over: Vec<_> = self.idle.lock().extract_if(is_over).collect();
        for (session, _) in over.into_iter().filter(|(id, _)| !self.is_running(id)) {
            current.agent.session(session).end();
        }
    }

    /// Lets the runs that are going end, for at most `grace`, and leaves the rest for the next start.
    pub async fn stop(&self, grace: Duration) {
        self.draining.cancel();
        let mut driven = self.driven.subscribe();
        let mut ended = async |limit| {
            let waiting = async { drop(driven.wait_for(|count| *count == 0).await) };
            tokio::time::timeout(limit, waiting).await.is_ok()
        };
        if !ended(grace).await {
            tracing::warn!("runs left to go on at the next start: {}", self.running());
            self.abandoned.cancel();
            ended(HANDOVER * 5).await;
        }
        self.closed.cancel();
    }
}
