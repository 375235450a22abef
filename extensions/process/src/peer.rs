//! What lasts through all of a process's lives.

use std::sync::{Arc, atomic::AtomicBool};

use parking_lot::Mutex;
use tenon_kit::host_api::{Guest, Level, ToolDeclaration};

const LONGEST_LOG_TEXT: usize = 8 << 10;

pub(crate) struct Peer {
    pub guest: Arc<Guest>,
    /// The tools that it offers now.
    pub tools: Mutex<Vec<Arc<ToolDeclaration>>>,
    /// It has been given text that no hook had released, which its stderr may quote.
    pub has_seen_unreleased: AtomicBool,
}

impl Peer {
    pub fn new(name: String) -> Arc<Self> {
        Arc::new(Self {
            guest: Guest::new(name, log),
            tools: Mutex::default(),
            has_seen_unreleased: AtomicBool::new(false),
        })
    }

    pub fn offer(&self, tools: Vec<ToolDeclaration>) {
        *self.tools.lock() = tools.into_iter().map(Arc::new).collect();
    }

    /// Announces a failure that no request has to tell of.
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

/// A process's text as one bounded line that a terminal will not obey.
pub(crate) fn loggable(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(LONGEST_LOG_TEXT)];
    tenon_text::printable(start).replace('\n', "\\n")
}
