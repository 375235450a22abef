//! One process's hold on a store: it counts its writes, and can die.

use std::sync::Arc;

use parking_lot::Mutex;
use tenon_core::{
    CancellationToken, Store, async_trait,
    journal::Entry,
    store::{
        Appended, Batch, Filter, Lease, Mail, MemoryStore, Posted, Pushed, SessionSummary, Space,
        StoreError,
    },
};

#[derive(Clone)]
pub struct MortalStore {
    disk: MemoryStore,
    life: Arc<Mutex<Life>>,
    pub death: CancellationToken,
}

#[derive(Default)]
struct Life {
    writes: Vec<String>,
    entries_read: usize,
    /// The write that it dies at, and whether that write is stored.
    fatal: Option<(usize, bool)>,
    /// Each write takes this many milliseconds.
    delay: u64,
}

impl MortalStore {
    pub fn over(disk: &MemoryStore) -> Self {
        Self {
            disk: disk.clone(),
            life: Arc::default(),
            death: CancellationToken::new(),
        }
    }

    pub fn dying_at(self, write: usize, is_stored: bool) -> Self {
        self.life.lock().fatal = Some((write, is_stored));
        self
    }

    pub fn slow(self, delay: u64) -> Self {
        self.life.lock().delay = delay;
        self
    }

    /// Each transaction so far: the types of its entries, and `+sync`.
    pub fn writes(&self) -> Vec<String> {
        self.life.lock().writes.clone()
    }

    pub fn entries_read(&self) -> usize {
        self.life.lock().entries_read
    }

    /// As `kill -9` would: nothing more is written, and the lease is free at once.
    pub async fn kill(&self, session: &str) {
        self.death.cancel();
        self.disk.revoke(session).await.unwrap();
    }

    fn alive(&self) -> Result<&MemoryStore, StoreError> {
        if self.death.is_cancelled() {
            Err(StoreError::Failed("the disk is gone".into()))
        } else {
            Ok(&self.disk)
        }
    }

    async fn write<T>(
        &self,
        what: String,
        work: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        let delay = self.life.lock().delay;
        if delay > 0 {
            super::pause(delay).await;
        }
        self.alive()?;
        let fatal = {
            let mut life = self.life.lock();
            life.writes.push(what);
            life.fatal.filter(|(at, _)| *at == life.writes.len())
        };
        let written = match fatal {
            Some((_, false)) => Err(StoreError::Failed(String::new())),
            _ => work.await,
        };
        if fatal.is_some() {
            self.death.cancel();
        } else if delay > 0 {
            super::pause(delay).await;
        }
        self.alive().and(written)
    }
}

struct MortalLease(MortalStore, Box<dyn Lease>);

#[async_trait]
impl Lease for MortalLease {
    async fn append(&self, mut batch: Batch) -> Result<Appended, StoreError> {
        let mut kinds = Vec::new();
        // Through JSON, as on a real disk.
        for entry in &mut batch.entries {
            let json = serde_json::json!(entry);
            kinds.push(super::bare(&json["type"]).to_owned());
            let read: Entry = serde_json::from_str(&json.to_string()).unwrap();
            assert_eq!(read, *entry);
            *entry = read;
        }
        kinds.extend(batch.sync.then(|| "+sync".into()));
        self.0.write(kinds.join(" "), self.1.append(batch)).await
    }
}

#[async_trait]
impl Store for MortalStore {
    async fn lease(&self, session: &str) -> Result<Box<dyn Lease>, StoreError> {
        let lease = self.alive()?.lease(session).await?;
        Ok(Box::new(MortalLease(self.clone(), lease)))
    }

    async fn revoke(&self, session: &str) -> Result<(), StoreError> {
        self.alive()?.revoke(session).await
    }

    async fn read(&self, session: &str, after: u64) -> Result<Vec<Entry>, StoreError> {
        let entries = self.alive()?.read(session, after).await?;
        self.life.lock().entries_read += entries.len();
        Ok(entries)
    }

    async fn push(&self, id: &str, mail: &Mail, key: Option<&str>) -> Result<Pushed, StoreError> {
        let mail: Mail = serde_json::from_str(&serde_json::to_string(mail).unwrap()).unwrap();
        let pushing = self.disk.push(id, &mail, key);
        self.write("mail +sync".into(), pushing).await
    }

    async fn inbox(&self, session: &str, after: u64) -> Result<Vec<Posted>, StoreError> {
        self.alive()?.inbox(session, after).await
    }

    async fn watch_inbox(&self, session: &str, after: u64) -> Result<Vec<Posted>, StoreError> {
        self.alive()?.watch_inbox(session, after).await
    }

    async fn sessions(&self, filter: &Filter) -> Result<Vec<SessionSummary>, StoreError> {
        self.alive()?.sessions(filter).await
    }

    async fn delete(&self, session: &str) -> Result<(), StoreError> {
        self.alive()?.delete(session).await
    }

    async fn state(&self, space: &Space, key: &str) -> Result<Option<String>, StoreError> {
        self.alive()?.state(space, key).await
    }

    async fn swap_state(
        &self,
        space: &Space,
        key: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, StoreError> {
        let delay = self.life.lock().delay;
        if delay > 0 {
            super::pause(delay).await;
        }
        self.alive()?.swap_state(space, key, old, new).await
    }

    async fn state_keys(&self, space: &Space) -> Result<Vec<String>, StoreError> {
        self.alive()?.state_keys(space).await
    }
}
