//! Regular expressions. They match in linear time.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use regex::{Match, Regex, RegexBuilder};
use rhai::{Array, Dynamic, Module, NativeCallContext as Context};

use super::strings::check_length;
use crate::{Fallible, call::current};

const MAX_CACHED: usize = 256;
const MAX_COMPILED_SIZE: usize = 4 << 20;
/// A longer text is not searched on the async runtime's thread.
const SHORT_TEXT: usize = 16 << 10;

/// The patterns that a script has used, compiled.
#[derive(Default)]
pub(crate) struct Patterns(Mutex<HashMap<String, Arc<Regex>>>);

pub(super) fn register(module: &mut Module) {
    module.set_native_fn("regex_match", |text: &str, pattern: &str| {
        Ok(compiled(pattern, text)?.is_match(text))
    });
    module.set_native_fn("regex_find", |text: &str, pattern: &str| {
        Ok(found(compiled(pattern, text)?.find(text)))
    });
    module.set_native_fn("regex_find_all", |text: &str, pattern: &str| {
        let regex = compiled(pattern, text)?;
        list(regex.find_iter(text).map(|found| found.as_str()))
    });
    module.set_native_fn("regex_split", |text: &str, pattern: &str| {
        list(compiled(pattern, text)?.split(text))
    });
    module.set_native_fn("regex_captures", |text: &str, pattern: &str| {
        let groups = compiled(pattern, text)?.captures(text);
        let groups = groups.map(|groups| groups.iter().map(found).collect::<Array>());
        Ok(groups.map_or(Dynamic::UNIT, Dynamic::from))
    });
    module.set_native_fn("regex_replace", replace);
    module.set_native_fn("regex_escape", |text: &str| Ok(regex::escape(text)));
}

fn compiled(pattern: &str, text: &str) -> Fallible<Arc<Regex>> {
    let call = current()?;
    let known = call.script.patterns.0.lock().get(pattern).cloned();
    if known.is_none() || text.len() > SHORT_TEXT {
        call.need_thread()?;
    }
    if let Some(regex) = known {
        return Ok(regex);
    }
    let regex = RegexBuilder::new(pattern)
        .size_limit(MAX_COMPILED_SIZE)
        .build();
    let regex = Arc::new(regex.map_err(|error| error.to_string())?);
    let mut kept = call.script.patterns.0.lock();
    if kept.len() >= MAX_CACHED {
        kept.clear();
    }
    kept.insert(pattern.to_owned(), regex.clone());
    Ok(regex)
}

fn found(found: Option<Match>) -> Dynamic {
    found.map_or(Dynamic::UNIT, |found| found.as_str().into())
}

/// Each piece counts as an operation, so that a long search can be stopped.
fn step() -> Fallible<()> {
    if current()?.tick() {
        Ok(())
    } else {
        Err("the search was stopped".into())
    }
}

fn list<'a>(pieces: impl Iterator<Item = &'a str>) -> Fallible<Array> {
    pieces.map(|piece| step().map(|()| piece.into())).collect()
}

fn replace(context: Context, text: &str, pattern: &str, new: &str) -> Fallible<String> {
    let mut replaced = String::new();
    let mut done = 0;
    for groups in compiled(pattern, text)?.captures_iter(text) {
        step()?;
        let whole = groups.get_match();
        replaced.push_str(&text[done..whole.start()]);
        groups.expand(new, &mut replaced);
        check_length(&context, replaced.len())?;
        done = whole.end();
    }
    Ok(replaced + &text[done..])
}
