//! Wakes those who wait for a session, from one connection that listens.
//!
//! A notification only says which session to query. Whenever some may have been missed, every
//! watcher queries.

use std::{
    collections::HashMap,
    fmt::Write,
    sync::{Arc, OnceLock},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast, oneshot, watch};

use super::{
    PostgresUrl, bus,
    connection::Connection,
    fault::{Fault, with_timeout},
    health::Health,
};

const PING_INTERVAL: Duration = Duration::from_secs(5);
const RECONNECT_DELAY: Duration = Duration::from_millis(500);
/// How far a listener to the bus may fall behind.
const BUS_BACKLOG: usize = 256;

#[derive(Default)]
pub(super) struct Watchers {
    sessions: Mutex<HashMap<String, Watched>>,
    wanted: Notify,
    /// Set once the bus has a listener.
    bus: OnceLock<broadcast::Sender<Arc<str>>>,
    bus_wanted: Notify,
}

#[derive(Default)]
struct Watched {
    signals: Arc<Signals>,
    subscriptions: usize,
}

#[derive(Default)]
pub(super) struct Signals {
    pub journal: Signal,
    pub inbox: Signal,
}

#[derive(Default)]
pub(super) struct Signal {
    /// Counts changes.
    changes: watch::Sender<u64>,
    /// The change count and the position of the last query that found nothing. While both still
    /// hold, a watch needs no query.
    quiet: Mutex<Option<(u64, u64)>>,
}

impl Signal {
    pub fn raise(&self) {
        self.changes.send_modify(|count| *count += 1);
    }

    /// Calls `query` after each change, until it finds something. It waits an outage out: a run
    /// that stopped watching could not be cancelled any more.
    pub async fn wait_for<T, F: Future<Output = Result<Vec<T>, Fault>>>(
        &self,
        after: u64,
        query: impl Fn() -> F,
    ) -> Result<Vec<T>, Fault> {
        let mut changes = self.changes.subscribe();
        loop {
            let count = *changes.borrow_and_update();
            let quiet = *self.quiet.lock();
            if !quiet.is_some_and(|(then, past)| then == count && past <= after) {
                match query().await {
                    Ok(found) if found.is_empty() => *self.quiet.lock() = Some((count, after)),
                    Err(Fault::Unreachable(_) | Fault::Contended) => {
                        tokio::time::timeout(RECONNECT_DELAY * 2, changes.changed())
                            .await
                            .ok();
                        continue;
                    }
                    found => return found,
                }
            }
            changes.changed().await.ok();
        }
    }
}

/// A session's name in a notification, as the function `announce` writes it.
fn topic(session: &str) -> String {
    let mut hex = String::new();
    session
        .bytes()
        .take(1000)
        .for_each(|byte| _ = write!(hex, "{byte:02x}"));
    hex
}

impl Watchers {
    pub fn subscribe(self: &Arc<Self>, session: &str) -> Subscription {
        let topic = topic(session);
        let mut sessions = self.sessions.lock();
        let watched = sessions.entry(topic.clone()).or_default();
        watched.subscriptions += 1;
        self.wanted.notify_one();
        Subscription {
            watchers: self.clone(),
            signals: watched.signals.clone(),
            topic,
        }
    }

    pub fn subscribe_to_bus(&self) -> broadcast::Receiver<Arc<str>> {
        let bus = self.bus.get_or_init(|| broadcast::Sender::new(BUS_BACKLOG));
        self.wanted.notify_one();
        self.bus_wanted.notify_one();
        bus.subscribe()
    }

    fn on_notification(&self, payload: &str) {
        let Some((kind, topic)) = payload.split_at_checked(1) else {
            return;
        };
        let signals = self.sessions.lock().get(topic).map(|w| w.signals.clone());
        match (kind, signals) {
            ("j", Some(signals)) => signals.journal.raise(),
            ("m", Some(signals)) => signals.inbox.raise(),
            _ => {}
        }
    }

    fn wake_all(&self) {
        let all: Vec<_> = self
            .sessions
            .lock()
            .values()
            .map(|w| w.signals.clone())
            .collect();
        for signals in all {
            signals.journal.raise();
            signals.inbox.raise();
        }
    }

    /// Listens from the first subscription on. While it cannot, watchers poll.
    pub async fn listen(self: Arc<Self>, url: Arc<PostgresUrl>, health: Arc<Health>) {
        self.wanted.notified().await;
        loop {
            self.listen_until_lost(&url, &health).await.ok();
            self.wake_all();
            tokio::time::sleep(RECONNECT_DELAY).await;
        }
    }

    async fn listen_until_lost(
        self: &Arc<Self>,
        url: &PostgresUrl,
        health: &Health,
    ) -> Result<(), Fault> {
        let watchers = self.clone();
        let (alive, mut lost) = oneshot::channel::<()>();
        let schema = url.schema.clone();
        let mut so_far = String::new();
        let on_notification = move |channel: &str, payload: &str| {
            let _dropped_with_the_connection = &alive;
            if channel == schema {
                watchers.on_notification(payload);
            } else if let Some((text, bus)) =
                bus::join(&mut so_far, payload).zip(watchers.bus.get())
            {
                _ = bus.send(text);
            }
        };
        let connection = Connection::open(url, health, on_notification).await?;
        let listen = format!("LISTEN \"{}\"", url.schema);
        let send = async |sql| Ok(connection.client.batch_execute(sql).await?);
        with_timeout(url.answer_timeout, send(&listen)).await?;
        self.wake_all();
        loop {
            // Also as a ping, since a connection can die without a word.
            let sql = match self.bus.get() {
                Some(_) => {
                    "DO $$ BEGIN EXECUTE format('LISTEN %I', (SELECT channel FROM bus)); END $$"
                }
                None => "",
            };
            with_timeout(url.answer_timeout, send(sql)).await?;
            tokio::select! {
                _ = &mut lost => return Ok(()),
                _ = tokio::time::timeout(PING_INTERVAL, self.bus_wanted.notified()) => {}
            }
        }
    }
}

/// Is told of every change to a session from the moment that it is created.
pub(super) struct Subscription {
    watchers: Arc<Watchers>,
    topic: String,
    pub signals: Arc<Signals>,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut sessions = self.watchers.sessions.lock();
        if let Some(watched) = sessions.get_mut(&self.topic) {
            watched.subscriptions -= 1;
            if watched.subscriptions == 0 {
                sessions.remove(&self.topic);
            }
        }
    }
}
