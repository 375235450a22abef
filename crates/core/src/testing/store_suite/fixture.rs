//! What the checks are written with.

use std::{fmt::Debug, ops::RangeInclusive, sync::Arc, time::Duration};

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::{
    BoxError, Scope, Store, clock,
    journal::{Entry, Record},
    store::{Batch, Mail, Posted, Space, StoreError},
};

pub(super) type Checked<T = ()> = Result<T, BoxError>;

pub(super) const RACERS: u64 = 8;
/// Text that goes wrong if it is taken for SQL, a pattern, a path or JSON.
pub(super) const AWKWARD: &str = "a'b\"c\\%_ /../\n会话🙂";

/// Two ways to the same data, and a session's id that nobody has used.
#[derive(Clone)]
pub(super) struct Fixture {
    pub store: Arc<dyn Store>,
    pub other: Arc<dyn Store>,
    pub id: String,
}

impl Fixture {
    pub fn new(store: Arc<dyn Store>, other: Arc<dyn Store>) -> Self {
        let id = clock::new_id("check_");
        Self { store, other, id }
    }

    /// Another unused name.
    pub fn name(&self, suffix: &str) -> String {
        format!("{}{suffix}", self.id)
    }

    pub fn space(&self, scope: Scope) -> Space {
        Space::new(scope, &self.id, "check")
    }

    /// Appends under a lease of its own.
    pub async fn write(&self, session: &str, batch: Batch) -> Checked {
        let appended = self.store.lease(session).await?.append(batch).await?;
        same("`written`", appended.written, true)
    }

    /// Pushes to the session, with no key.
    pub async fn post(&self, label: &str) -> Checked<Posted> {
        let mail = mail(label);
        let pushed = self.store.push(&self.id, &mail, None).await?;
        same("`new`, for mail with no key", pushed.new, true)?;
        let id = pushed.id;
        Ok(Posted { id, mail })
    }

    pub async fn consume(&self, ids: impl Into<Vec<u64>>) -> Checked {
        let mut batch = batch(self.journal().await?.len() as u64 + 1, 1);
        batch.consumed = ids.into();
        self.write(&self.id, batch).await
    }

    pub async fn journal(&self) -> Checked<Vec<Entry>> {
        Ok(self.other.read(&self.id, 0).await?)
    }

    pub async fn inbox(&self) -> Checked<Vec<Posted>> {
        Ok(self.other.inbox(&self.id, 0).await?)
    }

    /// Runs tasks side by side, every second one with the two stores swapped.
    pub async fn race<T: Send + 'static, F: Future<Output = Checked<T>> + Send + 'static>(
        &self,
        racer: impl Fn(Self, u64) -> F,
    ) -> Checked<Vec<T>> {
        let start = |n| {
            let mut fixture = self.clone();
            if n % 2 == 1 {
                std::mem::swap(&mut fixture.store, &mut fixture.other);
            }
            tokio::spawn(racer(fixture, n))
        };
        let tasks: Vec<_> = (0..RACERS).map(start).collect();
        try_join_all(tasks).await?.into_iter().collect()
    }
}

pub(super) fn custom(data: Value) -> Record {
    Record::Custom {
        extension: "check".to_owned(),
        kind: "note".to_owned(),
        data,
    }
}

pub(super) fn entries(positions: RangeInclusive<u64>) -> Vec<Entry> {
    let entry = |n| Entry::new(n, 1_700_000_000_000 + n, custom(json!(n)));
    positions.map(entry).collect()
}

pub(super) fn batch(first: u64, count: u64) -> Batch {
    Batch {
        entries: entries(first..=first + count - 1),
        ..Batch::default()
    }
}

pub(super) fn mail(label: &str) -> Mail {
    let run = label.to_owned();
    Mail::Cancel { run }
}

pub(super) fn same<T: PartialEq + Debug>(what: &str, found: T, expected: T) -> Checked {
    if found == expected {
        return Ok(());
    }
    let show = |value: &T| tenon_text::one_line(&format!("{value:?}"), 400);
    Err(format!(
        "{what}: expected {}, found {}",
        show(&expected),
        show(&found)
    )
    .into())
}

pub(super) fn holds(claim: &str, is_true: bool) -> Checked {
    let failure = || format!("expected that {claim}").into();
    is_true.then_some(()).ok_or_else(failure)
}

pub(super) fn is_busy<T>(what: &str, result: Result<T, StoreError>, session: &str) -> Checked {
    let busy = StoreError::Busy(session.to_owned());
    same(what, result.map(drop), Err(busy))
}

/// Drives `watch` for a while, in which it must not end.
pub(super) async fn still_waits<F: Future<Output: Debug> + Unpin>(watch: &mut F) -> Checked {
    match tokio::time::timeout(Duration::from_millis(150), watch).await {
        Ok(early) => Err(format!("a watcher with nothing to report gave {early:?}").into()),
        Err(_) => Ok(()),
    }
}
