//! What is kept in memory about each session that is open in this process.

use std::{collections::HashMap, io, path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use tenon_core::{Message, Run};
use tenon_kit::resolve_path;

use crate::transcript::Transcript;

#[derive(Default)]
pub(crate) struct Sessions(Mutex<HashMap<String, Arc<Mutex<Session>>>>);

#[derive(Default)]
pub(crate) struct Session {
    pub transcript: Option<Transcript>,
    /// `SessionStart` has run.
    pub started: bool,
    /// What it printed, until a step takes it to the model.
    pub start_output: Vec<String>,
    /// The history's first message, which only a compaction changes.
    pub first: Option<Message>,
}

impl Sessions {
    pub fn get(&self, id: &str) -> Arc<Mutex<Session>> {
        self.0.lock().entry(id.to_owned()).or_default().clone()
    }

    pub fn remove(&self, id: &str) -> Option<Arc<Mutex<Session>>> {
        self.0.lock().remove(id)
    }

    /// Brings the session's transcript up to date.
    pub fn transcript(&self, run: &Run) -> io::Result<PathBuf> {
        let session = self.get(run.session());
        let kept = &mut session.lock().transcript;
        // Cleaners of the temporary folder may have taken it.
        let old = kept.take().filter(|old| old.path().exists());
        let transcript = kept.insert(old.map_or_else(Transcript::create, Ok)?);
        transcript.update(&run.history(), run.session(), &folder(run))?;
        Ok(transcript.path().to_owned())
    }
}

/// The run's folder, with its links followed.
pub(crate) fn folder(run: &Run) -> PathBuf {
    resolve_path(run.folder(), "".as_ref())
}
