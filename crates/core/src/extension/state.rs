//! What an extension stores.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::sync::{Mutex, MutexGuard};

use crate::{Error, Store, hook::Clock, store::Space};

/// Writers that have lost a race wait here for their turn. If they all tried again at once, a
/// thousand of them would take half a million tries.
static QUEUES: [Mutex<()>; 64] = [const { Mutex::const_new(()) }; 64];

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
    /// The time limit of the hook that uses it, which is paused while the store works.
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

    pub(crate) fn with_clock(self, clock: Option<Arc<Clock>>) -> Self {
        Self { clock, ..self }
    }

    /// The same keys, but stored even where sessions are not, as with `--no-save`. Keep only counts
    /// there, and no text of a conversation.
    pub fn lasting(self) -> Result<Self, Error> {
        let store = self.store.lasting()?.unwrap_or(self.store);
        Ok(Self { store, ..self })
    }

    /// The value under `key`.
    pub async fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        decode(key, self.read(key).await?.as_deref())
    }

    /// Stores `value` under `key`, whatever was there.
    pub async fn set(&self, key: &str, value: impl Serialize) -> Result<(), Error> {
        let text = encode(key, &value)?;
        self.overwrite(key, Some(&text)).await
    }

    /// Removes `key`.
    pub async fn remove(&self, key: &str) -> Result<(), Error> {
        self.overwrite(key, None).await
    }

    /// Stores what `change` makes of the present value, and returns it. If another writer gets in
    /// between, `change` is called again, so no update is lost.
    pub async fn update<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        mut change: impl FnMut(Option<T>) -> T,
    ) -> Result<T, Error> {
        let mut turn = None;
        loop {
            let old = self.read(key).await?;
            let new = change(decode(key, old.as_deref())?);
            let text = encode(key, &new)?;
            if self.swap(key, old.as_deref(), Some(&text)).await? {
                return Ok(new);
            }
            self.queue(key, &mut turn).await;
        }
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
        loop {
            let present = self.read(key).await?;
            if decode::<Value>(key, present.as_deref())?.as_ref() != old {
                return Ok(false);
            }
            if self.swap(key, present.as_deref(), new.as_deref()).await? {
                return Ok(true);
            }
        }
    }

    /// The keys, sorted.
    pub async fn keys(&self) -> Result<Vec<String>, Error> {
        let _pause = self.clock.as_ref().map(Clock::pause);
        Ok(self.store.state_keys(&self.space).await?)
    }

    fn read<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Option<String>, Error>> {
        Box::pin(async move {
            let _pause = self.clock.as_ref().map(Clock::pause);
            Ok(self.store.state(&self.space, key).await?)
        })
    }

    fn swap<'a>(
        &'a self,
        key: &'a str,
        old: Option<&'a str>,
        new: Option<&'a str>,
    ) -> BoxFuture<'a, Result<bool, Error>> {
        Box::pin(async move {
            let _pause = self.clock.as_ref().map(Clock::pause);
            Ok(self.store.swap_state(&self.space, key, old, new).await?)
        })
    }

    async fn overwrite(&self, key: &str, new: Option<&str>) -> Result<(), Error> {
        let mut turn = None;
        loop {
            let old = self.read(key).await?;
            if self.swap(key, old.as_deref(), new).await? {
                return Ok(());
            }
            self.queue(key, &mut turn).await;
        }
    }

    /// Waits for this writer's `turn` at `key`, unless it has it.
    async fn queue(&self, key: &str, turn: &mut Option<MutexGuard<'static, ()>>) {
        if turn.is_none() {
            let _pause = self.clock.as_ref().map(Clock::pause);
            let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one((&self.space, key));
            *turn = Some(QUEUES[hash as usize % QUEUES.len()].lock().await);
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
