//! The state of a process extension that survives restarts.

use std::sync::{Arc, atomic::AtomicBool};

use parking_lot::Mutex;
use tenon_kit::host_api::{Guest, Level, ToolDeclaration};

const MAX_LOG_TEXT: usize = 8 << 10;

pub(crate) struct Peer {
    pub guest: Arc<Guest>,
    /// The tools that it offers now.
    pub tools: Mutex<Vec<Arc<ToolDeclaration>>>,
    /// It has been given text that a later hook may redact, which its stderr may quote.
    pub has_seen_unredacted: AtomicBool,
}

impl Peer {
    pub fn new(name: String) -> Arc<Self> {
        Arc::new(Self {
            guest: Guest::new(name, log),
            tools: Mutex::default(),
            has_seen_unredacted: AtomicBool::new(false),
        })
    }

    pub fn set_tools(&self, tools: Vec<ToolDeclaration>) {
        *self.tools.lock() = tools.into_iter().map(Arc::new).collect();
    }

    /// Announces a failure that belongs to no request.
    pub fn report(&self, work: &str, why: &str, consequence: &str) {
        let why = loggable(why);
        match self.guest.host.get() {
            Some(host) => host.report(work, why, consequence),
            None => tracing::warn!(extension = self.guest.name, "{why}"),
        }
    }
}

fn log(level: Level, extension: &str, message: &str) {
    let message = loggable(message);
    match level {
        Level::Debug => tracing::debug!(extension, "{message}"),
        Level::Info => tracing::info!(extension, "{message}"),
        Level::Warn => tracing::warn!(extension, "{message}"),
        Level::Error => tracing::error!(extension, "{message}"),
    }
}

/// A process's text as one bounded line, with control characters escaped.
pub(crate) fn loggable(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(MAX_LOG_TEXT)];
    tenon_text::printable(start).replace('\n', "\\n")
}
