//! `[ext.undo]`.

use std::{path::PathBuf, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::ConfigError;

const MB: u64 = 1 << 20;
/// A file is held in memory while it is copied.
const LARGEST_FILE_MB: u64 = 2048;

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    /// Where the store is. `None` is a temporary one.
    pub folder: Option<PathBuf>,
    pub excluded: Vec<PathBuf>,
    /// Patterns of names that need no copy, and that commands may change all the same.
    pub expendable: Vec<String>,
    /// In bytes.
    pub max_file: u64,
    /// In bytes.
    pub max_store: u64,
    pub keep: Duration,
    pub time_limit: Duration,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Table {
    /// More names of files and folders that need no copy, such as `*.bin`.
    #[schemars(extend("x-zh" = "更多无需备份的文件和文件夹名称，如 *.bin。"))]
    expendable: Vec<String>,
    /// The largest file that is copied, in MB.
    #[schemars(extend("x-zh" = "可备份的最大文件，单位 MB。"))]
    max_file_mb: Option<u64>,
    /// The size of all checkpoints together, in MB.
    #[schemars(extend("x-zh" = "全部检查点的总大小，单位 MB。"))]
    max_store_mb: Option<u64>,
    /// How long a checkpoint is kept, such as `14d`.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>", extend("x-zh" = "检查点保留多久，如 14d。"))]
    keep: Option<Duration>,
    /// How long a checkpoint may copy new files.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>", extend("x-zh" = "一个检查点复制新文件的最长时间。"))]
    time_limit: Option<Duration>,
}

impl Settings {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self {
            folder,
            excluded: ["/dev", "/proc", "/sys"].map(PathBuf::from).into(),
            expendable: Vec::new(),
            max_file: 128 * MB,
            max_store: 2048 * MB,
            keep: Duration::from_secs(14 * 24 * 3600),
            time_limit: Duration::from_secs(15),
        }
    }

    pub fn with(self, table: Table) -> Result<Self, ConfigError> {
        let is_zero = [
            ("max_file_mb", table.max_file_mb == Some(0)),
            ("max_store_mb", table.max_store_mb == Some(0)),
            ("keep", table.keep == Some(Duration::ZERO)),
            ("time_limit", table.time_limit == Some(Duration::ZERO)),
        ];
        if let Some((key, _)) = is_zero.into_iter().find(|(_, is_zero)| *is_zero) {
            let why = "expected more than zero; `enabled = false` switches undo off";
            return Err(ConfigError::new([key], why));
        }
        if table.max_file_mb > Some(LARGEST_FILE_MB) {
            let why = format!("expected at most {LARGEST_FILE_MB}");
            return Err(ConfigError::new(["max_file_mb"], why));
        }
        let bytes = |megabytes: u64| megabytes.saturating_mul(MB);
        Ok(Self {
            expendable: table.expendable,
            max_file: table.max_file_mb.map_or(self.max_file, bytes),
            max_store: table.max_store_mb.map_or(self.max_store, bytes),
            keep: table.keep.unwrap_or(self.keep),
            time_limit: table.time_limit.unwrap_or(self.time_limit),
            ..self
        })
    }

    /// The other half is for earlier contents, and for other workspaces.
    pub fn max_workspace(&self) -> u64 {
        self.max_store / 2
    }
}
