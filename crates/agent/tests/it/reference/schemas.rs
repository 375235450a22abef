//! The documents under `docs/schemas/`.

use schemars::{JsonSchema, generate::SchemaSettings, schema_for};
use serde_json::{Map, Value, json};
use tenon_agent::{
    Agent, Event, RunInfo,
    journal::Entry,
    kit::{
        chat::{Incoming, Quoted},
        host_api::{HookOptions, METHODS, Timing, ToolDeclaration},
    },
};

pub struct Schemas {
    pub points: Value,
    pub events: Value,
    pub journal: Value,
    process: Value,
}

impl Schemas {
    pub fn files(&self) -> impl Iterator<Item = (&str, &Value)> {
        let names = ["points", "events", "journal", "process"].into_iter();
        names.zip([&self.points, &self.events, &self.journal, &self.process])
    }
}

pub fn of(agent: &Agent) -> Schemas {
    Schemas {
        points: points(agent),
        events: events(agent),
        journal: journal(),
        process: process(),
    }
}

/// The `$defs` of a document.
#[derive(Default)]
struct Types(Map<String, Value>);

impl Types {
    /// Moves the schema's types here. Where one is both read and written, the first form stays.
    fn take(&mut self, mut schema: Value) -> Value {
        let fields = schema.as_object_mut().unwrap();
        let own = fields.shift_remove("$defs").unwrap_or_default();
        for (name, definition) in own.as_object().into_iter().flatten() {
            self.0.entry(name).or_insert_with(|| definition.clone());
        }
        fields.retain(|key, _| key != "$schema" && key != "title");
        schema
    }

    fn add_run(&mut self) -> Value {
        let run = self.take(written::<RunInfo>());
        self.0.insert("Run".into(), run);
        json!({ "$ref": "#/$defs/Run" })
    }

    fn into_document(self, title: &str, mut body: Value) -> Value {
        let draft = "https://json-schema.org/draft/2020-12/schema";
        let mut document = json!({ "$schema": draft, "title": title });
        document
            .as_object_mut()
            .unwrap()
            .append(body.as_object_mut().unwrap());
        document["$defs"] = self.0.into();
        tidy(&mut document);
        document
    }
}

fn written<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    settings.into_generator().into_root_schema_for::<T>().into()
}

fn points(agent: &Agent) -> Value {
    let mut types = Types::default();
    let mut own = Map::new();
    // Replies go first: a type's schema for reading is the looser one, so it fits events too.
    let points = agent.points();
    let replies = Vec::from_iter(points.iter().map(|it| types.take(it.reply_schema())));
    let run = types.add_run();
    for (point, mut reply) in points.iter().zip(replies) {
        let mut event = types.take(point.event_schema());
        event["properties"]["run"] = run.clone();
        event["required"] = list(&event["required"])
            .cloned()
            .chain(["run".into()])
            .collect();
        if let Some(reference) = reply["$ref"].as_str() {
            let name = reference.trim_start_matches("#/$defs/");
            reply = types.0.shift_remove(name).unwrap();
        }
        reply["type"] = json!(["object", "null"]);
        reply["properties"]["last"] = if point.allows_last {
            json!({ "description": "Ends the chain.", "type": ["boolean", "null"] })
        } else {
            json!({ "description": "Not allowed here.", "enum": [false, null] })
        };
        own.insert(format!("{}_event", point.name), event);
        own.insert(format!("{}_reply", point.name), reply);
    }
    own.append(&mut types.0);
    let about =
        "What a hook gets is `#/$defs/POINT_event`, and what it gives `#/$defs/POINT_reply`.";
    Types(own).into_document("Tenon's points", json!({ "description": about }))
}

fn events(agent: &Agent) -> Value {
    let mut types = Types::default();
    let core = types.take(written::<Event>());
    let is_named = |variant: &&Value| variant["properties"]["type"]["const"].is_string();
    let mut variants: Vec<_> = list(&core["anyOf"]).filter(is_named).cloned().collect();
    assert_eq!(variants.len(), Event::NAMES.len());
    types.0.shift_remove("Custom");
    for (name, schema) in agent.custom_events() {
        let mut variant = types.take(schema.clone());
        variant["properties"]["type"] = json!({ "const": name });
        variants.push(variant);
    }
    let names = variants
        .iter()
        .map(|it| it["properties"]["type"]["const"].clone());
    let other = json!({ "type": { "not": { "enum": Value::from_iter(names) } } });
    variants.push(json!({ "description": "Another extension's event.", "properties": other }));
    let body = json!({
        "description": "What an observer gets. `tenon run --json` leaves out `run`.",
        "type": "object",
        "properties": {
            "type": { "type": "string" },
            "run": { "anyOf": [types.add_run(), { "type": "null" }] },
        },
        "required": ["type"],
        "oneOf": variants,
    });
    types.into_document("Tenon's events", body)
}

fn journal() -> Value {
    let mut types = Types::default();
    let mut entry = types.take(written::<Entry>());
    entry["description"] = "One entry of a session's journal.".into();
    types.into_document("Tenon's journal", entry)
}

/// What the SDKs' types need beside the other documents.
fn process() -> Value {
    let mut types = Types::default();
    let written = [
        ("HookOptions", schema_for!(HookOptions)),
        ("ToolDeclaration", schema_for!(ToolDeclaration)),
        ("Incoming", schema_for!(Incoming)),
        ("Quoted", schema_for!(Quoted)),
    ];
    let names = Value::from_iter(written.iter().map(|(name, _)| *name));
    for (name, schema) in written {
        let schema = types.take(schema.into());
        types.0.insert(name.into(), schema);
    }
    let mut callbacks = Map::new();
    for method in METHODS {
        let callback = json!({
            "params": types.take(method.params_schema()),
            "result": types.take(method.result_schema()),
            "is_slow": method.timing == Timing::Slow,
        });
        callbacks.insert(method.name.into(), callback);
    }
    let about = "Each callback's params and result, and the other types that a process writes.";
    let body = json!({ "description": about, "callbacks": callbacks, "written": names });
    types.into_document("Tenon's process protocol", body)
}

/// Takes out what only Rust's readers need: links, line breaks and number formats.
fn tidy(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Object(fields) => {
            if fields.get("format").is_some_and(Value::is_string) {
                fields.shift_remove("format");
            }
            if let Some(Value::String(text)) = fields.get_mut("description") {
                let words: Vec<_> = text.split_whitespace().collect();
                *text = words.join(" ").replace("[`", "`").replace("`]", "`");
            }
            fields.values_mut().for_each(tidy);
        }
        _ => {}
    }
}

pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The smallest value that fits `schema`, whose references point into `document`.
pub fn example(document: &Value, schema: &Value) -> Value {
    if let Some(reference) = schema["$ref"].as_str() {
        return example(document, document.pointer(&reference[1..]).unwrap());
    }
    if let Some(first) = list(&schema["oneOf"]).chain(list(&schema["anyOf"])).next() {
        return example(document, first);
    }
    match schema["type"].as_str() {
        Some("object") => {
            let required = list(&schema["required"]).filter_map(Value::as_str);
            let field = |name: &str| example(document, &schema["properties"][name]);
            Value::from_iter(required.map(|name| (name, field(name))))
        }
        Some("string") => schema.get("const").cloned().unwrap_or("text".into()),
        Some("array") => json!([]),
        Some("boolean") => false.into(),
        Some("integer" | "number") => 1.into(),
        _ if schema["type"].is_array() => Value::Null,
        _ => json!({}),
    }
}
