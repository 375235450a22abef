//! The record of what was spent. It has no content, and outlasts the sessions that spent it.

use std::ops::Range;

use async_trait::async_trait;

use super::StoreError;
use crate::{journal::UsageRecord, usage::Total};

/// A quarter of an hour in milliseconds. Every time zone's days begin at a multiple of it.
pub const QUARTER: u64 = 15 * 60 * 1000;

/// A provider may report any number, and sums of them must fit SQL's integers.
const MOST_TOKENS: u64 = 1 << 36;

/// What a [`Store`](super::Store) keeps of spending. The core adds each attempt at a model call as
/// it ends.
#[async_trait]
pub trait Ledger: Send + Sync {
    /// Adds `spending`, unless it has one with the same `at` and `id`.
    async fn add(&self, spending: &Spending) -> Result<(), StoreError>;

    /// What `filter` matches, in any order. Those of one [`QUARTER`], user, model and session may
    /// come added up as one, with no id.
    async fn list(&self, filter: &SpendingFilter) -> Result<Vec<Spending>, StoreError>;

    /// All that `user` ever spent. It is asked before each request, so it should be kept ready.
    async fn sum_of_user(&self, user: &str) -> Result<Sum, StoreError>;

    /// The same for all users in `time`, whose ends are multiples of [`QUARTER`].
    async fn sum_in(&self, time: Range<u64>) -> Result<Sum, StoreError>;
}

/// One attempt at a model call, in a [`Ledger`].
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Spending {
    /// Tells it from others of the same millisecond, in any store.
    pub id: String,
    /// When, in milliseconds since the Unix epoch.
    pub at: u64,
    /// Whom it was for.
    pub user: String,
    /// The preset that served it.
    pub model: String,
    /// Its session; for a sub-agent, the one that it worked for. Empty if none is stored.
    pub session: String,
    /// What it used and cost.
    pub total: Total,
}

impl Spending {
    /// What `record` comes to.
    pub fn new(id: String, at: u64, session: &str, record: &UsageRecord) -> Self {
        let mut total = Total::from_iter([record]);
        for count in total.counts_mut().into_iter().flatten() {
            *count = MOST_TOKENS.min(*count);
        }
        total.cost = total.cost.filter(|cost| cost.is_finite());
        Self {
            id,
            at,
            user: record.user.clone(),
            model: record.model.clone(),
            session: session.to_owned(),
            total,
        }
    }

    /// The same, for a session that is not to be stored.
    pub fn without_session(&self) -> Self {
        Self {
            session: String::new(),
            ..self.clone()
        }
    }
}

/// Which spending to list. The default is all.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SpendingFilter {
    /// Only from this time on.
    pub from: u64,
    /// Only before this time.
    pub before: Option<u64>,
    /// Only this user's.
    pub user: Option<String>,
    /// Only this preset's.
    pub model: Option<String>,
    /// Only this session's, and not that of a deleted one with the same id.
    pub session: Option<String>,
}

impl SpendingFilter {
    /// Whether `spending` is wanted, if its session has not been deleted.
    pub fn matches(&self, spending: &Spending) -> bool {
        let fits = |wanted: &Option<String>, found: &str| {
            wanted.as_ref().is_none_or(|wanted| wanted == found)
        };
        (self.from..self.before.unwrap_or(u64::MAX)).contains(&spending.at)
            && fits(&self.user, &spending.user)
            && fits(&self.model, &spending.model)
            && fits(&self.session, &spending.session)
    }
}

/// As much of a [`Total`] as a limit needs.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Sum {
    /// Attempts.
    pub calls: u64,
    /// The tokens that are known, of all kinds.
    pub tokens: u64,
    /// The cost that is known.
    pub cost: f64,
    /// The calls that lack a count or a price.
    pub partial: u64,
}

impl Sum {
    /// Adds one attempt.
    pub fn add(&mut self, attempt: &Total) {
        self.calls += attempt.calls;
        self.tokens = self.tokens.saturating_add(attempt.tokens());
        self.cost += attempt.cost.unwrap_or(0.0);
        self.partial += attempt.uncounted.max(attempt.unpriced);
    }
}
