//! The contract of [`Store`] and [`Lease`](crate::store::Lease), as checks.

mod bookmarks;
mod fixture;
mod inbox;
mod journal;
mod leases;
mod ledger;
mod listing;
mod state;

use std::{fmt, sync::Arc, time::Duration};

use fixture::{Checked, Fixture};
use futures_util::future::BoxFuture;

use crate::Store;

/// Only a check that would never end takes this long.
const TIME_LIMIT: Duration = Duration::from_secs(120);

type Check = (&'static str, fn(Fixture) -> BoxFuture<'static, Checked>);

/// Lists async functions, each under its own name.
macro_rules! checks {
    ($($name:ident),* $(,)?) => {
        pub(super) const CHECKS: &[super::Check] =
            &[$((stringify!($name), |fixture| Box::pin($name(fixture)))),*];
    };
}
use checks;

/// Holds a store to the contract of [`Store`], races included, and names each behaviour that it
/// lacks.
///
/// `store` and `other` reach the same data, as two processes would; they may be clones. Use a
/// scratch database that nothing else writes to meanwhile: the checks leave sessions behind, under
/// names of their own. They cannot see what a killed process or a power cut leaves.
///
/// ```
/// use tenon_core::{store::MemoryStore, testing::check_store};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let store = MemoryStore::new();
/// check_store(store.clone(), store).await?;
/// # Ok(()) }
/// ```
pub async fn check_store(store: impl Store, other: impl Store) -> Result<(), BrokenStore> {
    let store: Arc<dyn Store> = Arc::new(store);
    let other: Arc<dyn Store> = Arc::new(other);
    let all = [
        journal::CHECKS,
        leases::CHECKS,
        inbox::CHECKS,
        listing::CHECKS,
        state::CHECKS,
        ledger::CHECKS,
        bookmarks::CHECKS,
    ];
    let mut failures = Vec::new();
    for (behaviour, check) in all.concat() {
        let checking = check(Fixture::new(store.clone(), other.clone()));
        let why = match tokio::spawn(tokio::time::timeout(TIME_LIMIT, checking)).await {
            Ok(Ok(Ok(()))) => continue,
            Ok(Ok(Err(error))) => error.to_string(),
            Ok(Err(_)) => format!("it did not end within {} s", TIME_LIMIT.as_secs()),
            Err(panicked) => panicked.to_string(),
        };
        failures.push((behaviour, why));
    }
    if failures.is_empty() {
        Ok(())
    } else {
        Err(BrokenStore { failures })
    }
}

/// What [`check_store`] found wrong.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct BrokenStore {
    /// Each behaviour that does not hold, and what happened instead.
    pub failures: Vec<(&'static str, String)>,
}

impl fmt::Display for BrokenStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the store breaks its contract:")?;
        self.failures
            .iter()
            .try_for_each(|(behaviour, why)| write!(f, "\n  {behaviour}: {why}"))
    }
}

/// As `Display`, since this is what a failed test prints.
impl fmt::Debug for BrokenStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for BrokenStore {}
