//! Makes a damaged digest again from its session's journal.

use tenon_core::store::{Digest, NOTICE};

use crate::json;

/// A digest as it is stored, unless it is damaged.
pub(crate) fn read(stored: &[u8]) -> Option<Digest> {
    json::decode(str::from_utf8(stored).ok()?).ok()
}

/// Passes over the records that are damaged too, so that the session can be listed and deleted.
pub(crate) fn of_records(records: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Digest {
    let decode = |record: &[u8]| json::decode_record(str::from_utf8(record).ok()?).ok();
    Digest::of(records.into_iter().filter_map(|it| decode(it.as_ref())))
}

/// A digest that was made again, to be stored unless its session has changed since.
#[derive(Clone)]
pub(crate) struct Remade {
    pub session: String,
    /// The session's tick before its journal was read.
    pub tick: i64,
    pub digest: Digest,
}

impl Remade {
    pub fn announce(&self) {
        let session = tenon_text::one_line(&self.session, 128);
        tracing::warn!(
            target: NOTICE,
            "the digest of session `{session}` was damaged, and is made again from its journal"
        );
    }
}

/// Whether it can be read, and has no more approvals than the `indexed` ones.
pub(crate) fn is_whole(stored: &[u8], indexed: i64) -> bool {
    read(stored).is_some_and(|digest| digest.approvals.len() as i64 <= indexed)
}
