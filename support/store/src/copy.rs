//! Copies one store into another.

use std::{collections::HashSet, fmt, sync::Arc};

use serde::Serialize;
use tenon_core::{
    Scope, Store, async_trait,
    store::{Space, Spending, StoreError},
};

use crate::{PostgresStore, SqliteStore, digest, json};

pub(crate) const LEDGER_PAGE: i64 = 2000;

/// A store of either kind.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Database {
    /// A file.
    Sqlite(SqliteStore),
    /// A server.
    Postgres(PostgresStore),
}

/// What came of [`Database::copy_to`].
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Copied {
    /// Sessions, each with its journal, inbox, idempotency keys and approvals.
    pub sessions: Counts,
    /// Values of state.
    pub state: Counts,
    /// Model calls in the ledger.
    pub ledger: Counts,
    /// What the target does not now have as the source has it. Empty if the copy is whole.
    pub problems: Vec<String>,
}

/// How many things of one kind the target has now.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Those that were copied.
    pub copied: u64,
    /// Those that it had already, exactly so.
    pub present: u64,
}

/// All that is kept of a session but its state, with the JSON as it is stored.
#[derive(Clone, PartialEq)]
pub(crate) struct ExportedSession {
    pub created: i64,
    pub updated: i64,
    pub position: i64,
    pub digest: Option<String>,
    /// Each with its time, from position 1 on.
    pub entries: Vec<(i64, String)>,
    pub mail: Vec<(i64, String)>,
    /// Each with its mail's id.
    pub keys: Vec<(i64, String)>,
}

impl ExportedSession {
    /// A store needs a digest that it can read, to index the session by.
    fn with_sound_digest(mut self) -> Self {
        let stored = self.digest.as_ref();
        if stored.is_some_and(|stored| digest::read(stored.as_bytes()).is_none()) {
            let records = self.entries.iter().map(|(_, record)| record);
            self.digest = json::encode(&digest::of_records(records)).ok();
        }
        self
    }
}

/// What a copy needs beyond the [`Store`] trait.
#[async_trait]
pub(crate) trait Archive: Store {
    /// In the order of their last change, the oldest first.
    async fn session_ids(&self) -> Result<Vec<String>, StoreError>;
    async fn spaces(&self) -> Result<Vec<Space>, StoreError>;
    async fn is_in_use(&self, session: &str) -> Result<bool, StoreError>;
    async fn export(&self, session: &str) -> Result<Option<ExportedSession>, StoreError>;
    /// In one transaction, and only if the session neither exists nor has a writer.
    async fn import(&self, session: &str, exported: ExportedSession) -> Result<bool, StoreError>;
    /// The next page by time and id, each with whether its session was deleted.
    async fn export_ledger(&self, after: &Spending) -> Result<Vec<(Spending, bool)>, StoreError>;
    /// Says how many were new.
    async fn import_ledger(&self, page: Vec<(Spending, bool)>) -> Result<u64, StoreError>;
}

impl Database {
    /// The store, for an agent.
    pub fn shared(self) -> Arc<dyn Store> {
        match self {
            Self::Sqlite(store) => Arc::new(store),
            Self::Postgres(store) => Arc::new(store),
        }
    }

    fn archive(&self) -> &dyn Archive {
        match self {
            Self::Sqlite(store) => store,
            Self::Postgres(store) => store,
        }
    }

    /// Adds to `target` every session, value and model call that it lacks, then reads both again to compare
    /// them. Nothing is ever replaced or removed, so after an interruption, just call it again.
    pub async fn copy_to(&self, target: &Self) -> Result<Copied, StoreError> {
        let from = self.archive();
        let to = target.archive();
        // Even with nothing to copy, a target that cannot be used is an error.
        to.is_in_use("").await?;
        let mut copying = Pass::new(from, to, true);
        copying.run().await?;
        let mut verifying = Pass::new(from, to, false);
        verifying.run().await?;
        Ok(Copied {
            problems: verifying.found.problems,
            ..copying.found
        })
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(store) => store.path().display().fmt(f),
            Self::Postgres(store) => store.url().fmt(f),
        }
    }
}

/// One walk over all of the source.
struct Pass<'a> {
    from: &'a dyn Archive,
    to: &'a dyn Archive,
    writes: bool,
    found: Copied,
    /// The sessions that were not copied. Their state must not be mixed into a session of the same
    /// id.
    left_out: HashSet<String>,
}

const DIFFERS: &str = "is different in the target, and was left as it is";
const MISSING: &str = "is not in the target: one of the stores is in use";

impl<'a> Pass<'a> {
    fn new(from: &'a dyn Archive, to: &'a dyn Archive, writes: bool) -> Self {
        Self {
            from,
            to,
            writes,
            found: Copied::default(),
            left_out: HashSet::new(),
        }
    }

    async fn run(&mut self) -> Result<(), StoreError> {
        for id in self.from.session_ids().await? {
            if let Some(why) = self.session(&id).await? {
                self.found.problems.push(format!("session `{id}` {why}"));
                self.left_out.insert(id);
            }
        }
        for space in self.from.spaces().await? {
            let scope = space.scope;
            let owner = &space.owner;
            let extension = &space.extension;
            if scope == Scope::Session && self.left_out.contains(owner) {
                continue;
            }
            for key in self.from.state_keys(&space).await? {
                if let Some(why) = self.value(&space, &key).await? {
                    let whose = format!("{} `{owner}`", scope.name());
                    let problem = format!("the state `{key}` of `{extension}` for {whose} {why}");
                    self.found.problems.push(problem);
                }
            }
        }
        self.ledger().await
    }

    /// Both passes add what the target lacks: a call is never changed, so none can differ.
    async fn ledger(&mut self) -> Result<(), StoreError> {
        let mut last = Spending::default();
        loop {
            let page = self.from.export_ledger(&last).await?;
            let Some((spending, _)) = page.last() else {
                return Ok(());
            };
            last = spending.clone();
            let all = page.len() as u64;
            let copied = self.to.import_ledger(page).await?;
            self.found.ledger.copied += copied;
            self.found.ledger.present += all - copied;
        }
    }

    /// Copies or verifies one session, and returns the problem with it, if any.
    async fn session(&mut self, id: &str) -> Result<Option<&'static str>, StoreError> {
        // Its run would go on in both stores, and its tools might run twice.
        if self.from.is_in_use(id).await? {
            return Ok(Some("is being run: let that end, and copy again"));
        }
        let exported = match self.from.export(id).await {
            Err(StoreError::Damaged(_)) => return Ok(Some("is damaged: a row of it is not text")),
            exported => exported?,
        };
        let Some(exported) = exported.map(ExportedSession::with_sound_digest) else {
            return Ok(None);
        };
        if usize::try_from(exported.position) != Ok(exported.entries.len()) {
            return Ok(Some("is damaged: entries are missing from its journal"));
        }
        let present = self.to.export(id).await?;
        match present.map(ExportedSession::with_sound_digest) {
            Some(present) if present == exported => self.found.sessions.present += 1,
            Some(_) => return Ok(Some(DIFFERS)),
            None if self.writes && self.to.import(id, exported).await? => {
                self.found.sessions.copied += 1;
            }
            None => return Ok(Some(MISSING)),
        }
        Ok(None)
    }

    async fn value(
        &mut self,
        space: &Space,
        key: &str,
    ) -> Result<Option<&'static str>, StoreError> {
        let Some(value) = self.from.state(space, key).await? else {
            return Ok(None);
        };
        match self.to.state(space, key).await? {
            Some(present) if present == value => self.found.state.present += 1,
            Some(_) => return Ok(Some(DIFFERS)),
            None if self.writes && self.to.swap_state(space, key, None, Some(&value)).await? => {
                self.found.state.copied += 1;
            }
            None => return Ok(Some(MISSING)),
        }
        Ok(None)
    }
}
