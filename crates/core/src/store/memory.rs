//! A store that lasts as long as its process.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    sync::Arc,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{
    Appended, Batch, Bookmarks, Change, Filter, Lease, Ledger, Mail, NOTICE, Posted, Pushed,
    SessionSummary, Space, Spending, SpendingFilter, Store, StoreError, Sum, TITLE,
    memory_ledger::MemoryLedger,
};
use crate::{Scope, clock, journal::Entry};

/// Keeps everything in memory: the default for an agent, and for tests. Clones share their data.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<Data>>);

type OpenStore = dyn Fn() -> Result<Arc<dyn Store>, StoreError> + Send + Sync;

#[derive(Default)]
struct Data {
    lasting: Option<Arc<OpenStore>>,
    bills_lasting: bool,
    ledger: MemoryLedger,
    sessions: HashMap<String, Slot>,
    state: HashMap<Space, BTreeMap<String, String>>,
    bookmarks: HashMap<String, u64>,
    /// Gives leases, mail and changes their numbers.
    counter: u64,
}

#[derive(Default)]
struct Slot {
    summary: Option<SessionSummary>,
    changed: u64,
    writer: Option<u64>,
    entries: Vec<Entry>,
    inbox: Vec<Posted>,
    keys: HashMap<String, u64>,
    appended: Arc<Notify>,
    pushed: Arc<Notify>,
}

impl Slot {
    fn touch(&mut self, session: &str, tick: u64) -> &mut SessionSummary {
        let now = clock::now();
        self.changed = tick;
        let new = || SessionSummary::new(session, now);
        let summary = self.summary.get_or_insert_with(new);
        summary.updated = now;
        summary
    }

    fn mail(&self, after: u64) -> Vec<Posted> {
        let newer = self.inbox.iter().filter(|posted| posted.id > after);
        newer.cloned().collect()
    }

    fn entries(&self, after: u64) -> Vec<Entry> {
        let start = self.entries.partition_point(|e| e.position <= after);
        self.entries[start..].to_vec()
    }
}

impl Data {
    fn delete(&mut self, session: &str) -> Result<(), StoreError> {
        let slot = self.sessions.get(session);
        if slot.is_some_and(|slot| slot.writer.is_some()) {
            return Err(StoreError::Busy(session.to_owned()));
        }
        if let Some(slot) = self.sessions.remove(session) {
            slot.appended.notify_waiters();
            slot.pushed.notify_waiters();
        }
        self.ledger.forget_session(session);
        self.state
            .retain(|space, _| !(space.scope == Scope::Session && space.owner == session));
        Ok(())
    }
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty store that stands in for the one which `open` gives. That is called only by
    /// [`Store::lasting`], each time.
    pub fn in_place_of(
        open: impl Fn() -> Result<Arc<dyn Store>, StoreError> + Send + Sync + 'static,
    ) -> Self {
        let store = Self::new();
        store.0.lock().lasting = Some(Arc::new(open));
        store
    }

    /// Has what is spent added to the ledger of the store that it stands in for too, without its
    /// session. If that fails, it logs a warning and tries no more.
    pub fn billing_lasting(self) -> Self {
        self.0.lock().bills_lasting = true;
        self
    }

    async fn bill_lasting(&self, spending: &Spending) -> Result<(), StoreError> {
        let lasting = self.lasting()?;
        match lasting.as_ref().and_then(|store| store.ledger()) {
            Some(ledger) => ledger.add(&spending.without_session()).await,
            None => Ok(()),
        }
    }

    fn with<T>(&self, session: &str, work: impl FnOnce(&mut Slot, u64) -> T) -> T {
        let data = &mut *self.0.lock();
        data.counter += 1;
        let slot = data.sessions.entry(session.to_owned()).or_default();
        work(slot, data.counter)
    }

    async fn wait_for<T>(
        &self,
        session: &str,
        signal: fn(&Slot) -> &Arc<Notify>,
        find: impl Fn(&Slot) -> Vec<T>,
    ) -> Vec<T> {
        loop {
            let (found, changed) = self.with(session, |slot, _| {
                (find(slot), signal(slot).clone().notified_owned())
            });
            if !found.is_empty() {
                return found;
            }
            changed.await;
        }
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn lease(&self, session: &str) -> Result<Box<dyn Lease>, StoreError> {
        let epoch = self.with(session, |slot, tick| match slot.writer {
            Some(_) => Err(StoreError::Busy(session.to_owned())),
            None => Ok(*slot.writer.insert(tick)),
        })?;
        Ok(Box::new(MemoryLease {
            store: self.clone(),
            session: session.to_owned(),
            epoch,
        }))
    }

    async fn revoke(&self, session: &str) -> Result<(), StoreError> {
        self.with(session, |slot, _| slot.writer = None);
        Ok(())
    }

    async fn read(&self, session: &str, after: u64) -> Result<Vec<Entry>, StoreError> {
        Ok(self.with(session, |slot, _| slot.entries(after)))
    }

    async fn push(
        &self,
        session: &str,
        mail: &Mail,
        key: Option<&str>,
    ) -> Result<Pushed, StoreError> {
        Ok(self.with(session, |slot, id| {
            if let Some(&id) = key.and_then(|key| slot.keys.get(key)) {
                return Pushed { id, new: false };
            }
            slot.keys.extend(key.map(|key| (key.to_owned(), id)));
            let mail = mail.clone();
            slot.inbox.push(Posted { id, mail });
            slot.touch(session, id);
            slot.pushed.notify_waiters();
            Pushed { id, new: true }
        }))
    }

    async fn inbox(&self, session: &str, after: u64) -> Result<Vec<Posted>, StoreError> {
        Ok(self.with(session, |slot, _| slot.mail(after)))
    }

    async fn watch(&self, session: &str, after: u64) -> Result<Vec<Entry>, StoreError> {
        let entries = self.wait_for(session, |slot| &slot.appended, |slot| slot.entries(after));
        Ok(entries.await)
    }

    async fn watch_inbox(&self, session: &str, after: u64) -> Result<Vec<Posted>, StoreError> {
        let mail = self.wait_for(session, |slot| &slot.pushed, |slot| slot.mail(after));
        Ok(mail.await)
    }

    async fn sessions(&self, filter: &Filter) -> Result<Vec<SessionSummary>, StoreError> {
        let data = self.0.lock();
        let mut slots: Vec<_> = match &filter.id {
            Some(id) => data.sessions.get(id).into_iter().collect(),
            None => data.sessions.values().collect(),
        };
        slots.sort_by_key(|slot| std::cmp::Reverse(slot.changed));
        let wanted = slots.into_iter().filter_map(|slot| {
            slot.summary
                .as_ref()
                .filter(|summary| filter.matches(summary, !slot.inbox.is_empty()))
        });
        let limit = filter.limit.unwrap_or(usize::MAX);
        let mut sessions: Vec<_> = wanted.take(limit).cloned().collect();
        for session in &mut sessions {
            let state = data.state.get(&Space::of_core(&session.id));
            if let Some(title) = state.and_then(|state| state.get(TITLE)) {
                session.digest.title.clone_from(title);
            }
        }
        Ok(sessions)
    }

    async fn delete(&self, session: &str) -> Result<(), StoreError> {
        self.0.lock().delete(session)
    }

    async fn delete_unchanged(&self, listed: &SessionSummary) -> Result<bool, StoreError> {
        let mut data = self.0.lock();
        let slot = data.sessions.get(&listed.id);
        let present = slot.and_then(|slot| slot.summary.as_ref());
        if present.is_none_or(|present| present.has_changed_since(listed)) {
            return Ok(false);
        }
        data.delete(&listed.id).map(|()| true)
    }

    async fn state(&self, space: &Space, key: &str) -> Result<Option<String>, StoreError> {
        let data = self.0.lock();
        Ok(data.state.get(space).and_then(|all| all.get(key)).cloned())
    }

    async fn swap_state(
        &self,
        space: &Space,
        key: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, StoreError> {
        let mut data = self.0.lock();
        let values = data.state.entry(space.clone()).or_default();
        if values.get(key).map(String::as_str) != old {
            return Ok(false);
        }
        match new {
            Some(new) => values.insert(key.to_owned(), new.to_owned()),
            None => values.remove(key),
        };
        Ok(true)
    }

    async fn state_keys(&self, space: &Space) -> Result<Vec<String>, StoreError> {
        let data = self.0.lock();
        let values = data.state.get(space).into_iter();
        Ok(values.flat_map(BTreeMap::keys).cloned().collect())
    }

    fn lasting(&self) -> Result<Option<Arc<dyn Store>>, StoreError> {
        let open = self.0.lock().lasting.clone();
        open.map(|open| open()).transpose()
    }

    fn ledger(&self) -> Option<&dyn Ledger> {
        Some(self)
    }

    fn bookmarks(&self) -> Option<&dyn Bookmarks> {
        Some(self)
    }
}

#[async_trait]
impl Bookmarks for MemoryStore {
    async fn changes(&self, reader: &str) -> Result<Vec<Change>, StoreError> {
        let data = self.0.lock();
        let bookmark = data.bookmarks.get(reader).copied().unwrap_or(0);
        let changed = data.sessions.values().filter(|it| it.changed > bookmark);
        let change = |slot: &Slot| {
            let summary = slot.summary.as_ref()?;
            Some(Change::new(
                summary.id.clone(),
                summary.position,
                slot.changed,
            ))
        };
        let mut changes = Vec::from_iter(changed.filter_map(change));
        changes.sort_by_key(|change| change.mark);
        Ok(changes)
    }

    async fn advance(&self, reader: &str, mark: u64) -> Result<(), StoreError> {
        let mut data = self.0.lock();
        let bookmark = data.bookmarks.entry(reader.to_owned()).or_default();
        *bookmark = mark.max(*bookmark);
        Ok(())
    }
}

#[async_trait]
impl Ledger for MemoryStore {
    async fn add(&self, spending: &Spending) -> Result<(), StoreError> {
        self.0.lock().ledger.add(spending);
        let bills_lasting = self.0.lock().bills_lasting;
        if bills_lasting && let Err(error) = self.bill_lasting(spending).await {
            self.0.lock().bills_lasting = false;
            tracing::warn!(target: NOTICE, "what this spends is not recorded: {error}");
        }
        Ok(())
    }

    async fn list(&self, filter: &SpendingFilter) -> Result<Vec<Spending>, StoreError> {
        Ok(self.0.lock().ledger.list(filter))
    }

    async fn sum_of_user(&self, user: &str) -> Result<Sum, StoreError> {
        Ok(self.0.lock().ledger.sum_of_user(user))
    }

    async fn sum_in(&self, time: Range<u64>) -> Result<Sum, StoreError> {
        Ok(self.0.lock().ledger.sum_in(time))
    }
}

struct MemoryLease {
    store: MemoryStore,
    session: String,
    epoch: u64,
}

#[async_trait]
impl Lease for MemoryLease {
    async fn append(&self, batch: Batch) -> Result<Appended, StoreError> {
        for spending in &batch.spent {
            Ledger::add(&self.store, spending).await?;
        }
        self.store.with(&self.session, |slot, tick| {
            if slot.writer != Some(self.epoch) {
                return Err(StoreError::Fenced(self.session.clone()));
            }
            let mail = slot.mail(batch.inbox_seen);
            if batch.only_if_no_mail && !mail.is_empty() {
                return Ok(Appended::new(false, mail));
            }
            slot.inbox.retain(|mail| !batch.consumed.contains(&mail.id));
            slot.entries.extend(batch.entries);
            let position = slot.entries.len() as u64;
            let summary = slot.touch(&self.session, tick);
            summary.position = position;
            if let Some(digest) = batch.digest {
                summary.digest = digest;
            }
            slot.appended.notify_waiters();
            Ok(Appended::new(true, mail))
        })
    }
}

impl Drop for MemoryLease {
    fn drop(&mut self) {
        self.store.with(&self.session, |slot, _| {
            slot.writer.take_if(|epoch| *epoch == self.epoch);
        });
    }
}
