//! What a card says. Each app lays its own out differently, so fields are found by their names.

use serde_json::Value;
use tenon_text::one_line;

/// The fields that people see, in the order of reading, and then those with the link.
const JSON_FIELDS: [&str; 12] = [
    "tag", "title", "nickname", "name", "desc", "summary", "address", "contact", "text",
    "qqdocurl", "jumpUrl", "url",
];
const MOST_VALUES: usize = 12;
const LONGEST_VALUE: usize = 1000;

/// `card` is an object, or more often its JSON text.
pub(crate) fn from_json(card: &Value) -> String {
    let parsed = card
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok());
    let card = parsed.as_ref().unwrap_or(card);
    let mut values = Vec::from_iter(card["prompt"].as_str());
    collect(&card["meta"], &mut values);
    lines(values)
}

fn collect<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::Object(fields) => {
            found.extend(JSON_FIELDS.iter().filter_map(|key| value[key].as_str()));
            fields.values().for_each(|inner| collect(inner, found));
        }
        Value::Array(items) => items.iter().for_each(|inner| collect(inner, found)),
        _ => {}
    }
}

/// The older cards: `<msg brief="…" url="…">`, around a title and a summary.
pub(crate) fn from_xml(card: &str) -> String {
    let attribute = |name: &str| {
        Some(
            card.split_once(&format!(" {name}=\""))?
                .1
                .split_once('"')?
                .0,
        )
    };
    let texts = card
        .split('<')
        .filter_map(|piece| match piece.strip_prefix("![CDATA[") {
            Some(text) => text.split("]]>").next(),
            None => Some(piece.split_once('>')?.1),
        });
    let values = attribute("brief")
        .into_iter()
        .chain(texts)
        .chain(attribute("url"));
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&apos;", "'"),
        ("&amp;", "&"),
    ];
    let unescape = |text: String, (entity, plain): (&str, &str)| text.replace(entity, plain);
    entities.into_iter().fold(lines(values), unescape)
}

/// One to a line, each once.
pub(crate) fn lines<'a>(values: impl IntoIterator<Item = &'a str>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for value in values {
        let line = one_line(value, LONGEST_VALUE);
        if lines.len() < MOST_VALUES && !line.is_empty() && !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines.join("\n")
}
