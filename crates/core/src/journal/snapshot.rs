//! A view that is kept beside its journal, so that a long session is opened from there on.
//!
//! It is only for speed. One that is missing, unreadable or not this journal's is passed over.

use serde::{Deserialize, Serialize};

use super::{Entry, View};
use crate::{
    Agent, Store, clock,
    mask::{Masker, mask_stored, mask_stored_message},
    store::{Space, StoreError},
};

const KEY: &str = "snapshot";

/// Fewer entries than this are read in a few milliseconds.
const LEAST_ENTRIES: u64 = 500;

#[derive(Serialize, Deserialize)]
struct Snapshot<V> {
    format: u64,
    /// The last entry that the view has taken in, and its time.
    position: u64,
    at: u64,
    view: V,
}

/// A session's view, as read from the store.
pub(crate) struct Loaded {
    pub view: View,
    /// How many entries its journal has.
    pub position: u64,
    /// How many of those came from a snapshot.
    pub snapshot: u64,
}

/// It differs between versions, and between builds whose fingerprints differ, which a view holds.
fn format() -> u64 {
    clock::fingerprint(&env!("CARGO_PKG_VERSION"))
}

pub(super) async fn load(
    store: &dyn Store,
    session: &str,
    masker: &Masker,
) -> Result<Loaded, StoreError> {
    let (mut view, snapshot, entries) = match find(store, session).await? {
        Some((snapshot, entries)) => (snapshot.view, snapshot.position, entries),
        None => (View::default(), 0, store.read(session, 0).await?),
    };
    if snapshot > 0 {
        view.transcript.set_unread(snapshot);
        let messages = view.history.iter().cloned();
        view.history = messages.map(|it| mask_stored_message(it, masker)).collect();
    }
    let mut position = snapshot;
    for mut entry in entries {
        mask_stored(&mut entry.record, masker);
        view.apply(&entry.record);
        position = entry.position;
    }
    view.digest_changed = false;
    Ok(Loaded {
        view,
        position,
        snapshot,
    })
}

/// The session's snapshot, with the entries that follow it.
async fn find(
    store: &dyn Store,
    session: &str,
) -> Result<Option<(Snapshot<View>, Vec<Entry>)>, StoreError> {
    let text = store.state(&Space::of_core(session), KEY).await?;
    let snapshot = text.and_then(|text| serde_json::from_str::<Snapshot<View>>(&text).ok());
    let Some(snapshot) = snapshot.filter(|it| it.format == format() && it.position > 0) else {
        return Ok(None);
    };
    let entries = store.read(session, snapshot.position - 1).await?;
    let mut entries = entries.into_iter();
    let is_of_this_journal = entries.next().is_some_and(|last| last.at == snapshot.at);
    Ok(is_of_this_journal.then(|| (snapshot, entries.collect())))
}

/// The text of a new snapshot, if one is due. `view` ends with `last`, and the one before was made
/// at the position `previous`.
///
/// Only a rebase makes a view much smaller than its journal.
pub(super) fn take(view: &mut View, last: &Entry, previous: u64, agent: &Agent) -> Option<String> {
    let is_due = view.is_rebased && last.position >= previous + LEAST_ENTRIES;
    if !is_due || !view.is_at_rest() {
        return None;
    }
    view.is_rebased = false;
    view.custom.trim(agent);
    let snapshot = Snapshot {
        format: format(),
        position: last.position,
        at: last.at,
        view: &*view,
    };
    serde_json::to_string(&snapshot).ok()
}

/// Keeps what [`take`] gave, once its entries are stored. A failure costs only time.
pub(super) async fn save(store: &dyn Store, session: &str, text: &str) {
    let space = Space::of_core(session);
    let saving = async {
        let old = store.state(&space, KEY).await?;
        store
            .swap_state(&space, KEY, old.as_deref(), Some(text))
            .await
    };
    if let Err(error) = saving.await {
        tracing::warn!(%error, session, "no snapshot was kept, so the session opens more slowly");
    }
}
