//! How far each reader of all the sessions has come, so that it looks only at what is new.

use async_trait::async_trait;

use super::StoreError;

/// Places in the order of a [`Store`](super::Store)'s changes. They mean nothing in another store,
/// and losing one costs only time.
#[async_trait]
pub trait Bookmarks: Send + Sync {
    /// The sessions that have changed past the bookmark of `reader`, the one changed first first.
    /// With no bookmark, that is all of them.
    async fn changes(&self, reader: &str) -> Result<Vec<Change>, StoreError>;

    /// Moves the bookmark of `reader` on to the [`mark`](Change::mark) of a change. It never goes back.
    async fn advance(&self, reader: &str, mark: u64) -> Result<(), StoreError>;
}

/// A session that has changed.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Change {
    /// Its id.
    pub session: String,
    /// How many entries its journal has.
    pub position: u64,
    /// The bookmark of a reader that is done with this change and those before it. It must hide no
    /// other change, not even one that is still being written.
    pub mark: u64,
}

impl Change {
    /// A change, as a store lists it.
    pub fn new(session: String, position: u64, mark: u64) -> Self {
        Self {
            session,
            position,
            mark,
        }
    }
}
