//! Wakes those who wait for a session: at once for this store's writes, and for everyone else's
//! by one query at intervals, however many wait.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rusqlite::Connection;
use tenon_core::{journal::Entry, store::Batch};
use tokio::sync::watch;

use super::{fault::Fault, format::number, read::unsigned};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Watchers(Mutex<HashMap<String, Watched>>);

#[derive(Default)]
struct Watched {
    signals: Signals,
    subscriptions: usize,
}

#[derive(Clone, Default)]
struct Signals {
    journal: watch::Sender<Option<JournalEnd>>,
    /// The newest id in the inbox, once it is known.
    inbox: watch::Sender<Option<u64>>,
}

/// Where a journal ended after one change.
pub(super) struct JournalEnd {
    pub tick: i64,
    pub position: u64,
    /// What this store appended then, which spares a watcher the query.
    pub appended: Option<Arc<Batch>>,
}

impl Watchers {
    /// Also says whether no session was watched before.
    pub fn subscribe(self: &Arc<Self>, session: &str) -> (Subscription, bool) {
        let mut sessions = self.0.lock();
        let is_first = sessions.is_empty();
        let watched = sessions.entry(session.to_owned()).or_default();
        watched.subscriptions += 1;
        let subscription = Subscription {
            watchers: self.clone(),
            session: session.to_owned(),
            journal: watched.signals.journal.subscribe(),
            inbox: watched.signals.inbox.subscribe(),
        };
        (subscription, is_first)
    }

    pub fn journal_reached(&self, session: &str, mut end: JournalEnd) {
        let Some(signals) = self.signals(session) else {
            return;
        };
        // The one that appends has a subscription too, and takes nothing.
        end.appended
            .take_if(|_| signals.journal.receiver_count() < 2);
        signals.journal.send_if_modified(|known| {
            // A poll also finds this store's own writes, and later than they were told.
            let is_newer = known.as_ref().is_none_or(|known| known.tick < end.tick);
            if is_newer {
                *known = Some(end);
            }
            is_newer
        });
    }

    pub fn inbox_reached(&self, session: &str, id: u64) {
        if let Some(signals) = self.signals(session) {
            signals.inbox.send_if_modified(|newest| {
                let is_newer = *newest < Some(id);
                *newest = (*newest).max(Some(id));
                is_newer
            });
        }
    }

    /// Makes every watcher query the database.
    fn wake_all(&self) {
        let all: Vec<_> = self.0.lock().values().map(|w| w.signals.clone()).collect();
        for signals in all {
            signals.journal.send_replace(None);
            signals.inbox.send_replace(None);
        }
    }

    /// A copy, so that no waker runs under the lock.
    fn signals(&self, session: &str) -> Option<Signals> {
        Some(self.0.lock().get(session)?.signals.clone())
    }
}

/// Is told of every change to a session from the moment that it is created.
pub(super) struct Subscription {
    watchers: Arc<Watchers>,
    session: String,
    journal: watch::Receiver<Option<JournalEnd>>,
    inbox: watch::Receiver<Option<u64>>,
}

impl Subscription {
    /// Waits for a change, and gives the entries past `after` if they are at hand.
    pub async fn journal_changed(&mut self, after: u64) -> Option<Vec<Entry>> {
        self.journal.changed().await.ok();
        let follows = |batch: &mut Arc<Batch>| {
            let first = batch.entries.first();
            first.is_some_and(|first| first.position.checked_sub(1) == Some(after))
        };
        let mut taken = None;
        let signals = self.watchers.signals(&self.session)?;
        signals.journal.send_if_modified(|end| {
            taken = end.as_mut().and_then(|end| end.appended.take_if(follows));
            false
        });
        taken.map(|batch| Arc::unwrap_or_clone(batch).entries)
    }

    pub fn may_have_entries(&mut self, after: u64) -> bool {
        let end = self.journal.borrow_and_update();
        end.as_ref().is_none_or(|end| end.position != after)
    }

    pub async fn inbox_changed(&mut self) {
        self.inbox.changed().await.ok();
    }

    pub fn may_have_mail(&mut self, after: u64) -> bool {
        self.inbox
            .borrow_and_update()
            .is_none_or(|newest| newest > after)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut sessions = self.watchers.0.lock();
        if let Some(watched) = sessions.get_mut(&self.session) {
            watched.subscriptions -= 1;
            if watched.subscriptions == 0 {
                sessions.remove(&self.session);
            }
        }
    }
}

/// The reading connection, and how far it has followed the database's clock.
pub(super) struct Poller {
    pub db: Connection,
    watchers: Arc<Watchers>,
    tick: i64,
    due: Instant,
}

impl Poller {
    pub fn new(db: Connection, watchers: Arc<Watchers>) -> Result<Self, Fault> {
        Ok(Self {
            tick: number(&db, "SELECT tick FROM clock")?,
            due: Instant::now(),
            db,
            watchers,
        })
    }

    /// Returns the time until the next poll, or `None` if nobody watches.
    pub fn poll_if_due(&mut self) -> Option<Duration> {
        if self.watchers.0.lock().is_empty() {
            return None;
        }
        if self.due <= Instant::now() {
            if self.poll().is_err_and(|fault| !fault.is_contention()) {
                self.watchers.wake_all();
            }
            self.due = Instant::now() + POLL_INTERVAL;
        }
        Some(self.due.saturating_duration_since(Instant::now()))
    }

    fn poll(&mut self) -> Result<(), Fault> {
        let mut changed = self.db.prepare_cached(
            "SELECT id, tick, (SELECT ifnull(max(id), 0) FROM inbox WHERE session = sessions.id),
                 position
             FROM sessions WHERE tick > ? ORDER BY tick",
        )?;
        let mut rows = changed.query([self.tick])?;
        while let Some(row) = rows.next()? {
            let session = row.get_ref(0)?.as_str()?;
            let newest = row.get::<_, i64>(2)?;
            let end = JournalEnd {
                tick: row.get(1)?,
                position: unsigned(row, 3)?,
                appended: None,
            };
            self.tick = end.tick;
            self.watchers.journal_reached(session, end);
            self.watchers.inbox_reached(session, newest.cast_unsigned());
        }
        Ok(())
    }
}
