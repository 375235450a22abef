//! How much work each hook has done. The journal cannot say: it leaves out hooks that pass.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use serde::Serialize;

/// What one hook has done since its agent was built.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// How often it was asked.
    pub calls: u64,
    /// How long that took, all together.
    pub micros: u64,
    /// How long its slowest call took.
    pub max_micros: u64,
    /// How often it failed.
    pub failures: u64,
}

#[derive(Default)]
pub(crate) struct Counters {
    calls: AtomicU64,
    nanos: AtomicU64,
    max_nanos: AtomicU64,
    failures: AtomicU64,
}

impl Counters {
    pub fn count_call(&self, took: Duration) {
        let nanos = u64::try_from(took.as_nanos()).unwrap_or(u64::MAX);
        self.calls.fetch_add(1, Relaxed);
        self.nanos.fetch_add(nanos, Relaxed);
        self.max_nanos.fetch_max(nanos, Relaxed);
    }

    pub fn count_failure(&self) {
        self.failures.fetch_add(1, Relaxed);
    }

    pub fn read(&self) -> Tally {
        Tally {
            calls: self.calls.load(Relaxed),
            micros: self.nanos.load(Relaxed) / 1000,
            max_micros: self.max_nanos.load(Relaxed) / 1000,
            failures: self.failures.load(Relaxed),
        }
    }
}
