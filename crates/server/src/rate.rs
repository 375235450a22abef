//! The limit on requests: a bucket for each user, which holds a minute's worth and refills evenly.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    time::Instant,
};

use parking_lot::Mutex;
use tenon_agent::{
    User,
    serving::{ADMIN, Refusal, Settings},
};

use crate::login::Peer;

const ADDRESS_BUCKETS: u64 = 4096;

struct Bucket {
    used: f64,
    at: Instant,
}

#[derive(Default)]
pub(crate) struct Rates {
    buckets: Mutex<HashMap<String, Bucket>>,
    addresses: RandomState,
}

impl Rates {
    pub fn count(&self, user: &User, limits: &Settings) -> Result<(), Refusal> {
        let (most, key) = if user.has_role(ADMIN) {
            (
                limits.admin_requests_per_minute,
                "admin_requests_per_minute",
            )
        } else {
            (limits.requests_per_minute, "requests_per_minute")
        };
        self.take(user.id.clone(), most, key)
    }

    /// Each address comes first, so that one stranger cannot use up what the real sender needs.
    pub fn count_webhook(
        &self,
        extension: &str,
        peer: Peer,
        limits: &Settings,
    ) -> Result<(), Refusal> {
        let most = limits.webhook_requests_per_minute;
        let key = "webhook_requests_per_minute";
        // Addresses share a bounded number of buckets. No user's id begins with a slash.
        let slot = self.addresses.hash_one(peer) % ADDRESS_BUCKETS;
        self.take(format!("/{extension}:{slot}"), most, key)?;
        self.take(format!("/{extension}"), most.saturating_mul(10), key)
    }

    fn take(&self, bucket: String, most: u32, key: &str) -> Result<(), Refusal> {
        let mut buckets = self.buckets.lock();
        let at = Instant::now();
        let bucket = buckets.entry(bucket).or_insert(Bucket { used: 0.0, at });
        let refilled = (at - bucket.at).as_secs_f64() / 60.0 * f64::from(most);
        let used = (bucket.used.min(most.into()) - refilled).max(0.0);
        let is_allowed = used + 1.0 <= f64::from(most);
        bucket.used = used + f64::from(u8::from(is_allowed));
        bucket.at = at;
        let why = || format!("over {most} requests a minute (`ext.server.{key}`): slow down");
        is_allowed
            .then_some(())
            .ok_or_else(|| Refusal::new(429, why()))
    }

    /// Forgets the buckets that are full again.
    pub fn sweep(&self) {
        self.buckets
            .lock()
            .retain(|_, bucket| bucket.at.elapsed().as_secs() < 60);
    }
}
