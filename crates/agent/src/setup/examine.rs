//! Trying a config's extensions and presets one by one, so that every fault is found at once.

use std::{path::PathBuf, sync::Arc};

use serde_json::{Map, Value};
use tenon_core::{
    Agent, Model,
    model::{ModelError, PresetSource},
};

use super::{Config, Found, SetupError, config::Api};

/// What [`Config::build_what_loads`] gives.
#[non_exhaustive]
pub struct Loaded {
    /// The agent without the broken extensions, or what else is wrong. Guards may be missing from
    /// it, so it is only to be looked at.
    pub agent: Result<Agent, SetupError>,
    /// The extensions that do not load, and why.
    pub broken: Vec<(Found, SetupError)>,
}

/// Where a preset's model runs.
#[non_exhaustive]
pub enum Served {
    /// On a server.
    Remotely(Arc<dyn Model>),
    /// In this process: from this path, or else from a download.
    Locally(Option<PathBuf>),
}

impl Config {
    /// Like [`build_with`](Self::build_with), but goes on past the extensions that do not load.
    pub async fn build_what_loads(&mut self, extensions: &[Found]) -> Loaded {
        let mut remaining = extensions.to_vec();
        let mut broken = Vec::new();
        loop {
            let agent = self.build_with(&remaining).await;
            let culprit = match &agent {
                Err(SetupError::Extension { name, .. }) => {
                    remaining.iter().rposition(|found| found.name == *name)
                }
                _ => None,
            };
            let (index, error) = match (culprit, agent) {
                (Some(index), Err(error)) => (index, error),
                (_, agent) => return Loaded { agent, broken },
            };
            let found = remaining.remove(index);
            if remaining.iter().all(|other| other.name != found.name) {
                self.keys.ext.remove(&found.name);
            }
            broken.push((found, error));
        }
    }

    /// Builds with `table` as `[ext.NAME]`, whatever the files say.
    pub fn set_table(&mut self, name: &str, table: Map<String, Value>) {
        self.keys.ext.insert(name.to_owned(), table);
    }

    /// Every preset that a run may come to: the chosen one, the configured ones, their fallbacks.
    pub fn presets_in_use(&self) -> Vec<String> {
        let configured = self.keys.models.keys();
        let fallbacks = self.keys.models.values().flat_map(|p| &p.fallback);
        let mut names = vec![self.model().preset.clone()];
        for name in configured.chain(fallbacks) {
            if !names.contains(name) {
                names.push(name.clone());
            }
        }
        names
    }

    /// Makes the model of `preset`. Nothing is sent, downloaded or loaded.
    pub fn served(&self, preset: &str) -> Result<Served, ModelError> {
        let model = self.presets.model(preset)?;
        Ok(match self.presets.find(preset) {
            Ok(found) if found.api == Some(Api::Local) => Served::Locally(found.path),
            _ => Served::Remotely(model),
        })
    }
}
