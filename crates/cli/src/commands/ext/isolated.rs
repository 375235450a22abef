//! An agent with none of the user's settings, keys, sessions or data.

use std::{io, path::Path, sync::Arc};

use serde_json::{Map, Value};
use tempfile::TempDir;
use tenon_agent::{
    Agent, AgentBuilder,
    setup::{Config, Folders, Found, Setup},
    store::MemoryStore,
};

use super::{config_file::ConfigFile, locations::Location};
use crate::exit::Failure;

pub struct IsolatedSetup {
    config: Config,
    /// The user's and the organisation's configs, whose `unconfined` settings apply here too.
    own_configs: Vec<ConfigFile>,
    /// An empty folder that stands for the project's.
    pub work: TempDir,
    _home: TempDir,
}

impl IsolatedSetup {
    pub fn new(setup: &Setup) -> Result<Self, Failure> {
        Self::with(setup, |agent| agent)
    }

    /// The same, with what `add` does to the agent.
    pub fn with(
        setup: &Setup,
        add: impl Fn(AgentBuilder) -> AgentBuilder + Send + Sync + 'static,
    ) -> Result<Self, Failure> {
        let home = scratch_folder()?;
        let work = scratch_folder()?;
        let mut folders = Folders::under(home.path());
        folders.organisation = home.path().join("organisation");
        let bare = Setup::new(work.path(), folders)
            .variables(|_| None)
            .also(add);
        let own = [Location::organisation(setup), Location::user(setup)];
        let own = own
            .iter()
            .map(|location| ConfigFile::read(&location.config()));
        Ok(Self {
            config: bare.store(Arc::new(MemoryStore::new())).read()?,
            own_configs: own.flatten().collect(),
            work,
            _home: home,
        })
    }

    pub fn configure(&mut self, name: &str, mut table: Map<String, Value>) {
        let mut own = self.own_configs.iter();
        let unconfined = own.find_map(|file| file.flag(name, "unconfined"));
        table.insert("unconfined".into(), unconfined.unwrap_or(false).into());
        self.config.set_table(name, table);
    }

    /// Includes the bundled extensions, since they define points and events.
    pub async fn build(&self, extensions: &[Found]) -> Result<Agent, Failure> {
        Ok(self.config.build_with(extensions).await?)
    }
}

/// A temporary folder that only this user can enter.
pub fn scratch_folder() -> Result<TempDir, Failure> {
    let made = private_folder(&std::env::temp_dir(), "tenon-");
    made.map_err(|error| Failure::failed(format!("cannot make a temporary folder: {error}")))
}

pub fn private_folder(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).tempdir_in(parent)
}
