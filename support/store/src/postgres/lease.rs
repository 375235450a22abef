//! One writer for each session: a row with an epoch, which runs out by the database's clock.

use std::{
    sync::{Arc, mpsc},
    time::Duration,
};

use tenon_core::{
    async_trait,
    store::{Appended, Batch, Lease, StoreError},
};
use tokio::sync::Mutex;

use super::{
    Node, PostgresStore,
    connection::values,
    fault::Fault,
    format::VERSION,
    pool::{Retry, Timestamp},
    read,
    watchers::Subscription,
    write::{self, DigestRow},
};
use crate::columns::to_sql_integer;

/// The longest that dropping a lease blocks its thread.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct PostgresLease {
    store: PostgresStore,
    session: Arc<str>,
    request: String,
    /// Locked only by jobs on the store's own thread, so a caller's stalled future never holds it.
    state: Arc<Mutex<LeaseState>>,
    subscription: Subscription,
}

#[derive(Default)]
struct LeaseState {
    /// The database has said that the session is another's, so there is nothing to give back.
    is_refused: bool,
    epoch: i64,
    batches: i64,
}

impl PostgresLease {
    pub async fn take(store: &PostgresStore, session: &str) -> Result<Self, StoreError> {
        // Made first, so that whatever the request takes is given back if this future is dropped.
        let lease = Self {
            store: store.clone(),
            session: session.into(),
            request: store.node.new_request(),
            state: Arc::default(),
            subscription: store.node.watchers.subscribe(session),
        };
        let mut state = lease.state.clone().lock_owned().await;
        let session = lease.session.clone();
        let request = lease.request.clone();
        let taking = store.run(async move |node| {
            let term = node.url.lease.as_secs_f64();
            let values = values![VERSION, request.clone(), read::bytes(&session), term];
            let sql = "SELECT take_lease($1, $2, $3, $4)";
            let answer = node.pool.query(Retry::Request, sql, values).await?;
            match answer.row()?.try_get(0)? {
                Some(epoch) => {
                    state.epoch = epoch;
                    node.keeper.keep(&request, &session);
                }
                None => state.is_refused = true,
            }
            Ok(!state.is_refused)
        });
        if taking.await? {
            Ok(lease)
        } else {
            Err(StoreError::Busy(lease.session.to_string()))
        }
    }

    /// Sends the lease's next batch, or only renews the lease if there is none. `None` if it is
    /// fenced.
    async fn send(
        &self,
        batch: Option<Batch>,
    ) -> Result<Option<(Appended, Timestamp)>, StoreError> {
        let session = self.session.clone();
        let state = self.state.clone();
        let sending = self.store.run(async move |node| {
            let mut state = state.lock().await;
            state.batches += i64::from(batch.is_some());
            let (number, batch) = match batch {
                Some(batch) => (state.batches, batch),
                None => (0, Batch::default()),
            };
            append(&node, &session, state.epoch, number, batch).await
        });
        sending.await
    }
}

/// The server applies each batch `number` once, and ignores numbers below the last.
async fn append(
    node: &Node,
    session: &str,
    epoch: i64,
    number: i64,
    batch: Batch,
) -> Result<Option<(Appended, Timestamp)>, Fault> {
    let entries = &batch.entries;
    if !entries.is_sorted_by(|a, b| a.position.checked_add(1) == Some(b.position)) {
        let why = format!("session `{session}` was given entries that are not numbered in a row");
        return Err(Fault::Other(why));
    }
    let records = entries.iter().map(|e| write::encode(session, &e.record));
    let digest = match &batch.digest {
        Some(digest) => DigestRow::new(digest, write::encode(session, digest)?),
        None => DigestRow::default(),
    };
    let mut values = values![
        VERSION,
        read::bytes(session),
        epoch,
        number,
        entries.first().map(|first| to_sql_integer(first.position)),
        Vec::from_iter(entries.iter().map(|entry| entry.at.cast_signed())),
        records.collect::<Result<Vec<_>, _>>()?,
        Vec::from_iter(batch.consumed.iter().map(|&id| to_sql_integer(id))),
        to_sql_integer(batch.inbox_seen),
        batch.only_if_no_mail,
    ];
    values.extend(digest.values());
    let sql = "SELECT written, newest
               FROM append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)";
    let answer = node.pool.query(Retry::Run, sql, values).await?;
    let Some(written) = answer.row()?.try_get(0)? else {
        return Ok(None);
    };
    let newest = read::unsigned(answer.row()?, 1)?;
    let mut mail = Vec::new();
    if number > 0 && newest > batch.inbox_seen {
        mail = read::mail(node, Retry::Run, session, batch.inbox_seen).await?;
        mail.retain(|posted| posted.id <= newest);
    }
    Ok(Some((Appended::new(written, mail), answer.sent)))
}

#[async_trait]
impl Lease for PostgresLease {
    async fn append(&self, batch: Batch) -> Result<Appended, StoreError> {
        for spending in &batch.spent {
            tenon_core::store::Ledger::add(&self.store, spending).await?;
        }
        let fenced = || StoreError::Fenced(self.session.to_string());
        let (appended, mut renewed) = self.send(Some(batch)).await?.ok_or_else(fenced)?;
        self.subscription.signals.journal.raise();
        // The caller may start a tool next. If this node was paused since it sent the batch, the
        // lease may have run out, so it is renewed first.
        let node = &self.store.node;
        for _ in 0..10 {
            if renewed.elapsed() < node.url.lease / 2 {
                return Ok(appended);
            }
            renewed = self.send(None).await?.ok_or_else(fenced)?.1;
        }
        let why = "its answers take more than half of `lease`".to_owned();
        Err(node.explain(Fault::Unreachable(why)))
    }
}

impl Drop for PostgresLease {
    /// Blocks for one round trip, since the session must be free on every node when this returns.
    fn drop(&mut self) {
        let state = self.state.try_lock();
        if state.is_ok_and(|state| state.is_refused) {
            return;
        }
        let (waiting, tried) = mpsc::channel();
        let node = self.store.node.clone();
        let state = self.state.clone();
        let request = std::mem::take(&mut self.request);
        self.store.runtime.spawn(async move {
            let _after_pending_requests = state.lock().await;
            node.keeper.release(&request, waiting);
        });
        let health = &self.store.node.health;
        if health.down_since().is_none() {
            tried.recv_timeout(RELEASE_TIMEOUT).ok();
        }
    }
}
