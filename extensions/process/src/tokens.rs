//! The tokens that tie a callback to what the process is serving.

use std::{collections::VecDeque, time::Duration};

use tenon_kit::host_api::Owners;
use tokio::time::Instant;

/// An event has no answer that would end its token, so these expire, and the oldest are dropped.
const EVENT_LIFETIME: Duration = Duration::from_secs(300);
const EVENT_TOKENS: usize = 4096;

/// One instance's tokens. They need not be secret, since the process is given every valid one; the
/// prefix only tells them from those of another instance or another extension.
pub(crate) struct Tokens {
    prefix: String,
    last: u64,
    /// Least recently sent first. Events of one session and user share a token.
    events: VecDeque<(u64, Owners, Instant)>,
}

impl Tokens {
    pub fn new() -> Self {
        Self {
            prefix: format!("{:016x}-", fastrand::u64(..)),
            last: 0,
            events: VecDeque::new(),
        }
    }

    /// A new number, for a request's id and its token alike.
    pub fn next(&mut self) -> u64 {
        self.last += 1;
        self.last
    }

    pub fn format(&self, number: u64) -> String {
        format!("{}{number}", self.prefix)
    }

    pub fn parse(&self, token: &str) -> Option<u64> {
        token.strip_prefix(&self.prefix)?.parse().ok()
    }

    pub fn for_event(&mut self, owners: Owners) -> String {
        let at = self.events.iter().rposition(|(_, own, _)| *own == owners);
        let known = at.and_then(|at| self.events.remove(at));
        let number = known.map_or_else(|| self.next(), |(number, ..)| number);
        if self.events.len() == EVENT_TOKENS {
            self.events.pop_front();
        }
        self.events.push_back((number, owners, Instant::now()));
        self.format(number)
    }

    pub fn owners(&self, number: u64) -> Option<Owners> {
        let (_, owners, sent) = self.events.iter().rfind(|(own, ..)| *own == number)?;
        (sent.elapsed() < EVENT_LIFETIME).then(|| owners.clone())
    }
}
