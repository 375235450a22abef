//! A history's JSON in blocks. All but the last are kept from step to step.

use bytes::Bytes;
use parking_lot::Mutex;
use tenon_core::{History, Message, Role};

use super::{dialect::Dialect, messages};

/// A step copies at most about this much of what came before it.
const BLOCK: usize = 32 << 10;

#[derive(Default)]
struct Kept {
    format: String,
    /// How many messages the blocks hold.
    count: usize,
    blocks: Vec<Bytes>,
}

/// Each message has a comma before it.
pub(super) fn blocks(history: &History, dialect: &Dialect) -> Vec<Bytes> {
    let kept = history.memo::<Mutex<Kept>>();
    let mut kept = kept.lock();
    // A block may end only where the history goes on, with the model's turn.
    if *kept.format != *dialect.format || kept.count >= history.len() {
        *kept = Kept {
            format: dialect.format.to_string(),
            ..Kept::default()
        };
    }
    let rest = &history[kept.count..];
    let last_turn = rest.iter().rposition(|it| it.role() == Role::Assistant);
    let (settled, open) = rest.split_at(last_turn.unwrap_or(0));
    let (block, mut blocks) = (join(settled, dialect), kept.blocks.clone());
    if block.len() >= BLOCK {
        kept.count += settled.len();
        kept.blocks.push(block.clone());
    }
    blocks.extend([block, join(open, dialect)]);
    blocks
}

fn join(history: &[Message], dialect: &Dialect) -> Bytes {
    let mut pieces = vec![Bytes::new()];
    messages::encode(history, dialect, &mut pieces);
    pieces.join(&b',').into()
}
