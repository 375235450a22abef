//! One config file as JSON, with the line of each key, and how one goes on top of another.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::{Map, Value};
use tenon_core::ConfigError;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use crate::setup::{Project, SetupError, files};

/// Lists that only make the agent stricter. Layers append to them, so none can remove an item.
pub(super) const APPENDED_LISTS: [&str; 3] = ["deny", "ask", "patterns"];

/// Each value's file and line are stored under its whole key, so these two limits bound the memory.
const MOST_VALUES: usize = 100_000;
const LONGEST_KEY: usize = 1024;

type Key = Vec<String>;

#[derive(Debug, Clone, Default)]
pub(crate) struct Layer {
    pub values: Map<String, Value>,
    places: HashMap<Key, (Arc<PathBuf>, usize)>,
}

impl Layer {
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self, SetupError> {
        let text = files::text(path, bytes)?;
        let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line_at = |offset: usize| breaks.partition_point(|&at| at < offset) + 1;
        let wrong = |(line, why)| SetupError::Invalid(format!("{}:{line}: {why}", path.display()));
        tenon_text::check_toml_depth(&text).map_err(wrong)?;
        let table = DeTable::parse(&text).map_err(|error| {
            let line = error.span().map_or(1, |span| line_at(span.start));
            wrong((line, tenon_text::one_line(error.message(), 300)))
        })?;
        let mut reader = Reader {
            layer: Self::default(),
            file: Arc::new(path.to_owned()),
            line_at: &line_at,
            key: Vec::new(),
        };
        let values = reader.table(table.get_ref());
        reader.layer.values = values.map_err(|error| reader.layer.locate(&error))?;
        Ok(reader.layer)
    }

    pub fn get(&self, key: &[&str]) -> Option<&Value> {
        let (first, rest) = key.split_first()?;
        rest.iter()
            .try_fold(self.values.get(*first)?, |value, part| value.get(part))
    }

    pub fn remove(&mut self, key: &[&str]) -> Option<Value> {
        let (last, parents) = key.split_last()?;
        let table = parents.iter().try_fold(&mut self.values, |table, part| {
            table.get_mut(*part)?.as_object_mut()
        });
        table?.shift_remove(*last)
    }

    /// Sets `key` from no file. With `appends`, a list adds to the one that is there. What is there
    /// and of the wrong type stays, so that it is reported.
    pub fn set(&mut self, key: &[String], value: Value, appends: bool) {
        let Some((last, parents)) = key.split_last() else {
            return;
        };
        let table = parents.iter().try_fold(&mut self.values, |table, part| {
            let inner = table.entry(part).or_insert_with(|| Map::new().into());
            inner.as_object_mut()
        });
        let Some(table) = table else {
            return;
        };
        match (table.get_mut(last), value) {
            (Some(Value::Array(list)), Value::Array(items)) if appends => list.extend(items),
            (Some(Value::String(text)), Value::String(more)) if appends => {
                text.extend(["\n\n", &more]);
            }
            (Some(_), _) if appends => {}
            (_, value) => _ = table.insert(last.clone(), value),
        }
    }

    /// The names in the table at `key`.
    pub fn names(&self, key: &str) -> impl Iterator<Item = &str> {
        let table = self.values.get(key).and_then(Value::as_object);
        table.into_iter().flat_map(Map::keys).map(String::as_str)
    }

    pub fn put_on_top(&mut self, mut upper: Self) {
        merge(
            &mut self.values,
            upper.values,
            &mut Vec::new(),
            &mut upper.places,
        );
        self.places.extend(upper.places);
    }

    /// The file and line of `key`, or of the nearest table around it.
    fn place(&self, key: &[String]) -> Option<&(Arc<PathBuf>, usize)> {
        (1..=key.len())
            .rev()
            .find_map(|length| self.places.get(&key[..length]))
    }

    /// The folder of the file that sets `key`, which its relative paths start from.
    pub fn folder_of(&self, key: &[&str]) -> Option<&Path> {
        let key: Key = key.iter().map(|&part| part.to_owned()).collect();
        let (file, _) = self.place(&key)?;
        file.parent()
    }

    /// The project whose config sets `key`.
    pub fn project_of<'a>(&self, key: &[&str], projects: &'a [Project]) -> Option<&'a Project> {
        let folder = self.folder_of(key)?;
        projects.iter().find(|it| it.own_folder() == folder)
    }

    /// The table of the extension `name`.
    pub fn table_of(&self, name: &str) -> Option<&Map<String, Value>> {
        self.get(&["ext", name])?.as_object()
    }

    pub fn locate(&self, error: &ConfigError) -> SetupError {
        let why = in_toml_terms(error.to_string());
        SetupError::Invalid(match self.place(&error.key) {
            Some((file, line)) => format!("{}:{line}: {why}", file.display()),
            None => why,
        })
    }
}

/// serde names Rust's types, which tell the author of a config file nothing.
fn in_toml_terms(message: String) -> String {
    let Some((start, expected)) = message.rsplit_once(", expected ") else {
        return message;
    };
    let expected = match expected {
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number, 0 or more",
        "i32" | "i64" => "a whole number",
        "f32" | "f64" => "a number",
        "a boolean" => "true or false",
        "a sequence" => "a list in square brackets",
        "a duration" => "a duration with its unit, such as \"10s\"",
        other if other == "a map" || other.starts_with("struct ") => "a table",
        other => other,
    };
    format!("{start}, expected {expected}")
}

fn merge(
    lower: &mut Map<String, Value>,
    upper: Map<String, Value>,
    key: &mut Key,
    places: &mut HashMap<Key, (Arc<PathBuf>, usize)>,
) {
    for (name, value) in upper {
        let is_appended =
            APPENDED_LISTS.contains(&name.as_str()) && key.first().is_some_and(|k| k == "ext");
        key.push(name.clone());
        match (lower.get_mut(&name), value) {
            (Some(Value::Object(lower)), Value::Object(upper)) => merge(lower, upper, key, places),
            (Some(Value::Array(lower)), Value::Array(upper)) if is_appended => {
                let item = |index: usize| [key.as_slice(), &[index.to_string()]].concat();
                for index in (0..upper.len()).rev() {
                    let place = places.remove(&item(index));
                    places.extend(place.map(|place| (item(index + lower.len()), place)));
                }
                lower.extend(upper);
            }
            // A value of the wrong type in a lower layer is kept, so that it is reported.
            (Some(lower), Value::Array(_)) if is_appended && !lower.is_array() => {
                places.remove(key.as_slice());
            }
            (_, value) => _ = lower.insert(name, value),
        }
        key.pop();
    }
}

struct Reader<'a> {
    layer: Layer,
    file: Arc<PathBuf>,
    line_at: &'a dyn Fn(usize) -> usize,
    key: Key,
}

impl Reader<'_> {
    fn table(&mut self, table: &DeTable<'_>) -> Result<Map<String, Value>, ConfigError> {
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(name, _)| name.span().start);
        let read = |(name, value): (&Spanned<toml::de::DeString<'_>>, &Spanned<DeValue<'_>>)| {
            let value = self.value(name.get_ref(), name.span().start, value.get_ref())?;
            Ok((name.get_ref().to_string(), value))
        };
        entries.into_iter().map(read).collect()
    }

    fn value(&mut self, name: &str, at: usize, value: &DeValue<'_>) -> Result<Value, ConfigError> {
        let is_long = self.key.iter().map(String::len).sum::<usize>() + name.len() > LONGEST_KEY;
        self.key.push(if is_long {
            tenon_text::one_line(name, 20)
        } else {
            name.to_owned()
        });
        let place = (self.file.clone(), (self.line_at)(at));
        self.layer.places.insert(self.key.clone(), place);
        if is_long {
            let why = format!("the key is longer than {LONGEST_KEY} bytes");
            return Err(ConfigError::new(&self.key, why));
        } else if self.layer.places.len() > MOST_VALUES {
            let why = format!("the file has over {MOST_VALUES} values");
            return Err(ConfigError::new(&self.key, why));
        }
        let value = match value {
            DeValue::String(text) => Some(text.as_ref().into()),
            DeValue::Boolean(flag) => Some((*flag).into()),
            DeValue::Datetime(time) => Some(time.to_string().into()),
            DeValue::Integer(n) => i64::from_str_radix(n.as_str(), n.radix())
                .ok()
                .map(Value::from),
            DeValue::Float(n) => {
                let finite = n.as_str().parse().ok().filter(|n: &f64| n.is_finite());
                finite.map(Value::from)
            }
            DeValue::Table(table) => Some(self.table(table)?.into()),
            DeValue::Array(items) => {
                let items = items.iter().enumerate().map(|(index, item)| {
                    self.value(&index.to_string(), item.span().start, item.get_ref())
                });
                Some(Value::Array(items.collect::<Result<_, _>>()?))
            }
        };
        let value =
            value.ok_or_else(|| ConfigError::new(&self.key, "the number is out of range"))?;
        self.key.pop();
        Ok(value)
    }
}
