//! The sandbox, and the agent files' `code_interpreter`.

use serde_json::Value;
use tenon_core::{ConfigError, Offer};
use tenon_sandbox::{CODE_INTERPRETER, Sandbox};

use super::Config;
use crate::declarative::Equipment;

pub(super) fn tool_kind(entry: &Value) -> Result<Equipment, ConfigError> {
    if entry["fileIds"]
        .as_array()
        .is_some_and(|ids| !ids.is_empty())
    {
        let why = "files stored with a provider are not supported: the code runs on this machine";
        return Err(ConfigError::new(["fileIds"], why));
    }
    let description = entry["description"].as_str().into_iter();
    let offer = description.fold(Offer::tool(CODE_INTERPRETER), Offer::description);
    Ok(Equipment::offering([offer]))
}

impl Config {
    pub(super) fn sandbox(&self) -> Sandbox {
        let mut sandbox = Sandbox::default();
        if self.setup.saves {
            sandbox = sandbox.folder(self.setup.folders.data.join("sandbox"));
        }
        // A file offers only the tools that it asks for, so even the built-in model gets this one.
        if self.agent_files.main.is_some() {
            sandbox = sandbox.interpreter(true);
        }
        sandbox
    }
}
