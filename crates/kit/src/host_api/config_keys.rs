//! What a script or a process says about its own settings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_core::ConfigError;

/// The keys of an extension's `[ext.NAME]` table that the program treats specially, before the
/// extension runs. A key in a nested table is dotted, and `*` stands for any name, as in
/// `servers.*.token`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ConfigKeys {
    /// Their values are hidden from the model. One that ends in `_env` names a variable instead.
    pub secrets: Vec<String>,
    /// Their values are paths, and a relative one starts from the config file that gives it.
    pub paths: Vec<String>,
}

impl ConfigKeys {
    /// Refuses a name that cannot be a key, since a secret under it would go unprotected.
    pub fn check(&self) -> Result<(), ConfigError> {
        let is_wrong = |part: &str| {
            part.is_empty() || part.trim() != part || (part != "*" && part.contains('*'))
        };
        for (list, keys) in [("secrets", &self.secrets), ("paths", &self.paths)] {
            if let Some(index) = keys.iter().position(|key| key.split('.').any(is_wrong)) {
                let why =
                    "expected a key of the extension's table, such as `token` or `auth.token`";
                return Err(ConfigError::new([list, &index.to_string()], why));
            }
        }
        Ok(())
    }
}
