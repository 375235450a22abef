//! Finds what a `$ref` names within its own document. Nothing is ever fetched.

use std::{collections::HashMap, ptr, sync::LazyLock};

use serde_json::{Value, json};

use super::Draft;

/// Stands for a draft's meta-schema, which a tool names when an argument is itself a schema.
static ANY_SCHEMA: LazyLock<Value> = LazyLock::new(|| json!({ "type": ["boolean", "object"] }));

#[derive(Default)]
pub(super) struct References<'a> {
    /// Subschemas by their `$id`, and by that with `#` and their anchor.
    named: HashMap<String, &'a Value>,
    /// The `$id` that each subschema is under, unless there is none.
    bases: HashMap<*const Value, String>,
}

impl<'a> References<'a> {
    pub fn new(root: &'a Value, draft: Draft) -> Self {
        let mut found = Self::default();
        found.named.insert(String::new(), root);
        let id_keyword = if draft == Draft::V4 { "id" } else { "$id" };
        let mut unvisited = vec![(root, String::new())];
        while let Some((schema, mut base)) = unvisited.pop() {
            if let Some(id) = schema[id_keyword].as_str() {
                let id = join(&base, id.trim_end_matches('#'));
                base = id.split('#').next().unwrap_or_default().to_owned();
                found.named.insert(id, schema);
            }
            for keyword in ["$anchor", "$dynamicAnchor"] {
                let anchor = schema[keyword].as_str();
                found
                    .named
                    .extend(anchor.map(|name| (format!("{base}#{name}"), schema)));
            }
            unvisited.extend(
                subschemas(schema)
                    .into_iter()
                    .map(|inner| (inner, base.clone())),
            );
            if !base.is_empty() {
                found.bases.insert(schema, base);
            }
        }
        found
    }

    /// What `reference`, which stands in the subschema `from`, names.
    pub fn resolve(&self, from: &Value, reference: &str) -> Option<&'a Value> {
        let base = self.bases.get(&ptr::from_ref(from));
        let target = join(base.map_or("", String::as_str), reference);
        let (document, fragment) = target.split_once('#').unwrap_or((&target, ""));
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return self.named.get(&target).copied();
        }
        match self.named.get(document) {
            Some(document) => document.pointer(&percent_decoded(fragment)?),
            None if document.contains("://json-schema.org/") && fragment.is_empty() => {
                Some(&ANY_SCHEMA)
            }
            None => None,
        }
    }
}

fn subschemas(schema: &Value) -> Vec<&Value> {
    let mut found = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("const" | "enum" | "default" | "examples", _) => {}
            (
                "properties" | "patternProperties" | "dependencies" | "dependentSchemas" | "$defs"
                | "definitions",
                Value::Object(by_name),
            ) => found.extend(by_name.values()),
            (_, Value::Array(list)) => found.extend(list),
            _ => found.push(value),
        }
    }
    found.retain(|value| value.is_object());
    found
}

/// Resolves `reference` against the URI `base`.
fn join(base: &str, reference: &str) -> String {
    let first_segment = reference.split(['/', '#']).next().unwrap_or_default();
    if first_segment.contains(':') {
        return reference.to_owned();
    }
    if reference.is_empty() || reference.starts_with('#') {
        return format!("{base}{reference}");
    }
    let mut segments: Vec<_> = base.split('/').collect();
    let origin = if base.contains("://") { 3 } else { 0 };
    let kept = if reference.starts_with('/') {
        origin
    } else {
        segments.len() - 1
    };
    segments.truncate(kept.max(origin));
    let (path, fragment) = reference.split_at(reference.find('#').unwrap_or(reference.len()));
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => segments.truncate(segments.len().saturating_sub(1).max(origin)),
            _ => segments.push(segment),
        }
    }
    segments.join("/") + fragment
}

fn percent_decoded(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (hex, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}
