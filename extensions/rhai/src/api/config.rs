//! `config`: the script's `[ext.NAME]` table.

use rhai::{Dynamic, Map, Module};
use serde_json::Value;
use tenon_core::ConfigError;

use crate::{
    Fallible,
    call::{Site, current},
    value,
};

pub(super) fn register(module: &mut Module) {
    module.set_native_fn("config", || {
        Ok(value::from_json(&current()?.script.config.lock(), None))
    });
    module.set_native_fn("config", with_defaults);
}

fn with_defaults(defaults: Map) -> Fallible<Dynamic> {
    let call = current()?;
    if !matches!(call.site, Site::Load) {
        return Err("give `config` its defaults at the top level; here, call `config()`".into());
    }
    let mut table = call.script.config.lock();
    match overlay(value::to_json(&defaults.into())?, &table) {
        Ok(whole) => *table = whole,
        Err(error) => {
            let message = error.to_string();
            call.declared.borrow_mut().config_error = Some(error);
            return Err(message.into());
        }
    }
    Ok(value::from_json(&table, None))
}

/// A default names the keys and the type that a setting may have; `()` and `#{}` leave them open.
fn overlay(default: Value, given: &Value) -> Result<Value, ConfigError> {
    match (default, given) {
        (Value::Object(mut known), Value::Object(table)) if !known.is_empty() => {
            for (key, setting) in table {
                let Some(slot) = known.get_mut(key) else {
                    let hint = tenon_text::did_you_mean(key, known.keys().map(String::as_str));
                    return Err(ConfigError::new(
                        [key],
                        format!("unknown key `{key}`{hint}"),
                    ));
                };
                *slot = overlay(slot.take(), setting).map_err(|error| error.under([key]))?;
            }
            Ok(known.into())
        }
        (default, Value::Null) => Ok(default),
        (default, _) if default.is_null() || kind(&default) == kind(given) => Ok(given.clone()),
        (default, _) => {
            let why = format!("expected {}, found {}", kind(&default), kind(given));
            Err(ConfigError::new([""; 0], why))
        }
    }
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "nothing",
        Value::Bool(_) => "true or false",
        Value::Number(_) => "a number",
        Value::String(_) => "a text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a table",
    }
}
