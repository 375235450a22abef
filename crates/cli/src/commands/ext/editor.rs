//! Writes the console's changes to extensions where `tenon ext enable` would.

use std::{fs, path::PathBuf};

use serde_json::{Map, Value};
use tenon_agent::setup::{Config, Owner, Setup};
use tenon_server::{Editor, Undo};

use super::{
    change::ChangeLock,
    config_file::{ConfigFile, read_bytes, replace},
    edits,
    locations::{self, Location, exists_or_is_link},
};
use crate::exit::Failure;

pub struct ConfigEditor(pub Setup);

impl ConfigEditor {
    /// In the user's config, a project's extension would be an unknown name everywhere else.
    fn location(&self, config: &Config, name: &str) -> Location {
        let mut found = config.found().iter();
        let found = found.find(|found| found.name == name && found.owner == Owner::Project);
        let mut installed = locations::installed(&self.0).into_iter();
        let installed = found.and_then(|found| installed.find(|it| it.path == found.path));
        installed.map_or_else(|| Location::user(&self.0), |installed| installed.location)
    }

    fn replace_table(
        &self,
        location: Location,
        name: &str,
        table: &Map<String, Value>,
    ) -> Result<Undo, Failure> {
        let setup = self.0.clone();
        let path = location.config();
        let mut change = ChangeLock::begin(&self.0);
        let before = exists_or_is_link(&path)
            .then(|| read_bytes(&path))
            .transpose()?;
        let mut file = ConfigFile::read(&path)?;
        let old = file.values(name)?;
        for (key, value) in table {
            let not_toml = || {
                Failure::usage(format!(
                    "`{key}` has a null or a number that TOML cannot hold"
                ))
            };
            let value = edits::to_toml(value).ok_or_else(not_toml)?;
            // This also makes the table, if there is none.
            if !old.contains_key(key) {
                file.set(name, key, value)?;
            }
        }
        if let Some(item) = file.table_mut(name) {
            edits::update(item, &old.into(), &table.clone().into());
        }
        file.retain(name, |key| table.contains_key(key));
        change.apply(&location, &[location.config()], || file.save())?;
        Ok(Box::new(move || {
            let restore = || match before {
                Some(bytes) => replace(&path, &bytes),
                None if exists_or_is_link(&path) => fs::remove_file(&path),
                None => Ok(()),
            };
            let restore = || restore().map_err(|error| Failure::file_error(&path, error));
            let undone = ChangeLock::begin(&setup).apply(&location, &[location.config()], restore);
            undone.map_err(|failure| failure.to_string())
        }))
    }
}

impl Editor for ConfigEditor {
    fn file(&self, config: &Config, name: &str) -> PathBuf {
        self.location(config, name).config()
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
        self.replace_table(self.location(config, name), name, table)
            .map_err(|failure| failure.to_string())
    }
}
