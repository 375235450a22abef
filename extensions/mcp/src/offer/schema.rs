//! A tool's schema, in the shape that model providers take. The server still checks the original.

use serde_json::{Map, Value, json};

use super::names;

type Object = Map<String, Value>;

const TYPES: &str = "object array string number integer boolean null";
const HOLD_SCHEMAS: &str = "items prefixItems additionalProperties anyOf oneOf allOf not if then \
    else contains";
const HOLD_NAMED_SCHEMAS: &str = "properties patternProperties $defs definitions";
/// Bounds the work on references that go round in circles or fan out.
const MAX_BRANCHES: usize = 500;
const MAX_DEPTH: usize = 16;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct AdaptedSchema {
    pub schema: Value,
    /// The renamed arguments: the name that the model sees, and the server's.
    renamed: Vec<(String, String)>,
}

impl AdaptedSchema {
    pub fn new(schema: &Value) -> Result<Self, String> {
        let original = match schema {
            Value::Null => Object::new(),
            Value::Object(schema) => schema.clone(),
            _ => return Err("its schema is not an object".into()),
        };
        let is_object = |kind: &Value| listed(kind).contains(&json!("object"));
        if !original.get("type").is_none_or(is_object) {
            return Err("its arguments are not an object".into());
        }
        let mut root = flattened(original, schema, 0, &mut { MAX_BRANCHES });
        root.retain(|key, _| !["not", "enum", "const"].contains(&key.as_str()));
        root.insert("type".into(), "object".into());
        if !root.get("properties").is_some_and(Value::is_object) {
            root.insert("properties".into(), json!({}));
        }
        let mut schema = Value::Object(root);
        let renamed = rename_arguments(&mut schema);
        let whole = schema.clone();
        repair(&mut schema, &whole)?;
        Ok(Self { schema, renamed })
    }

    /// The model's arguments, under the server's names.
    pub fn arguments(&self, mut args: Value) -> Value {
        for (shown, real) in &self.renamed {
            if let Some(value) = args.as_object_mut().and_then(|a| a.shift_remove(shown)) {
                args[real] = value;
            }
        }
        args
    }
}

fn listed(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn required(schema: &Object) -> Vec<Value> {
    let names = schema.get("required").and_then(Value::as_array);
    names.cloned().unwrap_or_default()
}

fn target<'a>(reference: &Value, whole: &'a Value) -> Option<&'a Value> {
    whole.pointer(reference.as_str()?.strip_prefix('#')?)
}

/// Folds `$ref`, `allOf`, `anyOf` and `oneOf` into one object that takes all that they did.
fn flattened(mut schema: Object, whole: &Value, depth: usize, budget: &mut usize) -> Object {
    let mut needed = required(&schema);
    for key in ["$ref", "allOf", "anyOf", "oneOf"] {
        let branches = match schema.shift_remove(key) {
            Some(Value::Array(branches)) => branches,
            Some(reference) => target(&reference, whole).into_iter().cloned().collect(),
            None => continue,
        };
        let mut choices = Vec::new();
        for branch in branches {
            let Value::Object(branch) = branch else {
                continue;
            };
            if depth < MAX_DEPTH && *budget > 0 {
                *budget -= 1;
                let branch = flattened(branch, whole, depth + 1, budget);
                choices.push(required(&branch));
                add_properties(&mut schema, branch);
            }
        }
        let is_choice = matches!(key, "anyOf" | "oneOf");
        let is_needed = |name: &Value| !is_choice || choices.iter().all(|c| c.contains(name));
        if !choices.iter().flatten().all(is_needed) {
            describe_choices(&mut schema, &choices);
        }
        for name in choices.iter().flatten().filter(|name| is_needed(name)) {
            if !needed.contains(name) {
                needed.push(name.clone());
            }
        }
    }
    if !needed.is_empty() {
        schema.insert("required".into(), needed.into());
    }
    schema
}

fn add_properties(schema: &mut Object, mut branch: Object) {
    let all = schema.entry("properties").or_insert(json!({}));
    let (Some(Value::Object(more)), Some(all)) = (branch.remove("properties"), all.as_object_mut())
    else {
        return;
    };
    for (name, property) in more {
        match all.get_mut(&name) {
            Some(known) if *known == property => {}
            Some(known) => match known.get_mut("anyOf").and_then(Value::as_array_mut) {
                Some(either) => either.push(property),
                None => *known = json!({ "anyOf": [known.take(), property] }),
            },
            None => _ = all.insert(name, property),
        }
    }
}

fn describe_choices(schema: &mut Object, choices: &[Vec<Value>]) {
    let sets = choices.iter().map(|names| json!(names).to_string());
    let sets = sets.collect::<Vec<_>>().join(" or ");
    let said = schema.get("description").and_then(Value::as_str);
    let text = format!("{} Give the arguments {sets}.", said.unwrap_or_default());
    schema.insert("description".into(), text.trim_start().into());
}

/// Anthropic's API refuses a request if any tool has an argument such as `$filter`.
fn rename_arguments(schema: &mut Value) -> Vec<(String, String)> {
    let Some(properties) = schema["properties"].as_object_mut() else {
        return Vec::new();
    };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let is_fine = |name: &str| (1..=64).contains(&name.len()) && name.chars().all(is_plain);
    let real: Vec<_> = properties.keys().map(String::as_str).collect();
    let pairs = names::under("", &real).into_iter().zip(real);
    let odd = pairs.filter(|(_, real)| !is_fine(real));
    let renamed: Vec<_> = odd.map(|(shown, real)| (shown, real.to_owned())).collect();
    for (shown, real) in &renamed {
        let mut property = properties.shift_remove(real).unwrap_or_default();
        if let Some(property) = property.as_object_mut() {
            property.entry("title").or_insert(real.as_str().into());
        }
        properties.insert(shown.clone(), property);
    }
    let needed = schema.get_mut("required").and_then(Value::as_array_mut);
    for name in needed.into_iter().flatten() {
        if let Some((shown, _)) = renamed.iter().find(|(_, real)| name == real) {
            *name = shown.as_str().into();
        }
    }
    renamed
}

fn repair(schema: &mut Value, whole: &Value) -> Result<(), String> {
    let schema = match schema {
        Value::Object(schema) => schema,
        Value::Array(all) => return all.iter_mut().try_for_each(|one| repair(one, whole)),
        _ => return Ok(()),
    };
    schema.retain(|key, value| match (key.as_str(), &*value) {
        ("required", value) => value.is_array(),
        // Nothing is fetched, so a reference that leads elsewhere, or nowhere, allows any value.
        ("$ref", Value::String(to)) if to.starts_with('#') => {
            !to.starts_with("#/") || to.contains('%') || target(value, whole).is_some()
        }
        ("$ref", _) => false,
        ("default" | "const", _) => true,
        (_, value) => !value.is_null(),
    });
    let kinds = schema.get("type").map(listed).unwrap_or_default();
    let is_known = |kind: &&Value| TYPES.split(' ').any(|known| *kind == known);
    if let Some(kind) = kinds.iter().find(|kind| !is_known(kind)) {
        return Err(format!("its schema has the unknown type {kind}"));
    }
    if kinds.contains(&json!("array")) {
        schema.entry("items").or_insert(json!({}));
    }
    for (key, value) in schema {
        if HOLD_SCHEMAS.split(' ').any(|holder| holder == key) {
            repair(value, whole)?;
        } else if HOLD_NAMED_SCHEMAS.split(' ').any(|holder| holder == key) {
            let mut named = value.as_object_mut().into_iter().flatten();
            named.try_for_each(|(_, schema)| repair(schema, whole))?;
        }
    }
    Ok(())
}
