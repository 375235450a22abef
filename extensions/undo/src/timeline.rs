//! A session's journal beside its checkpoints: which of them a request is about.

use std::path::{Path, PathBuf};

use tenon_core::{
    Outcome,
    journal::{Entry, Record, RunStart},
};
use tenon_kit::resolve_path;
use tenon_text::one_line;

use crate::{
    EarlierMessage, UndoError,
    change::Change,
    earlier_messages,
    error::Result,
    records::{self, Added},
    state::MILLISECOND,
    store::Checkpoint,
    track::Work,
};

pub(crate) struct Timeline {
    pub session: String,
    pub entries: Vec<Entry>,
    pub messages: Vec<EarlierMessage>,
    /// This extension's name.
    extension: String,
}

/// The changes that a request is about.
#[derive(Default)]
pub(crate) struct Selection {
    /// The session's latest checkpoint.
    pub latest: Option<Checkpoint>,
    /// In the order that they were made.
    pub changes: Vec<Change>,
    /// When each undo among them began that was interrupted. Its changes are only a plan.
    pub interrupted: Vec<i64>,
    /// What is missing from them, in sentences.
    pub lacks: Vec<String>,
}

impl Timeline {
    pub fn new(session: &str, entries: Vec<Entry>, extension: &str) -> Self {
        Self {
            session: session.to_owned(),
            messages: earlier_messages(&entries),
            entries,
            extension: extension.to_owned(),
        }
    }

    pub fn message(&self, number: usize) -> Result<&EarlierMessage, UndoError> {
        let found = self.messages.iter().find(|it| it.number == number);
        found.ok_or_else(|| {
            let count = self.messages.len();
            UndoError::Invalid(format!(
                "there is no message {number}: the session has {count}"
            ))
        })
    }

    /// The message that began the run which made `checkpoint`.
    pub fn message_of(&self, checkpoint: &Checkpoint) -> Option<&EarlierMessage> {
        if self.is_of_turned_away(checkpoint) {
            return None;
        }
        let mut messages = self.messages.iter();
        messages.rfind(|message| time_of(message.at) <= checkpoint.at)
    }

    /// Whether an `input` hook made it for a line that began no run, such as a typed command.
    fn is_of_turned_away(&self, checkpoint: &Checkpoint) -> bool {
        self.entries.iter().any(|entry| match &entry.record {
            Record::TurnedAway(end) => end.id == checkpoint.owner.run,
            _ => false,
        })
    }

    pub fn last_run(&self) -> Option<&RunStart> {
        self.runs().next_back()
    }

    /// Whether its last run waits, is going, or was killed.
    pub fn has_open_run(&self) -> bool {
        let mut latest_first = self.entries.iter().rev();
        let is_open = latest_first.find_map(|entry| match &entry.record {
            Record::RunEnd(end) => Some(end.outcome == Outcome::Waiting),
            Record::RunStart(_) | Record::RunResume => Some(true),
            _ => None,
        });
        is_open == Some(true)
    }

    /// The changes since `message`, or else those of the latest checkpoint. Without `work`, there
    /// is no store.
    pub fn select(&self, work: Option<&mut Work<'_>>, message: Option<usize>) -> Result<Selection> {
        let message = message.and_then(|number| self.message(number).ok());
        let since = message.map(|message| time_of(message.at));
        let mut selection = Selection::default();
        let mut checkpoints = Vec::new();
        if let Some(work) = work {
            work.catch_up(&self.session)?;
            checkpoints = work.store.checkpoints(&self.session)?;
            checkpoints.retain(self.ownership());
            let first = since.map_or(checkpoints.len().saturating_sub(1), |_| 0);
            for checkpoint in &checkpoints[first..] {
                let changes = work.store.changes(checkpoint.id)?.into_iter();
                let is_selected = |change: &Change| since.is_none_or(|since| change.at >= since);
                selection.changes.extend(changes.filter(is_selected));
                let is_interrupted = checkpoint.is_undo && !checkpoint.is_finished;
                if is_interrupted && since.is_none_or(|since| checkpoint.at >= since) {
                    selection.interrupted.push(checkpoint.at);
                }
            }
        }
        let latest = checkpoints.last();
        let began = latest.map(|latest| match self.message_of(latest) {
            Some(message) if !latest.is_undo => time_of(message.at),
            _ => latest.at,
        });
        selection.lacks = self.lacks(since.or(began).unwrap_or(0), &checkpoints);
        selection.latest = latest.cloned();
        Ok(selection)
    }

    /// Sessions of another store, or one that was deleted by hand, may have had the same id.
    fn ownership(&self) -> impl Fn(&Checkpoint) -> bool {
        let created = self.entries.first().map_or(i64::MAX, |it| time_of(it.at));
        let mut folders: Vec<&PathBuf> = self.runs().flat_map(|it| &it.options.folder).collect();
        folders.dedup();
        let real = |folder: &PathBuf| resolve_path(folder, Path::new(""));
        let folders: Vec<_> = folders.into_iter().map(real).collect();
        move |checkpoint| {
            self.runs().any(|run| run.id == checkpoint.owner.run)
                || checkpoint.at >= created && folders.contains(&checkpoint.owner.folder)
                || self.is_of_turned_away(checkpoint)
        }
    }

    fn lacks(&self, since: i64, kept: &[Checkpoint]) -> Vec<String> {
        let mut lacks = Vec::new();
        if let Some((_, why)) = self.last_failure(since) {
            let why = one_line(why, 300);
            lacks.push(format!(
                "A checkpoint failed, so some changes may not be covered: {why}."
            ));
        }
        let read = |entry| records::read::<Added>(entry, &self.extension, records::CHECKPOINT);
        let mut added = self.entries_since(since).filter_map(read);
        if added.any(|added| !kept.iter().any(|kept| kept.id == added.checkpoint)) {
            lacks.push("A checkpoint has been pruned, or is on another machine.".into());
        }
        lacks
    }

    /// When a checkpoint last failed, and why.
    pub fn last_failure(&self, since: i64) -> Option<(u64, &str)> {
        let mut latest_first = self.entries_since(since).rev();
        latest_first.find_map(|entry| match &entry.record {
            Record::HookFailed(failed)
                if failed.extension == self.extension && failed.point == records::CHECKPOINTING =>
            {
                Some((entry.at, &*failed.error))
            }
            _ => None,
        })
    }

    fn entries_since(&self, since: i64) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries
            .iter()
            .filter(move |it| time_of(it.at) >= since)
    }

    fn runs(&self) -> impl DoubleEndedIterator<Item = &RunStart> {
        self.entries.iter().filter_map(|entry| match &entry.record {
            Record::RunStart(start) => Some(&**start),
            _ => None,
        })
    }
}

fn time_of(milliseconds: u64) -> i64 {
    (milliseconds as i64).saturating_mul(MILLISECOND)
}

/// How a message is named in a sentence.
pub(crate) fn quoted(message: &EarlierMessage) -> String {
    format!(
        "message {} (\"{}\")",
        message.number,
        one_line(&message.text, 50)
    )
}
