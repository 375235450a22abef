//! What can be set, from Rust and in `[ext.sandbox]`.

use std::{path::PathBuf, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::ConfigError;

use crate::units::{MB, Size, Time};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Whether `code_interpreter` is on offer.
    #[schemars(extend("x-zh" = "是否提供 code_interpreter。"))]
    pub interpreter: Option<bool>,
    /// How long code may run, such as `30s`.
    #[schemars(with = "Option<String>", extend("x-zh" = "代码最长运行多久，如 30s。"))]
    pub timeout: Option<Time>,
    /// Its memory, such as `1GB`.
    #[schemars(with = "Option<String>", extend("x-zh" = "可用的内存，如 1GB。"))]
    pub memory: Option<Size>,
    /// Its processes at once.
    #[schemars(extend("x-zh" = "同时存在的进程数。"))]
    pub processes: Option<u64>,
    /// The largest file that it may write.
    #[schemars(with = "Option<String>", extend("x-zh" = "可写入的最大文件。"))]
    pub file_size: Option<Size>,
    /// The most that it may print.
    #[schemars(with = "Option<String>", extend("x-zh" = "输出的上限。"))]
    pub output: Option<Size>,
    /// The size of a session's scratch folder.
    #[schemars(with = "Option<String>", extend("x-zh" = "会话临时文件夹的大小。"))]
    pub disk: Option<Size>,
    /// How long an unused scratch folder stays.
    #[schemars(with = "Option<String>", extend("x-zh" = "不再使用的临时文件夹保留多久。"))]
    pub keep: Option<Time>,
    /// Whether commands are confined. Unless set, as far as the system can.
    #[schemars(extend("x-zh" = "是否隔离命令；未设置时，按系统能力尽量隔离。"))]
    pub bash: Option<bool>,
    /// Gives commands the machine's network, past the rules about hosts.
    #[schemars(extend("x-zh" = "让命令直接使用本机网络，不受主机规则限制。"))]
    pub bash_network: Option<bool>,
    /// Variables that commands get whatever they look like.
    #[schemars(extend("x-zh" = "始终传给命令的环境变量。"))]
    pub bash_env: Option<Vec<String>>,
    /// More that commands may read.
    #[schemars(extend("x-zh" = "命令还可以读取的文件和文件夹。"))]
    pub bash_read: Option<Vec<PathBuf>>,
    /// More that commands may write.
    #[schemars(extend("x-zh" = "命令还可以写入的文件和文件夹。"))]
    pub bash_write: Option<Vec<PathBuf>>,
}

/// What holds for one call of the interpreter.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub timeout: Time,
    pub memory: Size,
    pub processes: u64,
    pub file_size: Size,
    pub output: Size,
    pub disk: Size,
}

impl Settings {
    pub fn with(self, table: Self) -> Result<Self, ConfigError> {
        let settings = Self {
            interpreter: table.interpreter.or(self.interpreter),
            timeout: table.timeout.or(self.timeout),
            memory: table.memory.or(self.memory),
            processes: table.processes.or(self.processes),
            file_size: table.file_size.or(self.file_size),
            output: table.output.or(self.output),
            disk: table.disk.or(self.disk),
            keep: table.keep.or(self.keep),
            bash: table.bash.or(self.bash),
            bash_network: table.bash_network.or(self.bash_network),
            bash_env: table.bash_env.or(self.bash_env),
            bash_read: table.bash_read.or(self.bash_read),
            bash_write: table.bash_write.or(self.bash_write),
        };
        settings.check().map(|()| settings)
    }

    fn check(&self) -> Result<(), ConfigError> {
        let limits = self.limits();
        let zeros = [
            ("timeout", limits.timeout.0.is_zero()),
            ("memory", limits.memory.0 == 0),
            ("processes", limits.processes == 0),
            ("file_size", limits.file_size.0 == 0),
            ("output", limits.output.0 == 0),
            ("disk", limits.disk.0 == 0),
            ("keep", self.keep().is_zero()),
        ];
        if let Some((key, _)) = zeros.into_iter().find(|(_, is_zero)| *is_zero) {
            return Err(ConfigError::new([key], "it must be more than 0"));
        }
        for (key, paths) in [
            ("bash_read", &self.bash_read),
            ("bash_write", &self.bash_write),
        ] {
            let is_wrong = |path: &PathBuf| {
                path.as_os_str().is_empty() || path.to_string_lossy().contains(['*', '\0'])
            };
            if let Some(index) = paths.iter().flatten().position(is_wrong) {
                let why = "name one file or folder, with no wildcard, such as \"~/.cargo\"";
                return Err(ConfigError::new([key, &index.to_string()], why));
            }
        }
        Ok(())
    }

    pub fn limits(&self) -> Limits {
        Limits {
            timeout: self.timeout.unwrap_or(Time(Duration::from_secs(30))),
            memory: self.memory.unwrap_or(Size(512 * MB)),
            processes: self.processes.unwrap_or(64),
            file_size: self.file_size.unwrap_or(Size(128 * MB)),
            output: self.output.unwrap_or(Size(16 * MB)),
            disk: self.disk.unwrap_or(Size(512 * MB)),
        }
    }

    pub fn keep(&self) -> Duration {
        self.keep
            .map_or(Duration::from_secs(7 * 24 * 3600), |keep| keep.0)
    }
}
