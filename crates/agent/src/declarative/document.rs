//! A YAML file as JSON, with the line of each key.

use std::{
    collections::HashMap,
    fmt,
    path::{Path, PathBuf},
};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};
use serde_saphyr::{Spanned, UserMessageFormatter};
use tenon_core::ConfigError;

const LONGEST_KEY: usize = 1024;

/// What is wrong with an agent file, on one line that begins with the file and the line in it.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct FileError(String);

impl FileError {
    pub(super) fn new(path: &Path, line: Option<u64>, why: impl fmt::Display) -> Self {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        let why = tenon_text::one_line(&why.to_string(), 600);
        Self(format!("{}{line}: {why}", path.display()))
    }
}

#[derive(Debug)]
pub(super) struct Places {
    pub path: PathBuf,
    lines: HashMap<Vec<String>, u64>,
}

impl Places {
    /// At the line of the error's key, or of the nearest one around it.
    pub fn locate(&self, error: &ConfigError) -> FileError {
        let mut keys = (1..=error.key.len()).rev().map(|n| &error.key[..n]);
        let line = keys.find_map(|key| self.lines.get(key));
        FileError::new(&self.path, Some(line.copied().unwrap_or(1)), error)
    }

    /// A key with nothing after it counts as not given.
    fn note(&mut self, node: Node, key: &mut Vec<String>) -> Value {
        let mut inner = |name: &str, line, node| {
            key.push(name.to_owned());
            // Each entry holds all the keys above it, so a long one would be copied many times.
            if key.iter().map(String::len).sum::<usize>() <= LONGEST_KEY {
                self.lines.insert(key.clone(), line);
            }
            let value = self.note(node, key);
            key.pop();
            value
        };
        match node {
            Node::Scalar(value) => value,
            Node::List(items) => items
                .into_iter()
                .enumerate()
                .map(|(at, item)| inner(&at.to_string(), item.referenced.line(), item.value))
                .collect(),
            Node::Map(entries) => {
                let mut map = Map::new();
                for (name, node) in entries {
                    let value = inner(&name.value, name.referenced.line(), node);
                    map.extend((!value.is_null()).then_some((name.value, value)));
                }
                map.into()
            }
        }
    }
}

pub(super) fn parse(path: &Path, bytes: &[u8]) -> Result<(Value, Places), FileError> {
    let text = tenon_text::decode(bytes).map_err(|error| FileError::new(path, None, error))?;
    let options = serde_saphyr::options! {
        // They count what aliases expand to, so a small file cannot fill the memory.
        budget: serde_saphyr::budget! {
            max_depth: 32,
            max_nodes: 20_000,
            max_total_scalar_bytes: 4 << 20,
        },
        strict_booleans: true,
        reject_unsupported_tags: true,
        // A snippet could show a key.
        with_snippet: false,
    };
    let root = serde_saphyr::from_str_with_options(&text, options).map_err(|error| {
        let why = match error.budget_breach() {
            Some(_) => "it is nested too deeply, or too large once its aliases are expanded".into(),
            None => error.render_with_formatter(&UserMessageFormatter),
        };
        FileError::new(path, error.location().map(|at| at.line()), why)
    })?;
    let mut places = Places {
        path: path.to_owned(),
        lines: HashMap::new(),
    };
    Ok((places.note(root, &mut Vec::new()), places))
}

enum Node {
    Scalar(Value),
    List(Vec<Spanned<Node>>),
    Map(Vec<(Spanned<String>, Node)>),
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

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Scalar(Value::Null))
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut from: A) -> Result<Node, A::Error> {
        let items = std::iter::from_fn(|| from.next_element().transpose());
        items.collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut from: A) -> Result<Node, A::Error> {
        let entries = std::iter::from_fn(|| from.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Node::Map)
    }
}
