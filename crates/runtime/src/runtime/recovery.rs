//! Finds work that a server accepted and that no process is doing. What the command line left
//! unfinished is left for its user to resume.

use std::{collections::HashMap, mem::replace, sync::Arc, time::Duration};

use tenon_core::store::{Filter, Next, Posted, SessionSummary, StoreError, Work};
use tenon_kit::serving::is_served;

use super::Runtime;

const PERIOD: Duration = Duration::from_secs(2);

/// An unfinished session, as the last sweep found it.
struct Seen {
    position: u64,
    updated: u64,
    /// How many sweeps have found it unchanged, and with no writer.
    sweeps: u64,
}

impl Runtime {
    /// Resumes unfinished runs: at once, and from then on for the sake of other nodes, which may
    /// die and never come back. It never returns.
    pub async fn keep_recovering(self: &Arc<Self>) {
        let mut seen = None;
        let mut has_failed = false;
        loop {
            match self.sweep(seen.as_ref()).await {
                Ok(now) => {
                    seen = Some(now);
                    has_failed = false;
                }
                Err(error) => {
                    if !replace(&mut has_failed, true) {
                        tracing::error!("cannot look for unfinished runs: {error}");
                    }
                }
            }
            tokio::time::sleep(PERIOD).await;
        }
    }

    async fn sweep(
        self: &Arc<Self>,
        before: Option<&HashMap<String, Seen>>,
    ) -> Result<HashMap<String, Seen>, StoreError> {
        let mut seen = HashMap::new();
        let mut adopted = 0;
        for session in self.unfinished().await? {
            if session.is_child() {
                continue;
            }
            let position = session.position;
            let updated = session.updated;
            let mut sweeps = match before.map(|before| before.get(&session.id)) {
                // The first sweep adopts at once. Later ones give a session's own server a period.
                None => 1,
                Some(Some(then)) if then.position == position && then.updated == updated => {
                    then.sweeps + 1
                }
                Some(_) => 0,
            };
            // What cannot go on, or is not a server's, is looked at less and less often.
            if sweeps.is_power_of_two() {
                match self.adopt(&session).await {
                    Ok(is_adopted) => adopted += usize::from(is_adopted),
                    Err(StoreError::Busy(_)) => sweeps -= 1,
                    Err(error @ StoreError::Unavailable(_)) => return Err(error),
                    Err(error) => tracing::error!(session = session.id, "not resumed: {error}"),
                }
            }
            let now = Seen {
                position,
                updated,
                sweeps,
            };
            seen.insert(session.id, now);
        }
        if adopted > 0 {
            tracing::info!("resuming unfinished sessions: {adopted}");
        }
        Ok(seen)
    }

    /// A run whose questions have all expired is among them: it goes on as if they were denied.
    async fn unfinished(&self) -> Result<Vec<SessionSummary>, StoreError> {
        let mut filter = Filter::default();
        filter.unfinished = true;
        let mut sessions = self.store.sessions(&filter).await?;
        if self
            .agents
            .current()
            .agent
            .limits()
            .approval_expiry
            .is_some()
        {
            let mut filter = Filter::default();
            filter.with_approvals = true;
            let mut waiting = self.store.sessions(&filter).await?;
            waiting.retain(|it| it.digest.approvals.iter().all(|asked| asked.is_expired()));
            sessions.extend(waiting);
        }
        Ok(sessions)
    }

    async fn adopt(self: &Arc<Self>, session: &SessionSummary) -> Result<bool, StoreError> {
        let id = &session.id;
        if self.is_running(id) {
            return Err(StoreError::Busy(id.clone()));
        }
        drop(self.store.lease(id).await?);
        let inbox = self.store.inbox(id, 0).await?;
        let is_adopted = match self.store.next_work_of(session, &inbox).await? {
            // Only its own server knows which guards a message is to get.
            Next::Work(Work::Begin(options), _) => self.agents.current().is_for(&options),
            Next::Work(work, _) if is_served(work.options()) => true,
            _ => {
                if has_served_message(&inbox) {
                    self.stalled.lock().insert(id.clone());
                }
                false
            }
        };
        if is_adopted {
            self.wake(id, None);
        }
        Ok(is_adopted)
    }

    /// Looks again at the sessions whose messages are queued behind a run that waits. Its question
    /// may have expired, or been answered on the command line, and neither wakes this runtime.
    pub async fn revisit_stalled(self: &Arc<Self>) -> Result<(), StoreError> {
        let stalled: Vec<_> = self.stalled.lock().iter().cloned().collect();
        for id in stalled {
            // Removed first, so that a message which stalls meanwhile puts it back.
            self.stalled.lock().remove(&id);
            let is_still_stalled = self.revisit(&id).await;
            if let Err(error @ StoreError::Damaged(_)) = &is_still_stalled {
                tracing::error!(session = id, "the session cannot go on: {error}");
                continue;
            }
            if is_still_stalled != Ok(false) {
                self.stalled.lock().insert(id);
            }
            is_still_stalled?;
        }
        Ok(())
    }

    /// Says whether a server's message still waits.
    async fn revisit(self: &Arc<Self>, id: &str) -> Result<bool, StoreError> {
        match self.store.next_work(id).await? {
            Next::Work(work, _) if is_served(work.options()) => {
                self.wake(id, None);
                Ok(false)
            }
            _ => Ok(has_served_message(&self.store.inbox(id, 0).await?)),
        }
    }
}

fn has_served_message(inbox: &[Posted]) -> bool {
    let mut messages = inbox.iter().filter_map(|posted| posted.mail.options());
    messages.any(is_served)
}
