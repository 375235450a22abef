//! Tools in few tokens: every one costs time, and distracts a small model.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use tenon_core::{Call, model::ToolSpec};
use tenon_text::one_line;

const DESCRIPTION_WIDTH: usize = 120;
const ARGUMENT_WIDTH: usize = 100;

/// The name of a stand-in tool that means "none of them". Asked for an empty list instead, the
/// model rarely gives one.
pub(super) fn direct_answer(tools: &[Arc<ToolSpec>]) -> String {
    let mut name = "answer_question".to_owned();
    while tools.iter().any(|tool| tool.name == name) {
        name.insert_str(0, "just_");
    }
    name
}

/// A tool that reads a file, and the name of its one required argument.
pub(super) fn file_reader(tools: &[Arc<ToolSpec>]) -> Option<(&str, &str)> {
    let mut readers = tools.iter().filter(|tool| tool.name.ends_with("read_file"));
    readers.find_map(
        |tool| match tool.parameters["required"].as_array()?.as_slice() {
            [argument] => Some((tool.name.as_str(), argument.as_str()?)),
            _ => None,
        },
    )
}

/// The tools as a JSON list, the stand-in last.
pub(super) fn list(tools: &[Arc<ToolSpec>]) -> String {
    let stand_in = json!({
        "name": direct_answer(tools),
        "description": "Answer directly: general knowledge, explanations, maths, poems and small talk.",
        "parameters": {},
    });
    let described = tools.iter().map(|tool| {
        json!({
            "name": tool.name,
            "description": first_sentence(&tool.description),
            "parameters": fields(&tool.parameters, &tool.parameters, 0),
        })
    });
    spaced_json(&described.chain([stand_in]).collect())
}

fn first_sentence(text: &str) -> String {
    let line = one_line(text, DESCRIPTION_WIDTH);
    let starts_sentence = |at: &usize| line[at + 2..].starts_with(char::is_uppercase);
    let end = line
        .match_indices(". ")
        .map(|(at, _)| at)
        .find(starts_sentence);
    line[..end.map_or(line.len(), |at| at + 1)].to_owned()
}

/// An object's fields and their types. Beside required fields, optional numbers and texts are left
/// out, because the model invents values for them, such as a limit of one line or the path "string".
fn fields(schema: &Value, root: &Value, depth: usize) -> Value {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let mut fields = Map::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let is_required = required.iter().any(|required| required == name.as_str());
        let shape = match shape(field, root, depth + 1) {
            shape if is_required => shape,
            Value::String(kind)
                if !required.is_empty() && matches!(&*kind, "integer" | "number" | "string") =>
            {
                continue;
            }
            Value::String(kind) => format!("{kind}, optional").into(),
            nested => nested,
        };
        fields.insert(name.clone(), shape);
    }
    fields.into()
}

fn shape(schema: &Value, root: &Value, depth: usize) -> Value {
    // Also ends a schema that refers to itself.
    if depth > 4 {
        return "any".into();
    }
    let referred = schema["$ref"]
        .as_str()
        .and_then(|path| root.pointer(path.strip_prefix('#')?));
    let variants = ["anyOf", "oneOf", "allOf"]
        .into_iter()
        .find_map(|key| schema[key].as_array());
    let constants =
        variants.and_then(|all| all.iter().map(|one| one.get("const").cloned()).collect());
    if let Some(options) = schema.get("enum").cloned().or(constants.map(Value::Array)) {
        let options = options.as_array().into_iter().flatten();
        let options: Vec<_> = options
            .map(|one| one.to_string().replace('"', ""))
            .collect();
        return format!("one of {}", options.join(" | ")).into();
    }
    let variant = variants.and_then(|all| all.iter().find(|one| one["type"] != "null"));
    if let Some(inner) = referred.or(variant) {
        return shape(inner, root, depth + 1);
    }
    let kind = match &schema["type"] {
        Value::Array(kinds) => kinds
            .iter()
            .filter_map(Value::as_str)
            .find(|kind| *kind != "null"),
        kind => kind.as_str(),
    };
    match kind {
        Some("array") => json!([shape(&schema["items"], root, depth + 1)]),
        _ if schema["properties"].is_object() => fields(schema, root, depth),
        kind => kind.unwrap_or("any").into(),
    }
}

/// A call in a form that the model will not take for an example: `grep(pattern="x")`.
pub(super) fn signature(call: &Call) -> String {
    let arguments = call.args.as_object().into_iter().flatten();
    let arguments: Vec<_> = arguments
        .map(|(name, value)| format!("{name}={}", one_line(&value.to_string(), ARGUMENT_WIDTH)))
        .collect();
    format!("{}({})", call.name, arguments.join(", "))
}

/// JSON with a space after each comma and colon, as the model saw it in training.
pub(super) fn spaced_json(value: &Value) -> String {
    match value {
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(spaced_json).collect::<Vec<_>>().join(", ")
        ),
        Value::Object(fields) => {
            let field =
                |(name, value): (&String, _)| format!("{}: {}", json!(name), spaced_json(value));
            format!(
                "{{{}}}",
                fields.iter().map(field).collect::<Vec<_>>().join(", ")
            )
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_is_listed_by_its_first_sentence_and_the_shapes_of_its_arguments() {
        let schema = json!({
            "required": ["count", "unit", "tree"],
            "properties": {
                "count": {"type": "integer", "description": "Not shown."},
                "limit": {"type": ["integer", "null"]},
                "label": {"type": "string"},
                "exact": {"anyOf": [{"type": "null"}, {"type": "boolean"}]},
                "unit": {"oneOf": [{"const": "m"}, {"const": "ft"}]},
                "tree": {"$ref": "#/$defs/Tree"},
            },
            "$defs": {"Tree": {"type": "array", "items": {"$ref": "#/$defs/Tree"}}},
        });
        let tool = ToolSpec::new("answer_question", "Measures, e.g. a\nwall. Slowly.", schema);
        let listed: Value = serde_json::from_str(&list(&[Arc::new(tool)])).unwrap();
        assert_eq!(listed[0]["description"], "Measures, e.g. a wall.");
        assert_eq!(
            listed[0]["parameters"],
            json!({"count": "integer", "exact": "boolean, optional", "unit": "one of m | ft", "tree": [["any"]]})
        );
        assert_eq!(listed[1]["name"], "just_answer_question");
    }

    #[test]
    fn a_tool_with_only_optional_arguments_keeps_them() {
        let schema = json!({"properties": {"city": {"type": "string"}}});
        assert_eq!(
            fields(&schema, &schema, 0),
            json!({"city": "string, optional"})
        );
    }
}
