//! Whether a session has anything to be carried on. A resume without that would take up a run that
//! was cancelled or had failed.

use std::sync::Arc;

use tenon_agent::{
    Outcome, RunOptions, Store,
    journal::RunStart,
    store::{Mail, Posted, SessionSummary, StoreError},
};

/// What a resume would do next.
pub(crate) enum Work {
    /// Go on with a run that was cut off, or has an answer to its question.
    Resume(Box<RunStart>),
    /// Begin a run for a message with these options.
    Begin(Box<RunOptions>),
}

impl Work {
    /// Also gives the journal's length.
    pub async fn find(store: &Arc<dyn Store>, id: &str) -> Result<Option<(Self, u64)>, StoreError> {
        // The inbox first: mail that a run takes in between is then seen in one of the two.
        let inbox = store.inbox(id, 0).await?;
        let Some(session) = store.session(id).await? else {
            return Ok(None);
        };
        let work = Self::of(store, &session, inbox).await?;
        Ok(work.map(|work| (work, session.position)))
    }

    pub async fn of(
        store: &Arc<dyn Store>,
        session: &SessionSummary,
        inbox: Vec<Posted>,
    ) -> Result<Option<Self>, StoreError> {
        let digest = &session.digest;
        let is_decided = (inbox.iter()).any(|posted| matches!(posted.mail, Mail::Decision { .. }));
        let mut messages = inbox.into_iter().filter_map(|posted| match posted.mail {
            Mail::Message { options, .. } => Some(options),
            _ => None,
        });
        let is_resumed = match digest.outcome {
            None if digest.run.is_some() => true,
            Some(Outcome::Waiting) => {
                let has_expired = digest.approvals.iter().all(|request| request.is_expired());
                is_decided
                    || messages
                        .any(|sent| has_expired || Some(&sent.user.id) == digest.user.as_ref())
            }
            _ => return Ok(messages.next().map(Self::Begin)),
        };
        Ok(match is_resumed {
            true => (store.last_run(&session.id).await?).map(|start| Self::Resume(Box::new(start))),
            false => None,
        })
    }

    pub fn options(&self) -> &RunOptions {
        match self {
            Self::Resume(start) => &start.options,
            Self::Begin(options) => options,
        }
    }
}
