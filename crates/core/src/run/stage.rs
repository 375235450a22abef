//! What the runs of one rehearsal share, and what they note of their hooks.

use std::{mem::take, sync::Arc};

use parking_lot::Mutex;
use serde::Serialize;

use super::Run;
use crate::{Store, store::MemoryStore};

/// How far back the data goes that an extension asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Memory {
    /// The call's scratch data.
    Call,
    /// The run's scratch data, or the session's state or records.
    Session,
    /// A user's or the agent's state, which other sessions change too.
    Shared,
}

pub(crate) struct Stage {
    /// Where the extensions' state is kept instead.
    pub store: Arc<dyn Store>,
    pub notes: Mutex<Notes>,
    pub trial: Mutex<Option<super::trial::Trial>>,
}

#[derive(Default)]
pub(crate) struct Notes {
    /// `None` while every hook's reply counts.
    pub left_out: Option<Vec<String>>,
    /// Why the hook that is running cannot be replayed.
    pub excuse: Option<String>,
    pub unable: Vec<(String, String)>,
    pub remembered: Vec<(String, Memory)>,
}

impl Stage {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            store: Arc::new(MemoryStore::new()),
            notes: Mutex::default(),
            trial: Mutex::default(),
        })
    }
}

impl Run {
    /// In a replay, says that this hook cannot answer as it would in a real run, so that its
    /// decision is listed as not replayable. In a real run it does nothing.
    pub fn cannot_replay(&self, why: impl Into<String>) {
        if let Some(stage) = &self.live.replay {
            stage.notes.lock().excuse.get_or_insert_with(|| why.into());
        }
    }

    pub(super) fn note_memory(&self, memory: Memory) {
        if let Some(stage) = &self.live.replay {
            let note = (self.host.name().to_owned(), memory);
            let remembered = &mut stage.notes.lock().remembered;
            if !remembered.contains(&note) {
                remembered.push(note);
            }
        }
    }

    /// Whether a rehearsal goes without this extension's hooks.
    pub(crate) fn leaves_out(&self, extension: &str) -> bool {
        self.live.replay.as_ref().is_some_and(|stage| {
            let mut notes = stage.notes.lock();
            notes.excuse = None;
            notes.left_out.iter().flatten().any(|n| n == extension)
        })
    }

    /// Whether a rehearsal drops the reply that the hook `by` has just given.
    pub(crate) fn excuses(&self, by: &str) -> bool {
        self.live.replay.as_ref().is_some_and(|stage| {
            let mut notes = stage.notes.lock();
            take(&mut notes.excuse).is_some_and(|why| {
                notes.unable.push((by.to_owned(), why));
                notes.left_out.is_some()
            })
        })
    }
}
