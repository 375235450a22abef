//! Finds what is damaged in a store.

use super::{Filter, SessionSummary, Space, Store, StoreError};

/// One thing that [`find_damage`](Store#method.find_damage) found.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Damage {
    /// The digest of the session with this id was damaged, and has been made again from its journal.
    MendedDigest(String),
    /// The sums that budgets read were wrong, and have been made again from the ledger.
    MendedSums,
    /// A value that an extension stored is not JSON.
    State {
        /// Whose it is.
        space: Space,
        /// Its key.
        key: String,
    },
    /// A session cannot be read whole.
    Session {
        /// Its id.
        id: String,
        /// What is wrong with it.
        why: String,
    },
    /// The database's own structure is damaged, in this way.
    Database(String),
}

impl dyn Store {
    /// Reads all that is stored of every session, so it takes as long as the store is large.
    pub async fn find_damage(&self) -> Result<Vec<Damage>, StoreError> {
        let mut found = self.check_integrity().await?;
        // No read can be trusted then.
        if found.iter().any(|it| matches!(it, Damage::Database(_))) {
            return Ok(found);
        }
        for session in self.sessions(&Filter::default()).await? {
            match self.read_whole(&session).await {
                Err(StoreError::Damaged(why)) => {
                    let id = session.id;
                    found.push(Damage::Session { id, why });
                }
                read => read?,
            }
        }
        Ok(found)
    }

    async fn read_whole(&self, listed: &SessionSummary) -> Result<(), StoreError> {
        let id = &listed.id;
        self.inbox(id, 0).await?;
        let length = self.read(id, 0).await?.len() as u64;
        // It may have grown, or been deleted, since it was listed.
        if length != listed.position && self.session(id).await?.as_ref() == Some(listed) {
            return Err(StoreError::Damaged(wrong_length(
                id,
                length,
                listed.position,
            )));
        }
        Ok(())
    }

    /// Checks that the store counts the `length` entries that the lease's holder has read.
    pub(crate) async fn check_length(&self, id: &str, length: u64) -> Result<(), StoreError> {
        let counted = self.session(id).await?.map_or(0, |it| it.position);
        if length == counted {
            return Ok(());
        }
        let why = wrong_length(id, length, counted);
        let advice = "restore a backup, or delete the session";
        Err(StoreError::Damaged(format!("{why}; {advice}")))
    }
}

fn wrong_length(id: &str, length: u64, counted: u64) -> String {
    if length < counted {
        format!("entry {} of session `{id}` is missing", length + 1)
    } else {
        format!("session `{id}` has {length} entries, but the store counts {counted}")
    }
}
