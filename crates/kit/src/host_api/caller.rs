//! Who calls a method, and from where.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tenon_core::{Event, Host, Run, RunInfo, Scope, State, event::Observed};

use super::{Error, Level};
use crate::serving::Broadcaster;

/// A script or a process, as its host knows it across all calls.
pub struct Guest {
    /// The extension's name.
    pub name: String,
    /// Set when the extension is installed.
    pub host: OnceLock<Host>,
    /// The names of the channels that it declared.
    pub channels: Mutex<Vec<String>>,
    /// Feeds those channels.
    pub broadcaster: Broadcaster,
    pub(super) log: fn(Level, &str, &str),
}

impl Guest {
    /// One that is not installed yet. `log` gets the level, the name and the text of each line.
    pub fn new(name: impl Into<String>, log: fn(Level, &str, &str)) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            host: OnceLock::new(),
            channels: Mutex::default(),
            broadcaster: Broadcaster::default(),
            log,
        })
    }
}

/// What a guest is serving when it calls.
#[derive(Clone)]
pub enum Context {
    /// A hook, a tool or a command.
    Run(Run),
    /// An event, a journal entry, a web request, or nothing.
    Outside {
        /// Whose state it may reach.
        owners: Owners,
        /// The run that an event came from.
        run: Option<Arc<RunInfo>>,
    },
}

impl Context {
    /// Whether it serves a replay, which must change nothing.
    pub fn is_replay(&self) -> bool {
        matches!(self, Self::Run(run) if run.is_replay())
    }
}

impl Default for Context {
    fn default() -> Self {
        Owners::default().into()
    }
}

impl From<Owners> for Context {
    fn from(owners: Owners) -> Self {
        Self::Outside { owners, run: None }
    }
}

/// Whose state a call outside a run may reach, besides the agent's.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Owners {
    /// The session's id.
    pub session: Option<String>,
    /// The user's id.
    pub user: Option<String>,
}

impl Owners {
    /// Only a session.
    pub fn session(id: impl Into<String>) -> Self {
        Self {
            session: Some(id.into()),
            user: None,
        }
    }

    /// Only a user.
    pub fn user(id: impl Into<String>) -> Self {
        Self {
            session: None,
            user: Some(id.into()),
        }
    }

    /// The session and the user that an event belongs to, if any.
    pub fn of_event(observed: &Observed) -> Self {
        let run = observed.run.as_deref();
        let session = match &*observed.event {
            Event::SessionEnd { session, .. } => Some(session),
            _ => run.map(|run| &run.session),
        };
        Self {
            session: session.cloned(),
            user: run.map(|run| run.options.user.id.clone()),
        }
    }
}

/// A guest, at one call.
pub struct Caller {
    /// Who calls.
    pub guest: Arc<Guest>,
    /// What it is serving.
    pub context: Context,
}

impl Caller {
    /// The guest's host, once it is installed.
    pub fn host(&self) -> Result<&Host, Error> {
        match &self.context {
            Context::Run(run) => Ok(run.host()),
            Context::Outside { .. } => self.guest.host.get().ok_or(Error::NotInstalled),
        }
    }

    pub(super) fn run(&self) -> Result<&Run, Error> {
        match &self.context {
            Context::Run(run) => Ok(run),
            Context::Outside { .. } => Err(Error::NeedsRun),
        }
    }

    pub(super) fn state(&self, scope: Scope) -> Result<State, Error> {
        let owners = match &self.context {
            Context::Run(run) => return Ok(run.state(scope)),
            Context::Outside { owners, .. } => owners,
        };
        let host = self.host()?;
        let owner = match scope {
            Scope::Agent => Some(host.agent_name()),
            Scope::User => owners.user.as_deref(),
            _ => owners.session.as_deref(),
        };
        Ok(host.state(scope, owner.ok_or(Error::NoOwner(scope))?))
    }
}
