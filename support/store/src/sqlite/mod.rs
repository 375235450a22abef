//! Sessions in one SQLite file.

#[cfg(feature = "postgres")]
mod archive;
mod backup;
mod bookmarks;
mod damage;
mod fault;
mod files;
mod format;
mod group;
mod leases;
mod ledger;
mod read;
mod vacuum;
mod watchers;
mod worker;
mod write;

use std::{fmt, path::Path, sync::Arc};

use fault::Fault;
use leases::{LeaseLock, Leases};
use tenon_core::{
    Store, async_trait,
    journal::{Entry, RunStart},
    store::{
        Appended, Batch, Bookmarks, Damage, Filter, Lease, Ledger, Mail, Posted, Pushed,
        SessionSummary, Space, StoreError,
    },
};
use watchers::{Poller, Subscription, Watchers};
use worker::Worker;
use write::{
    Durability::{Buffered, Synced},
    Writer,
};

use crate::digest::Remade;

/// Keeps sessions in one SQLite file, which any number of processes on one machine may share.
///
/// Clones share two threads, one that reads and one that writes, so a slow disk or a busy database
/// never holds up the async runtime. Dropping the last clone and lease closes the file.
///
/// ```
/// use tenon_core::{Agent, testing::{ScriptedModel, Turn}};
/// use tenon_store::SqliteStore;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("sessions.db");
/// let agent = Agent::builder("helper")
///     .model(ScriptedModel::new([Turn::text("Hello.")]))
///     .store(SqliteStore::open(&path)?)
///     .build()?;
/// agent.session("s1").run("Hi.").await?;
/// assert_eq!(agent.session("s1").history().await?.len(), 2);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct SqliteStore(Arc<Shared>);

struct Shared {
    path: Arc<Path>,
    reader: Worker<Poller>,
    writer: Worker<Writer>,
    watchers: Arc<Watchers>,
}

impl SqliteStore {
    /// Opens the database at `path`, and brings an older format up to date. A missing file is
    /// created, with its folders, for its owner alone.
    ///
    /// A file that is damaged, of a newer format or another program's is refused, and left as it is.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let path = path.as_ref();
        Self::try_open(path).map_err(|fault| fault.explain("open", path))
    }

    fn try_open(named: &Path) -> Result<Self, Fault> {
        let real = files::find_or_create(named)?;
        let writing = worker::retry_while_busy(|| format::open(&real), || false)?;
        files::make_private(&real);
        let leases = Leases::new(files::lock_folder(&real))?;
        let watchers = Arc::new(Watchers::default());
        let reading = || Poller::new(format::connect(&real)?, watchers.clone());
        let poller = worker::retry_while_busy(reading, || false)?;
        let writer = Writer::new(writing, leases, watchers.clone());
        let path = Arc::from(named);
        Ok(Self(Arc::new(Shared {
            reader: Worker::start("read", &path, poller, Poller::poll_if_due)?,
            writer: Worker::start("write to", &path, writer, group::commit)?,
            watchers,
            path,
        })))
    }

    /// The path that it was opened with.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    async fn query<T: Send + 'static>(
        &self,
        query: impl Fn(&rusqlite::Connection) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.0.reader.run(move |poller| query(&poller.db)).await
    }

    async fn mend_digest(&self, remade: Remade) -> Result<(), StoreError> {
        let mend = move |writer: &mut Writer| writer.mend_digest(&remade);
        self.write(Buffered, mend).await
    }

    fn subscribe(&self, session: &str) -> Subscription {
        let (subscription, is_first) = self.0.watchers.subscribe(session);
        if is_first {
            self.0.reader.wake();
        }
        subscription
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SqliteStore").field(&self.0.path).finish()
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn lease(&self, session: &str) -> Result<Box<dyn Lease>, StoreError> {
        let subscription = self.subscribe(session);
        let session: Arc<str> = session.into();
        let id = session.clone();
        let held = self
            .write(Buffered, move |writer| writer.lease(&id))
            .await?;
        Ok(Box::new(SqliteLease {
            held,
            session,
            _subscription: subscription,
            store: self.clone(),
        }))
    }

    async fn revoke(&self, session: &str) -> Result<(), StoreError> {
        let session = session.to_owned();
        self.write(Buffered, move |writer| writer.revoke(&session))
            .await
    }

    async fn read(&self, session: &str, after: u64) -> Result<Vec<Entry>, StoreError> {
        let session = session.to_owned();
        self.query(move |db| read::entries(db, &session, after))
            .await
    }

    async fn push(
        &self,
        session: &str,
        mail: &Mail,
        key: Option<&str>,
    ) -> Result<Pushed, StoreError> {
        let session = session.to_owned();
        let mail = mail.clone();
        let key = key.map(str::to_owned);
        let push = move |writer: &mut Writer| writer.push(&session, &mail, key.as_deref());
        self.write(Synced, push).await
    }

    async fn inbox(&self, session: &str, after: u64) -> Result<Vec<Posted>, StoreError> {
        let session = session.to_owned();
        self.query(move |db| read::mail(db, &session, after)).await
    }

    async fn watch(&self, session: &str, after: u64) -> Result<Vec<Entry>, StoreError> {
        let mut subscription = self.subscribe(session);
        loop {
            if subscription.may_have_entries(after) {
                let entries = self.read(session, after).await?;
                if !entries.is_empty() {
                    return Ok(entries);
                }
            }
            if let Some(entries) = subscription.journal_changed(after).await {
                return Ok(entries);
            }
        }
    }

    async fn watch_inbox(&self, session: &str, after: u64) -> Result<Vec<Posted>, StoreError> {
        let mut subscription = self.subscribe(session);
        loop {
            if subscription.may_have_mail(after) {
                let mail = self.inbox(session, after).await?;
                if !mail.is_empty() {
                    return Ok(mail);
                }
            }
            subscription.inbox_changed().await;
        }
    }

    async fn last_run(&self, session: &str) -> Result<Option<RunStart>, StoreError> {
        let session = session.to_owned();
        self.query(move |db| read::last_run(db, &session)).await
    }

    async fn sessions(&self, filter: &Filter) -> Result<Vec<SessionSummary>, StoreError> {
        let filter = filter.clone();
        let (sessions, remade) = self.query(move |db| read::sessions(db, &filter)).await?;
        for remade in remade {
            remade.announce();
            // If it cannot be stored, the next listing makes it again.
            self.mend_digest(remade).await.ok();
        }
        Ok(sessions)
    }

    async fn may_mention(
        &self,
        sessions: Vec<String>,
        word: &str,
    ) -> Result<Vec<String>, StoreError> {
        let word = word.to_owned();
        self.query(move |db| read::may_mention(db, &sessions, &word))
            .await
    }

    async fn delete(&self, session: &str) -> Result<(), StoreError> {
        let session = session.to_owned();
        self.write(Buffered, move |writer| writer.delete(&session))
            .await
    }

    async fn delete_unchanged(&self, listed: &SessionSummary) -> Result<bool, StoreError> {
        let listed = listed.clone();
        let delete = move |writer: &mut Writer| writer.delete_unchanged(&listed);
        self.write(Buffered, delete).await
    }

    async fn reclaim_space(&self) -> Result<(), StoreError> {
        self.vacuum().await
    }

    async fn check_integrity(&self) -> Result<Vec<Damage>, StoreError> {
        if let Some(why) = self.query(damage::check_file).await? {
            return Ok(vec![Damage::Database(why)]);
        }
        let mut found = self.query(damage::check_state).await?;
        if self.query(damage::has_wrong_sums).await? {
            let remake = |writer: &mut Writer| damage::remake_sums(writer.connection());
            self.write(Buffered, remake).await?;
            found.push(Damage::MendedSums);
        }
        for remade in self.query(damage::remake_digests).await? {
            found.push(Damage::MendedDigest(remade.session.clone()));
            self.mend_digest(remade).await?;
        }
        Ok(found)
    }

    async fn state(&self, space: &Space, key: &str) -> Result<Option<String>, StoreError> {
        let space = space.clone();
        let key = key.to_owned();
        self.query(move |db| read::state(db, &space, &key)).await
    }

    async fn swap_state(
        &self,
        space: &Space,
        key: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, StoreError> {
        let space = space.clone();
        let key = key.to_owned();
        let old = old.map(str::to_owned);
        let new = new.map(str::to_owned);
        let swap = move |writer: &mut Writer| {
            writer.swap_state(&space, &key, old.as_deref(), new.as_deref())
        };
        self.write(Synced, swap).await
    }

    async fn state_keys(&self, space: &Space) -> Result<Vec<String>, StoreError> {
        let space = space.clone();
        self.query(move |db| read::state_keys(db, &space)).await
    }

    fn ledger(&self) -> Option<&dyn Ledger> {
        Some(self)
    }

    fn bookmarks(&self) -> Option<&dyn Bookmarks> {
        Some(self)
    }
}

struct SqliteLease {
    held: LeaseLock,
    session: Arc<str>,
    /// Keeps the inbox's newest id known, so that a run's many `watch_inbox` calls need no query.
    _subscription: Subscription,
    store: SqliteStore,
}

#[async_trait]
impl Lease for SqliteLease {
    async fn append(&self, batch: Batch) -> Result<Appended, StoreError> {
        let session = self.session.clone();
        let epoch = self.held.epoch;
        let durability = if batch.sync { Synced } else { Buffered };
        let batch = Arc::new(batch);
        let append = move |writer: &mut Writer| writer.append(&session, epoch, &batch);
        self.store.write(durability, append).await
    }
}
