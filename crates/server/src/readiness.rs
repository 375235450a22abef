//! Finds out whether the store takes writes, by making one.

use std::time::Duration;

use tenon_agent::{
    Scope, Store,
    store::{Space, StoreError},
};
use tokio::{
    sync::Mutex,
    time::{Instant, sleep_until, timeout},
};

/// No extension can have this name.
const NAMESPACE: &str = "server/readiness";
const KEY: &str = "probe";
/// About what a message takes. A smaller write may still fit on a disk where no message does.
const PROBE_BYTES: usize = 32 << 10;
/// Anyone may ask, so this is the least time between two probes.
const PAUSE: Duration = Duration::from_millis(500);
const TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Readiness {
    last: Mutex<Option<Probe>>,
}

struct Probe {
    began: Instant,
    /// None if its client left before it ended.
    result: Option<Result<(), StoreError>>,
}

impl Readiness {
    /// The answer is never older than the question. Those who ask at once share a probe.
    pub async fn check(&self, store: &dyn Store) -> Result<(), StoreError> {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        if let Some(last) = &*last {
            match &last.result {
                Some(result) if last.began > asked => return result.clone(),
                _ => sleep_until(last.began + PAUSE).await,
            }
        }
        let probe = last.insert(Probe {
            began: Instant::now(),
            result: None,
        });
        let late = |_| {
            Err(StoreError::Unavailable(format!(
                "it took no write in {TIME_LIMIT:?}"
            )))
        };
        let result = timeout(TIME_LIMIT, try_writing(store)).await;
        probe.result.insert(result.unwrap_or_else(late)).clone()
    }
}

/// A swap that changes nothing has lost to another server's, which shows the same.
async fn try_writing(store: &dyn Store) -> Result<(), StoreError> {
    let space = Space::new(Scope::Agent, "", NAMESPACE);
    let filler = "x".repeat(PROBE_BYTES);
    let left_over = store.state(&space, KEY).await?;
    store
        .swap_state(&space, KEY, left_over.as_deref(), Some(&filler))
        .await?;
    store.swap_state(&space, KEY, Some(&filler), None).await?;
    Ok(())
}
