//! What a run changed, for people to read.

use std::{collections::BTreeMap, fmt, path::Path, sync::Arc};

use serde::Serialize;
use tenon_core::Run;
use tenon_kit::{diff::unified, point::MayRead};
use tenon_text::{encoding_rs::Encoding, printable};

use crate::{
    UndoError,
    change::Change,
    error::Result,
    report::{name_of, worth_naming},
    state::State,
    store::Store,
    timeline::{Selection, Timeline},
    track::Tracker,
};

const MOST_FILES: usize = 500;
const LARGEST_COMPARED: u64 = 2 << 20;

/// Changes to files. All their text is safe to print.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Changes {
    /// Whose they are, if they are those that an undo would take back.
    #[serde(rename = "undoes")]
    pub origin: Option<Origin>,
    /// The user's message that led to them.
    pub message: Option<String>,
    /// By path. One that the user changed in between is there once for each side of that.
    pub files: Vec<ChangedFile>,
    /// How many more there are.
    pub more: usize,
    /// What they lack, such as the changes of a run whose checkpoint failed.
    pub notes: Vec<String>,
}

/// What made some changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// A run.
    Run,
    /// An undo or a rewind.
    Undo,
}

/// One file, link or folder.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ChangedFile {
    /// From the workspace.
    pub path: String,
    /// What happened to it.
    pub change: ChangeKind,
    /// A unified diff; empty if it has no lines to show.
    pub diff: String,
    /// What the diff does not show, such as a new mode.
    pub note: Option<String>,
}

/// What happened to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// It is new.
    Created,
    /// It has another content, mode or kind.
    Changed,
    /// It is gone.
    Deleted,
}

impl ChangedFile {
    /// One line that says what happened to it.
    pub fn heading(&self) -> String {
        let verb = match self.change {
            ChangeKind::Created => "Created",
            ChangeKind::Changed => "Changed",
            ChangeKind::Deleted => "Deleted",
        };
        match &self.note {
            Some(note) => format!("{verb} {} ({note})", self.path),
            None => format!("{verb} {}", self.path),
        }
    }
}

impl Changes {
    /// The lines that follow the files.
    pub fn remarks(&self) -> Vec<String> {
        let remark = match (self.files.len(), self.more) {
            (0, _) => Some("No file was changed.".to_owned()),
            (_, 0) => None,
            (_, more) => Some(format!("{more} more are not shown.")),
        };
        let is_undo = self.origin == Some(Origin::Undo);
        let origin = is_undo.then(|| "These are the changes of the last undo.".to_owned());
        let remarks = remark.into_iter().chain(origin);
        remarks.chain(self.notes.iter().cloned()).collect()
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for file in &self.files {
            writeln!(f, "{}", file.heading())?;
            file.diff
                .lines()
                .try_for_each(|line| writeln!(f, "{line}"))?;
        }
        self.remarks()
            .iter()
            .try_for_each(|line| writeln!(f, "{line}"))
    }
}

/// All but the files.
pub(crate) fn summarize(
    timeline: &Timeline,
    selection: &Selection,
    since: Option<usize>,
) -> Changes {
    let latest = selection.latest.as_ref().filter(|_| since.is_none());
    let message = match since {
        Some(number) => timeline.message(number).ok(),
        None => latest
            .filter(|it| !it.is_undo)
            .and_then(|it| timeline.message_of(it)),
    };
    let mut notes = selection.lacks.clone();
    if !selection.interrupted.is_empty() {
        notes.push("An undo was interrupted, so it may not have made all of its changes.".into());
    }
    Changes {
        origin: latest.map(|it| {
            if it.is_undo {
                Origin::Undo
            } else {
                Origin::Run
            }
        }),
        message: message.map(|message| printable(&message.text).into_owned()),
        notes,
        ..Changes::default()
    }
}

/// What the guards keep from `viewer` is named, and not shown.
pub(crate) async fn add_files(
    changes: &mut Changes,
    tracker: &Arc<Tracker>,
    selection: Selection,
    viewer: &Run,
    with_diffs: bool,
) -> Result<(), UndoError> {
    let Some(latest) = selection.latest else {
        return Ok(());
    };
    let joined = join(selection.changes, &selection.interrupted);
    let mut named = worth_naming(&joined);
    named.sort_by_key(|change| change.repository.is_some());
    changes.more = named.len().saturating_sub(MOST_FILES);
    let mut shown = Vec::new();
    for change in named.into_iter().take(MOST_FILES) {
        let mut asked = MayRead::new(&change.path, "undo");
        let is_hidden = with_diffs && viewer.dispatch(&mut asked).await?.is_some();
        shown.push((change.clone(), is_hidden));
    }
    let describing = tracker.work(move |work| {
        let describe = |(change, is_hidden): &(Change, bool)| {
            let store = (with_diffs && !is_hidden).then_some(work.store);
            describe(change, &latest.owner.folder, store, *is_hidden)
        };
        shown.iter().map(describe).collect::<Result<Vec<_>>>()
    });
    changes.files = describing.await?;
    for file in &mut changes.files {
        file.diff = printable(&viewer.mask(&file.diff)).into_owned();
    }
    Ok(())
}

/// Makes one change of those to a path that follow on each other, in the order of the paths.
/// Those of an `interrupted` undo stand alone, or they would cancel a change that is still there.
fn join(changes: Vec<Change>, interrupted: &[i64]) -> Vec<Change> {
    let is_made = |change: &Change| !interrupted.contains(&change.at);
    let follows = |last: &Change, next: &Change| {
        last.after == next.before && last.doubt == next.doubt && is_made(last) && is_made(next)
    };
    let mut by_path: BTreeMap<_, Vec<Change>> = BTreeMap::new();
    for change in changes {
        let joined = by_path.entry(change.path.clone()).or_default();
        match joined.last_mut() {
            Some(last) if follows(last, &change) => last.after = change.after,
            _ => joined.push(change),
        }
    }
    let all = by_path.into_values().flatten();
    all.filter(|change| change.before != change.after).collect()
}

/// Without `store` it has no diff.
fn describe(
    change: &Change,
    folder: &Path,
    store: Option<&Store>,
    is_hidden: bool,
) -> Result<ChangedFile> {
    let path = name_of(&change.path, folder);
    let mut notes = Vec::from_iter(change_of_kind(&change.before, &change.after));
    notes.extend(change.doubt.map(|doubt| doubt.reason().to_owned()));
    notes.extend(is_hidden.then(|| "a rule hides its content".to_owned()));
    let mut diff = String::new();
    let is_covered = change.before.gap().or(change.after.gap()).is_none();
    if let Some(store) = store
        && is_covered
        && change.before.digest() != change.after.digest()
    {
        match text_of(&change.before, store)?.zip(text_of(&change.after, store)?) {
            Some((before, after)) if before == after && !after.is_empty() => {
                notes.push("its encoding changed".into());
            }
            Some((before, after)) if before == after => {}
            Some((before, after)) => {
                let before = change.before.digest().map(|_| &*before);
                diff = unified(&path, before, &after);
            }
            None => notes.push("binary, or too large to show".into()),
        }
    }
    Ok(ChangedFile {
        change: match (&change.before, &change.after) {
            (State::Missing, _) => ChangeKind::Created,
            (_, State::Missing) => ChangeKind::Deleted,
            _ => ChangeKind::Changed,
        },
        path,
        diff,
        note: (!notes.is_empty()).then(|| notes.join("; ")),
    })
}

fn change_of_kind(before: &State, after: &State) -> Option<String> {
    if let Some(gap) = before.gap().or(after.gap()) {
        return Some(format!("not covered: it {}", gap.reason()));
    }
    let kind = |state: &State| match state {
        State::Link(target) => {
            let target = name_of(crate::tree::as_path(target), Path::new(""));
            format!("a link to {target}")
        }
        State::Folder(_) => "a folder".to_owned(),
        _ => "a file".to_owned(),
    };
    match (before, after) {
        (State::File(old, _), State::File(new, _)) | (State::Folder(old), State::Folder(new)) => {
            (old != new).then(|| format!("mode {:o} to {:o}", old.mode, new.mode))
        }
        (State::Missing, State::File(..)) | (State::File(..), State::Missing) => None,
        (State::Missing, state) | (state, State::Missing) => Some(kind(state)),
        _ => Some(format!("was {}, is {}", kind(before), kind(after))),
    }
}

/// `None` if it cannot be shown. What is no file has no lines.
fn text_of(state: &State, store: &Store) -> Result<Option<String>> {
    let State::File(_, digest) = state else {
        return Ok(Some(String::new()));
    };
    if store.content_size(digest)? > LARGEST_COMPARED {
        return Ok(None);
    }
    let content = store.content(digest)?;
    if Encoding::for_bom(&content).is_none() && content.contains(&0) {
        return Ok(None);
    }
    let encoding = tenon_text::detect_encoding(&content, true, None);
    Ok(Some(
        tenon_text::decode_as(&content, encoding).text.into_owned(),
    ))
}
