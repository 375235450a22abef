//! Structured output takes only a part of JSON Schema, and refuses the rest.

use serde_json::Value;

use crate::wire::{Fields, list, string};

const FORMATS: [&str; 10] = [
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "uri",
    "ipv4",
    "ipv6",
    "uuid",
];
const MAX_OPTIONAL: usize = 24;
const MAX_UNIONS: usize = 16;

/// Bounds on writing out references. A recursive schema, which the API refuses, exceeds them.
const MAX_DEPTH: usize = 32;
const MAX_NODES: usize = 2000;

/// `schema` as the API can enforce it, with its other constraints moved into descriptions. None if
/// that would forbid answers of a shape that `schema` asks for, such as a map or a tree.
pub(super) fn enforceable(schema: &Value) -> Option<Value> {
    let mut rewriter = Rewriter {
        root: schema,
        nodes: 0,
        optional: 0,
        unions: 0,
    };
    let rewritten = Value::from(rewriter.node(schema, 0)?);
    let fits = rewriter.optional <= MAX_OPTIONAL && rewriter.unions <= MAX_UNIONS;
    (fits && rewritten["type"] == "object").then_some(rewritten)
}

struct Rewriter<'a> {
    root: &'a Value,
    nodes: usize,
    optional: usize,
    unions: usize,
}

impl Rewriter<'_> {
    fn node(&mut self, schema: &Value, depth: usize) -> Option<Fields> {
        self.nodes += 1;
        if depth > MAX_DEPTH || self.nodes > MAX_NODES {
            return None;
        }
        let mut kept = match schema.get("$ref") {
            Some(target) => self.node(
                self.root.pointer(string(target).strip_prefix('#')?)?,
                depth + 1,
            )?,
            None => Fields::new(),
        };
        let mut moved = Fields::new();
        for (key, value) in schema.as_object()? {
            match self.keyword(key, value, depth + 1)? {
                Keyword::Keep(key, _) if key != "description" && kept.contains_key(key) => {
                    return None;
                }
                Keyword::Keep(key, value) => drop(kept.insert(key.into(), value)),
                Keyword::Describe => drop(moved.insert(key.clone(), value.clone())),
                Keyword::Drop => {}
            }
        }
        if !moved.is_empty() {
            let description = kept.get("description").map_or("", string);
            let description = format!("{description} {}", Value::from(moved));
            kept.insert("description".into(), description.trim_start().into());
        }
        let is = |name: &str| {
            schema["type"] == name || list(&schema["type"]).iter().any(|one| one == name)
        };
        if is("object") {
            let is_closed = schema["additionalProperties"] == false;
            let has_fields = schema["properties"]
                .as_object()
                .is_some_and(|fields| !fields.is_empty());
            if kept.contains_key("anyOf") || !(has_fields || is_closed) {
                return None;
            }
            let required = list(&schema["required"]).len();
            self.optional += schema["properties"]
                .as_object()
                .map_or(0, Fields::len)
                .saturating_sub(required);
            kept.insert("additionalProperties".into(), false.into());
        }
        self.unions += usize::from(schema["type"].is_array());
        let has_shape = ["type", "anyOf", "enum", "const"]
            .iter()
            .any(|&key| kept.contains_key(key));
        (has_shape && (!is("array") || kept.contains_key("items"))).then_some(kept)
    }

    fn keyword<'k>(&mut self, key: &'k str, value: &Value, depth: usize) -> Option<Keyword<'k>> {
        let is_scalar = |value: &Value| !value.is_object() && !value.is_array();
        let kept = match key {
            "$schema" | "$id" | "$comment" | "$ref" | "$defs" | "definitions" | "title" => {
                return Some(Keyword::Drop);
            }
            "additionalProperties" => return (*value == false).then_some(Keyword::Drop),
            "allOf" | "prefixItems" | "patternProperties" => return None,
            "anyOf" | "oneOf" => {
                self.unions += 1;
                let choices = value
                    .as_array()?
                    .iter()
                    .map(|choice| self.node(choice, depth));
                return Some(Keyword::Keep("anyOf", choices.collect::<Option<_>>()?));
            }
            "properties" => {
                let fields = value.as_object()?.iter();
                let fields = fields
                    .map(|(name, field)| Some((name.clone(), self.node(field, depth)?.into())));
                fields.collect::<Option<Fields>>()?.into()
            }
            "items" => self.node(value, depth)?.into(),
            "enum" => list(value).iter().all(is_scalar).then(|| value.clone())?,
            "const" => is_scalar(value).then(|| value.clone())?,
            "type" | "required" | "description" => value.clone(),
            "format" if FORMATS.contains(&string(value)) => value.clone(),
            "minItems" if *value == 0 || *value == 1 => value.clone(),
            _ => return Some(Keyword::Describe),
        };
        Some(Keyword::Keep(key, kept))
    }
}

enum Keyword<'a> {
    Keep(&'a str, Value),
    Describe,
    Drop,
}
