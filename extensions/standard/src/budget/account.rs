//! Where the spending of a run, a session, a user or a day is kept.
//!
//! A user's and a day's are read from the store's ledger. The state then has only what no ledger
//! can: calls that are under way, and guesses. Any other account is a running sum in the state.

use std::sync::Arc;

use chrono::Local;
use parking_lot::Mutex;
use serde_json::json;
use tenon_core::{BoxError, Error, Run, Scope, State, Store, point::Charge, store::Sum};

use super::{
    Limit,
    journals::{UsageEntry, each_record},
    limit::Spent,
    report::Query,
    warn,
};

/// A key that no agent can have as its name, so that all agents in a store share the day's account.
const EVERY_AGENT: &str = "*";

/// How many calls may be made, which is at least one, or which part of the limit has been reached.
pub(super) type Admitted = Result<u64, String>;

/// What a limit applies to.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Level {
    Run,
    Session,
    User,
    Day,
}

impl Level {
    pub const ALL: [Self; 4] = [Self::Run, Self::Session, Self::User, Self::Day];

    pub fn key(self) -> &'static str {
        ["per_run", "per_session", "per_user", "per_day"][self as usize]
    }

    pub fn owner(self, run: &Run) -> String {
        match self {
            Self::Run => "this run's".into(),
            Self::Session => "this session's".into(),
            Self::User => format!("user `{}`'s", tenon_text::one_line(&run.user().id, 80)),
            Self::Day => "today's".into(),
        }
    }
}

/// The run's and the session's accounts for work outside any session, which are never stored.
#[derive(Default)]
struct InMemoryAccounts(Mutex<[Spent; 2]>);

pub(super) struct Account {
    level: Level,
    /// The run that pays: for a sub-agent, the one that it works for.
    run: Run,
    /// The state and the key that hold it. `None` if it is only in memory.
    place: Option<(State, String)>,
    /// The store whose ledger has it, if any.
    billed_in: Option<Arc<dyn Store>>,
    query: Query,
}

impl Account {
    pub fn new(level: Level, run: &Run) -> Result<Self, Error> {
        let run = run.outermost();
        let mut query = Query::default();
        // A sub-agent's own budget must not charge the accounts that its parent's charges too.
        let spent = match run.parent() {
            Some(_) => format!("spent by {}", run.host().agent_name()),
            None => "spent".into(),
        };
        let place = match level {
            Level::Run | Level::Session if run.session().is_empty() => None,
            Level::Run | Level::Session => {
                query.session = Some(run.session().to_owned());
                let key = match level {
                    Level::Run => format!("{spent}:{}", run.id()),
                    _ => spent,
                };
                Some((run.state(Scope::Session), key))
            }
            // These two outlast the session, so they are stored even if that is not.
            Level::User => Some((run.state(Scope::User).lasting()?, spent)),
            Level::Day => {
                let today = *query.since.insert(Local::now().date_naive());
                query.until = Some(today);
                let state = run.host().state(Scope::Agent, EVERY_AGENT).lasting()?;
                Some((state, format!("{spent}:{today}")))
            }
        };
        let mut billed_in = None;
        if matches!(level, Level::User | Level::Day) && run.parent().is_none() {
            billed_in = Some(lasting_store(&run)?).filter(|store| store.ledger().is_some());
        }
        Ok(Self {
            level,
            run,
            place,
            billed_in,
            query,
        })
    }

    /// Tells it from the other accounts of its level that one process charges.
    pub fn name(&self) -> &str {
        self.place.as_ref().map_or("", |(_, key)| key)
    }

    /// Admits as many of `wanted` calls as `limit` has room for. Under a limit on calls, they are
    /// counted at once.
    pub async fn admit(&self, limit: Limit, wanted: u64) -> Result<Admitted, BoxError> {
        let billed = self.billed().await?;
        let Some(most) = limit.calls else {
            let spent = self.kept(billed).await?.with_billed(billed);
            return Ok(limit.reached(&spent).map_or(Ok(wanted), Err));
        };
        let mut admitted = Ok(0);
        let reserve = |kept: Spent| {
            let spent = kept.with_billed(billed);
            let fitting = wanted.min(most.saturating_sub(spent.calls));
            admitted = limit.reached(&spent).map_or(Ok(fitting), Err);
            let calls = spent.calls + admitted.as_ref().unwrap_or(&0);
            Spent { calls, ..kept }
        };
        self.update(billed, reserve).await?;
        Ok(admitted)
    }

    /// Takes back calls that were admitted under `limit`, and will not be made.
    pub async fn give_back(&self, limit: Limit, calls: u64) -> Result<(), BoxError> {
        if limit.calls.is_none() {
            return Ok(());
        }
        let give_back = |kept: Spent| Spent {
            calls: kept.calls.saturating_sub(calls),
            ..kept
        };
        self.update(self.billed().await?, give_back).await
    }

    /// What the ledger lacks of what an attempt `used`, and so must be [added](Self::add).
    pub async fn unbilled(&self, charge: &Charge, mut used: Spent) -> Result<Spent, BoxError> {
        if let (Some(store), Some(spending)) = (&self.billed_in, &charge.spending) {
            // The core has added it only to the store that stands in for this one.
            if !Arc::ptr_eq(store, &self.run.host().store()?)
                && let Some(ledger) = store.ledger()
            {
                ledger.add(&spending.without_session()).await?;
            }
            let mut billed = Sum::default();
            billed.add(&spending.total);
            used = used.beyond(billed);
            used.calls = 0;
        }
        Ok(used)
    }

    pub async fn add(&self, used: Spent) -> Result<(), BoxError> {
        if used == Spent::default() {
            return Ok(());
        }
        self.update(self.billed().await?, |kept| kept.plus(used))
            .await
    }

    async fn billed(&self) -> Result<Sum, BoxError> {
        let Some(ledger) = self.billed_in.as_ref().and_then(|store| store.ledger()) else {
            return Ok(Sum::default());
        };
        Ok(match self.level {
            Level::User => ledger.sum_of_user(&self.run.user().id).await?,
            _ => ledger.sum_in(self.query.time()).await?,
        })
    }

    /// Beside a ledger, the state has another key, since it does not hold the whole sum.
    fn key(&self, whole: &str) -> String {
        match self.billed_in {
            Some(_) => format!("{whole}, beyond the ledger"),
            None => whole.to_owned(),
        }
    }

    /// What the state has. An account is always opened before it is charged, so the sum that is
    /// stored first holds no call that will also be charged.
    async fn kept(&self, billed: Sum) -> Result<Spent, BoxError> {
        let Some((state, whole)) = &self.place else {
            return Ok(self.update_in_memory(|spent| spent));
        };
        let key = self.key(whole);
        if let Some(kept) = self.stored(state, &key).await? {
            return Ok(kept);
        }
        let first = if self.billed_in.is_some() {
            self.warn_if_partial(billed)?;
            // A sum from before the store had a ledger also has deleted and unsaved sessions.
            let earlier = self.stored(state, whole).await?;
            earlier.unwrap_or_default().beyond(billed)
        } else {
            self.sum_journals().await?
        };
        state.replace(&key, None, Some(&json!(first))).await?;
        Ok(state.get(&key).await?.unwrap_or(first))
    }

    /// A damaged sum is removed, so that it is made again from the ledger or the journals.
    async fn stored(&self, state: &State, key: &str) -> Result<Option<Spent>, BoxError> {
        match state.get(key).await {
            Err(Error::Invalid(_)) => state.remove(key).await?,
            stored => return Ok(stored?),
        }
        let owner = self.level.owner(&self.run);
        let message =
            format!("{owner} stored sum was damaged, and is made again without its estimates");
        warn(&self.run, message).map(|()| None)
    }

    /// Changes the state atomically. If another process gets in between, `change` is called again.
    async fn update(
        &self,
        billed: Sum,
        mut change: impl FnMut(Spent) -> Spent,
    ) -> Result<(), BoxError> {
        let Some((state, whole)) = &self.place else {
            self.update_in_memory(change);
            return Ok(());
        };
        let first = self.kept(billed).await?;
        let key = self.key(whole);
        let change = |kept: Option<Spent>| change(kept.unwrap_or(first));
        state.update(&key, change).await?;
        Ok(())
    }

    fn update_in_memory(&self, change: impl FnOnce(Spent) -> Spent) -> Spent {
        let accounts = self.run.run_scratch::<InMemoryAccounts>();
        let spent = &mut accounts.0.lock()[self.level as usize];
        *spent = change(*spent);
        *spent
    }

    async fn sum_journals(&self) -> Result<Spent, BoxError> {
        let run = &self.run;
        let mut spent = Spent::default();
        let mut sum = Sum::default();
        let is_new_run = self.level == Level::Run && run.info().step <= 1;
        if is_new_run || run.parent().is_some() {
            return Ok(spent);
        }
        let is_own = |entry: &UsageEntry<'_>| match self.level {
            Level::Run => entry.run == run.id(),
            Level::User => entry.record.user == run.user().id,
            Level::Session | Level::Day => true,
        };
        let store = match self.level {
            Level::User | Level::Day => lasting_store(run)?,
            Level::Run | Level::Session => run.host().store()?,
        };
        each_record(&*store, &self.query, |entry| {
            if is_own(&entry) {
                spent = spent.plus(Spent::of(entry.record, None).0);
                sum.add(&[entry.record].into_iter().collect());
            }
        })
        .await?;
        self.warn_if_partial(sum)?;
        Ok(spent)
    }

    fn warn_if_partial(&self, Sum { partial, .. }: Sum) -> Result<(), BoxError> {
        if partial == 0 {
            return Ok(());
        }
        let owner = self.level.owner(&self.run);
        let message = format!(
            "{owner} budget starts from a partial sum: the cost of {partial} earlier call(s) is \
             unknown"
        );
        warn(&self.run, message)
    }
}

fn lasting_store(run: &Run) -> Result<Arc<dyn Store>, Error> {
    let store = run.host().store()?;
    Ok(store.lasting()?.unwrap_or(store))
}
