//! The format's own way to describe values, as JSON Schema.

use serde_json::{Map, Value, json};
use tenon_core::ConfigError;

const KINDS: [&str; 6] = ["string", "number", "integer", "boolean", "array", "object"];
const OWN_KEYS: [&str; 10] = [
    "kind",
    "type",
    "name",
    "required",
    "properties",
    "items",
    "example",
    "examples",
    "strict",
    "enum",
];
/// Keys that mean the same in the format and in JSON Schema.
const SHARED_KEYS: [&str; 12] = [
    "description",
    "default",
    "title",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "additionalProperties",
];

/// For an `outputSchema` or a tool's `parameters`, which may also be a bare list of properties.
pub(super) fn of_object(node: &Value) -> Result<Value, ConfigError> {
    let mut schema = match node {
        Value::Array(_) => object(node, None)?,
        _ => convert(node, Some("object"))?,
    };
    if schema["type"] != "object" {
        return Err(wrong("expected an object, with `properties`"));
    }
    // As in the framework, only nested objects refuse unknown properties by default.
    if let (Some(schema), None) = (schema.as_object_mut(), node.get("additionalProperties")) {
        schema.shift_remove("additionalProperties");
    }
    Ok(schema)
}

fn wrong(why: impl Into<String>) -> ConfigError {
    ConfigError::new([""; 0], why)
}

fn convert(node: &Value, usual_kind: Option<&str>) -> Result<Value, ConfigError> {
    let keys = node
        .as_object()
        .ok_or_else(|| wrong("expected keys such as `kind: string`"))?;
    let known = || OWN_KEYS.into_iter().chain(SHARED_KEYS);
    if let Some(key) = keys.keys().find(|key| !known().any(|known| known == *key)) {
        let hint = tenon_text::did_you_mean(key, known());
        return Err(ConfigError::new(
            [key],
            format!("unknown key `{key}`{hint}"),
        ));
    }
    let mut schema = match kind_of(keys)?.or(usual_kind) {
        Some("object") if keys.contains_key("properties") || usual_kind.is_some() => {
            let properties = keys.get("properties").cloned().unwrap_or_else(|| json!({}));
            object(&properties, keys.get("required")).map_err(|e| e.under(["properties"]))?
        }
        Some(kind) => json!({ "type": kind }),
        None => json!({}),
    };
    if let Some(items) = keys.get("items") {
        schema["items"] = convert(items, None).map_err(|error| error.under(["items"]))?;
    }
    match keys.get("enum") {
        Some(Value::Array(values)) if values.is_empty() => {}
        Some(values @ Value::Array(_)) => schema["enum"] = values.clone(),
        Some(_) => return Err(ConfigError::new(["enum"], "expected a list")),
        None => {}
    }
    let example = keys.get("example").map(|example| json!([example]));
    if let Some(examples) = keys.get("examples").cloned().or(example) {
        schema["examples"] = examples;
    }
    for (key, value) in keys
        .iter()
        .filter(|(k, _)| SHARED_KEYS.contains(&k.as_str()))
    {
        schema[key] = value.clone();
    }
    Ok(schema)
}

fn kind_of(keys: &Map<String, Value>) -> Result<Option<&'static str>, ConfigError> {
    let Some(key) = ["kind", "type"].into_iter().find(|k| keys.contains_key(*k)) else {
        let implied = [("properties", "object"), ("items", "array")].into_iter();
        return Ok(implied
            .filter_map(|(key, kind)| keys.get(key).and(Some(kind)))
            .next());
    };
    let kind = keys[key].as_str().unwrap_or_default().to_lowercase();
    let kind = if kind == "float" { "number" } else { &kind };
    let known = KINDS.into_iter().find(|known| *known == kind).map(Some);
    let why = || format!("{} is not one of: {}", keys[key], KINDS.join(", "));
    known.ok_or_else(|| ConfigError::new([key], why()))
}

/// `listed` is the object's own `required`, which may be a list of names as in JSON Schema.
fn object(properties: &Value, listed: Option<&Value>) -> Result<Value, ConfigError> {
    let entries: Vec<(String, Option<&str>, &Value)> = match properties {
        Value::Object(map) => map
            .iter()
            .map(|(k, v)| (k.clone(), Some(&**k), v))
            .collect(),
        Value::Array(list) => list
            .iter()
            .enumerate()
            .map(|(at, node)| (at.to_string(), node["name"].as_str(), node))
            .collect(),
        _ => return Err(wrong("expected properties by name, or a list of them")),
    };
    let listed = listed.and_then(Value::as_array);
    let mut converted = Map::new();
    let mut required = Vec::new();
    for (key, name, node) in entries {
        let name = name.ok_or_else(|| ConfigError::new([&key], "it needs a `name`"))?;
        let schema = convert(node, None).map_err(|error| error.under([&key]))?;
        if converted.insert(name.to_owned(), schema).is_some() {
            return Err(ConfigError::new([&key], format!("`{name}` is there twice")));
        }
        let is_required = match node.get("required").filter(|given| !given.is_array()) {
            None => listed.is_some_and(|names| names.contains(&name.into())),
            Some(given) => flag(given)
                .ok_or_else(|| ConfigError::new([&key, "required"], "expected true or false"))?,
        };
        required.extend(is_required.then_some(name));
    }
    let mut schema = json!({ "type": "object", "properties": converted });
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema["additionalProperties"] = false.into();
    Ok(schema)
}

/// The framework's YAML is 1.1, where `yes` is true.
pub(super) fn flag(value: &Value) -> Option<bool> {
    match value.as_str().map(str::to_lowercase).as_deref() {
        Some("true" | "yes" | "on") => Some(true),
        Some("false" | "no" | "off") => Some(false),
        _ => value.as_bool(),
    }
}
