//! What lasts through all of a process's lives.

use std::sync::{Arc, OnceLock, atomic::AtomicBool};

use parking_lot::Mutex;
use tenon_core::Host;
use tenon_kit::serving::Broadcaster;

use crate::declaration::ToolDeclaration;

const LONGEST_LOG_TEXT: usize = 8 << 10;

pub(crate) struct Peer {
    pub name: String,
    /// Set when the extension is installed.
    pub host: OnceLock<Host>,
    /// The tools that it offers now.
    pub tools: Mutex<Vec<Arc<ToolDeclaration>>>,
    /// It has been given text that no hook had released, which its stderr may quote.
    pub has_seen_unreleased: AtomicBool,
    pub channels: OnceLock<Vec<String>>,
    pub broadcaster: Broadcaster,
}

impl Peer {
    pub fn new(name: String) -> Arc<Self> {
        Arc::new(Self {
            name,
            host: OnceLock::new(),
            tools: Mutex::default(),
            has_seen_unreleased: AtomicBool::new(false),
            channels: OnceLock::new(),
            broadcaster: Broadcaster::default(),
        })
    }

    pub fn offer(&self, tools: Vec<ToolDeclaration>) {
        *self.tools.lock() = tools.into_iter().map(Arc::new).collect();
    }

    /// Announces a failure that no request has to tell of.
    pub fn report(&self, work: &str, why: &str, consequence: &str) {
        let why = loggable(why);
        match self.host.get() {
            Some(host) => host.report(work, why, consequence),
            None => tracing::warn!(extension = self.name, "{why}"),
        }
    }
}

/// A process's text as one bounded line that a terminal will not obey.
pub(crate) fn loggable(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(LONGEST_LOG_TEXT)];
    tenon_text::printable(start).replace('\n', "\\n")
}
