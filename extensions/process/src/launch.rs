//! What the host decides about a process, as opposed to what its manifest asks for.

use std::{path::PathBuf, time::Duration};

use serde_json::{Map, Value};
use tenon_confine::Support;

/// How to start a [`Process`](crate::Process).
#[derive(Debug, Clone)]
#[must_use]
pub struct Launch {
    pub(crate) data: PathBuf,
    pub(crate) sdk_parent: Option<PathBuf>,
    pub(crate) table: Value,
    pub(crate) unconfined: bool,
    pub(crate) workspace: Option<PathBuf>,
    pub(crate) start_timeout: Duration,
    pub(crate) hang_timeout: Duration,
    pub(crate) support: Option<Support>,
}

impl Launch {
    /// A confined start. The process may write `data_folder`, which is created if need be.
    pub fn new(data_folder: impl Into<PathBuf>) -> Self {
        Self {
            data: data_folder.into(),
            sdk_parent: None,
            table: Map::new().into(),
            unconfined: false,
            workspace: None,
            start_timeout: Duration::from_secs(30),
            hang_timeout: Duration::from_secs(10),
            support: None,
        }
    }

    /// Its whole `[ext.NAME]` table. The process gets it without `enabled` and `trust`.
    pub fn config(mut self, table: Value) -> Self {
        self.table = table;
        self
    }

    /// Runs it with all of the user's rights and variables. Only the user's own config may ask
    /// for this, never a project's or the extension's.
    pub fn unconfined(mut self, unconfined: bool) -> Self {
        self.unconfined = unconfined;
        self
    }

    /// The project's folder, which permissions name as `$WORKSPACE`. Without one, those
    /// permissions grant nothing.
    pub fn workspace(mut self, folder: impl Into<PathBuf>) -> Self {
        self.workspace = Some(folder.into());
        self
    }

    /// Where the SDKs are unpacked, for all processes to read. The default is the data folder.
    pub fn sdk_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.sdk_parent = Some(folder.into());
        self
    }

    /// How long it gets to answer `initialize`: 30 s.
    pub fn start_timeout(mut self, limit: Duration) -> Self {
        self.start_timeout = limit;
        self
    }

    /// How long it may stay silent after a request was cancelled, before it is restarted: 10 s.
    pub fn hang_timeout(mut self, limit: Duration) -> Self {
        self.hang_timeout = limit;
        self
    }

    /// Confines with this support instead of detecting it, to detect once for many processes.
    pub fn using(mut self, support: Support) -> Self {
        self.support = Some(support);
        self
    }

    /// The settings that are the extension's own.
    pub(crate) fn own_config(&self) -> Map<String, Value> {
        let mut table = self.table.as_object().cloned().unwrap_or_default();
        table.retain(|key, _| key != "enabled" && key != "trust");
        table
    }
}
