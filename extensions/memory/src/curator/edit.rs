//! The curator's commands as edits, made to the pages as they are by then.

use super::answer::Command;
use crate::{
    exchange::Exchange,
    folder::{Changed, Entry, LocatedEntry, WorkingCopy, page_name},
    provenance::{Blocklist, Statement},
};

pub(super) enum Edit {
    Add(String, Entry),
    Replace(LocatedEntry, Entry),
    Remove(LocatedEntry),
    Move(LocatedEntry, String),
}

pub(super) fn blocklist(copy: &WorkingCopy, batch: &[Exchange]) -> Blocklist {
    let began = batch.iter().map(|exchange| exchange.began).min();
    let statements: Vec<_> = batch.iter().map(Statement::from).collect();
    Blocklist::new(copy.forgotten(), began.unwrap_or(0), &statements)
}

pub(super) fn edits(
    commands: Vec<Command>,
    shown: &[LocatedEntry],
    batch: &[Exchange],
) -> Result<Vec<Edit>, String> {
    let (session, at) = batch
        .last()
        .map(|last| (&*last.session, last.at))
        .unwrap_or_default();
    let new = |text: &str| Entry::new(text, session, at);
    let edits = commands.into_iter().map(|command| {
        Ok(match command {
            Command::Add { page, text } => Edit::Add(page, new(&text)?),
            Command::Replace { entry, text } => Edit::Replace(shown[entry].clone(), new(&text)?),
            Command::Remove { entry } => Edit::Remove(shown[entry].clone()),
            Command::Move { entry, page } => Edit::Move(shown[entry].clone(), page),
        })
    });
    edits.collect()
}

/// Applies `edits`. Returns the changes, and how many edits were refused for restoring something
/// forgotten. `None` if an entry that they change has been edited meanwhile.
pub(super) fn apply(
    copy: &mut WorkingCopy,
    edits: &[Edit],
    batch: &[Exchange],
    run: &str,
) -> Option<(Vec<Changed>, usize)> {
    let has_conflict = edits.iter().any(|edit| match edit {
        Edit::Add(..) => false,
        Edit::Replace(old, _) | Edit::Remove(old) | Edit::Move(old, _) => !copy.has(old),
    });
    if has_conflict {
        return None;
    }
    let blocklist = blocklist(copy, batch);
    let mut refused = 0;
    // Removals first, so that an entry which is removed and added again is no duplicate.
    let (removals, others): (Vec<_>, Vec<_>) = edits
        .iter()
        .partition(|edit| matches!(edit, Edit::Remove(_)));
    for edit in removals.into_iter().chain(others) {
        match edit {
            Edit::Remove(old) => copy.replace(old, None),
            Edit::Add(_, new) if copy.has_text(&new.text) => {}
            Edit::Replace(old, new) if old.entry.text == new.text => {}
            Edit::Add(_, new) | Edit::Replace(_, new) if blocklist.covers(&new.text) => {
                refused += 1
            }
            Edit::Add(page, new) => copy.add(page, new.item()),
            Edit::Replace(old, new) if copy.has(old) => {
                let is_repeated = copy.entries().any(|p| p.entry.text == new.text);
                copy.replace(old, (!is_repeated).then(|| new.item()));
            }
            // Another command has dealt with the old entry.
            Edit::Replace(old, new) if !copy.has_text(&new.text) => copy.add(&old.page, new.item()),
            Edit::Move(old, page) if copy.has(old) && page_name(page) != page_name(&old.page) => {
                copy.replace(old, None);
                copy.add(page, old.item.clone());
            }
            Edit::Replace(..) | Edit::Move(..) => {}
        }
    }
    copy.consumed = batch.iter().map(|exchange| exchange.file.clone()).collect();
    Some((copy.record_change("curator", run), refused))
}
