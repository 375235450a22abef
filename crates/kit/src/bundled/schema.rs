//! The schema of the settings of an extension that has no Rust type for them.

use serde_json::{Map, Value, json};

/// A contribution: the JSON Schema of an extension's table, from which the console makes a form.
#[derive(Debug)]
pub struct SettingsSchema(pub Value);

impl SettingsSchema {
    /// For tables with the keys and types of `example`. It has none of the values, which may be secret.
    pub fn like(example: &Value) -> Self {
        Self(match example {
            Value::Null => json!({}),
            Value::Bool(_) => json!({ "type": "boolean" }),
            Value::Number(_) => json!({ "type": "number" }),
            Value::String(_) => json!({ "type": "string" }),
            Value::Array(items) => {
                let item = Self::like(items.first().unwrap_or(&"".into()));
                json!({ "type": "array", "items": item.0 })
            }
            Value::Object(fields) => {
                let fields = fields.iter();
                let fields = fields.map(|(key, value)| (key.clone(), Self::like(value).0));
                json!({ "type": "object", "properties": Map::from_iter(fields) })
            }
        })
    }
}
