//! The script's `[ext.NAME]` table: `config` reads it, and `config_keys` describes it.

use std::path::Path;

use rhai::{AST, Dynamic, Expr, Map, Module, NativeCallContext as Context, Position, Stmt};
use serde_json::Value;
use tenon_core::ConfigError;
use tenon_kit::host_api::ConfigKeys;

use crate::{Fallible, ScriptError, call::current, value};

const KEYS_USAGE: &str = "call `config_keys` once, as a statement at the top level, with its \
    lists written out: it is read before the script runs";

pub(super) fn register(module: &mut Module) {
    module.set_native_fn("config", || {
        Ok(value::from_json(&current()?.script.config.lock(), None))
    });
    module.set_native_fn("config", with_defaults);
    // A call that `read_config_keys` did not see would leave its secrets unprotected.
    module.set_native_fn("config_keys", |context: Context, _: Dynamic| {
        if current()?.script.parsed.config_keys_at == Some(context.call_position()) {
            Ok(())
        } else {
            Err(KEYS_USAGE.into())
        }
    });
}

/// Finds the script's call of `config_keys`, and reads its argument without running anything.
pub(crate) fn read_config_keys(
    path: &Path,
    ast: &AST,
) -> Result<Option<(ConfigKeys, Position)>, ScriptError> {
    let mut functions = ast.iter_functions();
    if functions.any(|own| own.name == "config_keys" && own.params.len() == 1) {
        return Ok(None);
    }
    let found = ast.statements().iter().find_map(|statement| {
        if let Stmt::Expr(expression) = statement
            && let Expr::FnCall(call, at) = &**expression
            && call.name == "config_keys"
        {
            return Some((call.args.first()?, *at));
        }
        None
    });
    let Some((argument, at)) = found else {
        return Ok(None);
    };
    let wrong = |why: String| ScriptError::new(path, at, why);
    let is_written_out = matches!(argument, Expr::Map(..)) && argument.is_constant();
    let literal = is_written_out.then(|| argument.get_literal_value(None));
    let literal = literal.flatten().ok_or_else(|| wrong(KEYS_USAGE.into()))?;
    let json = value::to_json(&literal).map_err(|error| wrong(error.to_string()))?;
    let keys = ConfigError::parse::<ConfigKeys>(&json).and_then(|keys| keys.check().map(|()| keys));
    let keys = keys.map_err(|error| wrong(format!("`config_keys`: {error}")))?;
    Ok(Some((keys, at)))
}

fn with_defaults(defaults: Map) -> Fallible<Dynamic> {
    let call = current()?;
    if !call.is_loading() {
        return Err("give `config` its defaults at the top level; here, call `config()`".into());
    }
    check_described_keys(&call.script.parsed.config_keys, &defaults)?;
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

/// A mistyped key would leave the secret that was meant unprotected.
fn check_described_keys(described: &ConfigKeys, defaults: &Map) -> Result<(), String> {
    for key in described.secrets.iter().chain(&described.paths) {
        let name = key.split('.').next().unwrap_or_default();
        if !defaults.is_empty() && name != "*" && !defaults.contains_key(name) {
            let hint = tenon_text::did_you_mean(name, defaults.keys().map(|known| known.as_str()));
            return Err(format!(
                "`config_keys` names `{name}`, which `config` does not have{hint}"
            ));
        }
    }
    Ok(())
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
