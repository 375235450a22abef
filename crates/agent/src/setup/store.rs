//! The `store` key: a SQLite file, a PostgreSQL URL, or `env:NAME` for a variable that has either.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use tenon_core::{
    ConfigError, Store,
    store::{MemoryStore, StoreError},
};
use tenon_store::SqliteStore;
#[cfg(feature = "postgres")]
use tenon_store::{Database, PostgresStore, PostgresUrl};

use super::{Config, Setup, SetupError};

const FROM_VARIABLE: &str = "env:";

/// Where sessions are kept.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum StorePlace {
    /// A SQLite file.
    File(PathBuf),
    /// A PostgreSQL database.
    #[cfg(feature = "postgres")]
    Postgres(Box<PostgresUrl>),
}

#[cfg(feature = "postgres")]
impl StorePlace {
    /// Opens it. What is missing, a file or a schema, is created.
    pub fn open(self) -> Result<Database, StoreError> {
        Ok(match self {
            Self::File(path) => Database::Sqlite(SqliteStore::open(path)?),
            Self::Postgres(url) => Database::Postgres(PostgresStore::open(*url)?),
        })
    }
}

/// Keeps the SQLite store that a setup opened last, for the next build: closing one costs a
/// checkpoint and several syncs.
#[derive(Default)]
pub(super) struct LastStore(Mutex<Option<SqliteStore>>);

impl LastStore {
    pub fn open(&self, place: StorePlace) -> Result<Arc<dyn Store>, StoreError> {
        match place {
            StorePlace::File(path) => self.open_file(path),
            #[cfg(feature = "postgres")]
            database => Ok(database.open()?.shared()),
        }
    }

    fn open_file(&self, path: PathBuf) -> Result<Arc<dyn Store>, StoreError> {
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
        if is_postgres(&text) {
            return self.postgres_place(&text, folder);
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

    #[cfg(feature = "postgres")]
    fn postgres_place(&self, url: &str, folder: &Path) -> Result<StorePlace, SetupError> {
        let url = PostgresUrl::parse_in(url, folder, |name| self.variables.get(name));
        let url = url.map_err(SetupError::from_display)?;
        Ok(StorePlace::Postgres(url.into()))
    }

    #[cfg(not(feature = "postgres"))]
    fn postgres_place(&self, _: &str, _: &Path) -> Result<StorePlace, SetupError> {
        Err(SetupError::Invalid(super::error::lacks_feature("postgres")))
    }
}

/// Even a build without PostgreSQL has to know its URLs, to refuse them and to hide them.
fn is_postgres(text: &str) -> bool {
    let scheme = text.trim().split_once(':').unwrap_or_default().0;
    matches!(&*scheme.to_ascii_lowercase(), "postgres" | "postgresql")
}

impl Config {
    /// Where the config says that sessions are kept.
    pub fn store_place(&self) -> Result<StorePlace, SetupError> {
        let Some(text) = &self.keys.store else {
            return Ok(StorePlace::File(
                self.setup.folders.data.join("sessions.db"),
            ));
        };
        let folder = self.merged.folder_of(&["store"]);
        let place = self
            .setup
            .store_place(text, folder.unwrap_or(&self.setup.folder));
        place.map_err(|why| {
            self.merged
                .locate(&ConfigError::new(["store"], why.to_string()))
        })
    }

    /// Keeps sessions in memory. The real store gets what is spent, but is not made for that alone.
    pub(super) fn unsaved_store(&self) -> Arc<dyn Store> {
        let place = self.store_place();
        let place = place.map_err(|error| StoreError::Failed(error.to_string()));
        let is_missing = matches!(&place, Ok(StorePlace::File(path)) if !path.exists());
        let last_store = self.setup.last_store.clone();
        let opened = Mutex::new(None::<Arc<dyn Store>>);
        let store = MemoryStore::in_place_of(move || {
            let mut opened = opened.lock();
            let store = opened
                .take()
                .map_or_else(|| last_store.open(place.clone()?), Ok)?;
            Ok(opened.insert(store).clone())
        });
        if is_missing {
            Arc::new(store)
        } else {
            Arc::new(store.billing_lasting())
        }
    }

    pub(super) fn store_secrets(&self) -> Vec<String> {
        match self.store_place() {
            #[cfg(feature = "postgres")]
            Ok(StorePlace::Postgres(url)) => url.secrets().to_vec(),
            _ => Vec::new(),
        }
    }

    /// With a SQLite store, `PGPASSWORD` is not Tenon's, and the user's commands may need it.
    pub(super) fn store_variables(&self) -> Vec<String> {
        let text = self.keys.store.as_deref().unwrap_or_default();
        let name = text.strip_prefix(FROM_VARIABLE);
        let value = name.and_then(|name| self.setup.variable(name));
        if !is_postgres(value.as_deref().unwrap_or(text)) {
            return Vec::new();
        }
        let names = name.into_iter();
        #[cfg(feature = "postgres")]
        let names = names.chain([PostgresUrl::PASSWORD_VARIABLE]);
        names.map(str::to_owned).collect()
    }
}
