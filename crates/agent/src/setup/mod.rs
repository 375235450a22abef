//! From config to an agent: what the `tenon` program runs, for any program to use.
//!
//! ```no_run
//! use tenon_agent::setup::{Folders, Setup};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let config = Setup::new(".", Folders::from_env()?).read()?;
//! config.warnings().iter().for_each(|warning| eprintln!("{warning}"));
//! let agent = config.build().await?;
//! let end = agent.session("s1").run("What changed today?").await?;
//! # Ok(()) }
//! ```

mod access;
mod agents;
mod assemble;
mod catalogue;
mod config;
mod connect;
mod context;
mod discover;
mod error;
mod examine;
mod files;
mod folders;
mod key_command;
mod load;
mod other_agents;
mod plugins;
mod presets;
mod project;
mod reload;
mod retention;
mod secrets;
mod store;
mod usable;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

pub use config::Config;
pub use discover::{Found, Owner};
pub use error::SetupError;
pub use examine::{Loaded, Served};
pub use folders::Folders;
use presets::ModelCache;
pub use presets::{Because, ModelChoice};
pub use project::{Project, Standing};
pub use reload::{Reloaded, Reloader};
pub use retention::Age;
use serde::{Deserialize, Serialize};
pub use store::StorePlace;
use tenon_core::{Agent, AgentBuilder, BuildError, Store, journal::RunStart};
pub use tenon_kit::bundled::Unapplied;
use tenon_kit::{
    Variables,
    bundled::{Description, Program},
};

type Addition = Arc<dyn Fn(AgentBuilder) -> AgentBuilder + Send + Sync>;

/// Where to look for config and extensions, and what the flags say.
#[derive(Clone)]
#[must_use]
pub struct Setup {
    folder: PathBuf,
    folders: Folders,
    variables: Variables,
    bundled: Arc<Vec<Description>>,
    trusts_all: bool,
    skips_changed: bool,
    resumed: Origin,
    flags: Vec<config::Flag>,
    agent_file: Option<PathBuf>,
    /// `Some` when resuming, with the agent file that the run began with, if it had one.
    resumed_agent_file: Option<Option<agents::Pinned>>,
    model: Option<String>,
    saves: bool,
    store: Option<Arc<dyn Store>>,
    last_store: Arc<store::LastStore>,
    replays_command_hooks: bool,
    additions: Vec<Addition>,
    models: Arc<ModelCache>,
    #[cfg(feature = "local")]
    on_progress: Option<Arc<dyn Fn(tenon_local::Progress) + Send + Sync>>,
    #[cfg(feature = "local")]
    on_download: Option<Arc<dyn Fn(tenon_local::Progress) + Send + Sync>>,
}

/// What each run journals of its setup, so that another process can build the same agent.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Origin {
    /// The digest of each project that was loaded, by its folder.
    projects: BTreeMap<String, String>,
    /// The hash of each project file whose allow rules or variables applied.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    grants: BTreeSet<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<config::Flag>,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent_file: Option<agents::Pinned>,
}

impl Setup {
    /// For an agent that works in `folder`.
    pub fn new(folder: impl AsRef<Path>, folders: Folders) -> Self {
        let folder = folder.as_ref();
        Self {
            folder: std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()),
            folders,
            variables: Variables::default(),
            bundled: Arc::new(catalogue::bundled()),
            trusts_all: false,
            skips_changed: false,
            resumed: Origin::default(),
            flags: Vec::new(),
            agent_file: None,
            resumed_agent_file: None,
            model: None,
            saves: true,
            store: None,
            last_store: Arc::default(),
            replays_command_hooks: false,
            additions: Vec::new(),
            models: Arc::default(),
            #[cfg(feature = "local")]
            on_progress: None,
            #[cfg(feature = "local")]
            on_download: None,
        }
    }

    /// The working folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Changes the working folder.
    pub fn in_folder(mut self, folder: impl AsRef<Path>) -> Self {
        self.folder = self.folder.join(folder);
        self
    }

    /// The user's and the organisation's folders.
    pub fn folders(&self) -> &Folders {
        &self.folders
    }

    /// Reads keys and base URLs through `variables` instead of from the process.
    pub fn variables(
        mut self,
        variables: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.variables = Variables::new(variables);
        self
    }

    /// Loads the project's files whatever they are, as `--trust` does.
    pub fn trust(mut self, trusts_all: bool) -> Self {
        self.trusts_all = trusts_all;
        self
    }

    /// Skips a project that changed since it was trusted, with a warning instead of an error. Its
    /// guards drop out, so this is only for looking at what is stored.
    pub fn skip_changed(mut self) -> Self {
        self.skips_changed = true;
        self
    }

    /// Sets up as for the run that began with `start`: in its folder, with the project files and
    /// the agent file that it had.
    pub fn resuming(mut self, start: &RunStart) -> Self {
        self.folder = start.options.folder.clone().unwrap_or(self.folder);
        self.resumed = Origin::deserialize(&start.origin).unwrap_or_default();
        self.resumed_agent_file = Some(self.resumed.agent_file.clone());
        self.following(start)
    }

    /// Takes the agent from the file at `path`, as `--agent` does.
    pub fn agent_file(mut self, path: impl AsRef<Path>) -> Self {
        self.agent_file = Some(self.folder.join(path));
        self
    }

    /// Keeps the agent file of the run that began with `start`, as it is now, unless one is named.
    pub fn following(mut self, start: &RunStart) -> Self {
        let origin = Origin::deserialize(&start.origin).unwrap_or_default();
        self.agent_file = self.agent_file.or(origin.agent_file.map(|file| file.path));
        self
    }

    /// Asks for a preset or a `PROVIDER/NAME`, as `--model` does.
    pub fn model(mut self, model: Option<String>) -> Self {
        self.model = model;
        self
    }

    /// Whether sessions are stored. If not, they last as long as the agent.
    pub fn save(mut self, saves: bool) -> Self {
        self.saves = saves;
        self
    }

    /// Uses this store, whatever the config says.
    pub fn store(mut self, store: Arc<dyn Store>) -> Self {
        self.store = Some(store);
        self
    }

    /// Lets command hooks run in a replay, where they are otherwise left out.
    pub fn replay_command_hooks(mut self, replays: bool) -> Self {
        self.replays_command_hooks = replays;
        self
    }

    /// Adds an extension that is set up like the bundled ones, and loads after them.
    pub fn with(mut self, description: Description) -> Self {
        Arc::make_mut(&mut self.bundled).push(description);
        self
    }

    /// Every bundled extension, on or off, in load order.
    pub fn bundled(&self) -> &[Description] {
        &self.bundled
    }

    /// Whether no script or process may be called `name`.
    pub fn is_reserved(&self, name: &str) -> bool {
        let mut always_there = self.bundled.iter().filter(|it| !it.needs_table);
        if always_there.any(|description| description.name == name) {
            return true;
        }
        // The core has names of its own, and checks them before it asks for a model.
        let name = name.to_owned();
        let trial = Agent::builder("").with(load::Placeholder { name, source: None });
        matches!(trial.build(), Err(BuildError::Extension { .. }))
    }

    /// Adds the program's own extensions, hooks and observers, after all others, at each build.
    pub fn also(
        mut self,
        add: impl Fn(AgentBuilder) -> AgentBuilder + Send + Sync + 'static,
    ) -> Self {
        self.additions.push(Arc::new(add));
        self
    }

    /// Reports to `show` the built-in model's progress with a download or a prompt.
    #[cfg(feature = "local")]
    pub fn on_progress(
        mut self,
        show: impl Fn(tenon_local::Progress) + Send + Sync + 'static,
    ) -> Self {
        self.on_progress = Some(Arc::new(show));
        self
    }

    /// The same for the embedding model's download, which during a run is in the background.
    #[cfg(feature = "local")]
    pub fn on_download(
        mut self,
        show: impl Fn(tenon_local::Progress) + Send + Sync + 'static,
    ) -> Self {
        self.on_download = Some(Arc::new(show));
        self
    }

    /// Reads and checks the config, and finds the extensions. It runs none of them.
    pub fn read(&self) -> Result<Config, SetupError> {
        Config::read(self)
    }

    fn variable(&self, name: &str) -> Option<String> {
        let value = self.variables.get(name)?.trim().to_owned();
        (!value.is_empty()).then_some(value)
    }

    fn program(&self) -> Program {
        let folders = self.folders.clone();
        Program {
            folder: self.folder.clone(),
            config_folder: folders.config,
            data_folder: folders.data,
            cache_folder: folders.cache,
            organisation_folder: folders.organisation,
            home: folders.home,
            variables: self.variables.clone(),
            agent_file: self.agent_file.clone(),
            saves: self.saves,
            trusts_all: self.trusts_all,
            replays_commands: self.replays_command_hooks,
            services: vec![
                #[cfg(any(feature = "rag", feature = "wiki"))]
                Arc::new(self.index_environment()),
            ],
        }
    }

    /// Where search indexes are kept, and how their embedding models are fetched.
    #[cfg(any(feature = "rag", feature = "wiki"))]
    fn index_environment(&self) -> tenon_index::Environment {
        let variables = self.variables.clone();
        let environment = tenon_index::Environment::new(&self.folders.cache)
            .variables(move |name| variables.get(name));
        #[cfg(feature = "local")]
        if let Some(show) = self.on_download.clone() {
            return environment.on_download(move |progress| show(progress));
        }
        environment
    }
}
