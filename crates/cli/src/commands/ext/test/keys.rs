//! Finds misspelt keys. An event ignores those, so a case with one would test something else.

use serde_json::Value;
use tenon_agent::ConfigError;

/// Refuses a key, at any depth, that `schema` does not list. If it lists none for a table, any key
/// is allowed there.
pub fn check_keys(value: &Value, schema: &Value) -> Result<(), ConfigError> {
    check(value, &subschemas(schema, schema, 0), schema)
}

fn check(value: &Value, schemas: &[&Value], root: &Value) -> Result<(), ConfigError> {
    let inside = |pointer: &dyn Fn(&Value) -> Option<&Value>| -> Vec<&Value> {
        let each = schemas.iter().filter_map(|schema| pointer(schema));
        each.flat_map(|schema| subschemas(schema, root, 0))
            .collect()
    };
    if let Value::Array(items) = value {
        let schemas = inside(&|schema| schema.get("items"));
        let mut items = items.iter().enumerate();
        return items
            .try_for_each(|(n, item)| check(item, &schemas, root).map_err(|e| e.under([n])));
    }
    let listed = schemas.iter().filter_map(|s| s["properties"].as_object());
    let known: Vec<_> = listed.flat_map(|keys| keys.keys()).collect();
    let takes_others = |s: &&Value| s.get("additionalProperties").is_some_and(|s| *s != false);
    let allows_any_key = known.is_empty() || schemas.iter().any(takes_others);
    for (key, value) in value.as_object().into_iter().flatten() {
        if !allows_any_key && !known.contains(&key) {
            let hint = tenon_text::did_you_mean(key, known.iter().map(|key| key.as_str()));
            return Err(ConfigError::new(
                [key],
                format!("unknown key `{key}`{hint}"),
            ));
        }
        let schemas = inside(&|schema| schema["properties"].get(key));
        check(value, &schemas, root).map_err(|error| error.under([key]))?;
    }
    Ok(())
}

/// The schema, and all that it refers to or combines.
fn subschemas<'a>(schema: &'a Value, root: &'a Value, depth: usize) -> Vec<&'a Value> {
    const MAX_DEPTH: usize = 6;
    let referred = schema["$ref"].as_str();
    let referred = referred.and_then(|to| root.pointer(to.strip_prefix('#')?));
    let lists = ["anyOf", "oneOf", "allOf"].map(|key| schema[key].as_array());
    let others = lists.into_iter().flatten().flatten().chain(referred);
    let others = others.filter(|_| depth < MAX_DEPTH);
    let others = others.flat_map(|other| subschemas(other, root, depth + 1));
    [schema].into_iter().chain(others).collect()
}
