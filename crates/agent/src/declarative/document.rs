//! A YAML file as JSON, with the line of each key.

use std::{
    collections::HashMap,
    fmt,
    path::{Path, PathBuf},
};

use serde_json::{Map, Value};
use tenon_core::ConfigError;
use tenon_front_matter::yaml::{self, Node};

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
pub(super) struct KeyLines {
    pub path: PathBuf,
    by_key: HashMap<Vec<String>, u64>,
}

impl KeyLines {
    /// Puts the error at the line of its key, or of the nearest one around it.
    pub fn locate(&self, error: &ConfigError) -> FileError {
        let mut keys = (1..=error.key.len()).rev().map(|n| &error.key[..n]);
        let line = keys.find_map(|key| self.by_key.get(key));
        FileError::new(&self.path, Some(line.copied().unwrap_or(1)), error)
    }

    /// Gives the node as JSON, and records the line of each key. A key with nothing after it
    /// counts as not given.
    fn convert(&mut self, node: Node, key: &mut Vec<String>) -> Value {
        let mut inner = |name: &str, line, node| {
            key.push(name.to_owned());
            // Each entry holds all the keys above it, so a long one would be copied many times.
            if key.iter().map(String::len).sum::<usize>() <= LONGEST_KEY {
                self.by_key.insert(key.clone(), line);
            }
            let value = self.convert(node, key);
            key.pop();
            value
        };
        match node {
            Node::Scalar(value) => value,
            Node::List(items) => items
                .into_iter()
                .enumerate()
                .map(|(at, (line, item))| inner(&at.to_string(), line, item))
                .collect(),
            Node::Map(entries) => {
                let mut map = Map::new();
                for (line, name, node) in entries {
                    let value = inner(&name, line, node);
                    map.extend((!value.is_null()).then_some((name, value)));
                }
                map.into()
            }
        }
    }
}

pub(super) fn parse(path: &Path, bytes: &[u8]) -> Result<(Value, KeyLines), FileError> {
    let text = tenon_text::decode(bytes).map_err(|error| FileError::new(path, None, error))?;
    let options = yaml::options! {
        budget: yaml::budget! {
            max_depth: 32,
            max_nodes: 20_000,
            max_total_scalar_bytes: 4 << 20,
        },
        strict_booleans: true,
        reject_unsupported_tags: true,
        // A snippet could show a key.
        with_snippet: false,
    };
    let root = yaml::parse(&text, options);
    let root = root.map_err(|error| FileError::new(path, error.line, error.message))?;
    let mut lines = KeyLines {
        path: path.to_owned(),
        by_key: HashMap::new(),
    };
    Ok((lines.convert(root, &mut Vec::new()), lines))
}
