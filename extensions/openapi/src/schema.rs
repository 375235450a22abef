//! A document's schemas as plain JSON Schema: with no `$ref`, bounded, and valid whatever they were.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use crate::{
    budget::{SizeBudget, size_of_text, size_of_value},
    documents::Documents,
};

/// The depths that are tried in turn, until a schema fits `MAX_NODES` and `MAX_VALUES`. A part that
/// is cut off accepts any value of its type.
const DEPTHS: [usize; 7] = [16, 8, 5, 3, 2, 1, 0];
const MAX_NODES: usize = 1000;
/// One node can hold many, as an `enum` does.
const MAX_VALUES: usize = 20_000;
const MAX_DESCRIPTION_LENGTH: usize = 600;
const TYPES: [&str; 7] = [
    "string", "number", "integer", "boolean", "array", "object", "null",
];
const COUNTS: [&str; 6] = [
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
];

type Schema = Map<String, Value>;

/// Converts the schemas of one API.
pub(crate) struct Schemas<'a> {
    pub documents: &'a Documents,
    pub budget: SizeBudget,
    /// Converted schemas that are only a `$ref`, which many operations may share. Most are used
    /// once, so each is cached from its second use.
    known: HashMap<String, Option<Value>>,
}

impl<'a> Schemas<'a> {
    pub fn new(documents: &'a Documents) -> Self {
        Self {
            documents,
            budget: SizeBudget::default(),
            known: HashMap::new(),
        }
    }

    /// Once the budget is spent, it gives a schema that takes anything.
    pub fn convert(&mut self, from: &Value, problems: &mut Vec<String>) -> Schema {
        if self.budget.check().is_err() {
            return Schema::new();
        }
        let is_bare = from.as_object().is_some_and(|keys| keys.len() == 1);
        let reference = from["$ref"].as_str().filter(|_| is_bare);
        let known = reference.and_then(|reference| self.known.get(reference)?.clone());
        let schema = known.unwrap_or_else(|| {
            let earlier = problems.len();
            let schema = Value::from(self.deepest_fitting(from, problems));
            // One with a problem is converted again, so that each of its operations is named.
            if let Some(reference) = reference.filter(|_| problems.len() == earlier) {
                let entry = self.known.entry(reference.to_owned());
                entry
                    .and_modify(|kept| *kept = Some(schema.clone()))
                    .or_default();
            }
            schema
        });
        let fits = self.budget.spend(size_of_value(&schema));
        match schema {
            Value::Object(schema) if fits => schema,
            _ => Schema::new(),
        }
    }

    fn deepest_fitting(&mut self, from: &Value, problems: &mut Vec<String>) -> Schema {
        let fitting = DEPTHS.into_iter().find_map(|depth| {
            let mut walk = Walk {
                documents: self.documents,
                problems,
                open_references: Vec::new(),
                nodes: 0,
                values: 0,
            };
            let schema = walk.convert(from, depth);
            self.budget.spend(walk.values);
            schema
        });
        fitting.unwrap_or_default()
    }
}

/// Whether the converted `schema` takes a file.
pub(crate) fn is_file(schema: &Value) -> bool {
    schema["anyOf"][1]["properties"]["base64"]["contentEncoding"] == "base64"
}

pub(crate) fn file() -> Schema {
    let text = json!({ "type": "string" });
    let base64 = json!({ "type": "string", "contentEncoding": "base64" });
    let whole = json!({ "filename": text, "content_type": text, "text": text, "base64": base64 });
    Schema::from_iter([
        (
            "description".into(),
            "A file: its text, or an object with `text` or `base64`.".into(),
        ),
        (
            "anyOf".into(),
            json!([text, { "type": "object", "properties": whole, "additionalProperties": false }]),
        ),
    ])
}

pub(crate) fn describe(schema: &mut Schema, text: &Value) {
    if let Some(text) = text.as_str().filter(|text| !text.trim().is_empty()) {
        let text = tenon_text::one_line(text, MAX_DESCRIPTION_LENGTH);
        schema.insert("description".into(), text.into());
    }
}

struct Walk<'a, 'p> {
    documents: &'a Documents,
    problems: &'p mut Vec<String>,
    /// The `$ref`s that led here.
    open_references: Vec<&'a str>,
    nodes: usize,
    values: usize,
}

impl<'a> Walk<'a, '_> {
    /// Counts what is read or copied of `from` itself. `None` if there is too much by now.
    fn count(&mut self, from: &Value, depth: usize) -> Option<()> {
        for (key, value) in from.as_object().into_iter().flatten() {
            self.values += match (key.as_str(), value) {
                ("$ref" | "const" | "default" | "enum" | "format" | "pattern" | "type", _) => {
                    size_of_value(value)
                }
                ("required", _) if depth > 0 => size_of_value(value),
                ("properties", Value::Object(all)) if depth > 0 => {
                    all.keys().map(|name| size_of_text(name)).sum()
                }
                _ => 1,
            };
        }
        (self.nodes <= MAX_NODES && self.values <= MAX_VALUES).then_some(())
    }

    /// `None` if it is too large.
    fn convert(&mut self, from: &'a Value, depth: usize) -> Option<Schema> {
        self.nodes += 1;
        self.count(from, depth)?;
        if from["type"] == "file" || from["format"] == "binary" || is_binary_in_3_1(from) {
            return Some(file());
        }
        let mut schema = match from["$ref"].as_str() {
            Some(reference) => self.referenced(reference, depth)?,
            None => Schema::new(),
        };
        for part in list(&from["allOf"]).iter().filter(|_| depth > 0) {
            merge(&mut schema, self.convert(part, depth)?);
        }
        let mut own = constraints(from);
        if depth > 0 {
            self.add_children(&mut own, from, depth - 1)?;
        }
        merge(&mut schema, own);
        describe(
            &mut schema,
            from.get("description").unwrap_or(&from["title"]),
        );
        if let Some(pattern) = from["pattern"].as_str() {
            // Only described, not enforced: documents use regex dialects that a validator would
            // refuse.
            let before = schema
                .get("description")
                .and_then(Value::as_str)
                .unwrap_or_default();
            let text = format!("{before} Pattern: {pattern}");
            schema.insert("description".into(), text.trim_start().into());
        }
        if from["nullable"] == true || from["x-nullable"] == true {
            allow_null(&mut schema);
        }
        if schema
            .get("type")
            .is_some_and(|t| t == "array" || list(t).contains(&"array".into()))
        {
            schema.entry("items").or_insert(json!({}));
        }
        Some(schema)
    }

    fn referenced(&mut self, reference: &'a str, depth: usize) -> Option<Schema> {
        let target = match self.documents.target(reference) {
            Ok(target) => target,
            Err(why) => {
                self.problems.push(why);
                return Some(Schema::new());
            }
        };
        if self.open_references.contains(&reference) || self.open_references.len() > 2 * DEPTHS[0] {
            self.count(target, 0)?;
            let mut cut = constraints(target);
            let name = reference.rsplit('/').next().unwrap_or_default();
            describe(
                &mut cut,
                &format!("Another {name}, of the same shape.").into(),
            );
            return Some(cut);
        }
        self.open_references.push(reference);
        let schema = self.convert(target, depth);
        self.open_references.pop();
        schema
    }

    fn add_children(&mut self, schema: &mut Schema, from: &'a Value, depth: usize) -> Option<()> {
        let is_read_only = |name: &str| {
            let property = &from["properties"][name];
            property["readOnly"] == true
                || self
                    .documents
                    .follow(property)
                    .is_ok_and(|p| p["readOnly"] == true)
        };
        let properties = from["properties"].as_object().into_iter().flatten();
        let (left_out, sent): (Vec<_>, Vec<_>) =
            properties.partition(|(name, _)| is_read_only(name));
        let mut seen: HashSet<_> = left_out.iter().map(|(name, _)| name.as_str()).collect();
        let required = list(&from["required"]).iter().filter_map(Value::as_str);
        let required: Vec<_> = required.filter(|name| seen.insert(name)).collect();
        if !sent.is_empty() {
            let each = sent
                .into_iter()
                .map(|(name, p)| Some((name.clone(), self.convert(p, depth)?.into())));
            schema.insert(
                "properties".into(),
                each.collect::<Option<Schema>>()?.into(),
            );
        }
        if !required.is_empty() {
            schema.insert("required".into(), required.into());
        }
        let others = match &from["additionalProperties"] {
            _ if from.get("patternProperties").is_some() => None,
            Value::Bool(false) => Some(false.into()),
            others @ Value::Object(_) => Some(self.convert(others, depth)?.into()),
            _ => None,
        };
        schema.extend(others.map(|others| ("additionalProperties".into(), others)));
        if from["items"].is_object() && from.get("prefixItems").is_none() {
            schema.insert("items".into(), self.convert(&from["items"], depth)?.into());
        }
        // `oneOf` becomes `anyOf`: without their discriminator, or once cut, several alternatives
        // may fit.
        let alternatives = [&from["oneOf"], &from["anyOf"]]
            .map(list)
            .into_iter()
            .find(|l| !l.is_empty());
        if let Some(alternatives) = alternatives {
            let each = alternatives
                .iter()
                .map(|one| self.convert(one, depth).map(Value::from));
            schema.insert("anyOf".into(), each.collect::<Option<_>>()?);
        }
        Some(())
    }
}

fn is_binary_in_3_1(schema: &Value) -> bool {
    let media = schema["contentMediaType"].as_str();
    let is_text = |media: &str| media.starts_with("text/") || media.ends_with("json");
    media.is_some_and(|media| !is_text(media)) && schema.get("contentEncoding").is_none()
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The keywords that hold no schema, where their values are what JSON Schema allows.
fn constraints(from: &Value) -> Schema {
    let mut schema = Schema::new();
    let has_type =
        |name: &&str| from["type"] == *name || list(&from["type"]).contains(&(*name).into());
    match TYPES.into_iter().filter(has_type).collect::<Vec<_>>()[..] {
        [] => {}
        [one] => _ = schema.insert("type".into(), one.into()),
        ref many => _ = schema.insert("type".into(), many.into()),
    }
    for (key, value) in from.as_object().into_iter().flatten() {
        let valid = match key.as_str() {
            "const" | "default" => Some(value.clone()),
            "enum" => (!list(value).is_empty()).then(|| value.clone()),
            "format" => value.as_str().map(Value::from),
            "uniqueItems" => value.as_bool().map(Value::from),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => number(value),
            "multipleOf" => number(value).filter(|n| n.as_f64().is_some_and(|n| n > 0.0)),
            other if COUNTS.contains(&other) => number(value).filter(Value::is_u64),
            _ => None,
        };
        schema.extend(valid.map(|value| (key.clone(), value)));
    }
    for (bound, exclusive) in [
        ("minimum", "exclusiveMinimum"),
        ("maximum", "exclusiveMaximum"),
    ] {
        if from[exclusive] == true
            && let Some(value) = schema.shift_remove(bound)
        {
            schema.insert(exclusive.into(), value);
        }
    }
    // In YAML, `type: string` with `enum: [1, 2]` means the texts.
    if from["type"] == "string"
        && let Some(Value::Array(values)) = schema.get_mut("enum")
    {
        let scalars = values
            .iter_mut()
            .filter(|value| value.is_number() || value.is_boolean());
        scalars.for_each(|value| *value = value.to_string().into());
    }
    schema
}

/// People put numbers in quotes, too. The longest that a float needs is 24 characters.
fn number(value: &Value) -> Option<Value> {
    match value {
        Value::Number(_) => Some(value.clone()),
        Value::String(text) if text.len() <= 32 => text.trim().parse().ok().map(Value::Number),
        _ => None,
    }
}

/// Providers read one flat object better than an `allOf`.
fn merge(schema: &mut Schema, more: Schema) {
    for (key, value) in more {
        match (key.as_str(), schema.get_mut(&key), value) {
            ("properties", Some(Value::Object(known)), Value::Object(more)) => {
                for (name, property) in more {
                    match (known.get_mut(&name), property) {
                        (Some(Value::Object(known)), Value::Object(more)) => merge(known, more),
                        (_, property) => _ = known.insert(name, property),
                    }
                }
            }
            ("required", Some(Value::Array(known)), Value::Array(mut more)) => {
                let seen: HashSet<_> = known.iter().map(Value::as_str).collect();
                more.retain(|name| !seen.contains(&name.as_str()));
                known.extend(more);
            }
            (.., value) => _ = schema.insert(key, value),
        }
    }
}

fn allow_null(schema: &mut Schema) {
    if let Some(one @ Value::String(_)) = schema.get_mut("type") {
        *one = json!([one.take()]);
    }
    let nulls = [
        ("type", json!("null")),
        ("enum", Value::Null),
        ("anyOf", json!({ "type": "null" })),
    ];
    for (key, null) in nulls {
        if let Some(Value::Array(allowed)) =
            schema.get_mut(key).filter(|a| !list(a).contains(&null))
        {
            allowed.push(null);
        }
    }
}
