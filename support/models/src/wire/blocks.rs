//! A history's JSON in blocks. All but the last are kept from step to step.

use bytes::Bytes;
use parking_lot::Mutex;
use tenon_core::{History, Message};

/// A step copies at most about this much of what came before its last two turns.
const BLOCK: usize = 32 << 10;

#[derive(Default)]
struct Kept {
    format: String,
    /// How long the history was when the last block was kept.
    seen: usize,
    /// How many messages the blocks hold.
    count: usize,
    blocks: Vec<Bytes>,
}

/// The start of what was written, which no longer history would write differently.
#[derive(Clone, Copy, Default)]
pub(crate) struct Settled {
    pub messages: usize,
    pub bytes: usize,
}

/// The messages that no block holds yet. Unless they are the first, they begin with the model's turn.
pub(crate) struct Rest<'a> {
    pub messages: &'a [Message],
    pub is_first: bool,
}

pub(crate) fn blocks(
    history: &History,
    format: &str,
    write: impl FnOnce(Rest) -> (Vec<u8>, Settled),
) -> Vec<Bytes> {
    let kept = history.memo::<Mutex<Kept>>();
    let mut kept = kept.lock();
    if kept.format != format || history.len() < kept.seen {
        *kept = Kept {
            format: format.to_owned(),
            ..Kept::default()
        };
    }
    let (written, settled) = write(Rest {
        messages: &history[kept.count..],
        is_first: kept.count == 0,
    });
    let mut open = Bytes::from(written);
    if settled.bytes >= BLOCK {
        kept.seen = history.len();
        kept.count += settled.messages;
        kept.blocks.push(open.split_to(settled.bytes));
    }
    kept.blocks.iter().cloned().chain([open]).collect()
}
