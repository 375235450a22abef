//! The functions that Tenon gives scripts.

mod callbacks;
mod config;
mod declare;
mod helpers;
mod patterns;
mod state;
mod strings;
mod web;

pub(crate) use declare::{Declaration, Declared, HookOptions, Kind, ToolOptions};
pub(crate) use patterns::Patterns;
use rhai::{Dynamic, Module, NativeCallContext};
use serde::de::DeserializeOwned;
use tenon_core::ConfigError;

use crate::{Fallible, call::current, value};

/// Whether it came from a callback that a semicolon follows, and so is not meant as a reply.
pub(crate) fn is_leftover(value: &Dynamic) -> bool {
    value.tag() == 1
}

pub(crate) fn module() -> Module {
    let mut module = Module::new();
    crate::record::register(&mut module);
    callbacks::register(&mut module);
    config::register(&mut module);
    declare::register(&mut module);
    helpers::register(&mut module);
    patterns::register(&mut module);
    state::register(&mut module);
    strings::register(&mut module);
    web::register(&mut module);
    module
}

fn mark_leftover(context: &NativeCallContext, mut result: Dynamic) -> Fallible<Dynamic> {
    if current()?
        .script
        .parsed
        .ended_calls
        .contains(&context.call_position())
    {
        result.set_tag(1);
    }
    Ok(result)
}

/// Reads `given` as a `T`, which errors call `what`.
fn read<T: DeserializeOwned>(what: &str, given: &Dynamic) -> Fallible<T> {
    ConfigError::parse(&value::to_json(given)?).map_err(|error| format!("{what}: {error}").into())
}
