//! Long-term memory, which is on when its table is set.

use std::path::PathBuf;

use serde_json::{Map, Value};
use tenon_core::{AgentBuilder, ConfigError};
use tenon_memory::SkillMemory;
use tenon_standard::Redact;

use super::{Config, SetupError};

const TABLE: [&str; 2] = ["ext", "memory"];
const PATH: [&str; 3] = ["ext", "memory", "path"];
const MODEL: [&str; 3] = ["ext", "memory", "model"];

impl Config {
    /// The folder that has each user's memory, unless memory is off.
    pub fn memory_folder(&self) -> Result<Option<PathBuf>, SetupError> {
        let is_off = |table: &Value| table.get("enabled") == Some(&false.into());
        if !self.has_memory() || self.get(&TABLE).is_some_and(is_off) {
            return Ok(None);
        }
        let folders = &self.setup.folders;
        match self.get(&PATH) {
            None => Ok(Some(folders.data.join("memory"))),
            Some(Value::String(path)) if !path.trim().is_empty() => {
                let base = self.merged.folder_of(&PATH);
                Ok(Some(folders.expand(base, path.as_ref())))
            }
            Some(_) => {
                let wrong = ConfigError::new(PATH, "expected the path of a folder");
                Err(self.merged.locate(&wrong))
            }
        }
    }

    /// The table is a script's or a process's if one has that name.
    fn has_memory(&self) -> bool {
        self.get(&TABLE).is_some() && self.found.iter().all(|found| found.name != "memory")
    }

    /// `redact` has the values that are secret. Memory keeps them out even if `redact` is off.
    pub(super) fn with_memory(
        &self,
        builder: AgentBuilder,
        redact: Redact,
    ) -> Result<AgentBuilder, SetupError> {
        if !self.has_memory() {
            return Ok(builder);
        }
        let patterns = self.get(&["ext", "redact", "patterns"]);
        let patterns = patterns.and_then(Value::as_array).into_iter().flatten();
        let mut memory = SkillMemory::new(self.memory_folder()?.unwrap_or_default())
            .secrets(redact.patterns(patterns.filter_map(Value::as_str)))
            .read_only(!self.setup.saves);
        if self.is_fixed(&["model"]) {
            memory = memory.model(&self.model().preset);
        }
        Ok(builder.with_context_provider(memory))
    }

    /// Checks the curator's preset, and takes out of the table what [`Self::with_memory`] settles.
    pub(super) fn settle_memory(
        &self,
        table: Option<&mut Map<String, Value>>,
    ) -> Result<(), SetupError> {
        let (Some(table), Some(_)) = (table, self.memory_folder()?) else {
            return Ok(());
        };
        table.shift_remove("path");
        if self.is_fixed(&["model"]) && !self.is_fixed(&MODEL) {
            table.shift_remove("model");
        }
        let preset = table.get("model").and_then(Value::as_str);
        let found = preset.map(|name| self.presets.find(name)).transpose();
        found
            .map(drop)
            .map_err(|why| self.merged.locate(&ConfigError::new(MODEL, why)))
    }
}
