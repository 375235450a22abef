//! A few connections, each lent for one statement, which is sent again if it gets no answer.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_postgres::Row;

use super::{
    PostgresUrl,
    connection::{Connection, Values, values},
    fault::Fault,
    format,
    health::Health,
};

const MAX_PAUSE: Duration = Duration::from_millis(500);
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);

/// Ends the transactions of Tenon, on this schema and as this user, that have waited for their
/// client for seconds. Only a node that stalls in the middle of sending a statement leaves one.
const END_STALLED: &str = "
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = session_user AND wait_event_type = 'Client'
      AND xact_start < clock_timestamp() - interval '3 s'
      AND pid IN (SELECT pid FROM pg_locks
                  WHERE locktype = 'advisory' AND granted AND objsubid = 2
                    AND classid = $1::int::oid AND objid = hashtext(current_schema())::oid)";

/// How long a statement is retried while the server is down.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Retry {
    None,
    /// For `retry_for` from the start of the outage. Someone waits, so after that they get the
    /// error at once.
    Request,
    /// The same, for a statement that may take minutes.
    Bulk,
    /// For `run_retry_for`, since a failure would end a run.
    Run,
}

pub(super) struct QueryResult {
    pub rows: Vec<Row>,
    pub sent: Timestamp,
}

impl QueryResult {
    pub fn row(&self) -> Result<&Row, Fault> {
        let none = || Fault::Other("the server's answer has no row".to_owned());
        self.rows.first().ok_or_else(none)
    }
}

/// A time by two clocks, since the monotonic one stops while the machine sleeps.
#[derive(Clone, Copy)]
pub(super) struct Timestamp {
    monotonic: Instant,
    wall: SystemTime,
}

impl Timestamp {
    pub fn elapsed(self) -> Duration {
        let wall = self.wall.elapsed().unwrap_or_default();
        self.monotonic.elapsed().max(wall)
    }
}

pub(super) struct Pool {
    url: Arc<PostgresUrl>,
    health: Arc<Health>,
    permits: Semaphore,
    idle: Mutex<Vec<Connection>>,
}

impl Pool {
    pub fn new(url: &Arc<PostgresUrl>, health: &Arc<Health>, size: usize) -> Self {
        Self {
            url: url.clone(),
            health: health.clone(),
            permits: Semaphore::new(size),
            idle: Mutex::default(),
        }
    }

    /// `sql` must do no harm if it is run twice.
    pub async fn query(
        &self,
        retry: Retry,
        sql: &str,
        values: Values,
    ) -> Result<QueryResult, Fault> {
        let began = Instant::now();
        let mut pause = Duration::from_millis(10);
        let limit = match retry {
            Retry::Bulk => format::BULK_TIMEOUT,
            _ => self.url.answer_timeout,
        };
        let mut first_failure = None;
        loop {
            let fault = match self.attempt(sql, &values, limit).await {
                Ok(answer) => return Ok(answer),
                Err(fault) => fault,
            };
            let goes_on = match (&fault, retry) {
                (Fault::Contended, _) => began.elapsed() < LOCK_TIMEOUT,
                (Fault::Unreachable(_), Retry::Run) => {
                    // Not from `began`: this node may have been paused since.
                    first_failure.get_or_insert_with(Instant::now).elapsed()
                        < self.url.run_retry_for
                }
                (Fault::Unreachable(_), Retry::Request | Retry::Bulk) => {
                    let since = self
                        .health
                        .down_since()
                        .map_or(began, |down| down.min(began));
                    self.health.was_up() && since.elapsed() < self.url.retry_for
                }
                _ => false,
            };
            if !goes_on {
                return Err(fault);
            }
            tokio::time::sleep(pause).await;
            pause = MAX_PAUSE.min(pause * 2);
        }
    }

    async fn attempt(
        &self,
        sql: &str,
        values: &Values,
        limit: Duration,
    ) -> Result<QueryResult, Fault> {
        let queued = Instant::now();
        let _permit = self.permits.acquire().await;
        // Fails at once after another request has, or each in a long queue would wait for its own
        // time-out.
        if let Some(fault) = self.health.failure_since(queued) {
            return Err(fault);
        }
        let result = self.send(sql, values, limit).await;
        match &result {
            Ok(_) => self.health.answered(),
            Err(fault @ Fault::Unreachable(_)) => self.health.failed(fault),
            Err(_) => {}
        }
        result
    }

    async fn send(
        &self,
        sql: &str,
        values: &Values,
        limit: Duration,
    ) -> Result<QueryResult, Fault> {
        let mut connection = match self.take_idle() {
            Some(connection) => connection,
            None => Connection::open(&self.url, &self.health, |_, _| {}).await?,
        };
        let sent = Timestamp {
            monotonic: Instant::now(),
            wall: SystemTime::now(),
        };
        let rows = connection.query(sql, values, limit).await;
        match &rows {
            Ok(_) => {}
            Err(Fault::Contended) => {
                let class = values![format::LOCK_CLASS];
                connection.query(END_STALLED, &class, limit).await.ok();
                return Err(Fault::Contended);
            }
            // Whatever broke this connection has most likely broken the others.
            Err(fault @ Fault::Unreachable(_)) => {
                self.idle.lock().clear();
                return Err(fault.clone());
            }
            // A new connection is the surest to be in a known state.
            Err(fault) => return Err(fault.clone()),
        }
        self.idle.lock().push(connection);
        rows.map(|rows| QueryResult { rows, sent })
    }

    fn take_idle(&self) -> Option<Connection> {
        let mut idle = self.idle.lock();
        idle.retain(|connection| !connection.client.is_closed());
        idle.pop()
    }
}
