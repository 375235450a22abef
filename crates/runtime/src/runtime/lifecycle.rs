//! Idle sessions, and stopping.

use std::time::{Duration, Instant};

use super::{HANDOVER, Runtime};

impl Runtime {
    pub(super) fn note_idle(&self, session: &str) {
        self.idle.lock().insert(session.to_owned(), Instant::now());
    }

    /// Announces `session_end` for the sessions that have been idle for `session_idle`.
    pub fn end_idle_sessions(&self) {
        let loaded = self.agents.current();
        let limit = loaded.settings.session_idle;
        let is_over = |_: &String, since: &mut Instant| since.elapsed() >= limit;
        let over: Vec<_> = self.idle.lock().extract_if(is_over).collect();
        for (session, _) in over {
            if !self.is_running(&session) {
                loaded.agent.session(session).end();
            }
        }
    }

    /// Takes no more work, gives runs `shutdown_grace` to end, leaves the rest for the next start,
    /// and ends every stream.
    pub async fn stop(&self) {
        self.draining.cancel();
        let grace = self.agents.current().settings.shutdown_grace;
        if !self.runs_end_within(grace).await {
            tracing::warn!("runs left to go on later or elsewhere: {}", self.running());
            self.abandoned.cancel();
            self.runs_end_within(HANDOVER * 5).await;
        }
        self.closed.cancel();
    }

    async fn runs_end_within(&self, limit: Duration) -> bool {
        let mut running = self.running.subscribe();
        let ended = running.wait_for(|count| *count == 0);
        tokio::time::timeout(limit, ended).await.is_ok()
    }
}
