//! Time and ids, as the journal keeps them.

use std::{
    hash::{BuildHasher, RandomState},
    time::{Duration, SystemTime},
};

/// Milliseconds since the Unix epoch.
pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, millis)
}

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

pub(crate) fn micros(duration: Duration) -> u64 {
    duration.as_micros().try_into().unwrap_or(u64::MAX)
}

/// Tells values apart. Another build may give other numbers.
pub(crate) fn fingerprint(value: &impl serde::Serialize) -> u64 {
    let json = serde_json::to_vec(value).unwrap_or_default();
    std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one(json)
}

/// `prefix` and 48 random bits: unique enough to name things, and short enough to type.
pub(crate) fn new_id(prefix: &str) -> String {
    format!(
        "{prefix}{:012x}",
        RandomState::new().hash_one(SystemTime::now()) >> 16
    )
}
