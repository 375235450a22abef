//! Sessions that wait or are idle, and the runner's end.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tenon_agent::store::StoreError;

use super::{
    HANDOVER, Runner,
    work::{Next, has_served_message},
};

impl Runner {
    /// Looks at the sessions whose messages wait behind a run that is not this server's to end: its
    /// question may have expired, or been answered on the command line.
    pub async fn revisit_stalled(self: &Arc<Self>) -> Result<(), StoreError> {
        let stalled: Vec<_> = self.stalled.lock().iter().cloned().collect();
        for id in stalled {
            // Out first, so that a message which stalls meanwhile puts it back.
            self.stalled.lock().remove(&id);
            let looking = async {
                let is_due = Next::find(&self.store, &id).await?.is_a_servers();
                if is_due {
                    self.carry_on(&id, None);
                }
                Ok(!is_due && has_served_message(&self.store.inbox(&id, 0).await?))
            };
            let still_waits: Result<_, StoreError> = looking.await;
            if still_waits != Ok(false) {
                self.stalled.lock().insert(id);
            }
            still_waits?;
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
            tracing::warn!("runs left to go on later or elsewhere: {}", self.running());
            self.abandoned.cancel();
            ended(HANDOVER * 5).await;
        }
        self.closed.cancel();
    }
}
