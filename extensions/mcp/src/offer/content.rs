//! What a server returns, as what a model can read.

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use serde_json::Value;
use tenon_core::{Content, Image, Output, Part};

use crate::config::Secrets;

pub(crate) fn text<'a>(object: &'a Value, key: &str) -> &'a str {
    object[key].as_str().unwrap_or_default()
}

pub(crate) fn items<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    object[key].as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn of_call(result: &Value, secrets: &Secrets) -> Output {
    let blocks = items(result, "content");
    let mut parts: Vec<_> = blocks.iter().map(block).collect();
    // A server that gives both is meant to say the same in each.
    let has_text = blocks.iter().any(|b| !text(b, "text").trim().is_empty());
    if !has_text && !result["structuredContent"].is_null() {
        parts.push(Part::text(result["structuredContent"].to_string()));
    }
    let mut output = Output::from(joined(parts, secrets));
    output.is_error = result["isError"] == true;
    output
}

pub(super) fn of_resource(result: &Value, secrets: &Secrets) -> Output {
    let parts = match items(result, "contents") {
        [only] => vec![resource_body(only)],
        several => several.iter().map(resource).collect(),
    };
    joined(parts, secrets).into()
}

/// Neighbouring texts become one, so that a limit on a result's size applies to them together.
pub(super) fn joined(parts: Vec<Part>, secrets: &Secrets) -> Content {
    let mut joined = Vec::new();
    for part in parts {
        match (joined.last_mut(), part) {
            (_, Part::Text { text, .. }) if text.is_empty() => {}
            (Some(Part::Text { text: all, .. }), Part::Text { text, .. }) => {
                all.push('\n');
                all.push_str(&text);
            }
            (_, part) => joined.push(part),
        }
    }
    if joined.is_empty() {
        return "(The server returned nothing.)".into();
    }
    Content::from(joined).map_text(|text| secrets.mask(text.to_owned()))
}

pub(super) fn block(block: &Value) -> Part {
    match text(block, "type") {
        "text" => Part::text(text(block, "text")),
        "image" | "audio" => binary(block, "data"),
        "resource" => resource(&block["resource"]),
        "resource_link" => Part::text(format!("[Resource: {}]", listing(block))),
        other => {
            let kind = tenon_text::one_line(other, 60);
            Part::text(format!(
                "[Content of the unknown type `{kind}` is left out.]"
            ))
        }
    }
}

/// One line about a resource or a template.
pub(super) fn listing(resource: &Value) -> String {
    let keys = ["uri", "uriTemplate", "name", "mimeType", "description"];
    let facts = keys.iter().filter_map(|key| resource[key].as_str());
    facts.collect::<Vec<_>>().join(" | ").replace('\n', " ")
}

fn resource(contents: &Value) -> Part {
    match resource_body(contents) {
        Part::Text { text: body, .. } => {
            Part::text(format!("[Resource: {}]\n{body}", text(contents, "uri")))
        }
        image => image,
    }
}

fn resource_body(contents: &Value) -> Part {
    contents["text"]
        .as_str()
        .map_or_else(|| binary(contents, "blob"), Part::text)
}

/// Tells the type from the bytes, since a provider refuses every later request if an image is
/// mislabelled.
fn binary(block: &Value, key: &str) -> Part {
    let kind = block["mimeType"].as_str().unwrap_or("unknown type");
    let encoded: String = text(block, key).split_ascii_whitespace().collect();
    let Ok(bytes) = STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')) else {
        return Part::text(format!("[Data ({kind}) is left out: it is not base64.]"));
    };
    let Some(image) = Image::media_type_of(&bytes) else {
        let is_text = ["text/", "json", "xml"].iter().any(|k| kind.contains(k));
        let decoded = is_text.then(|| tenon_text::decode(&bytes).ok()).flatten();
        let left_out = || format!("[Data ({kind}, {} bytes) is left out.]", bytes.len());
        return Part::text(decoded.unwrap_or_else(left_out));
    };
    Part::Image(Image::new(image, &bytes))
}
