//! Sessions in PostgreSQL.

#[cfg(feature = "sqlite")]
mod archive;
mod bookmarks;
mod bus;
mod connection;
mod damage;
mod fault;
mod format;
mod health;
mod keeper;
mod lease;
mod ledger;
mod node;
mod pool;
mod pooler;
mod read;
mod settings;
mod tls;
mod watchers;
mod write;

use std::{fmt, sync::Arc};

use connection::{Values, values};
use fault::Fault;
use futures_util::future::BoxFuture;
use lease::PostgresLease;
use node::Node;
use pool::Retry;
use read::bytes;
pub use settings::PostgresUrl;
use tenon_core::{
    Store, async_trait,
    journal::{Entry, RunStart},
    store::{
        Bookmarks, Bus, Damage, Filter, Lease, Ledger, Mail, Posted, Pushed, SessionSummary, Space,
        StoreError,
    },
};
use tokio::{runtime::Handle, sync::oneshot};
use tokio_postgres::Row;

use crate::{columns::to_sql_integer, json};

/// Keeps sessions in a PostgreSQL database, which any number of machines may share.
///
/// Clones share one thread and a small pool; a lease holds no connection. While the server is
/// down, calls give [`StoreError::Unavailable`] and watchers wait. It needs no reopening after.
///
/// ```no_run
/// use tenon_core::{Agent, testing::{ScriptedModel, Turn}};
/// use tenon_store::{PostgresStore, PostgresUrl};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let url = PostgresUrl::parse("postgres://tenon@localhost/agents")?;
/// let agent = Agent::builder("helper")
///     .model(ScriptedModel::new([Turn::text("Hello.")]))
///     .store(PostgresStore::open(url)?)
///     .build()?;
/// agent.session("s1").run("Hi.").await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct PostgresStore {
    node: Arc<Node>,
    runtime: Handle,
    _running: Arc<oneshot::Sender<()>>,
}

/// What [`PostgresStore::check`] found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PostgresServer {
    /// PostgreSQL's version.
    pub version: String,
    /// Whether the connection uses TLS.
    pub is_encrypted: bool,
    /// Whether the connection is by a Unix socket, or from a loopback address.
    pub is_local: bool,
}

impl PostgresStore {
    /// Makes no connection yet, so a service can start before its database does. The first use
    /// creates the schema or brings it up to date, and refuses one of a newer format.
    pub fn open(url: PostgresUrl) -> Result<Self, StoreError> {
        let node = Arc::new(Node::new(url));
        let failed = |error| node.explain(Fault::Other(format!("cannot start a thread: {error}")));
        let (runtime, running) = node.clone().start().map_err(failed)?;
        Ok(Self {
            node,
            runtime,
            _running: Arc::new(running),
        })
    }

    /// What it was opened with.
    pub fn url(&self) -> &PostgresUrl {
        &self.node.url
    }

    /// Asks the server about itself, with no second try.
    pub async fn check(&self) -> Result<PostgresServer, StoreError> {
        let sql = "SELECT split_part(current_setting('server_version'), ' ', 1),
                   EXISTS (SELECT FROM pg_stat_ssl WHERE pid = pg_backend_pid() AND ssl),
                   coalesce(inet_client_addr() <<= ANY ('{127.0.0.0/8, ::1}'::inet[]), true)";
        let checking = self.run(async move |node| {
            let answer = node.pool.query(Retry::None, sql, Vec::new()).await?;
            Ok(PostgresServer {
                version: answer.row()?.try_get(0)?,
                is_encrypted: answer.row()?.try_get(1)?,
                is_local: answer.row()?.try_get(2)?,
            })
        });
        checking.await
    }

    /// Does `job` on the store's thread, to its end even if this future is dropped.
    async fn spawn<T: Send + 'static, F: Future<Output = Result<T, Fault>> + Send + 'static>(
        &self,
        job: impl FnOnce(Arc<Node>) -> F,
    ) -> Result<T, Fault> {
        let (sender, receiver) = oneshot::channel();
        let job = job(self.node.clone());
        // Boxed, so that tokio's task code is compiled once and not for every query.
        let task: BoxFuture<'static, ()> = Box::pin(async move { drop(sender.send(job.await)) });
        self.runtime.spawn(task);
        let crashed = |_| Fault::Other("its thread has crashed".to_owned());
        receiver.await.map_err(crashed)?
    }

    async fn run<T: Send + 'static, F: Future<Output = Result<T, Fault>> + Send + 'static>(
        &self,
        job: impl FnOnce(Arc<Node>) -> F,
    ) -> Result<T, StoreError> {
        self.spawn(job)
            .await
            .map_err(|fault| self.node.explain(fault))
    }

    async fn rows<T: Send + 'static>(
        &self,
        retry: Retry,
        sql: impl Into<String>,
        values: Values,
        each: fn(&Row) -> Result<T, Fault>,
    ) -> Result<Vec<T>, StoreError> {
        let sql = sql.into();
        let reading = self.run(async move |node| {
            let answer = node.pool.query(retry, &sql, values).await?;
            answer.rows.iter().map(each).collect()
        });
        reading.await
    }

    async fn entries(&self, retry: Retry, session: &str, after: u64) -> Result<Vec<Entry>, Fault> {
        let session = session.to_owned();
        self.spawn(async move |node| read::entries(&node, retry, &session, after).await)
            .await
    }

    async fn mail(&self, retry: Retry, session: &str, after: u64) -> Result<Vec<Posted>, Fault> {
        let session = session.to_owned();
        self.spawn(async move |node| read::mail(&node, retry, &session, after).await)
            .await
    }

    async fn call(&self, function: &'static str, session: &str) -> Result<bool, StoreError> {
        let values = values![bytes(session)];
        let call =
            async move |node: Arc<Node>| write::call(&node, Retry::Request, function, values).await;
        Ok(self.run(call).await?.done)
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PostgresStore").field(self.url()).finish()
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn lease(&self, session: &str) -> Result<Box<dyn Lease>, StoreError> {
        Ok(Box::new(PostgresLease::take(self, session).await?))
    }

    async fn revoke(&self, session: &str) -> Result<(), StoreError> {
        self.call("revoke_lease", session).await.map(drop)
    }

    async fn read(&self, session: &str, after: u64) -> Result<Vec<Entry>, StoreError> {
        let entries = self.entries(self.node.retry_for_session(session), session, after);
        entries.await.map_err(|fault| self.node.explain(fault))
    }

    async fn push(
        &self,
        session: &str,
        mail: &Mail,
        key: Option<&str>,
    ) -> Result<Pushed, StoreError> {
        let subscription = self.node.watchers.subscribe(session);
        let session = session.to_owned();
        let mail = mail.clone();
        let key = key.map(str::to_owned);
        let push =
            async move |node: Arc<Node>| write::push(&node, &session, &mail, key.as_deref()).await;
        let pushed = self.run(push).await?;
        subscription.signals.inbox.raise();
        Ok(pushed)
    }

    async fn inbox(&self, session: &str, after: u64) -> Result<Vec<Posted>, StoreError> {
        let mail = self.mail(self.node.retry_for_session(session), session, after);
        mail.await.map_err(|fault| self.node.explain(fault))
    }

    async fn watch(&self, session: &str, after: u64) -> Result<Vec<Entry>, StoreError> {
        let subscription = self.node.watchers.subscribe(session);
        let query = || self.entries(Retry::None, session, after);
        let entries = subscription.signals.journal.wait_for(after, query).await;
        entries.map_err(|fault| self.node.explain(fault))
    }

    async fn watch_inbox(&self, session: &str, after: u64) -> Result<Vec<Posted>, StoreError> {
        let subscription = self.node.watchers.subscribe(session);
        let query = || self.mail(Retry::None, session, after);
        let mail = subscription.signals.inbox.wait_for(after, query).await;
        mail.map_err(|fault| self.node.explain(fault))
    }

    async fn last_run(&self, session: &str) -> Result<Option<RunStart>, StoreError> {
        let session = session.to_owned();
        self.run(async move |node| read::last_run(&node, &session).await)
            .await
    }

    async fn sessions(&self, filter: &Filter) -> Result<Vec<SessionSummary>, StoreError> {
        let filter = filter.clone();
        self.run(async move |node| read::sessions(&node, &filter).await)
            .await
    }

    async fn may_mention(
        &self,
        sessions: Vec<String>,
        word: &str,
    ) -> Result<Vec<String>, StoreError> {
        // Under "C", the case of letters does not depend on the database's locale.
        let sql = format!(
            r#"SELECT id FROM unnest($1::bytea[]) AS id, LATERAL (
                   SELECT FROM entries
                   WHERE session = id AND {} AND record COLLATE "C" ILIKE $2 LIMIT 1) AS found"#,
            json::IS_SAID
        );
        let ids = Vec::from_iter(sessions.into_iter().map(String::into_bytes));
        // In a database of encoding SQL_ASCII, `_` is one byte and not one letter.
        let values = values![ids, json::mentioning(word).replace('_', "%")];
        self.rows(Retry::Bulk, sql, values, |row| read::text(row.try_get(0)?))
            .await
    }

    async fn delete(&self, session: &str) -> Result<(), StoreError> {
        let busy = || StoreError::Busy(session.to_owned());
        self.call("delete_session", session)
            .await?
            .then_some(())
            .ok_or_else(busy)
    }

    async fn delete_unchanged(&self, listed: &SessionSummary) -> Result<bool, StoreError> {
        let updated = to_sql_integer(listed.updated);
        let values = values![bytes(&listed.id), updated, to_sql_integer(listed.position)];
        let deleting = self.run(async move |node| {
            write::call(&node, Retry::Request, "delete_unchanged", values).await
        });
        let receipt = deleting.await?;
        let has_writer = !receipt.done && receipt.id == 0;
        if has_writer {
            return Err(StoreError::Busy(listed.id.clone()));
        }
        Ok(receipt.done)
    }

    /// The space goes to new rows, and only that at a table's end to the system. `VACUUM FULL`
    /// would give all of it back, but stops every run while it works.
    async fn reclaim_space(&self) -> Result<(), StoreError> {
        let sql = "VACUUM (SKIP_LOCKED) entries, digests, sessions, inbox, inbox_keys, state";
        self.rows(Retry::Bulk, sql, Vec::new(), |_| Ok(()))
            .await
            .map(drop)
    }

    async fn check_integrity(&self) -> Result<Vec<Damage>, StoreError> {
        self.run(async move |node| damage::check(&node).await).await
    }

    async fn state(&self, space: &Space, key: &str) -> Result<Option<String>, StoreError> {
        let space = space.clone();
        let key = key.to_owned();
        self.run(async move |node| read::state(&node, &space, &key).await)
            .await
    }

    async fn swap_state(
        &self,
        space: &Space,
        key: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, StoreError> {
        let space = space.clone();
        let key_old_new = values![bytes(key), old.map(bytes), new.map(bytes)];
        self.run(async move |node| write::swap_state(&node, &space, key_old_new).await)
            .await
    }

    async fn state_keys(&self, space: &Space) -> Result<Vec<String>, StoreError> {
        let space = space.clone();
        self.run(async move |node| read::state_keys(&node, &space).await)
            .await
    }

    fn ledger(&self) -> Option<&dyn Ledger> {
        Some(self)
    }

    fn bookmarks(&self) -> Option<&dyn Bookmarks> {
        Some(self)
    }

    fn bus(&self) -> Option<Arc<dyn Bus>> {
        Some(Arc::new(self.clone()))
    }
}
