//! Where sessions are kept: the contract for one machine and for many.
//!
//! [`testing::check_store`](crate::testing::check_store) holds any store to it.

mod bookmarks;
mod damage;
mod ledger;
mod listing;
mod mail;
mod memory;
mod memory_ledger;
mod next;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
pub use bookmarks::{Bookmarks, Change};
pub use damage::Damage;
use futures_util::stream::BoxStream;
pub use ledger::{Ledger, QUARTER, Spending, SpendingFilter, Sum};
pub use listing::{Digest, Filter, SessionSummary};
pub use mail::{Mail, Posted, Pushed};
pub use memory::MemoryStore;
pub(crate) use next::{Choice, OpenRun, choose};
pub use next::{Next, Work};

use crate::{
    ApprovalRequest, Scope,
    journal::{Entry, Record, RunStart},
};

const POLL: Duration = Duration::from_millis(100);

/// The `tracing` target of what a store has to tell its user, such as how far an upgrade is.
pub const NOTICE: &str = "tenon::store";

/// The key of the title that a person gave a session.
pub const TITLE: &str = "title";

/// Journals, inboxes and extension state. A session exists from its first entry or mail.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Becomes the session's one writer, until the lease is dropped or its process dies.
    /// [`StoreError::Busy`] if there is another.
    async fn lease(&self, session: &str) -> Result<Box<dyn Lease>, StoreError>;

    /// Fences the session's present writer: its later appends fail.
    async fn revoke(&self, session: &str) -> Result<(), StoreError>;

    /// The entries past position `after`, in order. Positions count from 1.
    async fn read(&self, session: &str, after: u64) -> Result<Vec<Entry>, StoreError>;

    /// Adds to the inbox, synced to disk. Mail with a `key` that the session has seen is dropped,
    /// even if the first was consumed long ago. Within a session, ids only grow.
    async fn push(
        &self,
        session: &str,
        mail: &Mail,
        key: Option<&str>,
    ) -> Result<Pushed, StoreError>;

    /// The mail that is not consumed yet and has an id past `after`, in order.
    async fn inbox(&self, session: &str, after: u64) -> Result<Vec<Posted>, StoreError>;

    /// Like [`Store::read`], but waits until there is something. By default it polls.
    async fn watch(&self, session: &str, after: u64) -> Result<Vec<Entry>, StoreError> {
        loop {
            let entries = self.read(session, after).await?;
            if !entries.is_empty() {
                return Ok(entries);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Like [`Store::inbox`], but waits until there is something. By default it polls.
    async fn watch_inbox(&self, session: &str, after: u64) -> Result<Vec<Posted>, StoreError> {
        loop {
            tokio::time::sleep(POLL).await;
            let mail = self.inbox(session, after).await?;
            if !mail.is_empty() {
                return Ok(mail);
            }
        }
    }

    /// How the session's latest run began, which says what agent it needs. By default it reads
    /// the whole journal.
    async fn last_run(&self, session: &str) -> Result<Option<RunStart>, StoreError> {
        let mut latest_first = self.read(session, 0).await?.into_iter().rev();
        Ok(latest_first.find_map(|entry| match entry.record {
            Record::RunStart(start) => Some(*start),
            _ => None,
        }))
    }

    /// The sessions that `filter` matches, the one changed last first. Where the state has a text
    /// under [`TITLE`] in [`Space::of_core`], that takes the place of the digest's title.
    async fn sessions(&self, filter: &Filter) -> Result<Vec<SessionSummary>, StoreError>;

    /// Narrows a search: leaves out of `sessions` some in whose messages `word` does not occur, in
    /// any letter case. By default it leaves out none.
    async fn may_mention(
        &self,
        sessions: Vec<String>,
        _word: &str,
    ) -> Result<Vec<String>, StoreError> {
        Ok(sessions)
    }

    /// Removes the session's journal, inbox and state. [`StoreError::Busy`] if it has a writer.
    async fn delete(&self, session: &str) -> Result<(), StoreError>;

    /// The same, unless the session has changed since it was listed as `listed`. Says whether it
    /// did. By default this is two steps, between which mail may come and be lost.
    async fn delete_unchanged(&self, listed: &SessionSummary) -> Result<bool, StoreError> {
        let filter = Filter {
            id: Some(listed.id.clone()),
            ..Filter::default()
        };
        let present = self.sessions(&filter).await?.pop();
        if present.is_none_or(|present| present.has_changed_since(listed)) {
            return Ok(false);
        }
        self.delete(&listed.id).await.map(|()| true)
    }

    /// Gives back the space that deleted sessions took. By default there is nothing to do.
    async fn reclaim_space(&self) -> Result<(), StoreError> {
        Ok(())
    }

    /// Looks for the damage that reading a session does not show, as in a digest or an index, and
    /// mends what it can. By default it finds none.
    async fn check_integrity(&self) -> Result<Vec<Damage>, StoreError> {
        Ok(Vec::new())
    }

    /// The text stored under `key` in `space`.
    async fn state(&self, space: &Space, key: &str) -> Result<Option<String>, StoreError>;

    /// Sets or removes that text if it is still `old`, and says whether it was.
    async fn swap_state(
        &self,
        space: &Space,
        key: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, StoreError>;

    /// The keys in `space`, sorted by their bytes.
    async fn state_keys(&self, space: &Space) -> Result<Vec<String>, StoreError>;

    /// The store that this one stands in for, if it keeps nothing itself. What must be counted
    /// even so, such as spending, goes there: see [`State::lasting`](crate::State::lasting).
    fn lasting(&self) -> Result<Option<Arc<dyn Store>>, StoreError> {
        Ok(None)
    }

    /// Its ledger, if it has one. Without, reports are read from the journals, and budgets keep
    /// their own sums in the state.
    fn ledger(&self) -> Option<&dyn Ledger> {
        None
    }

    /// Its bookmarks, if it has them. Without, a follower of the journal looks at every session
    /// when it starts.
    fn bookmarks(&self) -> Option<&dyn Bookmarks> {
        None
    }

    /// The way to the other processes that use it, if it has one. Without, they learn only what is stored.
    fn bus(&self) -> Option<Arc<dyn Bus>> {
        None
    }
}

/// Carries news that is never stored, such as a model's text as it comes, between processes.
#[async_trait]
pub trait Bus: Send + Sync + 'static {
    /// Tells every listener, this process's included. A text comes whole and in order, or not at all.
    async fn send(&self, json: String) -> Result<(), StoreError>;

    /// What is sent from about now on.
    fn listen(&self) -> BoxStream<'static, Arc<str>>;
}

impl dyn Store {
    /// One session, if it exists.
    pub async fn session(&self, id: &str) -> Result<Option<SessionSummary>, StoreError> {
        let filter = Filter {
            id: Some(id.to_owned()),
            ..Filter::default()
        };
        Ok(self.sessions(&filter).await?.pop())
    }

    /// Gives a session the title to be listed under; `None` for the start of its first message.
    /// Returns the session, if it exists.
    pub async fn rename(
        &self,
        id: &str,
        title: Option<&str>,
    ) -> Result<Option<SessionSummary>, StoreError> {
        self.set_title(id, title).await?;
        let session = self.session(id).await?;
        match &session {
            // Or the next session with this id would have it.
            None => self.set_title(id, None).await?,
            Some(session) if title.is_some_and(|title| title != session.digest.title) => {
                let why = format!("the store does not list session `{id}` under its new title");
                return Err(StoreError::Failed(why));
            }
            Some(_) => {}
        }
        Ok(session)
    }

    async fn set_title(&self, id: &str, title: Option<&str>) -> Result<(), StoreError> {
        let space = Space::of_core(id);
        loop {
            let old = self.state(&space, TITLE).await?;
            if self
                .swap_state(&space, TITLE, old.as_deref(), title)
                .await?
            {
                return Ok(());
            }
        }
    }

    /// The calls that wait for a person, in the sessions that `filter` matches, oldest first.
    pub async fn approvals(&self, filter: &Filter) -> Result<Vec<ApprovalRequest>, StoreError> {
        let filter = Filter {
            with_approvals: true,
            ..filter.clone()
        };
        let mut waiting = Vec::new();
        for session in self.sessions(&filter).await? {
            let inbox = match self.inbox(&session.id, 0).await {
                // It cannot go on, whatever the answer.
                Err(StoreError::Damaged(_)) => continue,
                inbox => inbox?,
            };
            let is_decided = |id: &str| inbox.iter().any(|posted| posted.mail.decides(id));
            let approvals = session.digest.approvals.into_iter();
            waiting.extend(approvals.filter(|a| !a.is_expired() && !is_decided(&a.id)));
        }
        waiting.sort_by_key(|approval| approval.time);
        Ok(waiting)
    }

    /// The call that waits under this id.
    pub async fn approval(&self, id: &str) -> Result<Option<ApprovalRequest>, StoreError> {
        let filter = Filter {
            approval: Some(id.to_owned()),
            ..Filter::default()
        };
        let waiting = self.approvals(&filter).await?;
        Ok(waiting.into_iter().find(|request| request.id == id))
    }
}

/// The right to append to one session. Dropping it frees the session at once.
#[async_trait]
pub trait Lease: Send + Sync + 'static {
    /// Writes all of `batch` or none, in one transaction. [`StoreError::Fenced`] if the lease was
    /// revoked or taken over.
    async fn append(&self, batch: Batch) -> Result<Appended, StoreError>;
}

/// One transaction of a [`Lease`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Batch {
    /// New entries, numbered on from the last one stored.
    pub entries: Vec<Entry>,
    /// The ids of mail to take out of the inbox.
    pub consumed: Vec<u64>,
    /// What a store with a [ledger](Store::ledger) adds to it, with the entries or before them.
    pub spent: Vec<Spending>,
    /// The session's new digest, if it changed.
    pub digest: Option<Digest>,
    /// It must be on disk, with all before it, when `append` returns.
    pub sync: bool,
    /// The greatest id of mail that the writer knows of.
    pub inbox_seen: u64,
    /// Write nothing if the inbox has mail past `inbox_seen`.
    pub only_if_no_mail: bool,
}

/// What came of a [`Batch`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Appended {
    /// False only if `only_if_no_mail` kept it out.
    pub written: bool,
    /// The mail past `inbox_seen`.
    pub mail: Vec<Posted>,
}

impl Appended {
    /// What `append` returns.
    pub fn new(written: bool, mail: Vec<Posted>) -> Self {
        Self { written, mail }
    }
}

/// One extension's keys for one session, user or agent.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Space {
    /// What `owner` names.
    pub scope: Scope,
    /// The session's id, the user's id or the agent's name.
    pub owner: String,
    /// The extension.
    pub extension: String,
}

impl Space {
    /// The keys that `extension` has for `owner`.
    pub fn new(scope: Scope, owner: impl Into<String>, extension: impl Into<String>) -> Self {
        Self {
            scope,
            owner: owner.into(),
            extension: extension.into(),
        }
    }

    /// The core's own keys for `session`, under a name that no extension can have.
    pub fn of_core(session: &str) -> Self {
        Self::new(Scope::Session, session, "tenon/core")
    }
}

/// Why a store did not do as asked.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The session has a writer.
    #[error("session `{0}` is in use by another run: wait for it to end, or use another session")]
    Busy(String),
    /// The lease is no longer this writer's.
    #[error("session `{0}` was taken over by another writer")]
    Fenced(String),
    /// The store cannot be reached for now, so trying again later may work. A write that was under
    /// way may have been made.
    #[error("{0}")]
    Unavailable(String),
    /// An entry or mail of one session cannot be read. Other sessions still work, and this one can
    /// be deleted.
    #[error("{0}")]
    Damaged(String),
    /// The store is full, damaged or set up wrongly: what failed, and where.
    #[error("{0}")]
    Failed(String),
}
