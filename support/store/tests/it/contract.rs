//! The suite that any store must pass, and proof that it tells good stores from bad.

use tenon_core::{
    Store, async_trait,
    journal::Entry,
    store::{
        Appended, Batch, Filter, Lease, Mail, MemoryStore, Posted, Pushed, SessionSummary, Space,
        StoreError,
    },
    testing::check_store,
};

use crate::support::Scratch;

#[tokio::test(flavor = "multi_thread")]
async fn the_memory_store_keeps_the_contract() {
    let store = MemoryStore::new();
    check_store(store.clone(), store).await.unwrap();
}

#[tokio::test]
async fn one_sqlite_store_keeps_the_contract() {
    let scratch = Scratch::new();
    let store = scratch.open();
    check_store(store.clone(), store).await.unwrap();
    assert_eq!(scratch.lock_files(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn two_sqlite_stores_on_one_file_keep_the_contract() {
    let scratch = Scratch::new();
    check_store(scratch.open(), scratch.open()).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_suite_names_what_a_broken_store_gets_wrong() {
    let cases = [
        (Flaw::StealsLeases, "a_second_writer_is_refused"),
        (Flaw::NeverFences, "a_revoked_writer_writes_nothing"),
        (Flaw::ForgetsKeys, "a_repeated_key_is_dropped"),
        (Flaw::EndsDespiteMail, "only_if_no_mail_keeps"),
        (Flaw::SplitsBatches, "a_reader_never_sees_part"),
        (Flaw::SwapsInTwoSteps, "swaps_at_once_lose_no_update"),
        (Flaw::LimitsFirst, "filters_combine"),
        (Flaw::NeverWakes, "watch_inbox_waits_for_mail"),
        (Flaw::Panics, "delete_removes_all"),
    ];
    for (flaw, behaviour) in cases {
        let store = Flawed(MemoryStore::new(), flaw);
        let broken = check_store(store.clone(), store).await.unwrap_err();
        let report = broken.to_string();
        assert!(report.contains(behaviour), "{flaw:?}: {report}");
        assert!(!report.contains("state_keys_are"), "{flaw:?}: {report}");
    }
    let store = Flawed(MemoryStore::new(), Flaw::None);
    check_store(store.clone(), store).await.unwrap();
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Flaw {
    None,
    StealsLeases,
    NeverFences,
    ForgetsKeys,
    EndsDespiteMail,
    SplitsBatches,
    SwapsInTwoSteps,
    LimitsFirst,
    NeverWakes,
    Panics,
}

/// Leaves `watch` and `watch_inbox` to their defaults, which are thereby checked too.
#[derive(Clone)]
struct Flawed(MemoryStore, Flaw);

#[async_trait]
impl Store for Flawed {
    async fn lease(&self, session: &str) -> Result<Box<dyn Lease>, StoreError> {
        if self.1 == Flaw::StealsLeases {
            self.0.revoke(session).await?;
        }
        Ok(Box::new(FlawedLease(self.0.lease(session).await?, self.1)))
    }

    async fn revoke(&self, session: &str) -> Result<(), StoreError> {
        match self.1 {
            Flaw::NeverFences => Ok(()),
            _ => self.0.revoke(session).await,
        }
    }

    async fn read(&self, session: &str, after: u64) -> Result<Vec<Entry>, StoreError> {
        self.0.read(session, after).await
    }

    async fn push(&self, id: &str, mail: &Mail, key: Option<&str>) -> Result<Pushed, StoreError> {
        let key = key.filter(|_| self.1 != Flaw::ForgetsKeys);
        self.0.push(id, mail, key).await
    }

    async fn inbox(&self, session: &str, after: u64) -> Result<Vec<Posted>, StoreError> {
        if self.1 == Flaw::NeverWakes && after > 0 {
            std::future::pending::<()>().await;
        }
        self.0.inbox(session, after).await
    }

    async fn sessions(&self, filter: &Filter) -> Result<Vec<SessionSummary>, StoreError> {
        if self.1 != Flaw::LimitsFirst {
            return self.0.sessions(filter).await;
        }
        let mut newest = Filter::default();
        newest.limit = filter.limit;
        let mut found = self.0.sessions(&newest).await?;
        found.retain(|session| filter.matches(session, true));
        Ok(found)
    }

    async fn delete(&self, session: &str) -> Result<(), StoreError> {
        assert_ne!(self.1, Flaw::Panics);
        self.0.delete(session).await
    }

    async fn state(&self, space: &Space, key: &str) -> Result<Option<String>, StoreError> {
        self.0.state(space, key).await
    }

    async fn swap_state(
        &self,
        space: &Space,
        key: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, StoreError> {
        if self.1 != Flaw::SwapsInTwoSteps || self.0.state(space, key).await?.as_deref() != old {
            return self.0.swap_state(space, key, old, new).await;
        }
        tokio::task::yield_now().await;
        let now = self.0.state(space, key).await?;
        self.0.swap_state(space, key, now.as_deref(), new).await
    }

    async fn state_keys(&self, space: &Space) -> Result<Vec<String>, StoreError> {
        self.0.state_keys(space).await
    }
}

struct FlawedLease(Box<dyn Lease>, Flaw);

#[async_trait]
impl Lease for FlawedLease {
    async fn append(&self, mut batch: Batch) -> Result<Appended, StoreError> {
        batch.only_if_no_mail &= self.1 != Flaw::EndsDespiteMail;
        if self.1 == Flaw::SplitsBatches && batch.entries.len() > 1 {
            let first = crate::support::batch([batch.entries.remove(0)]);
            self.0.append(first).await?;
            tokio::task::yield_now().await;
        }
        self.0.append(batch).await
    }
}
