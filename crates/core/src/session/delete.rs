//! Deletes a session, with all that belongs to it.

use futures_util::future::BoxFuture;

use super::Session;
use crate::{
    Error,
    journal::Record,
    store::{Filter, SessionSummary, StoreError},
};

impl Session {
    /// Removes its journal, inbox and state, and its children's, once followers have had all of it.
    pub fn delete(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            let store = self.store()?;
            self.feed_followers().await?;
            // Held meanwhile, so that a session which is in use loses no child.
            let lease = store.lease(&self.id).await?;
            self.delete_belongings().await?;
            drop(lease);
            store.delete(&self.id).await?;
            self.end();
            Ok(())
        })
    }

    /// The same, unless it has changed since it was listed as `listed`. Says whether it did.
    pub(super) async fn delete_unchanged(&self, listed: &SessionSummary) -> Result<bool, Error> {
        let store = self.store()?;
        self.feed_followers().await?;
        let lease = store.lease(&self.id).await?;
        let present = store.session(&self.id).await?;
        if present.is_none_or(|present| present.has_changed_since(listed)) {
            return Ok(false);
        }
        self.delete_belongings().await?;
        drop(lease);
        // Asked again, since a message needs no lease.
        let is_deleted = store.delete_unchanged(listed).await?;
        if is_deleted {
            self.end();
        }
        Ok(is_deleted)
    }

    async fn feed_followers(&self) -> Result<(), Error> {
        for follower in &self.agent.0.all.followers {
            if !follower.catch_up(&self.id).await {
                let id = &self.id;
                let by = follower.host().name();
                let why = format!("session `{id}` is kept: `{by}` has not followed it to its end");
                return Err(Error::Invalid(why));
            }
        }
        Ok(())
    }

    /// These go before the session does, so that a deletion which is cut off can be repeated.
    async fn delete_belongings(&self) -> Result<(), Error> {
        for child in self.children().await? {
            self.agent.session(child).delete().await?;
        }
        self.delete_elsewhere().await
    }

    async fn children(&self) -> Result<Vec<String>, Error> {
        let store = self.store()?;
        let entries = match store.read(&self.id, 0).await {
            // The slow way: each child's digest names its parent.
            Err(StoreError::Damaged(_)) => {
                let all = store.sessions(&Filter::default()).await?.into_iter();
                let children = all.filter(|it| it.digest.parent.as_ref() == Some(&self.id));
                return Ok(children.map(|child| child.id).collect());
            }
            entries => entries?,
        };
        let children = entries.into_iter().filter_map(|entry| match entry.record {
            Record::Child { session, .. } => Some(session),
            _ => None,
        });
        Ok(children.collect())
    }
}
