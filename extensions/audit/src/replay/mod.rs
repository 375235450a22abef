//! A journal, fed through today's hooks.

mod calls;
mod comparer;
mod recorded;
mod replayer;
mod report;

pub use report::{Finding, Report, Ruling};
use tenon_core::{Agent, journal::Entry};

/// The extension through which a command line answers for its user.
const APPROVE_FLAG: &str = "approve-flag";

/// How to [`replay`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ReplayOptions {
    /// The extensions whose hooks are not asked, whether or not the agent has them. What they
    /// decided at the time is listed as not replayable.
    pub leave_out: Vec<String>,
}

impl ReplayOptions {
    /// Adds to the extensions that are left out.
    pub fn leave_out(mut self, extension: impl Into<String>) -> Self {
        self.leave_out.push(extension.into());
        self
    }
}

/// Feeds the messages, calls, results and answers in `entries`, the whole journal of `session`,
/// through `agent`'s hooks, and compares each decision with the recorded one.
///
/// It calls no model and runs no tool, and the runs' state and entries are thrown away. It does
/// start the agent, so give that a memory store if its background work must not touch the real one.
pub async fn replay(
    agent: &Agent,
    session: &str,
    entries: &[Entry],
    options: ReplayOptions,
) -> Report {
    let mut replayer = replayer::Replayer::new(agent, session, entries, options.leave_out);
    for entry in entries {
        replayer.replay_entry(entry).await;
    }
    replayer.finish()
}
