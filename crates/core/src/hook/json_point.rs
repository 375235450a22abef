//! A point that is defined in JSON, so that scripts and processes can have points of their own.

use std::{collections::BTreeMap, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Flow, HookFailed, Point, Reply};
use crate::schema::Schema;

/// A point with no Rust type. Each key of a hook's reply replaces the event's field of that name.
///
/// ```
/// use tenon_core::{Agent, hook::JsonPoint};
///
/// Agent::builder("helper").install(|ext| {
///     ext.define_json_point(JsonPoint::new("commit_message", ["message"]));
/// });
/// ```
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct JsonPoint {
    /// Its name.
    pub name: String,
    /// The fields that a reply may set.
    #[serde(default)]
    pub reply: Vec<String>,
    /// The event's JSON Schema. It must fit as it is dispatched, and after each reply.
    #[serde(default)]
    pub schema: Option<Value>,
    /// What a hook's failure means.
    #[serde(default)]
    pub on_failure: OnFailure,
}

/// What it means when a hook of a [`JsonPoint`] fails.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OnFailure {
    /// The chain ends, and whoever dispatched it gets an error.
    #[default]
    Fail,
    /// The next hook runs.
    Skip,
}

impl JsonPoint {
    /// A point whose hooks may set the fields `reply`.
    pub fn new(name: &str, reply: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            name: name.to_owned(),
            reply: reply.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    pub(super) fn event_schema(&self) -> Value {
        let any = || json!({ "type": "object" });
        self.schema.clone().unwrap_or_else(any)
    }

    pub(super) fn reply_schema(&self) -> Value {
        let event = self.event_schema();
        let own = |key: &String| event["properties"].get(key).cloned();
        let keys = self.reply.iter();
        let keys = keys.map(|key| (key.clone(), own(key).unwrap_or(true.into())));
        let keys: Map<_, _> = keys.collect();
        let mut reply = json!({ "type": "object", "properties": keys });
        reply["additionalProperties"] = false.into();
        if let Some(definitions) = event.get("$defs") {
            reply["$defs"] = definitions.clone();
        }
        reply
    }
}

/// A [`JsonPoint`] that has been checked.
#[derive(Default)]
pub(super) struct Definition {
    pub point: Arc<JsonPoint>,
    validator: Option<Schema>,
}

impl Definition {
    pub fn new(point: JsonPoint) -> Result<Self, String> {
        let name = &point.name;
        let is_odd = |c: char| !(c.is_alphanumeric() || "_-.".contains(c));
        if name.is_empty() || name.contains(is_odd) {
            return Err(format!(
                "{name:?} is not a point's name: use letters, digits and _ - ."
            ));
        }
        let wrong = |why: String| format!("the point `{name}`: {why}");
        let schema = point.schema.as_ref();
        if schema.is_some_and(|schema| !schema.is_object()) {
            return Err(wrong("schema: expected an object".into()));
        }
        let fields = schema.and_then(|schema| schema["properties"].as_object());
        for key in &point.reply {
            if key == "last" || key == "run" {
                return Err(wrong(format!("`{key}` is reserved: rename that reply key")));
            }
            if let Some(fields) = fields.filter(|fields| !fields.contains_key(key)) {
                let hint = tenon_text::did_you_mean(key, fields.keys().map(String::as_str));
                return Err(wrong(format!("its schema has no field `{key}`{hint}")));
            }
        }
        let validator = schema.map(Schema::compile).transpose();
        let validator = validator.map_err(|error| wrong(format!("schema: {error}")))?;
        let point = Arc::new(point);
        Ok(Self { point, validator })
    }

    pub fn fails(&self) -> bool {
        self.point.on_failure == OnFailure::Fail
    }

    pub fn on_failure(&self) -> &'static str {
        if self.fails() {
            "dispatch failed"
        } else {
            "skipped"
        }
    }

    fn check(&self, event: &Value) -> Result<(), String> {
        let schema = self.validator.as_ref();
        let Some(error) = schema.and_then(|schema| schema.mismatches(event, 1).pop()) else {
            return Ok(());
        };
        Err(match error.path.as_str() {
            "" => error.message,
            path => format!("{}: {}", path.replace('/', "."), error.message),
        })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct JsonEvent {
    fields: Value,
    #[serde(skip)]
    definition: Arc<Definition>,
}

impl JsonEvent {
    pub fn new(definition: &Arc<Definition>, fields: &Value) -> Result<Self, String> {
        if !fields.is_object() || fields.get("run").is_some() {
            return Err("an event is an object, with no field named `run`".into());
        }
        definition.check(fields)?;
        Ok(Self {
            fields: fields.clone(),
            definition: definition.clone(),
        })
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct JsonReply(Map<String, Value>);

impl Reply for JsonReply {
    /// Here `false` is a value like any other.
    fn keys(&self) -> Vec<String> {
        let set = self.0.iter().filter(|(_, value)| !value.is_null());
        set.map(|(key, _)| key.clone()).collect()
    }
}

#[derive(Default, Serialize)]
pub(super) struct JsonOutcome {
    /// The extension that last set each field.
    by: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<HookFailed>,
}

impl Point for JsonEvent {
    const NAME: &'static str = "";
    const ON_FAILURE: &'static str = "";
    type Reply = JsonReply;
    type Outcome = JsonOutcome;

    fn apply(&mut self, reply: JsonReply, by: &str, to: &mut JsonOutcome) -> Result<Flow, String> {
        let known = &self.definition.point.reply;
        if let Some(key) = reply.0.keys().find(|key| !known.contains(key)) {
            let hint = tenon_text::did_you_mean(key, known.iter().map(String::as_str));
            return Err(format!("unknown key `{key}`{hint}"));
        }
        let keys = reply.keys();
        let mut fields = self.fields.clone();
        for key in &keys {
            fields[key] = reply.0[key].clone();
        }
        self.definition.check(&fields)?;
        self.fields = fields;
        to.by
            .extend(keys.into_iter().map(|key| (key, by.to_owned())));
        Ok(Flow::Next)
    }

    fn fail(&mut self, failure: &HookFailed, outcome: &mut JsonOutcome) -> Flow {
        if self.definition.fails() {
            outcome.failure.get_or_insert_with(|| failure.clone());
        }
        Flow::end_if(outcome.failure.is_some())
    }

    fn name_and_consequence(&self) -> (&str, &'static str) {
        (&self.definition.point.name, self.definition.on_failure())
    }
}
