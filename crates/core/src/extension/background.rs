//! Work that lasts as long as its agent: tasks, and followers of the journal.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::{sync::Notify, time::Instant};

use super::{Host, Scope, State};
use crate::{
    BoxError, CancellationToken, Error,
    hook::{Fault, catch_panic, with_time_limit},
    journal::Entry,
    store::{Change, Filter, StoreError},
};

const FIRST_RETRY: Duration = Duration::from_millis(200);
const LAST_RETRY: Duration = Duration::from_secs(60);
const ENTRIES_AT_ONCE: usize = 256;
/// After a crash, the next start looks again at the sessions that changed in this time.
const BOOKMARK_PERIOD: Duration = Duration::from_secs(60);

type Work = BoxFuture<'static, Result<(), BoxError>>;

pub(crate) struct Task {
    pub host: Host,
    pub work: Work,
}

impl Task {
    pub async fn run(self) {
        let work = async { self.work.await.map_err(Fault::from) };
        if let Err(fault) = catch_panic(work).await.flatten() {
            self.host.report_fault("task", fault, "task ended");
        }
    }
}

/// The next stored entries of one session.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Followed {
    /// The session.
    pub session: String,
    /// Its entries, in order. After a crash or a failure they may come again: tell by `position`.
    pub entries: Vec<Entry>,
}

pub(crate) struct Follower {
    host: Host,
    /// Tells an extension's followers apart.
    number: usize,
    handler: Box<dyn Fn(Followed) -> Work + Send + Sync>,
    behind: Mutex<BTreeSet<String>>,
    wake: Notify,
    /// Held while the handler is being fed, so that it gets entries in order.
    feeding: tokio::sync::Mutex<()>,
}

impl Follower {
    pub fn new(
        host: Host,
        number: usize,
        handler: impl Fn(Followed) -> Work + Send + Sync + 'static,
    ) -> Self {
        Self {
            host,
            number,
            handler: Box::new(handler),
            behind: Mutex::default(),
            wake: Notify::new(),
            feeding: Default::default(),
        }
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    pub fn notify(&self, session: &str) {
        self.behind.lock().insert(session.to_owned());
        self.wake.notify_one();
    }

    /// Follows until the agent unloads, and then once more.
    pub async fn run(self: Arc<Self>, closing: CancellationToken) {
        let mut scanned = false;
        let mut retry = FIRST_RETRY;
        let mut bookmark_due = Instant::now();
        loop {
            let is_last = closing.is_cancelled();
            scanned = scanned || self.is_ok_or_report(self.find_unfollowed().await);
            let mut is_caught_up = scanned;
            let behind = std::mem::take(&mut *self.behind.lock());
            for session in behind {
                if !self.catch_up(&session).await {
                    self.behind.lock().insert(session);
                    is_caught_up = false;
                }
            }
            if is_last || bookmark_due <= Instant::now() {
                // If this fails, the next start merely has more to look at.
                _ = self.advance_bookmark().await;
                bookmark_due = Instant::now() + BOOKMARK_PERIOD;
            }
            if is_last {
                return;
            }
            tokio::select! {
                () = closing.cancelled() => {}
                () = self.wake.notified(), if is_caught_up => retry = FIRST_RETRY,
                () = tokio::time::sleep(retry), if !is_caught_up => retry = LAST_RETRY.min(retry * 2),
            }
        }
    }

    /// Says whether it has now had all of the session's entries that it can be given.
    pub async fn catch_up(&self, session: &str) -> bool {
        let _feeding = self.feeding.lock().await;
        match self.feed(session).await {
            // Trying again would not help, and would slow down the other sessions.
            Err(error) if matches!(error.downcast_ref(), Some(StoreError::Damaged(_))) => {
                let fault = Fault::from(error);
                self.host
                    .report_fault("follow", fault, "that session is passed over");
                true
            }
            fed => self.is_ok_or_report(fed.map_err(Fault::from).flatten()),
        }
    }

    fn is_ok_or_report(&self, result: Result<(), impl Into<Fault>>) -> bool {
        let report = |fault| self.host.report_fault("follow", fault, "tried again later");
        result.map_err(|error| report(error.into())).is_ok()
    }

    async fn find_unfollowed(&self) -> Result<(), BoxError> {
        let store = &self.host.shared().store;
        let changes = match store.bookmarks() {
            Some(bookmarks) => bookmarks.changes(&self.bookmark_name()).await?,
            None => {
                let all = store.sessions(&Filter::default()).await?.into_iter();
                all.map(|it| Change::new(it.id, it.position, 0)).collect()
            }
        };
        for change in changes {
            if !self.has_followed(&change).await? {
                self.behind.lock().insert(change.session);
            }
        }
        Ok(())
    }

    /// Stops before the first session that is not followed to its end, whichever process wrote it.
    async fn advance_bookmark(&self) -> Result<(), BoxError> {
        let Some(bookmarks) = self.host.shared().store.bookmarks() else {
            return Ok(());
        };
        let name = self.bookmark_name();
        let mut reached = None;
        for change in bookmarks.changes(&name).await? {
            if !self.has_followed(&change).await? {
                break;
            }
            reached = Some(change.mark);
        }
        if let Some(mark) = reached {
            bookmarks.advance(&name, mark).await?;
        }
        Ok(())
    }

    fn bookmark_name(&self) -> String {
        format!("{}:follow:{}", self.host.name(), self.number)
    }

    async fn has_followed(&self, change: &Change) -> Result<bool, BoxError> {
        let (_, position) = self.cursor(&change.session).await?;
        Ok(position >= change.position)
    }

    async fn feed(&self, session: &str) -> Result<Result<(), Fault>, BoxError> {
        let (state, position) = self.cursor(session).await?;
        let unseen = self.host.shared().store.read(session, position).await?;
        for entries in unseen.chunks(ENTRIES_AT_ONCE) {
            let followed = Followed {
                session: session.to_owned(),
                entries: entries.to_vec(),
            };
            let work = async { Ok((self.handler)(followed).await?) };
            let limit = self.host.limits().hook_timeout;
            if let (Err(fault), _) = with_time_limit(work, limit, &Default::default()).await {
                return Ok(Err(fault));
            }
            let last = entries.last().map(|entry| entry.position);
            state.set(&self.number.to_string(), last).await?;
        }
        Ok(Ok(()))
    }

    /// Kept under a name that no extension can have, so that it is not among the extension's keys.
    async fn cursor(&self, session: &str) -> Result<(State, u64), BoxError> {
        let store = self.host.shared().store.clone();
        let owner = format!("{}:follow", self.host.name());
        let state = State::new(store, Scope::Session, session, &owner);
        let position = match state.get(&self.number.to_string()).await {
            // With a damaged cursor, the entries come again.
            Err(Error::Invalid(_)) => None,
            position => position?,
        };
        Ok((state, position.unwrap_or(0)))
    }
}
