//! What all the handles to one run share. None of it is stored: a resume makes it anew.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64},
};

use parking_lot::Mutex;
use tokio::sync::{RwLock, mpsc::UnboundedSender};

use super::{Run, RunOptions, Scratch};
use crate::{
    Agent, CancellationToken, Error, Event, Part, RunUpdate, clock::new_id, journal::Journal,
    journal::Record, rehearsal::RehearsalState,
};

/// Whoever started a run: they may cancel it, and may listen to it.
#[derive(Clone, Default)]
pub(crate) struct Owner {
    pub cancel: CancellationToken,
    /// Boxed, since a channel holds room for 32 from its start.
    pub events: Option<UnboundedSender<Box<RunUpdate>>>,
    /// Picks the journal's records that they hear of too.
    pub records: Option<fn(&Record) -> bool>,
}

impl Owner {
    pub fn send(&self, event: Event) {
        if let Some(events) = &self.events {
            // They may have stopped listening.
            let _ = events.send(Box::new(RunUpdate::Event(event)));
        }
    }

    pub fn send_record(&self, at: u64, record: &Record) {
        if let Some(events) = &self.events
            && self.records.is_some_and(|is_wanted| is_wanted(record))
        {
            let record = Box::new(record.clone());
            let _ = events.send(Box::new(RunUpdate::Record { at, record }));
        }
    }
}

pub(crate) struct RunContext {
    pub(super) agent: Agent,
    pub(super) id: String,
    pub(super) options: Arc<RunOptions>,
    pub(super) journal: Arc<Journal>,
    pub(super) owner: Owner,
    pub(super) rehearsal: Option<Arc<RehearsalState>>,
    /// False for work outside the session's runs, such as `input` hooks and commands.
    pub(super) is_journaled_run: bool,
    /// False if the model in `options` was filled in.
    pub(super) names_model: bool,
    pub(super) is_asking_model: AtomicBool,
    /// What the model had written when the run was cancelled.
    pub(super) stopped_answer: Mutex<Vec<Part>>,
    pub(super) halt: Mutex<Option<Error>>,
    pub(super) side_effects: AtomicU64,
    pub(super) scratch: Scratch,
    /// Read-locked by each piece of [`Outstanding`](super::Outstanding) work.
    pub(super) outstanding: Arc<RwLock<()>>,
    pub(super) unstored_events: Mutex<Vec<Event>>,
}

impl RunContext {
    /// For work outside the session's runs, unless [`RunContext::of_run`] follows.
    pub fn new(agent: &Agent, mut options: RunOptions, journal: Arc<Journal>) -> Self {
        options.folder = options.folder.or_else(|| std::env::current_dir().ok());
        let names_model = options.model.is_some();
        options.model.get_or_insert_with(|| {
            let kept = journal.kept_model(agent);
            kept.unwrap_or_else(|| agent.default_preset().to_owned())
        });
        Self {
            agent: agent.clone(),
            id: new_id("run_"),
            options: Arc::new(options),
            journal,
            owner: Owner::default(),
            rehearsal: None,
            is_journaled_run: false,
            names_model,
            is_asking_model: AtomicBool::new(false),
            stopped_answer: Mutex::default(),
            halt: Mutex::default(),
            side_effects: AtomicU64::new(0),
            scratch: Scratch::default(),
            outstanding: Arc::default(),
            unstored_events: Mutex::default(),
        }
    }

    /// Makes it the journal's latest run, whose id is `id`.
    pub fn of_run(mut self, id: &str) -> Self {
        id.clone_into(&mut self.id);
        self.is_journaled_run = true;
        self
    }

    pub fn owned_by(self, owner: Owner) -> Self {
        Self { owner, ..self }
    }

    pub fn rehearsed(self, state: &Arc<RehearsalState>) -> Self {
        let rehearsal = Some(state.clone());
        Self { rehearsal, ..self }
    }

    /// The first handle, which is the program's own.
    pub fn into_run(self) -> Run {
        Run {
            host: self.agent.0.app.clone(),
            depth: self.agent.lineage().map_or(0, |above| above.parent.depth),
            context: Arc::new(self),
            clock: None,
            call: None,
            asking: None,
        }
    }
}
