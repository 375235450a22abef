//! Finds the keys of a table that an extension's description names.

use serde_json::Value;
use tenon_kit::bundled::Table;

/// A key inside an extension's table, and its value.
pub(crate) type Entry<'a> = (Vec<String>, &'a Value);

/// The entries that fit `pattern`: names with dots between them, where `*` is any name or index.
pub(crate) fn matching<'a>(table: &'a Table, pattern: &str) -> Vec<Entry<'a>> {
    let mut found: Vec<Entry<'a>> = Vec::new();
    for (depth, part) in pattern.split('.').enumerate() {
        found = match depth {
            0 => table.iter().map(|(k, v)| (vec![k.clone()], v)).collect(),
            _ => found.iter().flat_map(children).collect(),
        };
        found.retain(|(key, _)| part == "*" || key[depth] == part);
    }
    found
}

/// Every text at or under those entries, with its key.
pub(crate) fn texts<'a>(table: &'a Table, pattern: &str) -> Vec<(Vec<String>, &'a str)> {
    let mut texts = Vec::new();
    let mut unvisited = matching(table, pattern);
    unvisited.reverse();
    while let Some(entry) = unvisited.pop() {
        match entry {
            (key, Value::String(text)) => texts.push((key, text.as_str())),
            entry => unvisited.extend(children(&entry).into_iter().rev()),
        }
    }
    texts
}

fn children<'a>((key, value): &Entry<'a>) -> Vec<Entry<'a>> {
    let child = |name: String, value| ([key.as_slice(), &[name]].concat(), value);
    match value {
        Value::Object(table) => table.iter().map(|(k, v)| child(k.clone(), v)).collect(),
        Value::Array(items) => {
            let numbered = items.iter().enumerate();
            numbered.map(|(i, v)| child(i.to_string(), v)).collect()
        }
        _ => Vec::new(),
    }
}

/// The value at a key that [`matching`] or [`texts`] gave.
pub(crate) fn value_mut<'a>(table: &'a mut Table, key: &[String]) -> Option<&'a mut Value> {
    let (first, rest) = key.split_first()?;
    let mut value = table.get_mut(first)?;
    for part in rest {
        value = match value {
            Value::Array(items) => items.get_mut(part.parse::<usize>().ok()?)?,
            other => other.get_mut(part)?,
        };
    }
    Some(value)
}

/// The whole key of `key` in the table of the extension `name`.
pub(crate) fn under_extension<'a>(name: &'a str, key: &'a [impl AsRef<str>]) -> Vec<&'a str> {
    let inside = key.iter().map(AsRef::as_ref);
    ["ext", name].into_iter().chain(inside).collect()
}
