//! Reading front matter that is not valid YAML, a field at a time, so that one mistake spoils
//! only its own field.

use serde_json::{Map, Value};

use crate::fields::{self, Aliases};

/// Bounds the work that a large file can cause.
const MAX_FIELDS: usize = 1_000;

pub(crate) fn fields(matter: &str) -> Map<String, Value> {
    let mut fields = Map::new();
    let mut lines = matter.lines().peekable();
    for _ in 0..MAX_FIELDS {
        let Some((key, first)) = lines.find_map(field) else {
            break;
        };
        let more = std::iter::from_fn(|| lines.next_if(|line| field(line).is_none()));
        fields.insert(key.to_owned(), value(first, &more.collect::<Vec<_>>()));
    }
    fields
}

/// Whether `line` starts a field or continues one. Unclosed front matter ends at the first line
/// that does neither.
pub(crate) fn belongs_to_a_field(line: &str) -> bool {
    let continues = line.starts_with([' ', '\t']) || line.starts_with("- ");
    field(line).is_some() || (continues && !line.trim().is_empty())
}

/// The key and the rest of a line that starts a field.
fn field(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once([':', '：'])?;
    let key = unquoted(key.trim_end());
    let is_key = key.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && key
            .chars()
            .all(|c| c.is_alphanumeric() || "_-. ".contains(c));
    (is_key && !rest.starts_with("//")).then(|| (key, rest.trim()))
}

fn value(first: &str, more: &[&str]) -> Value {
    let mut alone = format!("value: {first}\n");
    for line in more {
        let text = line.trim_start_matches([' ', '\t']);
        let indent = line[..line.len() - text.len()].replace('\t', "  ");
        alone.extend([&indent, text, "\n"]);
    }
    let read = fields::parse(&alone, Aliases::Refused).ok();
    read.and_then(|mut fields| fields.remove("value"))
        .unwrap_or_else(|| as_written(first, more))
}

/// A value that is not valid YAML even alone, as plain text or a list of it.
fn as_written(first: &str, more: &[&str]) -> Value {
    let opens_block = matches!(first, "|" | "|-" | "|+" | ">" | ">-" | ">+");
    let more = more.iter().filter(|line| !line.starts_with('#'));
    let lines: Vec<&str> = (!opens_block)
        .then_some(first)
        .into_iter()
        .chain(more.map(|line| line.trim()))
        .filter(|line| !line.is_empty())
        .collect();
    let items: Option<Vec<&str>> = lines
        .iter()
        .map(|line| Some(unquoted(line.strip_prefix("- ")?.trim())))
        .collect();
    match items {
        Some(items) if first.is_empty() => items.into(),
        _ => unquoted(&lines.join(" ")).into(),
    }
}

fn unquoted(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}
