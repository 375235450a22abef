//! Deletes the sessions that nobody has used for a while.

use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Serialize;

use crate::{
    Agent, Error, Outcome, clock,
    store::{Filter, Mail, SessionSummary, StoreError},
};

/// What came of [`Agent::prune_sessions`]. A sub-agent's session goes or stays with its parent,
/// and is not named.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Pruned {
    /// The sessions that were deleted, the oldest first.
    pub deleted: Vec<String>,
    /// Those that are old enough, but have a run that is unfinished or waits, or a message queued.
    pub in_use: Vec<String>,
    /// What could not be done, and why.
    pub problems: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Delete,
    Preview,
}

impl Agent {
    /// [Deletes](crate::Session::delete) each session that has not changed for `age` and has
    /// nothing left to do, and gives the space back. What they spent stays in the ledger.
    pub fn prune_sessions(&self, age: Duration) -> BoxFuture<'_, Result<Pruned, Error>> {
        Box::pin(async move {
            let mut pruned = self.prune(age, Mode::Delete).await?;
            if let Err(error) = self.store().reclaim_space().await {
                let problem = format!("the space was not given back: {error}");
                pruned.problems.push(problem);
            }
            Ok(pruned)
        })
    }

    /// What [`Agent::prune_sessions`] would do now. It changes nothing.
    pub fn preview_pruning(&self, age: Duration) -> BoxFuture<'_, Result<Pruned, Error>> {
        Box::pin(self.prune(age, Mode::Preview))
    }

    async fn prune(&self, age: Duration, mode: Mode) -> Result<Pruned, Error> {
        let mut pruned = Pruned::default();
        for session in self.sessions_older_than(age).await? {
            match self.prune_session(&session, mode).await {
                Ok(true) => pruned.deleted.push(session.id),
                Ok(false) | Err(Error::Store(StoreError::Busy(_))) => {
                    pruned.in_use.push(session.id)
                }
                // The next session would fare no better.
                Err(error @ Error::Store(StoreError::Unavailable(_) | StoreError::Failed(_))) => {
                    return Err(error);
                }
                Err(error) => pruned.problems.push(error.to_string()),
            }
        }
        Ok(pruned)
    }

    /// The oldest first, and without those that have a parent to go with.
    async fn sessions_older_than(&self, age: Duration) -> Result<Vec<SessionSummary>, StoreError> {
        let store = self.store();
        let cutoff = clock::now().saturating_sub(clock::millis(age));
        let filter = Filter {
            updated_before: Some(cutoff),
            ..Filter::default()
        };
        let mut old = Vec::new();
        for session in store.sessions(&filter).await?.into_iter().rev() {
            let has_parent = match &session.digest.parent {
                Some(parent) => store.session(parent).await?.is_some(),
                None => session.is_child(),
            };
            // A store may ignore the filter.
            if session.updated < cutoff && !has_parent {
                old.push(session);
            }
        }
        Ok(old)
    }

    /// Says whether it is deleted, or would be.
    async fn prune_session(&self, session: &SessionSummary, mode: Mode) -> Result<bool, Error> {
        let digest = &session.digest;
        let is_waiting = digest.outcome == Some(Outcome::Waiting) || !digest.approvals.is_empty();
        if is_waiting || digest.is_running() {
            return Ok(false);
        }
        let inbox = self.store().inbox(&session.id, 0).await?;
        if inbox
            .iter()
            .any(|it| matches!(it.mail, Mail::Message { .. }))
        {
            return Ok(false);
        }
        if mode == Mode::Preview {
            return Ok(true);
        }
        self.session(&session.id).delete_unchanged(session).await
    }
}
