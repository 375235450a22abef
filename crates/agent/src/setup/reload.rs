//! Keeps a long-lived program's agent in step with its files.

use std::{path::PathBuf, time::SystemTime};

use tenon_core::Agent;
use tenon_process::Packages;

use super::{Config, Setup, SetupError, config, files, other_agents};

/// The size and time of change of each file that an agent is built from.
type Stamp = Vec<(PathBuf, Option<(u64, SystemTime)>)>;

/// The agent for the next run. A change is loaded beside the old agent and checked first, and the
/// old one unloads when its last run ends.
pub struct Reloader {
    setup: Setup,
    config: Config,
    agent: Agent,
    stamp: Stamp,
}

/// What came of looking for changes.
#[derive(Debug)]
#[non_exhaustive]
pub enum Reloaded {
    /// No file has changed.
    Unchanged,
    /// There is a new agent.
    Replaced,
    /// The old agent stays, because of this. It is reported once for each change.
    Kept(SetupError),
}

impl Reloader {
    /// Builds the first agent. Every later one shares its store.
    pub async fn start(setup: Setup) -> Result<Self, SetupError> {
        let stamp = stamp(&setup);
        let config = setup.read()?;
        let agent = config.build().await?;
        agent.start();
        Ok(Self {
            setup: setup.store(agent.store().clone()),
            config,
            agent,
            stamp,
        })
    }

    /// The latest agent that loaded.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// Its config.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Reloads if a file has changed. Looking is cheap, so call it before each run.
    pub async fn refresh(&mut self) -> Reloaded {
        if stamp(&self.setup) == self.stamp {
            Reloaded::Unchanged
        } else {
            self.reload().await
        }
    }

    /// Reloads, changed or not.
    pub async fn reload(&mut self) -> Reloaded {
        self.stamp = stamp(&self.setup);
        let loaded = async {
            let config = self.setup.read()?;
            let agent = config.build().await?;
            let had_model = self.agent.model(self.agent.default_preset()).is_ok();
            match agent.model(agent.default_preset()) {
                Err(error) if had_model => Err(SetupError::from_display(error)),
                _ => Ok((config, agent)),
            }
        };
        match loaded.await {
            Ok(loaded) => {
                (self.config, self.agent) = loaded;
                self.agent.start();
                Reloaded::Replaced
            }
            Err(error) => Reloaded::Kept(error),
        }
    }
}

fn stamp(setup: &Setup) -> Stamp {
    let folders = &setup.folders;
    let mut watched = Vec::new();
    for folder in [&folders.organisation, &folders.config] {
        watched.extend([folder.join(config::FILE), folder.join("extensions")]);
    }
    let program = setup.program();
    for (_, file) in other_agents::project_files(setup.bundled()) {
        if file.reads_all_copies || file.user_key.is_some() {
            let mut copies = other_agents::users_copies(&program, file.name);
            copies.extend(other_agents::managed_copies(&program, file.name));
            copies.retain(|path| file.restricts || other_agents::is_relevant(file, path));
            watched.extend(copies);
        }
    }
    for project in setup.surroundings() {
        watched.extend(project.watched(setup.trusts_all));
    }
    watched.extend(setup.agent_file.clone());
    let walk = |path: PathBuf| {
        files::walk_except(&path, Packages::is_installed_tree).unwrap_or_else(|_| vec![path])
    };
    let files = watched.into_iter().flat_map(walk);
    let stamped = files.map(|path| {
        let found = path.metadata().and_then(|m| Ok((m.len(), m.modified()?)));
        (path, found.ok())
    });
    stamped.collect()
}
