//! Hooks tried out, with no model, no tool, no events and no stored state.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::{Line, Live, Run, RunOptions};
use crate::{
    Agent, Error, Store,
    journal::{Journal, Record},
    store::MemoryStore,
};

/// A make-believe session, for replaying a journal or testing an extension.
pub struct Rehearsal {
    run: Run,
    state: Arc<dyn Store>,
}

/// What a chain made of one event.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Rehearsed {
    /// The event, as the hooks left it.
    pub event: Value,
    /// What the chain decided.
    pub outcome: Value,
    /// What would have been journaled: each reply, and each failure.
    pub records: Vec<Record>,
}

impl Rehearsal {
    pub(crate) fn new(agent: &Agent, session: &str) -> Self {
        agent.start();
        let state: Arc<dyn Store> = Arc::new(MemoryStore::new());
        let journal = Arc::new(Journal::unstored(state.clone(), session));
        let run = rehearsed_run(agent, RunOptions::default(), journal, &state).into_run();
        Self { run, state }
    }

    /// The run that hooks are lent.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Gives the run other options.
    pub fn set_options(&mut self, options: RunOptions) {
        self.begin(self.run.id().to_owned(), options);
    }

    /// Moves the session on by one recorded entry.
    pub fn apply(&mut self, record: &Record) {
        self.run.live.journal.lock().view.apply(record);
        if let Record::RunStart(start) = record {
            self.begin(start.id.clone(), start.effective_options());
        }
    }

    /// Runs the chain of `point` on `event`.
    pub async fn dispatch(&self, point: &str, event: &Value) -> Result<Rehearsed, Error> {
        let chain = self.run.chains().named(point).map_err(Error::Invalid)?;
        let asking = matches!(
            point,
            "context" | "request" | "chunk" | "response" | "model_failed"
        );
        self.run.set_asking_model(asking);
        let dispatched = chain.dispatch_json(event, &self.run).await;
        let records = self.run.live.journal.lock().take_unwritten();
        let (event, outcome) = dispatched.map_err(Error::Invalid)?;
        Ok(Rehearsed {
            event,
            outcome,
            records,
        })
    }

    fn begin(&mut self, id: String, options: RunOptions) {
        let journal = self.run.live.journal.clone();
        let mut live = rehearsed_run(self.run.agent(), options, journal, &self.state);
        live.id = id;
        self.run = live.into_run();
    }
}

fn rehearsed_run(
    agent: &Agent,
    options: RunOptions,
    journal: Arc<Journal>,
    state: &Arc<dyn Store>,
) -> Live {
    let mut live = Live::new(agent, options, journal, Line::default());
    (live.replay, live.is_journaled_run) = (Some(state.clone()), true);
    live
}
