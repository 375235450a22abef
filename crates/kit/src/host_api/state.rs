//! The methods that keep something: stored state, scratch data and journal records.

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use tenon_core::Scope;

use super::{
    Caller, Error,
    method::{Params, one_of},
};

type Scratch = Mutex<Map<String, Value>>;

fn session() -> Scope {
    Scope::Session
}

fn scope<'de, D: Deserializer<'de>>(from: D) -> Result<Scope, D::Error> {
    let scopes = [Scope::Session, Scope::User, Scope::Agent];
    one_of(from, &scopes.map(|scope| (scope.name(), scope)))
}

/// Tells an explicit null from an absent field.
fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(from).map(Some)
}

/// Gives the stored value of a key, or null.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Get {
    key: String,
    #[serde(default = "session", deserialize_with = "scope")]
    scope: Scope,
}

impl Params for Get {
    type Output = Option<Value>;

    async fn serve(self, caller: Caller) -> Result<Option<Value>, Error> {
        Ok(caller.state(self.scope)?.get(&self.key).await?)
    }
}

/// Stores a value under a key. With no value, it removes the key.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Set {
    key: String,
    #[serde(default, deserialize_with = "present")]
    value: Option<Value>,
    #[serde(default = "session", deserialize_with = "scope")]
    scope: Scope,
}

impl Params for Set {
    type Output = ();

    async fn serve(self, caller: Caller) -> Result<(), Error> {
        let state = caller.state(self.scope)?;
        match self.value {
            Some(value) => Ok(state.set(&self.key, value).await?),
            None => Ok(state.remove(&self.key).await?),
        }
    }
}

/// Removes a stored key.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Remove {
    key: String,
    #[serde(default = "session", deserialize_with = "scope")]
    scope: Scope,
}

impl Params for Remove {
    type Output = ();

    async fn serve(self, caller: Caller) -> Result<(), Error> {
        Ok(caller.state(self.scope)?.remove(&self.key).await?)
    }
}

/// Stores `new` only if the key still holds `old`, and says whether it did. Null is no value.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Swap {
    key: String,
    old: Option<Value>,
    new: Option<Value>,
    #[serde(default = "session", deserialize_with = "scope")]
    scope: Scope,
}

impl Params for Swap {
    type Output = bool;

    async fn serve(self, caller: Caller) -> Result<bool, Error> {
        let state = caller.state(self.scope)?;
        let new = self.new.as_ref();
        let swapped = state.replace(&self.key, self.old.as_ref(), new).await?;
        if swapped || self.old.is_some() {
            return Ok(swapped);
        }
        // A stored null reads as no value, so a loop of get and swap would otherwise never end.
        Ok(state.replace(&self.key, Some(&Value::Null), new).await?)
    }
}

/// Gives the stored keys, sorted.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Keys {
    #[serde(default = "session", deserialize_with = "scope")]
    scope: Scope,
}

impl Params for Keys {
    type Output = Vec<String>;

    async fn serve(self, caller: Caller) -> Result<Vec<String>, Error> {
        Ok(caller.state(self.scope)?.keys().await?)
    }
}

/// Gives what `scratch_set` keeps under a key, or null.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ScratchGet {
    key: String,
}

impl Params for ScratchGet {
    type Output = Option<Value>;

    async fn serve(self, caller: Caller) -> Result<Option<Value>, Error> {
        let scratch = caller.run()?.scratch::<Scratch>();
        Ok(scratch.lock().get(&self.key).cloned())
    }
}

/// Keeps a value in memory for this tool call, or outside a call for this run.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ScratchSet {
    key: String,
    #[serde(default)]
    value: Value,
}

impl Params for ScratchSet {
    type Output = ();

    async fn serve(self, caller: Caller) -> Result<(), Error> {
        let scratch = caller.run()?.scratch::<Scratch>();
        scratch.lock().insert(self.key, self.value);
        Ok(())
    }
}

/// Adds an entry of the extension's own to the session's journal.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Record {
    kind: String,
    #[serde(default)]
    data: Value,
}

impl Params for Record {
    type Output = ();

    async fn serve(self, caller: Caller) -> Result<(), Error> {
        Ok(caller.run()?.record(&self.kind, self.data)?)
    }
}

/// Gives the `data` of the extension's journal entries of one kind, oldest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Records {
    kind: String,
}

impl Params for Records {
    type Output = Vec<Value>;

    async fn serve(self, caller: Caller) -> Result<Vec<Value>, Error> {
        Ok(caller.run()?.records(&self.kind))
    }
}
