//! JSON, the time, and small changes to Rhai's standard library.

use std::{
    any::TypeId,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use humantime_serde::re::humantime;
use rhai::{Blob, Dynamic, Map, Module};
use serde_json::Value;
use tenon_core::{Content, Message};

use crate::{Fallible, value};

/// The first millisecond of the year 10000, which RFC 3339 cannot write.
const END_OF_TIME: u64 = 253_402_300_800_000;

pub(super) fn register(module: &mut Module) {
    // Rhai's built-in versions use Rhai's syntax, which is not quite JSON.
    module.set_native_fn("parse_json", |text: &str| {
        let json = serde_json::from_str(text).map_err(|error| format!("not JSON: {error}"))?;
        Ok(value::from_json(&json, None))
    });
    module.set_native_fn("to_json", to_json);
    module.set_native_fn("to_json", |map: Map| to_json(map.into()));
    module.set_native_fn("to_json_pretty", |given: Dynamic| {
        Ok(format!("{:#}", value::to_json(&given)?))
    });
    module.set_native_fn("text_of", text_of);

    module.set_native_fn("now", || {
        let since = SystemTime::now().duration_since(UNIX_EPOCH);
        Ok(i64::try_from(since.unwrap_or_default().as_millis()).unwrap_or(i64::MAX))
    });
    module.set_native_fn("format_time", |millis: i64| {
        let since = u64::try_from(millis).ok().filter(|at| *at < END_OF_TIME);
        let since = since.ok_or("expected milliseconds since 1970, before the year 10000")?;
        let time = UNIX_EPOCH + Duration::from_millis(since);
        Ok(humantime::format_rfc3339_seconds(time).to_string())
    });

    // Rhai's loop over a blob gives `u8`s, for which the `small-engine` feature has no functions.
    module.set_iter(TypeId::of::<Blob>(), |blob| {
        let bytes = blob.try_cast::<Blob>().unwrap_or_default();
        Box::new(bytes.into_iter().map(|byte| i64::from(byte).into()))
    });

    module.set_native_fn("sleep", |_: i64| no_sleep());
    module.set_native_fn("sleep", |_: f64| no_sleep());
}

fn no_sleep() -> Fallible<()> {
    Err("scripts cannot `sleep`".into())
}

fn to_json(given: Dynamic) -> Fallible<String> {
    Ok(value::to_json(&given)?.to_string())
}

fn text_of(given: Dynamic) -> Fallible<String> {
    let text = match value::to_json(&given)? {
        message @ Value::Object(_) => {
            serde_json::from_value(message).map(|message: Message| message.text().into_owned())
        }
        other => serde_json::from_value(other).map(|content: Content| content.text().into_owned()),
    };
    text.map_err(|_| "`text_of` takes a message, a text or a list of parts".into())
}
