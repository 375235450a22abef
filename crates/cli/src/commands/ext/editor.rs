//! Writes the console's changes to extensions where `tenon ext enable` would.

use std::{fs, path::PathBuf};

use serde_json::{Map, Value};
use tenon_agent::setup::{Config, Owner, Setup};
use tenon_server::{Editor, Undo};

use super::{
    change::Change,
    config_file::{ConfigFile, read_bytes, replace},
    places::{self, Place, at, is_there},
};
use crate::exit::Failure;

pub struct ConfigEditor(pub Setup);

impl ConfigEditor {
    /// In the user's config, a project's extension would be an unknown name everywhere else.
    fn place(&self, config: &Config, name: &str) -> Place {
        let mut found = config.found().iter();
        let found = found.find(|found| found.name == name && found.owner == Owner::Project);
        let mut installed = places::installed(&self.0).into_iter();
        let installed = found.and_then(|found| installed.find(|it| it.path == found.path));
        installed.map_or_else(|| Place::user(&self.0), |installed| installed.place)
    }

    fn replace_table(
        &self,
        place: Place,
        name: &str,
        table: &Map<String, Value>,
    ) -> Result<Undo, Failure> {
        let setup = self.0.clone();
        let path = place.config();
        let mut change = Change::begin(&self.0);
        let before = is_there(&path).then(|| read_bytes(&path)).transpose()?;
        let mut file = ConfigFile::read(&path)?;
        let old = file.values(name)?;
        // What has not changed keeps its comments and its layout.
        for (key, value) in table
            .iter()
            .filter(|(key, value)| old.get(*key) != Some(value))
        {
            let wrong = || {
                Failure::usage(format!(
                    "`{key}` has a null or a number that TOML cannot hold"
                ))
            };
            file.set(name, key, to_toml(value).ok_or_else(wrong)?)?;
        }
        file.retain(name, |key| table.contains_key(key));
        change.make(&place, &[place.config()], || file.save())?;
        Ok(Box::new(move || {
            let restore = || match before {
                Some(bytes) => replace(&path, &bytes),
                None if is_there(&path) => fs::remove_file(&path),
                None => Ok(()),
            };
            let restore = || restore().map_err(|error| at(&path, error));
            let undone = Change::begin(&setup).make(&place, &[place.config()], restore);
            undone.map_err(|failure| failure.to_string())
        }))
    }
}

impl Editor for ConfigEditor {
    fn file(&self, config: &Config, name: &str) -> PathBuf {
        self.place(config, name).config()
    }

    fn read(&self, config: &Config, name: &str) -> Result<Map<String, Value>, String> {
        let table = ConfigFile::read(&self.file(config, name)).and_then(|file| file.values(name));
        table.map_err(|failure| failure.to_string())
    }

    fn write(
        &self,
        config: &Config,
        name: &str,
        table: &Map<String, Value>,
    ) -> Result<Undo, String> {
        self.replace_table(self.place(config, name), name, table)
            .map_err(|failure| failure.to_string())
    }
}

fn to_toml(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) if number.is_f64() => number.as_f64()?.into(),
        Value::Number(number) => number.as_i64()?.into(),
        Value::String(text) => text.into(),
        Value::Array(items) => {
            toml_edit::Value::Array(items.iter().map(to_toml).collect::<Option<_>>()?)
        }
        Value::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, field)| Some((key, to_toml(field)?)));
            toml_edit::Value::InlineTable(fields.collect::<Option<_>>()?)
        }
    })
}
