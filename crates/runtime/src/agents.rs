//! Where a runtime gets its agents. An agent never changes, so a reload swaps it for another.

use std::{path::PathBuf, sync::Arc};

use tenon_core::{Agent, RunOptions, async_trait, hook::Point, point::Deliver, store::Work};
use tenon_kit::serving::{Settings, is_served};

/// An agent, with the settings that were read with it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The agent.
    pub agent: Agent,
    /// The limits on its runs.
    pub settings: Settings,
    /// The folder that its runs work in.
    pub folder: PathBuf,
    /// A `deliver` hook may change or suppress the answer, so clients get no text before that.
    pub withholds_text: bool,
}

impl Loaded {
    /// `agent`, working in `folder`.
    pub fn new(agent: Agent, settings: Settings, folder: impl Into<PathBuf>) -> Self {
        let points = agent.points();
        let deliver = points.iter().find(|point| point.name == Deliver::NAME);
        Self {
            withholds_text: deliver.is_some_and(|point| !point.hooks.is_empty()),
            folder: folder.into(),
            settings,
            agent,
        }
    }

    /// Whether a run with these options works in this agent's folder.
    pub fn has_folder_of(&self, options: &RunOptions) -> bool {
        let folder = options.folder.as_ref();
        folder.is_none_or(|folder| *folder == self.folder)
    }

    /// Whether this is the right agent for such a run: a server began it, in this folder.
    pub fn is_for(&self, options: &RunOptions) -> bool {
        self.has_folder_of(options) && is_served(options)
    }
}

impl AsRef<Agent> for Loaded {
    fn as_ref(&self) -> &Agent {
        &self.agent
    }
}

/// An agent, and whatever its source wants kept for as long as a run uses it.
pub type HeldAgent = Arc<dyn AsRef<Agent> + Send + Sync>;

/// Gives a [`Runtime`](crate::Runtime) its agents, which must all share one store.
#[async_trait]
pub trait AgentSource: Send + Sync + 'static {
    /// The agent for the next run.
    fn current(&self) -> Arc<Loaded>;

    /// Swaps the agent if its files have changed. It is called before each message and decision.
    async fn refresh(self: Arc<Self>) {}

    /// The agent for `work`. A run that began elsewhere needs the guards of its own project.
    async fn agent_for(&self, work: &Work) -> Result<HeldAgent, tenon_core::Error>;
}

/// One agent that is never reloaded, and does all the work.
#[async_trait]
impl AgentSource for Arc<Loaded> {
    fn current(&self) -> Arc<Loaded> {
        self.clone()
    }

    async fn agent_for(&self, _: &Work) -> Result<HeldAgent, tenon_core::Error> {
        Ok(self.clone())
    }
}
