//! The curator's commands as edits, made to the pages as they are by then.

use super::answer::Command;
use crate::{
    exchange::Exchange,
    folder::{Changed, Draft, Entry, Placed, page_name},
    provenance::{Barred, Telling},
};

pub(super) enum Edit {
    Add(String, Entry),
    Replace(Placed, Entry),
    Remove(Placed),
    Move(Placed, String),
}

pub(super) fn barred(draft: &Draft, batch: &[Exchange]) -> Barred {
    let began = batch.iter().map(|exchange| exchange.began).min();
    let tellings: Vec<_> = batch.iter().map(Telling::from).collect();
    Barred::new(draft.barred(), began.unwrap_or(0), &tellings)
}

pub(super) fn edits(
    commands: Vec<Command>,
    shown: &[Placed],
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

/// Gives the changes, and how many edits would have brought something back. `None` if an entry
/// that they concern has been edited meanwhile.
pub(super) fn apply(
    draft: &mut Draft,
    edits: &[Edit],
    batch: &[Exchange],
    run: &str,
) -> Option<(Vec<Changed>, usize)> {
    let is_overtaken = edits.iter().any(|edit| match edit {
        Edit::Add(..) => false,
        Edit::Replace(old, _) | Edit::Remove(old) | Edit::Move(old, _) => !draft.has(old),
    });
    if is_overtaken {
        return None;
    }
    let barred = barred(draft, batch);
    let mut refused = 0;
    // Removals first, so that an entry which is removed and added again is no duplicate.
    let (removals, others): (Vec<_>, Vec<_>) = edits
        .iter()
        .partition(|edit| matches!(edit, Edit::Remove(_)));
    for edit in removals.into_iter().chain(others) {
        match edit {
            Edit::Remove(old) => draft.replace(old, None),
            Edit::Add(_, new) if draft.says(&new.text) => {}
            Edit::Replace(old, new) if old.entry.text == new.text => {}
            Edit::Add(_, new) | Edit::Replace(_, new) if barred.covers(&new.text) => refused += 1,
            Edit::Add(page, new) => draft.add(page, new.item()),
            Edit::Replace(old, new) if draft.has(old) => {
                let is_repeated = draft.entries().any(|p| p.entry.text == new.text);
                draft.replace(old, (!is_repeated).then(|| new.item()));
            }
            // Another command has dealt with the old entry.
            Edit::Replace(old, new) if !draft.says(&new.text) => draft.add(&old.page, new.item()),
            Edit::Move(old, page) if draft.has(old) && page_name(page) != page_name(&old.page) => {
                draft.replace(old, None);
                draft.add(page, old.item.clone());
            }
            Edit::Replace(..) | Edit::Move(..) => {}
        }
    }
    draft.consumed = batch.iter().map(|exchange| exchange.file.clone()).collect();
    Some((draft.sign("curator", run), refused))
}
