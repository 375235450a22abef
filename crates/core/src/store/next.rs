//! Decides which run of a session comes next. The lease's holder decides from the journal, and
//! anyone else from the digest; both call [`choose`].

use super::{Mail, Posted, SessionSummary, Store, StoreError};
use crate::{ApprovalRequest, Outcome, RunOptions, journal::RunStart};

/// What a session needs from whoever drives it, as [`next_work`](Store#method.next_work) finds it.
#[derive(Debug, Clone, PartialEq)]
pub enum Next {
    /// It is idle, or waits for a person. A resume might take up a run that was cancelled or failed.
    Nothing,
    /// Messages wait behind another user's run, which waits for a person.
    Stalled,
    /// There is work, found when the journal had this many entries. Do it with
    /// [`Session::resume_at`](crate::Session::resume_at).
    Work(Work, u64),
}

/// What a resume would do first, which says what agent it needs.
#[derive(Debug, Clone, PartialEq)]
pub enum Work {
    /// Go on with the open run, or end it because its user has sent a new message.
    Resume(Box<RunStart>),
    /// Begin a run for a message with these options.
    Begin(Box<RunOptions>),
}

impl Work {
    /// The options of the run.
    pub fn options(&self) -> &RunOptions {
        match self {
            Self::Resume(start) => &start.options,
            Self::Begin(options) => options,
        }
    }
}

impl dyn Store {
    /// What the session `id` needs next. This takes no lease, and reads no entries unless a run is
    /// to be resumed. A run that another process is working on counts as one to resume.
    pub async fn next_work(&self, id: &str) -> Result<Next, StoreError> {
        // The inbox first: mail that a run takes in between is then seen in one of the two.
        let inbox = self.inbox(id, 0).await?;
        match self.session(id).await? {
            Some(session) => self.next_work_of(&session, &inbox).await,
            None => Ok(Next::Nothing),
        }
    }

    /// The same, for a caller that has read the session's summary and inbox already.
    pub async fn next_work_of(
        &self,
        session: &SessionSummary,
        inbox: &[Posted],
    ) -> Result<Next, StoreError> {
        let digest = &session.digest;
        let is_waiting = digest.outcome == Some(Outcome::Waiting);
        let is_decision = |posted: &Posted| matches!(posted.mail, Mail::Decision { .. });
        let open = (is_waiting || digest.is_running()).then(|| OpenRun {
            user: digest.user.as_deref().unwrap_or_default(),
            waits_for: is_waiting.then_some(&digest.approvals),
            is_answered: inbox.iter().any(is_decision),
        });
        let work = match choose(open, inbox) {
            Choice::Idle | Choice::Wait => return Ok(Next::Nothing),
            Choice::Stall => return Ok(Next::Stalled),
            Choice::Begin(options) => Some(Work::Begin(options)),
            Choice::Resume | Choice::Supersede => {
                let start = self.last_run(&session.id).await?;
                start.map(|start| Work::Resume(Box::new(start)))
            }
        };
        Ok(work.map_or(Next::Nothing, |work| Next::Work(work, session.position)))
    }
}

/// A run that is going, waits for a person, or whose process died.
pub(crate) struct OpenRun<'a> {
    pub user: &'a str,
    /// Its questions, if it stopped to wait for a person.
    pub waits_for: Option<&'a [ApprovalRequest]>,
    /// A person has answered, and the run has yet to act on that.
    pub is_answered: bool,
}

pub(crate) enum Choice {
    /// There is no open run, and no message.
    Idle,
    /// The open run waits for a person.
    Wait,
    /// The open run waits for a person, and other users' messages wait for it.
    Stall,
    /// The open run can go on.
    Resume,
    /// The open run is to be ended, because its user has sent a new message.
    Supersede,
    /// A run begins for the inbox's first message, which has these options.
    Begin(Box<RunOptions>),
}

pub(crate) fn choose(open: Option<OpenRun>, inbox: &[Posted]) -> Choice {
    let messages = || inbox.iter().filter_map(|posted| posted.mail.options());
    let first = messages().next();
    let Some(open) = open else {
        return first.map_or(Choice::Idle, |first| Choice::Begin(Box::new(first.clone())));
    };
    if open.is_answered {
        return Choice::Resume;
    }
    if messages().any(|options| options.user.id == open.user) {
        return Choice::Supersede;
    }
    match open.waits_for {
        None => Choice::Resume,
        Some([]) if first.is_none() => Choice::Wait,
        Some(questions) if questions.iter().all(ApprovalRequest::is_expired) => Choice::Resume,
        Some(_) if first.is_none() => Choice::Wait,
        Some(_) => Choice::Stall,
    }
}
