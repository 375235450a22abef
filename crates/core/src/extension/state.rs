//! What an extension stores.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Error, Store, hook::Clock, store::Space};

/// Whom a piece of [`State`] belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scope {
    /// One session. It is deleted with the session.
    Session,
    /// One user, in all their sessions.
    User,
    /// Everyone who uses the agent.
    Agent,
}

impl Scope {
    /// Its name, as a store keeps it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Session => "session",
            Self::User => "user",
            Self::Agent => "agent",
        }
    }
}

/// One extension's keys in one [`Scope`], each holding a JSON value.
#[derive(Clone)]
pub struct State {
    store: Arc<dyn Store>,
    space: Space,
    /// The clock of the hook that it is lent to, which stops while the store works.
    clock: Option<Arc<Clock>>,
}

impl State {
    pub(crate) fn new(store: Arc<dyn Store>, scope: Scope, owner: &str, extension: &str) -> Self {
        let space = Space {
            scope,
            owner: owner.to_owned(),
            extension: extension.to_owned(),
        };
        Self {
            store,
            space,
            clock: None,
        }
    }

    pub(crate) fn timed_by(self, clock: Option<Arc<Clock>>) -> Self {
        Self { clock, ..self }
    }

    async fn off_the_clock<T>(&self, work: impl Future<Output = T>) -> T {
        let _pause = self.clock.as_ref().map(|clock| clock.pause());
        work.await
    }

    /// The value under `key`.
    pub async fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        let text = self.off_the_clock(self.store.state(&self.space, key));
        decode(key, text.await?.as_deref())
    }

    /// Stores `value` under `key`, whatever was there.
    pub async fn set(&self, key: &str, value: impl Serialize) -> Result<(), Error> {
        let text = encode(key, &value)?;
        self.swap(key, |_| Ok((Some(text.clone()), ()))).await
    }

    /// Removes `key`.
    pub async fn remove(&self, key: &str) -> Result<(), Error> {
        self.swap(key, |_| Ok((None, ()))).await
    }

    /// Stores what `change` makes of the present value, and returns it. If another writer gets in
    /// between, `change` is called again, so no update is lost.
    pub async fn update<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        mut change: impl FnMut(Option<T>) -> T,
    ) -> Result<T, Error> {
        let changed = self.swap(key, |old| {
            let new = change(decode(key, old)?);
            Ok((Some(encode(key, &new)?), new))
        });
        changed.await
    }

    /// Stores `new` only if `key` still holds `old`, and says whether it did: an atomic update for
    /// a caller that works out the new value elsewhere. `None` is no value.
    pub async fn replace(
        &self,
        key: &str,
        old: Option<&Value>,
        new: Option<&Value>,
    ) -> Result<bool, Error> {
        let new = new.map(Value::to_string);
        let replaced = self.swap(key, |present| {
            Ok(if decode::<Value>(key, present)?.as_ref() == old {
                (new.clone(), true)
            } else {
                (present.map(str::to_owned), false)
            })
        });
        replaced.await
    }

    /// The keys, sorted.
    pub async fn keys(&self) -> Result<Vec<String>, Error> {
        let keys = self.off_the_clock(self.store.state_keys(&self.space));
        Ok(keys.await?)
    }

    async fn swap<T>(
        &self,
        key: &str,
        mut next: impl FnMut(Option<&str>) -> Result<(Option<String>, T), Error>,
    ) -> Result<T, Error> {
        loop {
            let old = self.off_the_clock(self.store.state(&self.space, key));
            let old = old.await?;
            let (new, value) = next(old.as_deref())?;
            let swapped = self
                .store
                .swap_state(&self.space, key, old.as_deref(), new.as_deref());
            if self.off_the_clock(swapped).await? {
                return Ok(value);
            }
        }
    }
}

fn encode(key: &str, value: &impl Serialize) -> Result<String, Error> {
    serde_json::to_string(value)
        .map_err(|error| Error::Invalid(format!("the value for `{key}` is not JSON: {error}")))
}

fn decode<T: DeserializeOwned>(key: &str, text: Option<&str>) -> Result<Option<T>, Error> {
    text.map(serde_json::from_str)
        .transpose()
        .map_err(|error| Error::Invalid(format!("the stored `{key}` has another type: {error}")))
}
