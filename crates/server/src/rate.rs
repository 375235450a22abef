//! The limit on requests: a bucket for each user, which holds a minute's worth and refills evenly.

use std::{collections::HashMap, time::Instant};

use parking_lot::Mutex;
use tenon_agent::{
    User,
    serving::{ADMIN, Refusal, Settings},
};

struct Bucket {
    used: f64,
    at: Instant,
}

#[derive(Default)]
pub(crate) struct Rates(Mutex<HashMap<String, Bucket>>);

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
        let mut buckets = self.0.lock();
        let at = Instant::now();
        let bucket = buckets
            .entry(user.id.clone())
            .or_insert(Bucket { used: 0.0, at });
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
        self.0
            .lock()
            .retain(|_, bucket| bucket.at.elapsed().as_secs() < 60);
    }
}
