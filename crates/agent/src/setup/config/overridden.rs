//! Which of one file's settings are not those in effect.

use serde_json::{Map, Value};

use super::{Config, layer::APPENDED_LISTS};

impl Config {
    /// The keys of `[ext.NAME]`, with dots, to which another layer gives a value other than that in
    /// `own`. A list that it only adds to is not one of them, and nor is `enabled`.
    pub fn overridden(&self, name: &str, own: &Map<String, Value>) -> Vec<String> {
        let effective = self.merged.table_of(name);
        let mut keys = effective.map_or_else(Vec::new, |table| differing(table, own));
        keys.retain(|key| key != "enabled");
        keys
    }
}

fn differing(effective: &Map<String, Value>, own: &Map<String, Value>) -> Vec<String> {
    let mut keys = Vec::new();
    for (key, value) in effective {
        match (value, own.get(key)) {
            (Value::Object(effective), Some(Value::Object(own))) => {
                let inner = differing(effective, own).into_iter();
                keys.extend(inner.map(|inner| format!("{key}.{inner}")));
            }
            (Value::Array(_), _) if APPENDED_LISTS.contains(&key.as_str()) => {}
            (value, own) if Some(value) == own => {}
            _ => keys.push(key.clone()),
        }
    }
    keys
}
