//! What can be set, from Rust and in `[ext.workspace]`.

use std::time::Duration;

use serde::Deserialize;
use tenon_core::{ConfigError, Run};
use tenon_kit::shell::{HiddenVariables, Shell};

const SHELL_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_SHELL_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Table {
    tools: Option<Vec<String>>,
    roles: Option<Vec<String>>,
    instructions: Option<bool>,
    briefing: Option<bool>,
    #[serde(with = "humantime_serde")]
    shell_timeout: Option<Duration>,
    #[serde(with = "humantime_serde")]
    max_shell_timeout: Option<Duration>,
    hide_env: Vec<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub(crate) tools: Option<Vec<String>>,
    pub(crate) roles: Option<Vec<String>>,
    pub(crate) skip_instructions: bool,
    pub(crate) briefing: bool,
    pub(crate) shell_timeout: Option<Duration>,
    pub(crate) max_shell_timeout: Option<Duration>,
    pub(crate) hidden: HiddenVariables,
    pub(crate) variables: Vec<(String, String)>,
}

impl Settings {
    pub(crate) fn with(mut self, table: Table) -> Result<Self, ConfigError> {
        self.tools = table.tools.or(self.tools);
        self.roles = table.roles.or(self.roles);
        self.skip_instructions = table.instructions.map_or(self.skip_instructions, |on| !on);
        self.briefing = table.briefing.unwrap_or(self.briefing);
        self.shell_timeout = table.shell_timeout.or(self.shell_timeout);
        self.max_shell_timeout = table.max_shell_timeout.or(self.max_shell_timeout);
        // The table's names go first, so that an error's index is the one in the table.
        self.hidden.names.splice(..0, table.hide_env);
        self.check()?;
        Ok(self)
    }

    fn check(&self) -> Result<(), ConfigError> {
        for (index, name) in self.hidden.names.iter().enumerate() {
            if name.matches('*').count() > 1 {
                let why = format!("`{name}` has more than one `*`");
                return Err(ConfigError::new(["hide_env", &index.to_string()], why));
            }
        }
        for (key, limit) in [
            ("shell_timeout", self.shell_timeout),
            ("max_shell_timeout", self.max_shell_timeout),
        ] {
            if limit == Some(Duration::ZERO) {
                return Err(ConfigError::new(
                    [key],
                    "it must be more than 0, such as \"2m\"",
                ));
            }
        }
        if self.shell_timeout > Some(self.max_timeout()) {
            return Err(ConfigError::new(
                ["shell_timeout"],
                "it is longer than max_shell_timeout",
            ));
        }
        Ok(())
    }

    pub(crate) fn admits_user(&self, run: &Run) -> bool {
        let roles = self.roles.as_ref();
        roles.is_none_or(|roles| roles.iter().any(|role| run.user().has_role(role)))
    }

    pub(crate) fn shell(&self) -> Shell {
        Shell {
            hidden: self.hidden.clone(),
            variables: self.variables.clone(),
            timeout: self.default_timeout(),
            max_timeout: self.max_timeout(),
            roles: self.roles.clone(),
        }
    }

    fn default_timeout(&self) -> Duration {
        self.shell_timeout.unwrap_or(SHELL_TIMEOUT)
    }

    fn max_timeout(&self) -> Duration {
        let default = MAX_SHELL_TIMEOUT.max(self.default_timeout());
        self.max_shell_timeout.unwrap_or(default)
    }
}
