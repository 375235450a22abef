//! The host's methods, as functions that scripts call.

use std::{collections::HashMap, sync::LazyLock};

use futures_util::FutureExt;
use rhai::{Dynamic, FnPtr, Map, Module, NativeCallContext as Context};
use serde_json::{Value, json};
use tenon_kit::host_api::{Caller, Error, METHODS, Method, Timing};

use crate::{Fallible, call::current, meter::Halt, shape::Shape, value};

/// The methods whose arguments are passed on as they are, each with the parameters that they fill.
const SIGNATURES: &[(&str, &[&str])] = &[
    ("state_get", &["key"]),
    ("state_get", &["scope", "key"]),
    ("state_set", &["key", "value"]),
    ("state_set", &["scope", "key", "value"]),
    ("state_remove", &["key"]),
    ("state_remove", &["scope", "key"]),
    ("state_swap", &["key", "old", "new"]),
    ("state_swap", &["scope", "key", "old", "new"]),
    ("state_keys", &[]),
    ("state_keys", &["scope"]),
    ("scratch_get", &["key"]),
    ("scratch_set", &["key", "value"]),
    ("record", &["kind", "data"]),
    ("records", &["kind"]),
    ("run_info", &[]),
    ("call_tool", &["name"]),
    ("call_tool", &["name", "args"]),
    ("dispatch", &["point", "event"]),
    ("confirm", &["text"]),
    ("choose", &["text", "choices"]),
    ("ask_text", &["text"]),
    ("ask_text", &["text", "choices"]),
    ("notify", &["text"]),
    ("set_status", &["text"]),
    ("emit", &["name"]),
    ("emit", &["name", "fields"]),
    ("broadcast", &["channel", "data"]),
];

/// The tag of a result whose call ends with a semicolon.
const DISCARDED: i16 = 1;

static RESULT_SHAPES: LazyLock<HashMap<&str, Shape>> = LazyLock::new(|| {
    let shape = |method: &'static Method| Shape::new(|| vec![method.result_schema()]);
    let shapes = METHODS.iter().map(|method| (method.name, shape(method)));
    shapes.collect()
});

pub(super) fn register(module: &mut Module) {
    for &(name, params) in SIGNATURES {
        register_positional(module, name, params);
    }
    module.set_native_fn("state_update", state_update);
    module.set_native_fn(
        "state_update",
        |context: Context, key: &str, change: FnPtr| state_update(context, "session", key, change),
    );
    module.set_native_fn("history", || history(json!({})));
    module.set_native_fn("history", |last: i64| history(json!({ "last": last })));
    module.set_native_fn("generate", |prompt: &str| {
        generate(json!({ "prompt": prompt }))
    });
    module.set_native_fn("generate", |request: Map| {
        generate(value::to_json(&request.into())?)
    });
    module.set_native_fn("wake", wake);
    module.set_native_fn("wake", |context: Context, text: &str| {
        wake(context, text, Map::new())
    });
    module.set_native_fn("progress", |text: Dynamic| {
        current()?.count_kept(&text)?;
        call_for_script("progress", json!({ "text": value::to_text(&text) }))
    });
    module.set_native_fn("log", log);
    module.set_native_fn("log", |message: Dynamic| log("info", message));
}

fn register_positional(module: &mut Module, name: &'static str, params: &'static [&str]) {
    type Arg = Dynamic;
    let run = move |context: Context, args: &[Arg]| call_positional(&context, name, params, args);
    match params.len() {
        0 => module.set_native_fn(name, move |context: Context| run(context, &[])),
        1 => module.set_native_fn(name, move |context: Context, a: Arg| run(context, &[a])),
        2 => module.set_native_fn(name, move |context: Context, a: Arg, b: Arg| {
            run(context, &[a, b])
        }),
        3 => module.set_native_fn(name, move |context: Context, a: Arg, b: Arg, c: Arg| {
            run(context, &[a, b, c])
        }),
        _ => module.set_native_fn(
            name,
            move |context: Context, a: Arg, b: Arg, c: Arg, d: Arg| run(context, &[a, b, c, d]),
        ),
    };
}

fn call_positional(
    context: &Context,
    name: &str,
    params: &[&str],
    args: &[Dynamic],
) -> Fallible<Dynamic> {
    let call = current()?;
    let mut named = json!({});
    for (&param, arg) in params.iter().zip(args) {
        if matches!(param, "value" | "new" | "data" | "fields" | "args") {
            call.count_kept(arg)?;
        }
        named[param] = value::to_json(arg)?;
    }
    mark_if_discarded(context, call_for_script(name, named)?)
}

fn state_update(context: Context, scope: &str, key: &str, change: FnPtr) -> Fallible<Dynamic> {
    loop {
        let mut params = json!({ "scope": scope, "key": key });
        let old = call_method("state_get", &params)?;
        let new: Dynamic = change.call_within_context(&context, (value::from_json(&old, None),))?;
        if new.is_unit() {
            return Err("the function for `state_update` must give the new value".into());
        }
        current()?.count_kept(&new)?;
        params["old"] = old;
        params["new"] = value::to_json(&new)?;
        if call_method("state_swap", &params)? == true {
            return mark_if_discarded(&context, new);
        }
    }
}

fn history(params: Value) -> Fallible<Dynamic> {
    // A long history takes a while to convert.
    current()?.need_thread()?;
    call_for_script("history", params)
}

fn generate(mut params: Value) -> Fallible<Dynamic> {
    if params["purpose"].is_null() {
        params["purpose"] = "script".into();
    }
    call_for_script("generate", params)
}

fn wake(context: Context, text: &str, mut options: Map) -> Fallible<Dynamic> {
    options.insert("text".into(), text.into());
    let params = options.into();
    current()?.count_kept(&params)?;
    mark_if_discarded(&context, call_for_script("wake", value::to_json(&params)?)?)
}

fn log(level: &str, message: Dynamic) -> Fallible<Dynamic> {
    let message = value::to_text(&message);
    call_for_script("log", json!({ "level": level, "message": message }))
}

fn call_for_script(name: &str, params: Value) -> Fallible<Dynamic> {
    let result = call_method(name, &params)?;
    let has_fields = result.is_object() || result.is_array();
    let shape = has_fields.then(|| RESULT_SHAPES.get(name)).flatten();
    Ok(value::from_json(&result, shape))
}

fn call_method(name: &str, params: &Value) -> Fallible<Value> {
    let call = current()?;
    let method = Method::named(name).ok_or_else(|| format!("the host has no method `{name}`"))?;
    let caller = Caller {
        guest: call.script.guest.clone(),
        context: call.context.clone().unwrap_or_default(),
    };
    let pending = method.call(caller, params);
    let pending = pending.map_err(|error| explain(name, error))?;
    // While the script loads there is no host yet, so nothing can wait or have an effect.
    let result = if method.timing == Timing::Immediate || call.is_loading() {
        pending.now_or_never().unwrap_or(Err(Error::NotInstalled))
    } else {
        call.wait(pending)?
    };
    result.map_err(|error| match error {
        // No `catch` may carry the script on without its answer.
        Error::Agent(tenon_core::Error::Waiting) => call.halt(Halt::Failed(error.to_string())),
        _ => explain(name, error).into(),
    })
}

fn explain(name: &str, error: Error) -> String {
    match error {
        Error::BadParams(why) => format!("`{name}`: {why}"),
        Error::NeedsRun => format!("`{name}` works only in a point's hook, a tool or a command"),
        Error::NoOwner(_) => format!("{error}: use the scope `agent`"),
        Error::NotInstalled if name.starts_with("state_") => {
            "stored state cannot be used while the script loads".into()
        }
        Error::NotInstalled => format!("`{name}` does not work while the script loads"),
        Error::Agent(_) | Error::Json(_) => error.to_string(),
    }
}

fn mark_if_discarded(context: &Context, mut result: Dynamic) -> Fallible<Dynamic> {
    let call = current()?;
    let at = context.call_position();
    if call.script.parsed.calls_before_semicolon.contains(&at) {
        result.set_tag(DISCARDED.into());
    }
    Ok(result)
}

/// Whether it came from a callback that a semicolon follows, and so is not meant as a reply.
pub(crate) fn is_discarded(value: &Dynamic) -> bool {
    i64::from(value.tag()) == i64::from(DISCARDED)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_method_is_a_function_that_can_give_all_of_its_parameters() {
        let written_out = ["history", "generate", "progress", "log", "wake"];
        for method in METHODS {
            let own = SIGNATURES.iter().filter(|(name, _)| *name == method.name);
            let Some((_, longest)) = own.max_by_key(|(_, params)| params.len()) else {
                assert!(written_out.contains(&method.name), "{}", method.name);
                continue;
            };
            let schema = method.params_schema();
            let known = schema["properties"].as_object().map_or(0, |all| all.len());
            assert_eq!(longest.len(), known, "{}", method.name);
            let is_known = |param: &&str| schema["properties"].get(param).is_some();
            assert!(longest.iter().all(is_known), "{}", method.name);
        }
    }
}
