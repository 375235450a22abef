//! The limit on wrong tokens, for those that a person chose and another could guess.

use std::{
    collections::{HashMap, HashSet},
    convert::Infallible,
    net::{IpAddr, Ipv6Addr, SocketAddr},
    time::{Duration, Instant},
};

use axum::{
    extract::{ConnectInfo, FromRequestParts},
    http::{Extensions, request::Parts},
};
use parking_lot::Mutex;
use tenon_agent::serving::Refusal;

use super::secrets::hash;

const MOST_GUESSES: usize = 20;
const PERIOD: Duration = Duration::from_secs(60);
/// Further ones share a count, so that a flood of addresses cannot fill the memory.
const MOST_PEERS: usize = 10_000;

/// Where a request comes from. An IPv6 host can have any address of its /64.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Peer(Option<IpAddr>);

impl Peer {
    pub fn of(extensions: &Extensions) -> Self {
        let address = extensions.get::<ConnectInfo<SocketAddr>>();
        Self(address.map(|address| match address.ip().to_canonical() {
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
            ip => ip,
        }))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Peer {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::of(&parts.extensions))
    }
}

struct WrongGuesses {
    since: Instant,
    /// A client that repeats a stale token is not guessing, and must not lock its neighbours out.
    hashes: HashSet<String>,
}

#[derive(Default)]
pub(crate) struct Guesses(Mutex<HashMap<Peer, WrongGuesses>>);

impl Guesses {
    /// Past the limit a right guess is refused as a wrong one is, or the answer would tell.
    pub fn count(&self, peer: Peer, guess: &str, is_right: bool) -> Result<(), Refusal> {
        self.count_at(Instant::now(), peer, guess, is_right)
    }

    fn count_at(
        &self,
        now: Instant,
        mut peer: Peer,
        guess: &str,
        is_right: bool,
    ) -> Result<(), Refusal> {
        let mut peers = self.0.lock();
        let is_recent = |wrong: &WrongGuesses| now - wrong.since < PERIOD;
        if peers.len() >= MOST_PEERS && !peers.contains_key(&peer) {
            peers.retain(|_, wrong| is_recent(wrong));
            peer = if peers.len() < MOST_PEERS {
                peer
            } else {
                Peer::default()
            };
        }
        if peers.get(&peer).is_some_and(|wrong| !is_recent(wrong)) {
            peers.remove(&peer);
        }
        if peers
            .get(&peer)
            .is_some_and(|wrong| wrong.hashes.len() >= MOST_GUESSES)
        {
            return Err(Refusal::new(
                429,
                "too many wrong tokens from this address: wait a minute",
            ));
        }
        if !is_right {
            let since = now;
            let hashes = HashSet::new();
            let wrong = peers.entry(peer).or_insert(WrongGuesses { since, hashes });
            if wrong.hashes.insert(hash(&[guess])) && wrong.hashes.len() == MOST_GUESSES {
                let from = peer.0.map_or("many addresses".into(), |ip| ip.to_string());
                tracing::warn!("{MOST_GUESSES} wrong tokens came from {from} within a minute");
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn peer(address: &str) -> Peer {
        let mut extensions = Extensions::new();
        extensions.insert(ConnectInfo(address.parse::<SocketAddr>().unwrap()));
        Peer::of(&extensions)
    }

    #[test]
    fn the_limit_is_for_one_host_and_one_minute() {
        let guesses = Guesses::default();
        let start = Instant::now();
        for n in 0..MOST_GUESSES {
            let from = peer(&format!("[2001:db8::{n}]:1"));
            guesses
                .count_at(start, from, &n.to_string(), false)
                .unwrap();
        }
        let admits = |at, from| guesses.count_at(at, peer(from), "right", true).is_ok();
        assert!(!admits(start + PERIOD / 2, "[2001:db8::ff]:2"));
        assert!(admits(start, "[2001:db8:1::1]:1"));
        assert!(admits(start + PERIOD, "[2001:db8::ff]:2"));
    }
}
