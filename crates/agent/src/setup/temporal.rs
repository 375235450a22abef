//! `[ext.temporal]`, which servers and workers read at their start. It adds nothing to an agent.

use serde_json::Value;
use tenon_core::ConfigError;
use tenon_temporal::Settings;

use super::{Config, SetupError, config::Layer};

const TABLE: [&str; 2] = ["ext", "temporal"];

pub(super) fn key_variable(layer: &Layer) -> Option<String> {
    Some(layer.get(&TABLE)?["api_key_env"].as_str()?.to_owned())
}

impl Config {
    /// How to reach Temporal, if runs are to go through it.
    pub fn temporal(&self) -> Result<Option<Settings>, SetupError> {
        let table = self
            .keys
            .ext
            .get("temporal")
            .filter(|_| self.has_table("temporal"));
        let Some(mut table) = table.cloned() else {
            return Ok(None);
        };
        let locate = |mut error: ConfigError| {
            error.key.splice(..0, TABLE.map(String::from));
            self.merged.locate(&error)
        };
        match table.shift_remove("enabled") {
            None | Some(Value::Bool(true)) => {}
            Some(Value::Bool(false)) => return Ok(None),
            Some(_) => {
                return Err(locate(ConfigError::new(
                    ["enabled"],
                    "expected true or false",
                )));
            }
        }
        let mut settings: Settings = ConfigError::parse(&table.into()).map_err(locate)?;
        settings.check().map_err(locate)?;
        settings.api_key = settings
            .api_key_env
            .as_ref()
            .and_then(|name| self.setup.variable(name));
        for (key, path) in [
            ("ca_file", &mut settings.ca_file),
            ("cert_file", &mut settings.cert_file),
            ("key_file", &mut settings.key_file),
        ] {
            let base = self.merged.folder_of(&["ext", "temporal", key]);
            *path = path
                .take()
                .map(|path| self.setup.folders.expand(base, &path));
        }
        Ok(Some(settings))
    }
}
