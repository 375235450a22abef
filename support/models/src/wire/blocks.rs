//! A history's JSON in blocks. All but the last are kept from step to step.

use bytes::Bytes;
use parking_lot::Mutex;
use tenon_core::{History, Message};

/// A step copies at most about this much of what came before its last two turns.
const BLOCK_BYTES: usize = 32 << 10;

#[derive(Default)]
struct BlockCache {
    format: String,
    /// How long the history was when the last block was kept.
    seen: usize,
    /// How many messages the blocks hold.
    count: usize,
    blocks: Vec<Bytes>,
}

/// The start of the encoded bytes that stays the same however the history grows.
#[derive(Clone, Copy, Default)]
pub(crate) struct StablePrefix {
    pub messages: usize,
    pub bytes: usize,
}

/// The messages that no block holds yet. Unless they are the first, they begin with the model's turn.
pub(crate) struct Uncached<'a> {
    pub messages: &'a [Message],
    pub is_first: bool,
}

pub(crate) fn blocks(
    history: &History,
    format: &str,
    write: impl FnOnce(Uncached) -> (Vec<u8>, StablePrefix),
) -> Vec<Bytes> {
    let cache = history.memo::<Mutex<BlockCache>>();
    let mut cache = cache.lock();
    if cache.format != format || history.len() < cache.seen {
        *cache = BlockCache {
            format: format.to_owned(),
            ..BlockCache::default()
        };
    }
    let (written, stable) = write(Uncached {
        messages: &history[cache.count..],
        is_first: cache.count == 0,
    });
    let mut open = Bytes::from(written);
    if stable.bytes >= BLOCK_BYTES {
        cache.seen = history.len();
        cache.count += stable.messages;
        cache.blocks.push(open.split_to(stable.bytes));
    }
    cache.blocks.iter().cloned().chain([open]).collect()
}
