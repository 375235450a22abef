//! Which fields a value may have, worked out lazily from its JSON Schema.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use schemars::JsonSchema;
use serde_json::Value;

/// How many references are followed in a row: a schema may refer to itself.
const MAX_REFERENCES: usize = 12;

/// The union of some schemas. Nothing is worked out until it is first asked for.
#[derive(Clone)]
pub(crate) struct Shape(Arc<Lazy>);

struct Lazy {
    sources: Box<dyn Fn() -> Vec<Source> + Send + Sync>,
    resolved: OnceLock<Resolved>,
}

#[derive(Clone)]
struct Source {
    /// The document that its references point into.
    root: Arc<Value>,
    schema: Value,
}

struct Resolved {
    fields: BTreeMap<String, Shape>,
    items: Option<Shape>,
    closed: bool,
}

pub(crate) fn schema<T: JsonSchema>() -> Value {
    schemars::schema_for!(T).into()
}

impl Shape {
    /// A value with the fields of all these schemas.
    pub fn new(schemas: impl Fn() -> Vec<Value> + Send + Sync + 'static) -> Self {
        let source = |schema: Value| Source {
            root: Arc::new(schema.clone()),
            schema,
        };
        Self::lazy(move || schemas().into_iter().map(source).collect())
    }

    fn lazy(sources: impl Fn() -> Vec<Source> + Send + Sync + 'static) -> Self {
        Self(Arc::new(Lazy {
            sources: Box::new(sources),
            resolved: OnceLock::new(),
        }))
    }

    /// Whether it is an object that can have no fields but those named.
    pub fn is_closed(&self) -> bool {
        self.resolved().closed
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        self.resolved().fields.get(name)
    }

    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.resolved().fields.keys().map(String::as_str)
    }

    pub fn items(&self) -> Option<&Self> {
        self.resolved().items.as_ref()
    }

    fn resolved(&self) -> &Resolved {
        self.0.resolved.get_or_init(|| {
            let mut union = Union::default();
            for Source { root, schema } in (self.0.sources)() {
                union.add(&root, &schema, 0);
            }
            let shape = |sources: Vec<Source>| Self::lazy(move || sources.clone());
            let fields = union.fields.into_iter();
            let fields: BTreeMap<_, _> = fields.map(|(name, all)| (name, shape(all))).collect();
            Resolved {
                closed: !union.open && !fields.is_empty(),
                items: (!union.items.is_empty()).then(|| shape(union.items)),
                fields,
            }
        })
    }
}

#[derive(Default)]
struct Union {
    fields: BTreeMap<String, Vec<Source>>,
    items: Vec<Source>,
    open: bool,
}

impl Union {
    fn add(&mut self, root: &Arc<Value>, schema: &Value, steps: usize) {
        if steps > MAX_REFERENCES {
            self.open = true;
            return;
        }
        let source = |schema: &Value| Source {
            root: root.clone(),
            schema: schema.clone(),
        };
        let fields = schema["properties"].as_object();
        for (name, field) in fields.into_iter().flatten() {
            self.fields
                .entry(name.clone())
                .or_default()
                .push(source(field));
        }
        self.items.extend(schema.get("items").map(source));

        let branches = ["anyOf", "oneOf", "allOf"].map(|key| schema[key].as_array());
        let mut branches: Vec<_> = branches.into_iter().flatten().flatten().collect();
        let pointer = schema["$ref"].as_str().and_then(|to| to.strip_prefix('#'));
        branches.extend(pointer.and_then(|pointer| root.pointer(pointer)));

        let says_nothing = fields.is_none() && branches.is_empty();
        let takes_more = ["additionalProperties", "patternProperties"]
            .map(|key| schema.get(key).is_some_and(|more| *more != false));
        self.open |= takes_more.contains(&true) || (says_nothing && may_be_object(schema));
        for branch in branches {
            self.add(root, branch, steps + 1);
        }
    }
}

fn may_be_object(schema: &Value) -> bool {
    match &schema["type"] {
        Value::String(only) => only == "object",
        Value::Array(types) => types.contains(&"object".into()),
        _ => schema.get("const").is_none() && schema.get("enum").is_none(),
    }
}

/// Narrows the schema of an enum to its variant whose `type` is `name`.
pub(crate) fn variant(mut schema: Value, name: &str) -> Value {
    for key in ["anyOf", "oneOf"] {
        if let Some(Value::Array(variants)) = schema.get_mut(key) {
            variants.retain(|variant| variant["properties"]["type"]["const"] == name);
        }
    }
    schema
}
