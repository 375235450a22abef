//! Having a session's work done by another process.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tenon_core::{Agent, RunOptions, async_trait};

use crate::serving::{Refusal, RefusalKind};

/// Does sessions' work for a server: a worker, or the way to one.
#[async_trait]
pub trait Carrier: Send + Sync + 'static {
    /// Returns once every run of the session has ended or waits. What the runs say is in the store,
    /// so it does no harm to ask twice. After [`RefusalKind::Unavailable`] it is asked again.
    async fn carry(&self, job: &Job) -> Result<(), Refusal>;
}

/// A session that has work, and what its server would have run it with. It holds no content.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Job {
    /// The session.
    pub session: String,
    agent: String,
    folder: PathBuf,
    guards: Vec<String>,
}

impl Job {
    /// For a server that has `agent`, and works in `folder`.
    pub fn new(session: impl Into<String>, agent: &Agent, folder: impl Into<PathBuf>) -> Self {
        Self {
            session: session.into(),
            agent: agent.name().to_owned(),
            folder: folder.into(),
            guards: agent.guards().to_vec(),
        }
    }

    /// Refuses to let `agent` begin a run of that server's under fewer rules than the server has.
    pub fn check(&self, agent: &Agent, options: &RunOptions) -> Result<(), Refusal> {
        if options.folder.as_ref() != Some(&self.folder) {
            return Ok(());
        }
        let missing = self
            .guards
            .iter()
            .filter(|name| !agent.guards().contains(name));
        let missing: Vec<_> = missing.map(|name| format!("`{name}`")).collect();
        let why = if agent.name() != self.agent {
            format!(
                "has the agent `{}`, and the server `{}`",
                agent.name(),
                self.agent
            )
        } else if !missing.is_empty() {
            format!("lacks guards that the server has ({})", missing.join(", "))
        } else {
            return Ok(());
        };
        let advice = "give both the same config, extensions, trust and flags";
        Err(Refusal::of(
            RefusalKind::Conflict,
            format!("the worker {why}: {advice}. The message is kept"),
        ))
    }
}
