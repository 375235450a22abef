//! JSON to Rhai's values, and back.

use rhai::{Array, Dynamic, Map};
use serde_json::{Number, Value};

use crate::{Fallible, record::Record, shape::Shape};

/// How deeply values may be nested.
pub(crate) const MAX_DEPTH: usize = 256;

/// An object becomes a [`Record`] if `shape` lists all of its fields, and otherwise a plain map.
pub(crate) fn from_json(value: &Value, shape: Option<&Shape>) -> Dynamic {
    match value {
        Value::Null => Dynamic::UNIT,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => whole.into(),
            None => number.as_f64().map_or(Dynamic::UNIT, Dynamic::from),
        },
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => {
            let shape = shape.and_then(Shape::items);
            let items: Array = items.iter().map(|item| from_json(item, shape)).collect();
            items.into()
        }
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, field)| {
                let shape = shape.and_then(|shape| shape.field(key));
                (key.into(), from_json(field, shape))
            });
            let fields: Map = fields.collect();
            match shape.filter(|shape| shape.is_closed()) {
                Some(shape) => Dynamic::from(Record::new(fields, shape.clone())),
                None => fields.into(),
            }
        }
    }
}

pub(crate) fn to_json(value: &Dynamic) -> Fallible<Value> {
    convert(value, 0)
}

/// A string as it is, and anything else as JSON, or as Rhai prints it.
pub(crate) fn to_text(value: &Dynamic) -> String {
    match to_json(value) {
        Ok(Value::String(text)) => text,
        Ok(json) => json.to_string(),
        Err(_) => value.to_string(),
    }
}

fn convert(value: &Dynamic, depth: usize) -> Fallible<Value> {
    let object = |map: &Map| {
        let field = |(key, field): (&_, _)| Ok((format!("{key}"), convert(field, depth + 1)?));
        let fields = map.iter().map(field).collect::<Fallible<_>>();
        fields.map(Value::Object)
    };
    if depth > MAX_DEPTH {
        Err(format!("over the depth limit: a value is nested more than {MAX_DEPTH} deep").into())
    } else if value.is_unit() {
        Ok(Value::Null)
    } else if let Ok(text) = value.as_immutable_string_ref() {
        Ok(text.as_str().into())
    } else if let Ok(map) = value.as_map_ref() {
        object(&map)
    } else if let Ok(flag) = value.as_bool() {
        Ok(flag.into())
    } else if let Ok(whole) = value.as_int() {
        Ok(whole.into())
    } else if let Ok(real) = value.as_float() {
        let number = Number::from_f64(real).map(Value::Number);
        number.ok_or_else(|| format!("JSON has no number {real}").into())
    } else if let Ok(character) = value.as_char() {
        Ok(character.to_string().into())
    } else if let Ok(items) = value.as_array_ref() {
        items.iter().map(|item| convert(item, depth + 1)).collect()
    } else if let Some(record) = value.read_lock::<Record>() {
        object(record.fields())
    } else {
        Err(format!(
            "a value of the type `{}` has no JSON form",
            value.type_name()
        )
        .into())
    }
}
