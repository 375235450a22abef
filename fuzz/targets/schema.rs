//! The input is a JSON Schema, and then the values to check against it.
#![no_main]

// It needs nothing else of its crate, which would be slow to build optimised.
#[allow(unused)]
#[path = "../../crates/core/src/schema/mod.rs"]
mod schema;

use schema::Schema;
use serde_json::{Deserializer, Value};

/// Where the two validators are meant to differ, or each has its own grammar.
const NOT_COMPARED: [&str; 5] = ["format", "content", "dynamic", "recursive", "json-schema"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let values = Deserializer::from_slice(input).into_iter::<Value>();
    let mut values = values.map_while(Result::ok).take(8);
    let Some(written) = values.next() else { return };
    let Ok(schema) = Schema::compile(&written) else {
        return;
    };
    let reference = reference_for(&written);
    for value in values {
        let fits = check(&schema, &value);
        if let Some((fits, reference)) = fits.zip(reference.as_ref()) {
            assert_eq!(fits, reference.is_valid(&value), "{written} on {value}");
        }
    }
});

fn reference_for(schema: &Value) -> Option<jsonschema::Validator> {
    let mut keywords = schema.as_object()?.clone();
    let dialect = keywords.shift_remove("$schema");
    let text = Value::from(keywords).to_string();
    let is_known = |it: Value| it == "http://json-schema.org/draft-07/schema#";
    let is_compared = dialect.is_none_or(is_known)
        && !text.contains("$schema")
        && !NOT_COMPARED.iter().any(|word| text.contains(word));
    is_compared.then(|| jsonschema::validator_for(schema).ok())?
}

/// Whether `value` fits, unless it is too complex to say.
fn check(schema: &Schema, value: &Value) -> Option<bool> {
    let mismatches = schema.mismatches(value, 5);
    if mismatches
        .iter()
        .any(|it| it.message.starts_with("it is too complex"))
    {
        return None;
    }
    assert!(mismatches.len() <= 5);
    for mismatch in mismatches.iter().filter(|it| !it.path.is_empty()) {
        let place = value.pointer(&format!("/{}", mismatch.path));
        assert!(place.is_some(), "{mismatch:?}");
    }
    let mut coerced = value.clone();
    schema.coerce(&mut coerced);
    let fits = mismatches.is_empty();
    assert!(
        !fits || is_same(value, &coerced),
        "{value} became {coerced}"
    );
    Some(fits)
}

/// But for `2.0` having become `2`.
fn is_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => left.as_f64() == right.as_f64(),
        (Value::Array(left), Value::Array(right)) => {
            left.iter().zip(right).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(left), _) => left.iter().all(|(key, it)| is_same(it, &right[key])),
        _ => left == right,
    }
}
