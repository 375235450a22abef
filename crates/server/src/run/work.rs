//! Whether a session has anything to be carried on. A resume without that would take up a run that
//! was cancelled or had failed.

use std::sync::Arc;

use tenon_agent::{
    Outcome, RunOptions, Store,
    journal::RunStart,
    serving::is_served,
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
    pub fn options(&self) -> &RunOptions {
        match self {
            Self::Resume(start) => &start.options,
            Self::Begin(options) => options,
        }
    }
}

pub(super) enum Next {
    Nothing,
    /// Messages wait behind another user's run, which waits for a person.
    Stalled,
    /// With the journal's length.
    Work(Work, u64),
}

impl Next {
    pub async fn find(store: &Arc<dyn Store>, id: &str) -> Result<Self, StoreError> {
        // The inbox first: mail that a run takes in between is then seen in one of the two.
        let inbox = store.inbox(id, 0).await?;
        match store.session(id).await? {
            Some(session) => Self::of(store, &session, &inbox).await,
            None => Ok(Self::Nothing),
        }
    }

    pub async fn of(
        store: &Arc<dyn Store>,
        session: &SessionSummary,
        inbox: &[Posted],
    ) -> Result<Self, StoreError> {
        let digest = &session.digest;
        let senders: Vec<_> = senders(inbox).collect();
        let is_resumed = match (digest.outcome, senders.first()) {
            (None, _) if digest.is_running() => true,
            (Some(Outcome::Waiting), _) => {
                let has_expired = digest.approvals.iter().all(|request| request.is_expired());
                let is_its_own = |sent: &&RunOptions| Some(&sent.user.id) == digest.user.as_ref();
                inbox
                    .iter()
                    .any(|posted| matches!(posted.mail, Mail::Decision { .. }))
                    || senders.iter().any(|sent| has_expired || is_its_own(sent))
            }
            (_, Some(&first)) => {
                return Ok(Self::Work(
                    Work::Begin(Box::new(first.clone())),
                    session.position,
                ));
            }
            (_, None) => false,
        };
        if !is_resumed {
            return Ok(if senders.is_empty() {
                Self::Nothing
            } else {
                Self::Stalled
            });
        }
        let start = store.last_run(&session.id).await?;
        Ok(start.map_or(Self::Nothing, |start| {
            Self::Work(Work::Resume(Box::new(start)), session.position)
        }))
    }

    pub fn is_a_servers(&self) -> bool {
        matches!(self, Self::Work(work, _) if is_served(work.options()))
    }
}

/// The options of each message that waits.
fn senders(inbox: &[Posted]) -> impl Iterator<Item = &RunOptions> {
    inbox.iter().filter_map(|posted| match &posted.mail {
        Mail::Message { options, .. } => Some(&**options),
        _ => None,
    })
}

pub(super) fn has_served_message(inbox: &[Posted]) -> bool {
    senders(inbox).any(is_served)
}
