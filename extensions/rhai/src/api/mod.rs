//! The functions that Tenon gives scripts.

mod callbacks;
mod config;
mod declare;
mod helpers;
mod patterns;
mod signatures;
mod strings;
mod web;

pub(crate) use callbacks::is_discarded;
pub(crate) use config::read_config_keys;
pub(crate) use declare::{Declaration, DeclarationKind, Declared};
pub(crate) use patterns::Patterns;
use rhai::{Dynamic, Module};
use serde::de::DeserializeOwned;
use tenon_core::ConfigError;
pub(crate) use web::read_webhooks;

use crate::{Fallible, value};

pub(crate) fn module() -> Module {
    let mut module = Module::new();
    crate::record::register(&mut module);
    callbacks::register(&mut module);
    config::register(&mut module);
    declare::register(&mut module);
    helpers::register(&mut module);
    patterns::register(&mut module);
    signatures::register(&mut module);
    strings::register(&mut module);
    web::register(&mut module);
    module
}

/// Reads `given` as a `T`, which errors call `what`.
fn read<T: DeserializeOwned>(what: &str, given: &Dynamic) -> Fallible<T> {
    ConfigError::parse(&value::to_json(given)?).map_err(|error| format!("{what}: {error}").into())
}
