//! A reply that comes far faster than anyone reads, as from a cache, is passed on in larger pieces.
//! Every piece costs a round of hooks and events, however short it is.

use std::time::Duration;

use tenon_core::model::Delta;
use tenon_http::reqwest::{self, Response};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};

use super::Deltas;

/// A flood brings this many deltas within `SAMPLE_TIME`.
const SAMPLE: usize = 512;
const SAMPLE_TIME: Duration = Duration::from_millis(100);

/// The most that is gathered at once, and the longest that it is waited for.
const MOST_BYTES: usize = 64 << 10;
const PATIENCE: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(super) struct Pace {
    sample_began: Option<Instant>,
    deltas: usize,
    pub is_flood: bool,
}

impl Pace {
    pub fn count(&mut self, deltas: usize) {
        let began = *self.sample_began.get_or_insert_with(Instant::now);
        self.deltas += deltas;
        if self.deltas >= SAMPLE {
            *self = Self {
                is_flood: began.elapsed() < SAMPLE_TIME,
                ..Self::default()
            };
        }
    }
}

pub(super) struct Gathered {
    pub response: Response,
    pub bytes: Vec<u8>,
    /// It came after the bytes.
    pub error: Option<reqwest::Error>,
}

/// Reads the packets that come at once. `None` if the runtime is shutting down.
///
/// The connection hands each packet over singly, and a task of its own is far cheaper to wake for
/// that than a run's.
pub(super) async fn gather(mut response: Response) -> Option<Gathered> {
    // A set, because it stops its task when it is dropped.
    let mut task = JoinSet::new();
    task.spawn(async move {
        let mut bytes = Vec::new();
        let reading = async {
            while bytes.len() < MOST_BYTES
                && let Some(packet) = response.chunk().await?
            {
                bytes.extend_from_slice(&packet);
            }
            Ok(())
        };
        let error = timeout(PATIENCE, reading).await.ok().and_then(Result::err);
        Gathered {
            response,
            bytes,
            error,
        }
    });
    task.join_next().await?.ok()
}

/// Joins neighbouring pieces of text, and of thinking.
pub(super) fn join(deltas: &mut Deltas) {
    for delta in std::mem::take(deltas) {
        match (deltas.back_mut(), delta) {
            (Some(Delta::Text(text)), Delta::Text(more))
            | (Some(Delta::Thinking(text)), Delta::Thinking(more)) => text.push_str(&more),
            (_, delta) => deltas.push_back(delta),
        }
    }
}
