//! Writes the console's TypeScript types from the schemas of what the API answers.

use std::fs;

use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::wire::StreamError;

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/console/src/api/types.ts");
const HEAD: &str = "// Generated from the server's Rust types by `TENON_UPDATE=1 cargo test -p tenon-server`. Do not edit.\n\
    // Times are milliseconds since the epoch.\n";
const WIDTH: usize = 120;

fn declarations() -> String {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut schemas = settings.into_generator();
    for response in super::operations().iter().filter_map(|it| it.response) {
        response(&mut schemas);
    }
    schemas.subschema_for::<tenon_runtime::Event>();
    schemas.subschema_for::<StreamError>();
    schemas.subschema_for::<tenon_agent::audit::Timeline>();
    let mut definitions = schemas.take_definitions(true);
    definitions.sort_keys();
    let declare = |(name, schema)| format!("\nexport type {name} = {};\n", type_of(schema, ""));
    let text = String::from_iter(definitions.iter().map(declare));
    HEAD.to_owned() + &text.replace(" \n", "\n")
}

/// A schema's keywords all hold at once, so its type is the intersection of theirs.
fn type_of(schema: &Value, indent: &str) -> String {
    let each = |keyword: &str| {
        let inner = format!("{indent}  ");
        let schemas = schema[keyword].as_array().into_iter().flatten();
        Vec::from_iter(schemas.map(|schema| type_of(schema, &inner)))
    };
    let reference = schema["$ref"].as_str();
    let name = reference.and_then(|path| path.rsplit('/').next());
    let mut parts = vec![
        Vec::from_iter(name.map(String::from)),
        own_types(schema, indent),
        each("oneOf"),
        each("anyOf"),
    ];
    parts.extend(each("allOf").into_iter().map(|part| vec![part]));
    parts.retain(|part| !part.is_empty());
    let is_alone = parts.len() == 1;
    let written = parts.iter().map(|part| match union(part, indent) {
        text if is_alone || part.len() == 1 => text,
        text => format!("({text})"),
    });
    match Vec::from_iter(written).join(" & ") {
        text if text.is_empty() => "unknown".into(),
        text => text,
    }
}

/// The alternatives that `const`, `enum` or `type` allows.
fn own_types(schema: &Value, indent: &str) -> Vec<String> {
    if let Some(value) = schema.get("const") {
        return vec![value.to_string()];
    }
    if let Some(values) = schema["enum"].as_array() {
        return values.iter().map(Value::to_string).collect();
    }
    let kinds = match &schema["type"] {
        Value::Array(kinds) => kinds.as_slice(),
        kind => std::slice::from_ref(kind),
    };
    let translate = |kind: &str| match kind {
        "integer" => "number".into(),
        "array" => match type_of(&schema["items"], indent) {
            item if item.contains(' ') => format!("Array<{item}>"),
            item => format!("{item}[]"),
        },
        "object" => object(schema, indent),
        same => same.into(),
    };
    kinds
        .iter()
        .filter_map(Value::as_str)
        .map(translate)
        .collect()
}

fn object(schema: &Value, indent: &str) -> String {
    let inner = format!("{indent}  ");
    let Some(properties) = schema["properties"].as_object() else {
        let value = type_of(&schema["additionalProperties"], indent);
        return format!("Record<string, {value}>");
    };
    let required = schema["required"].as_array();
    let field = |(name, schema): (&String, &Value)| {
        let is_required = required.is_some_and(|names| names.iter().any(|it| it == name));
        let mark = if is_required { "" } else { "?" };
        format!("{name}{mark}: {}", type_of(schema, &inner))
    };
    let fields = Vec::from_iter(properties.iter().map(field));
    let line = format!("{{ {} }}", fields.join("; "));
    if fits(&line, indent) {
        return line;
    }
    let lines = fields.iter().map(|field| format!("{inner}{field};\n"));
    format!("{{\n{}{indent}}}", String::from_iter(lines))
}

fn union(alternatives: &[String], indent: &str) -> String {
    let line = alternatives.join(" | ");
    if alternatives.len() == 1 || fits(&line, indent) {
        return line;
    }
    let lines = alternatives.iter().map(|it| format!("\n{indent}  | {it}"));
    lines.collect()
}

/// Leaves room for the name in front.
fn fits(line: &str, indent: &str) -> bool {
    !line.contains('\n') && indent.len() + line.len() < WIDTH - 20
}

#[test]
fn the_consoles_types_are_the_servers() {
    let text = declarations();
    if std::env::var_os("TENON_UPDATE").is_some() {
        fs::write(FILE, &text).unwrap();
    }
    let is_current = fs::read_to_string(FILE).unwrap() == text;
    assert!(is_current, "{FILE} is stale: run this with TENON_UPDATE=1");
}
