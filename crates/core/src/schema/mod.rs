//! Checks values against a JSON Schema, of drafts 4 to 2020-12.
//!
//! The published validators each bring some forty packages, for URLs and remote documents that
//! tools never use. This one reads a single document, and the tests compare it with `jsonschema`.
//! `$dynamicRef` and `$recursiveRef` are read as `$ref`, which they are unless one schema extends
//! another's recursion.

mod check;
mod coerce;
mod compile;
mod format;
mod message;
mod references;
#[cfg(test)]
mod tests;
mod values;

use std::{cmp::Ordering, collections::HashMap};

use fancy_regex::Regex;
pub(crate) use message::arguments_of;
use serde_json::{Number, Value};

/// A compiled schema. Its subschemas name each other by their index, and the first is the root.
pub(crate) struct Schema {
    nodes: Vec<Vec<Rule>>,
    /// It has an `unevaluated*` keyword, so a check must note what the other keywords looked at.
    tracks_evaluated: bool,
}

/// One way in which a value does not fit.
#[derive(Debug)]
pub(crate) struct Mismatch {
    /// A JSON pointer without its first slash; empty for the whole value.
    pub path: String,
    pub message: String,
}

type NodeId = usize;

enum Rule {
    /// The schema `false`.
    Never,
    Type(Vec<Type>),
    Const(Value),
    Enum(Vec<Value>),
    /// A number may not lie on this side of the limit, nor, if it is exclusive, on the limit.
    Bound {
        limit: Number,
        refuses: Ordering,
        is_exclusive: bool,
    },
    MultipleOf(Number),
    /// The size of a string, an array or an object may not lie on this side of the limit.
    Size {
        of: Type,
        limit: usize,
        refuses: Ordering,
    },
    /// An object has these keys: always, or when it has the key `when`.
    Required {
        keys: Vec<String>,
        when: Option<String>,
    },
    Pattern(String, Regex),
    Format(format::Format),
    UniqueItems,
    Properties {
        named: HashMap<String, NodeId>,
        patterns: Vec<(Regex, NodeId)>,
        additional: Option<NodeId>,
    },
    PropertyNames(NodeId),
    Items {
        prefix: Vec<NodeId>,
        rest: Option<NodeId>,
    },
    Contains {
        node: NodeId,
        min: Option<usize>,
        max: Option<usize>,
        /// Whether the items that fit count as evaluated.
        evaluates: bool,
    },
    /// An object that has this key fits this schema too.
    Dependent {
        key: String,
        node: NodeId,
        /// Whether what that schema looks at counts as evaluated.
        evaluates: bool,
    },
    AllOf(Vec<NodeId>),
    AnyOf(Vec<NodeId>),
    OneOf(Vec<NodeId>),
    /// With the schema as it was written, for the message.
    Not(NodeId, Value),
    If {
        condition: NodeId,
        then: Option<NodeId>,
        otherwise: Option<NodeId>,
    },
    Ref(NodeId),
    /// What no other keyword has looked at, in an array or an object, fits this schema.
    Unevaluated(Type, NodeId),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Draft {
    V4,
    V6,
    V7,
    V2019,
    V2020,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Type {
    Null,
    Boolean,
    Integer,
    /// Draft 4's integer, which `1.0` is not.
    StrictInteger,
    Number,
    String,
    Array,
    Object,
}

impl Type {
    const NAMED: [Self; 7] = [
        Self::Null,
        Self::Boolean,
        Self::Integer,
        Self::Number,
        Self::String,
        Self::Array,
        Self::Object,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean => "boolean",
            Self::Integer | Self::StrictInteger => "integer",
            Self::Number => "number",
            Self::String => "string",
            Self::Array => "array",
            Self::Object => "object",
        }
    }

    fn includes(self, value: &Value) -> bool {
        match self {
            Self::Null => value.is_null(),
            Self::Boolean => value.is_boolean(),
            Self::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
            // An integer of more than 64 bits is read as a float.
            Self::StrictInteger => value
                .as_f64()
                .is_some_and(|number| !value.is_f64() || number.abs() >= i64::MAX as f64),
            Self::Number => value.is_number(),
            Self::String => value.is_string(),
            Self::Array => value.is_array(),
            Self::Object => value.is_object(),
        }
    }

    /// How many characters, items or properties `value` has, if it is of this type.
    fn size_of(self, value: &Value) -> Option<usize> {
        match (self, value) {
            (Self::String, Value::String(text)) => Some(text.chars().count()),
            (Self::Array, Value::Array(items)) => Some(items.len()),
            (Self::Object, Value::Object(map)) => Some(map.len()),
            _ => None,
        }
    }
}
