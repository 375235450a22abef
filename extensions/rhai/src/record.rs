//! A map that knows which fields it can have, so that a misspelt one is an error.
//!
//! With a plain map, `call.nmae == "bash"` is false, and the guard lets the call pass.

use std::sync::{Arc, OnceLock};

use rhai::{Array, Dynamic, ImmutableString, Map, Module};
use serde_json::Value;

use crate::{Fallible, shape::Shape, value};

#[derive(Clone)]
pub(crate) struct Record {
    fields: Arc<Map>,
    /// Stands in for `fields` until the record is changed.
    lazy: Option<Arc<LazyFields>>,
    shape: Shape,
}

/// The fields of a JSON object, each converted when it is first read. Most guards read two or three.
struct LazyFields {
    object: Arc<Value>,
    /// In the object's order.
    each: Vec<OnceLock<Dynamic>>,
    all: OnceLock<Map>,
}

impl LazyFields {
    fn entries(&self) -> impl Iterator<Item = ((&String, &Value), &OnceLock<Dynamic>)> {
        self.object
            .as_object()
            .into_iter()
            .flatten()
            .zip(&self.each)
    }

    fn get(&self, name: &str, shape: &Shape) -> Option<&Dynamic> {
        let ((_, json), cell) = self.entries().find(|((key, _), _)| *key == name)?;
        Some(cell.get_or_init(|| value::from_json(json, shape.field(name))))
    }

    fn all(&self, shape: &Shape) -> &Map {
        self.all.get_or_init(|| {
            let names = self.entries().map(|((name, _), _)| name);
            let field = |name: &String| Some((name.into(), self.get(name, shape)?.clone()));
            names.filter_map(field).collect()
        })
    }
}

impl Record {
    pub fn new(fields: Map, shape: Shape) -> Self {
        Self {
            fields: Arc::new(fields),
            lazy: None,
            shape,
        }
    }

    /// `None` unless `json` is an object, and `shape` lists all of its fields.
    pub fn lazy(json: &Arc<Value>, shape: &Shape) -> Option<Self> {
        let count = json.as_object().filter(|_| shape.is_closed())?.len();
        let lazy = LazyFields {
            object: json.clone(),
            each: vec![OnceLock::new(); count],
            all: OnceLock::new(),
        };
        Some(Self {
            lazy: Some(Arc::new(lazy)),
            ..Self::new(Map::new(), shape.clone())
        })
    }

    pub fn fields(&self) -> &Map {
        match &self.lazy {
            Some(lazy) => lazy.all(&self.shape),
            None => &self.fields,
        }
    }

    fn get(&self, name: &str) -> Option<&Dynamic> {
        match &self.lazy {
            Some(lazy) => lazy.get(name, &self.shape),
            None => self.fields.get(name),
        }
    }

    fn fields_mut(&mut self) -> &mut Map {
        if let Some(lazy) = self.lazy.take() {
            self.fields = Arc::new(lazy.all(&self.shape).clone());
        }
        Arc::make_mut(&mut self.fields)
    }

    fn read(&self, name: &str) -> Fallible<Dynamic> {
        match self.get(name) {
            Some(field) => Ok(field.clone()),
            None if self.shape.field(name).is_some() => Ok(Dynamic::UNIT),
            None => {
                let hint = tenon_text::did_you_mean(name, self.shape.field_names());
                Err(format!("there is no field `{name}`{hint}").into())
            }
        }
    }

    fn with(mut self, more: Map) -> Self {
        self.fields_mut().extend(more);
        self
    }
}

/// Gives records the methods of a map.
pub(crate) fn register(module: &mut Module) {
    module.set_custom_type::<Record>("map");
    module.set_indexer_get_fn(|record: &mut Record, name: ImmutableString| record.read(&name));
    // Rhai tries the indexer only after a search for a getter has failed, which is slow.
    for name in ["name", "args", "text", "content", "run"] {
        module.set_getter_fn(name, move |record: &mut Record| record.read(name));
    }
    module.set_indexer_set_fn(set);
    module.set_native_fn("set", set);
    module.set_native_fn("get", |record: &mut Record, name: &str| {
        Ok(record.get(name).cloned().unwrap_or_default())
    });
    module.set_native_fn("remove", |record: &mut Record, name: &str| {
        Ok(record.fields_mut().remove(name).unwrap_or_default())
    });
    module.set_native_fn("contains", |record: &mut Record, name: &str| {
        Ok(record.get(name).is_some())
    });
    module.set_native_fn(
        "len",
        |record: &mut Record| Ok(record.fields().len() as i64),
    );
    module.set_native_fn("is_empty", |record: &mut Record| {
        Ok(record.fields().is_empty())
    });
    module.set_native_fn("keys", |record: &mut Record| {
        let keys = record.fields().keys().map(|key| key.as_str().into());
        Ok(keys.collect::<Array>())
    });
    module.set_native_fn("values", |record: &mut Record| {
        Ok(record.fields().values().cloned().collect::<Array>())
    });
    module.set_native_fn("to_map", |record: &mut Record| Ok(record.fields().clone()));
    module.set_native_fn("to_map", |map: Map| Ok(map));
    module.set_native_fn("+", |record: Record, more: Map| Ok(record.with(more)));
    module.set_native_fn("+", |mut map: Map, record: Record| {
        map.extend(record.fields().clone());
        Ok(map)
    });
    for name in ["to_string", "to_debug", "print", "debug"] {
        module.set_native_fn(name, |record: Record| Ok(json(record)?.to_string()));
    }
    for (name, equal) in [("==", true), ("!=", false)] {
        module.set_native_fn(name, move |a: Record, b: Dynamic| {
            Ok((json(a)? == value::to_json(&b)?) == equal)
        });
        module.set_native_fn(name, move |a: Map, b: Record| {
            Ok((value::to_json(&a.into())? == json(b)?) == equal)
        });
    }
}

fn set(record: &mut Record, name: ImmutableString, field: Dynamic) -> Fallible<()> {
    record.fields_mut().insert(name.as_str().into(), field);
    Ok(())
}

fn json(record: Record) -> Fallible<serde_json::Value> {
    value::to_json(&Dynamic::from(record))
}
