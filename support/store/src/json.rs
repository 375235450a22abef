//! The JSON that a store keeps. Whatever `encode` accepts, `decode` reads back.

use serde::{
    Serialize,
    de::{DeserializeOwned, Error as _},
};
use serde_json::{Deserializer, Error};
use tenon_core::journal::Record;

/// `serde_json` writes any depth but reads only 128 levels, so arguments that just fit would be
/// unreadable inside an entry, and their session with them.
const MAX_DEPTH: usize = 512;

const REMEDY: &str = "restore a backup, or delete that session";

/// For SQL's `LIKE`: the records that begin a run.
pub(crate) const RUN_START: &str = r#"{"type":"run_start",%"#;

/// An SQL condition on `entries`: those that may hold what a person or the model said.
pub(crate) const IS_SAID: &str = r#"(record LIKE '{"type":"message",%' OR record LIKE '{"type":"step",%'
    OR record LIKE '{"type":"fork",%' OR record LIKE '{"type":"run_end",%')"#;

/// For a `LIKE` that ignores the case of ASCII letters: at least all JSON with `word` in a text.
pub(crate) fn mentioning(word: &str) -> String {
    let pattern = word.chars().map(|c| match c {
        // JSON escapes these.
        '"' | '\\' | '\0'..='\x1f' => '%',
        _ if !c.is_ascii() && (c.is_lowercase() || c.is_uppercase()) => '_',
        _ => c,
    });
    format!("%{}%", String::from_iter(pattern))
}

pub(crate) fn encode(value: &impl Serialize) -> Result<String, Error> {
    let json = serde_json::to_string(value)?;
    check_depth(&json)?;
    Ok(json)
}

pub(crate) fn decode<T: DeserializeOwned>(json: &str) -> Result<T, Error> {
    serde_json::from_str(json).or_else(|_| {
        check_depth(json)?;
        let mut parser = Deserializer::from_str(json);
        parser.disable_recursion_limit();
        let value = T::deserialize(&mut parser)?;
        parser.end().map(|()| value)
    })
}

/// serde buffers a whole object before it looks at its tag, so the commonest records are decoded by
/// their type directly.
pub(crate) fn decode_record(json: &str) -> Result<Record, Error> {
    let tagged = json.strip_prefix(r#"{"type":""#);
    match tagged.and_then(|rest| rest.split_once('"')) {
        Some(("hook", _)) => decode(json).map(Record::Hook),
        Some(("usage", _)) => decode(json).map(Record::Usage),
        Some(("run_start", _)) => decode(json).map(Record::RunStart),
        Some(("run_end", _)) => decode(json).map(Record::RunEnd),
        _ => decode(json),
    }
}

/// `what` is an entry or mail of `session`.
pub(crate) fn unreadable(what: &str, session: &str, error: &Error) -> String {
    let why = tenon_text::one_line(&error.to_string(), 120);
    format!("{what} of session `{session}` is damaged ({why}); {REMEDY}")
}

pub(crate) fn missing(position: u64, session: &str) -> String {
    format!("entry {position} of session `{session}` is missing; {REMEDY}")
}

pub(crate) fn unwritable(session: &str, error: &Error) -> String {
    format!("session `{session}` has a value that cannot be kept as JSON: {error}")
}

fn check_depth(json: &str) -> Result<(), Error> {
    // Counting is much faster than following strings, and settles nearly every case.
    if json.bytes().filter(|b| matches!(b, b'[' | b'{')).count() <= MAX_DEPTH {
        return Ok(());
    }
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            let why = format_args!("it is nested more than {MAX_DEPTH} levels deep");
            return Err(Error::custom(why));
        }
    }
    Ok(())
}
