//! Renews this node's leases and gives them back, on a connection that nothing else can keep busy.

use std::{
    collections::HashMap,
    mem::take,
    sync::mpsc::Sender,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{
    connection::values,
    format::VERSION,
    pool::{Pool, Retry},
};

const RETRY_DELAY: Duration = Duration::from_millis(250);
/// After this, a lease that could not be given back is left to run out.
const GIVE_UP_AFTER: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(super) struct LeaseKeeper {
    leases: Mutex<Leases>,
    dropped: Notify,
}

/// Leases, by the id of the request that took each.
#[derive(Default)]
struct Leases {
    /// The session of each lease that is held.
    held: HashMap<String, String>,
    dropped: Vec<(String, Instant)>,
    waiting: Vec<Sender<()>>,
}

impl LeaseKeeper {
    pub fn keep(&self, request: &str, session: &str) {
        self.leases
            .lock()
            .held
            .insert(request.to_owned(), session.to_owned());
    }

    pub fn holds(&self, session: &str) -> bool {
        self.leases.lock().held.values().any(|held| held == session)
    }

    /// Queues a lease for release. `waiting` is dropped once the release has been attempted.
    pub fn release(&self, request: &str, waiting: Sender<()>) {
        let mut leases = self.leases.lock();
        leases.held.remove(request);
        leases.dropped.push((request.to_owned(), Instant::now()));
        leases.waiting.push(waiting);
        self.dropped.notify_one();
    }

    pub async fn run(&self, pool: Pool, term: Duration) {
        let mut due = Instant::now() + term / 4;
        loop {
            let woken = tokio::time::timeout_at(due.into(), self.dropped.notified());
            woken.await.ok();
            let mut held = Vec::new();
            let (mut dropped, _waiting) = {
                let mut leases = self.leases.lock();
                if due <= Instant::now() {
                    held.extend(leases.held.keys().cloned());
                    due = Instant::now() + term / 4;
                }
                (take(&mut leases.dropped), take(&mut leases.waiting))
            };
            if held.is_empty() && dropped.is_empty() {
                continue;
            }
            let requests: Vec<_> = dropped.iter().map(|(request, _)| request.clone()).collect();
            let sql = "SELECT keep_leases($1, $2, $3)";
            let values = values![VERSION, held, requests];
            if pool.query(Retry::None, sql, values).await.is_err() {
                dropped.retain(|(_, since)| since.elapsed() < GIVE_UP_AFTER);
                self.leases.lock().dropped.extend(dropped);
                due = due.min(Instant::now() + RETRY_DELAY);
            }
        }
    }
}
