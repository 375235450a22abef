//! Settings that an extension reads from its own table.

mod reader;
#[cfg(test)]
mod tests;

use std::fmt;

use reader::{Path, Reader};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A setting that is unknown or wrong. Whoever read it from a file can find the line by its key.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ConfigError {
    /// The path to the setting, such as `ext`, `permissions`, `allow`, `2`.
    pub key: Vec<String>,
    /// What is wrong with it.
    pub message: String,
}

impl ConfigError {
    /// An error at `key`. Returned from an extension's `install`, the key starts inside its table.
    pub fn new<K: ToString>(key: impl IntoIterator<Item = K>, message: impl Into<String>) -> Self {
        Self {
            key: key.into_iter().map(|part| part.to_string()).collect(),
            message: message.into(),
        }
    }

    /// Reads `table` as a `T`. An unknown key gets the nearest known name.
    pub fn parse<T: DeserializeOwned>(table: &Value) -> Result<T, Self> {
        let path = &Path::default();
        let read = T::deserialize(Reader { value: table, path });
        read.map_err(|error| Self::at(path, error))
    }

    fn at(path: &Path, error: serde_json::Error) -> Self {
        Self {
            key: path.keys(),
            message: with_nearest_name(&error.to_string()),
        }
    }

    /// The same error, for a table that stands at `prefix`.
    pub fn under<K: ToString>(self, prefix: impl IntoIterator<Item = K>) -> Self {
        let mut error = Self::new(prefix, self.message);
        error.key.extend(self.key);
        error
    }
}

/// Serde lists every known name after an unknown one; the nearest, if there is one, is more help.
fn with_nearest_name(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    match names.next() {
        Some(wrong) if message.starts_with("unknown field") => {
            let mut hint = tenon_text::did_you_mean(wrong, names.clone());
            let names: Vec<_> = names.collect();
            if hint.is_empty() && !names.is_empty() {
                hint = format!("; the keys are `{}`", names.join("`, `"));
            }
            format!("unknown key `{wrong}`{hint}")
        }
        _ => message.to_owned(),
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names_itself = self.key.len() == 1 && self.message.starts_with("unknown key");
        if !self.key.is_empty() && !names_itself {
            write!(f, "{}: ", self.key.join("."))?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for ConfigError {}
