//! What a script keeps: stored state, and scratch data for one call.

use std::sync::Arc;

use parking_lot::Mutex;
use rhai::{Array, Dynamic, FnPtr, Module, NativeCallContext as Context};
use serde_json::Value;
use tenon_core::{Scope, State};

use super::mark_leftover;
use crate::{
    Fallible,
    call::{Site, current},
    value,
};

const SCOPES: [Scope; 3] = [Scope::Session, Scope::User, Scope::Agent];
const USUAL: &str = "session";

type Scratch = Mutex<serde_json::Map<String, Value>>;

pub(super) fn register(module: &mut Module) {
    module.set_native_fn("state_get", get);
    module.set_native_fn("state_get", |context: Context, key: &str| {
        get(context, USUAL, key)
    });
    module.set_native_fn("state_set", set);
    module.set_native_fn("state_set", |key: &str, new: Dynamic| set(USUAL, key, new));
    module.set_native_fn("state_remove", remove);
    module.set_native_fn("state_remove", |key: &str| remove(USUAL, key));
    module.set_native_fn("state_keys", keys);
    module.set_native_fn("state_keys", || keys(USUAL));
    module.set_native_fn("state_update", update);
    module.set_native_fn(
        "state_update",
        |context: Context, key: &str, change: FnPtr| update(context, USUAL, key, change),
    );
    module.set_native_fn("scratch_get", |key: &str| {
        let scratch: Arc<Scratch> = current()?.run("scratch_get")?.scratch();
        let kept = scratch.lock();
        Ok(value::from_json(kept.get(key).unwrap_or_default(), None))
    });
    module.set_native_fn("scratch_set", |key: String, new: Dynamic| {
        let call = current()?;
        let scratch: Arc<Scratch> = call.run("scratch_set")?.scratch();
        call.hand_over(&new)?;
        let new = value::to_json(&new)?;
        call.wait(async move {
            scratch.lock().insert(key, new);
            Ok(())
        })
    });
}

fn state(name: &str) -> Fallible<State> {
    let Some(scope) = SCOPES.into_iter().find(|scope| scope.name() == name) else {
        let hint = tenon_text::did_you_mean(name, SCOPES.map(Scope::name));
        return Err(format!("there is no scope `{name}`{hint}").into());
    };
    match &current()?.site {
        Site::Load => Err("stored state cannot be used while the script loads".into()),
        Site::Run(run) => Ok(run.state(scope)),
        Site::Web { host, user } => match scope {
            Scope::Session => {
                Err("there is no session here: use the scope `user` or `agent`".into())
            }
            Scope::User => Ok(host.state(scope, user)),
            _ => Ok(host.state(scope, host.agent_name())),
        },
        Site::Outside { host, session, run } => {
            let owner = match scope {
                Scope::Session => session.as_deref(),
                Scope::User => run.as_ref().map(|run| run.options.user.id.as_str()),
                _ => Some(host.agent_name()),
            };
            let nobody = || format!("there is no {name} here: use the scope `agent`");
            Ok(host.state(scope, owner.ok_or_else(nobody)?))
        }
    }
}

fn stored(state: &State, key: &str) -> Fallible<Option<Value>> {
    let state = state.clone();
    let key = key.to_owned();
    current()?.wait(async move { state.get(&key).await })
}

fn get(context: Context, scope: &str, key: &str) -> Fallible<Dynamic> {
    let stored = stored(&state(scope)?, key)?.unwrap_or_default();
    mark_leftover(&context, value::from_json(&stored, None))
}

fn set(scope: &str, key: &str, new: Dynamic) -> Fallible<()> {
    let call = current()?;
    let state = state(scope)?;
    let key = key.to_owned();
    call.hand_over(&new)?;
    let new = value::to_json(&new)?;
    call.wait(async move { state.set(&key, new).await })
}

fn remove(scope: &str, key: &str) -> Fallible<()> {
    let state = state(scope)?;
    let key = key.to_owned();
    current()?.wait(async move { state.remove(&key).await })
}

fn keys(scope: &str) -> Fallible<Array> {
    let state = state(scope)?;
    let keys = current()?.wait(async move { state.keys().await })?;
    Ok(keys.into_iter().map(Into::into).collect())
}

fn update(context: Context, scope: &str, key: &str, change: FnPtr) -> Fallible<Dynamic> {
    let call = current()?;
    let state = state(scope)?;
    loop {
        let old = stored(&state, key)?;
        let given = value::from_json(old.as_ref().unwrap_or_default(), None);
        let new: Dynamic = change.call_within_context(&context, (given,))?;
        if new.is_unit() {
            return Err("the function for `state_update` must give the new value".into());
        }
        call.hand_over(&new)?;
        let state = state.clone();
        let key = key.to_owned();
        let json = value::to_json(&new)?;
        if call.wait(async move { state.replace(&key, old.as_ref(), Some(&json)).await })? {
            return mark_leftover(&context, new);
        }
    }
}
