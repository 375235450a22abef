//! How two sets of arguments differ.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use tenon_text::one_line;

/// How many characters of a long text are shown before the first one that differs.
const LEAD: usize = 20;

/// One argument that was added, removed or changed.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Change {
    /// Its keys, joined by dots.
    pub path: String,
    /// `None` if it was added.
    pub before: Option<Value>,
    /// `None` if it was removed.
    pub after: Option<Value>,
}

impl Change {
    pub(crate) fn between(before: &Value, after: &Value) -> Vec<Self> {
        let mut changes = Vec::new();
        compare(String::new(), Some(before), Some(after), &mut changes);
        changes
    }

    /// On one line, safe for a terminal.
    pub(crate) fn line(&self) -> String {
        let [before, after] = [&self.before, &self.after]
            .map(|value| value.as_ref().map_or("(none)".into(), Value::to_string));
        let line = format!(
            "{} → {}",
            from_difference(&before, &after),
            from_difference(&after, &before)
        );
        match self.path.as_str() {
            "" => line,
            path => format!("{}: {line}", one_line(path, 60)),
        }
    }
}

fn compare(path: String, before: Option<&Value>, after: Option<&Value>, into: &mut Vec<Change>) {
    if let (Some(Value::Object(before)), Some(Value::Object(after))) = (before, after) {
        let added = after.keys().filter(|key| !before.contains_key(*key));
        for key in before.keys().chain(added) {
            let dot = if path.is_empty() { "" } else { "." };
            compare(
                format!("{path}{dot}{key}"),
                before.get(key),
                after.get(key),
                into,
            );
        }
    } else if before != after {
        into.push(Change {
            path,
            before: before.cloned(),
            after: after.cloned(),
        });
    }
}

/// A one-line excerpt of `text`, around where it starts to differ from `other`.
pub(crate) fn from_difference(text: &str, other: &str) -> String {
    let same = text.chars().zip(other.chars()).take_while(|(a, b)| a == b);
    let skipped = Some(same.count()).filter(|same| *same > 2 * LEAD);
    match skipped.and_then(|same| text.char_indices().nth(same - LEAD)) {
        Some((start, _)) => format!("…{}", one_line(&text[start..], 80)),
        None => one_line(text, 80),
    }
}
