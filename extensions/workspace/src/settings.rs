//! What can be set, from Rust and in `[ext.workspace]`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::{ConfigError, Run};
use tenon_kit::shell::{HiddenVariables, Shell};

const SHELL_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_SHELL_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Table {
    /// The only ones of its tools to offer.
    #[schemars(extend("x-zh" = "只提供其中这些工具。"))]
    tools: Option<Vec<String>>,
    /// Only users with one of these roles get the tools.
    #[schemars(extend("x-zh" = "只有具备其中某个角色的用户才能使用工具。"))]
    roles: Option<Vec<String>>,
    /// Whether files such as AGENTS.md are read.
    #[schemars(extend("x-zh" = "是否读取 AGENTS.md 等指令文件。"))]
    instructions: Option<bool>,
    /// Whether the system prompt describes the system, git and the sandbox.
    #[schemars(extend("x-zh" = "系统提示词是否介绍系统、git 和沙箱的情况。"))]
    briefing: Option<bool>,
    /// How long a command may run unless its call says, such as `2m`.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>", extend("x-zh" = "调用未指定时，命令最长运行多久，如 2m。"))]
    shell_timeout: Option<Duration>,
    /// The longest that a call may ask for.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>", extend("x-zh" = "调用可指定的最长时间。"))]
    max_shell_timeout: Option<Duration>,
    /// Variables kept from commands, such as `AWS_*`.
    #[schemars(extend("x-zh" = "不传给命令的环境变量，如 AWS_*。"))]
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
