//! Tenon's one call of the YAML parser. The parser is large and generic, so each further target
//! type would put another copy of it in the program.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
pub use serde_saphyr::{Options, budget, options};
use serde_saphyr::{Spanned, UserMessageFormatter};

/// A YAML value. Lines are counted from 1.
#[derive(Debug)]
pub enum Node {
    /// Null, a boolean, a number or a string.
    Scalar(Value),
    /// Each item, after its line.
    List(Vec<(u64, Node)>),
    /// Each key and its value, after the key's line.
    Map(Vec<(u64, String, Node)>),
}

/// Why a text is not YAML, or is over the budget.
#[derive(Debug)]
#[non_exhaustive]
pub struct Error {
    /// Where, if the parser says.
    pub line: Option<u64>,
    /// What is wrong.
    pub message: String,
}

/// Parses one document. The budget in `options` counts what aliases expand to, so that a small file
/// cannot fill the memory.
pub fn parse(text: &str, options: Options) -> Result<Node, Error> {
    serde_saphyr::from_str_with_options(text, options).map_err(|error| Error {
        line: error.location().map(|location| location.line()),
        message: match error.budget_breach() {
            Some(_) => "it is nested too deeply, or too large once its aliases are expanded".into(),
            None => error.render_with_formatter(&UserMessageFormatter),
        },
    })
}

impl Node {
    /// The value without its lines.
    pub fn into_json(self) -> Value {
        match self {
            Self::Scalar(value) => value,
            Self::List(items) => items
                .into_iter()
                .map(|(_, item)| item.into_json())
                .collect(),
            Self::Map(entries) => entries
                .into_iter()
                .map(|(_, key, value)| (key, value.into_json()))
                .collect(),
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

macro_rules! scalars {
    ($($method:ident $type:ty,)*) => {$(
        fn $method<E>(self, value: $type) -> Result<Node, E> {
            Ok(Node::Scalar(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a text, a number, a list or a mapping")
    }

    scalars! { visit_bool bool, visit_i64 i64, visit_u64 u64, visit_f64 f64, visit_str &str, }

    /// An integer past 64 bits becomes the nearest float, as it does in JSON.
    fn visit_i128<E>(self, value: i128) -> Result<Node, E> {
        Ok(Node::Scalar((value as f64).into()))
    }

    fn visit_u128<E>(self, value: u128) -> Result<Node, E> {
        Ok(Node::Scalar((value as f64).into()))
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Scalar(Value::Null))
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut from: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = from.next_element::<Spanned<Node>>()? {
            items.push((item.referenced.line(), item.value));
        }
        Ok(Node::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut from: A) -> Result<Node, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = from.next_entry::<Spanned<String>, Node>()? {
            entries.push((key.referenced.line(), key.value, value));
        }
        Ok(Node::Map(entries))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_past_64_bits_is_read_as_in_json() {
        let huge = "7".repeat(50);
        let text = format!("[-9223372036854776000, 99999999999999999999999, {huge}]");
        let from_yaml = parse(&text, Options::default()).unwrap().into_json();
        let from_json: Vec<f64> = serde_json::from_str(&text).unwrap();
        for (index, expected) in from_json.into_iter().enumerate() {
            assert!((from_yaml[index].as_f64().unwrap() / expected - 1.0).abs() < 1e-12);
        }
    }

    #[test]
    fn the_json_is_what_the_parser_itself_would_make() {
        for text in [
            "",
            "200: {a: [1, -2, 3.5, ~, true, '7', 0x1F]}",
            "true: a\n1.0: b\n'': c",
            "null: a",
            "~: a",
            "? [a]\n: b",
            "a: &x {b: 1}\nc: {<<: *x, d: 2}\ne: [*x]",
            "a: !!binary aGk=\nb: !custom c\nd: 2020-01-01",
            "a: 1\na: 2",
        ] {
            let json = parse(text, Options::default()).map(Node::into_json);
            assert_eq!(json.ok(), serde_saphyr::from_str(text).ok(), "{text}");
        }
    }
}
