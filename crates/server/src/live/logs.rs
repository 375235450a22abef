//! The latest lines of the log, for admins.

use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Audience, Hub, LOGS};

const KEPT: usize = 500;
const LONGEST_LINE: usize = 8 << 10;

/// One line of the log.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct LogLine {
    /// When, in milliseconds since the Unix epoch.
    pub at: u64,
    /// `error`, `warn`, `info`, `debug` or `trace`.
    pub level: String,
    /// The extension that wrote it, or `tenon`.
    pub source: String,
    /// What it says.
    pub message: String,
}

/// Where a program's `tracing` subscriber puts the lines that the console is to show.
#[derive(Clone, Default)]
pub struct Logs {
    lines: Arc<Mutex<VecDeque<LogLine>>>,
    hub: Arc<OnceLock<Arc<Hub>>>,
}

impl Logs {
    /// Keeps a line, and sends it on the channel `logs`.
    pub fn push(&self, level: tracing::Level, source: &str, message: &str) {
        let line = LogLine {
            at: crate::now(),
            level: level.as_str().to_ascii_lowercase(),
            source: source.to_owned(),
            message: message[..message.floor_char_boundary(LONGEST_LINE)].to_owned(),
        };
        let mut lines = self.lines.lock();
        if let Some(hub) = self.hub.get() {
            hub.send(LOGS, &Audience::Admins, &line);
        }
        super::push_bounded(&mut lines, line, KEPT);
    }

    pub(crate) fn connect(&self, hub: &Arc<Hub>) {
        self.hub.get_or_init(|| hub.clone());
    }

    pub(crate) fn latest(&self) -> VecDeque<LogLine> {
        self.lines.lock().clone()
    }
}
