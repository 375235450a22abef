//! The `store` key: a SQLite file, a PostgreSQL URL, or `env:NAME` for a variable that has either.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use serde_json::Value;
use tenon_core::{ConfigError, Store, store::StoreError};
use tenon_store::{Database, PostgresStore, PostgresUrl, SqliteStore};

use super::{Config, Setup, SetupError, config::Layer};

const FROM_VARIABLE: &str = "env:";

/// Where sessions are kept.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum StorePlace {
    /// A SQLite file.
    File(PathBuf),
    /// A PostgreSQL database.
    Postgres(Box<PostgresUrl>),
}

impl StorePlace {
    /// Opens it. What is missing, a file or a schema, is created.
    pub fn open(self) -> Result<Database, StoreError> {
        Ok(match self {
            Self::File(path) => Database::Sqlite(SqliteStore::open(path)?),
            Self::Postgres(url) => Database::Postgres(PostgresStore::open(*url)?),
        })
    }
}

/// The SQLite store that a setup opened last. Closing one costs a checkpoint and several syncs.
#[derive(Default)]
pub(super) struct OpenFile(Mutex<Option<SqliteStore>>);

impl OpenFile {
    pub fn open(&self, place: StorePlace) -> Result<Arc<dyn Store>, StoreError> {
        let StorePlace::File(path) = place else {
            return Ok(place.open()?.shared());
        };
        let mut last = self.0.lock();
        let same = last.take().filter(|last| last.path() == path);
        let store = same.map_or_else(|| SqliteStore::open(path), Ok)?;
        Ok(Arc::new(last.insert(store).clone()))
    }
}

impl Setup {
    /// Reads `text` as the `store` key is read, with relative paths starting from `folder`. An
    /// error does not quote it, since it may have a password.
    pub fn store_place(&self, text: &str, folder: &Path) -> Result<StorePlace, SetupError> {
        let invalid = SetupError::from_display;
        let text = match text.strip_prefix(FROM_VARIABLE) {
            None => text.to_owned(),
            Some(name) if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => {
                let unset = || invalid(format!("the variable {name} is not set"));
                self.variable(name).ok_or_else(unset)?
            }
            Some(_) => return Err(invalid("`env:` is followed by a variable's name".into())),
        };
        if PostgresUrl::is_meant(&text) {
            let url = PostgresUrl::parse_in(&text, folder, &*self.variables);
            return Ok(StorePlace::Postgres(
                url.map_err(SetupError::from_display)?.into(),
            ));
        }
        // libpq's `host=… password=…` must not become the name of a file.
        let is_other = ["://", "password=", "host="]
            .iter()
            .any(|mark| text.contains(mark));
        if is_other || text.trim().is_empty() {
            let why = "give the path of a SQLite file, a postgres:// URL, or env:VARIABLE";
            return Err(invalid(why.into()));
        }
        Ok(StorePlace::File(self.folders.expand(folder, text.as_ref())))
    }
}

impl Config {
    /// Where the config says that sessions are kept.
    pub fn store_place(&self) -> Result<StorePlace, SetupError> {
        let Some(text) = &self.keys.store else {
            return Ok(StorePlace::File(
                self.setup.folders.data.join("sessions.db"),
            ));
        };
        let place = self
            .setup
            .store_place(text, self.merged.folder_of(&["store"]));
        place.map_err(|why| {
            self.merged
                .locate(&ConfigError::new(["store"], why.to_string()))
        })
    }

    pub(super) fn store_secrets(&self) -> Vec<String> {
        match self.store_place() {
            Ok(StorePlace::Postgres(url)) => url.secrets().to_vec(),
            _ => Vec::new(),
        }
    }
}

/// With a SQLite store, `PGPASSWORD` is none of Tenon's, and the user's commands may need it.
pub(super) fn key_variables(setup: &Setup, layer: &Layer) -> Vec<String> {
    let text = layer.get(&["store"]).and_then(Value::as_str).unwrap_or("");
    let name = text.strip_prefix(FROM_VARIABLE);
    let value = name.and_then(|name| setup.variable(name));
    if !PostgresUrl::is_meant(value.as_deref().unwrap_or(text)) {
        return Vec::new();
    }
    let names = name.into_iter().chain([PostgresUrl::PASSWORD_VARIABLE]);
    names.map(str::to_owned).collect()
}
