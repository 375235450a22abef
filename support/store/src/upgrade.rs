//! Fills the ledger of format 2 from what format 1 kept. A row that is damaged is passed over.

use std::{collections::HashMap, iter::successors};

use tenon_core::{
    journal::Record,
    store::{Digest, Mail, NOTICE, Spending},
};

use crate::json;

/// An SQL condition on `entries`: those of usage, and those that are no record at all.
pub(crate) const MAY_BE_USAGE: &str =
    r#"(record LIKE '{"type":"usage",%' OR record NOT LIKE '{"type":"%')"#;
/// A query for the digests of sub-agents' sessions.
pub(crate) const CHILDREN: &str =
    r#"SELECT session, digest FROM digests WHERE digest LIKE '%"parent":%'"#;
/// Progress is told after this many entries, so never for a small store.
const ENTRIES_PER_NOTICE: i64 = 50_000;

pub(crate) struct Upgrade {
    parents: HashMap<String, String>,
    all_entries: i64,
    done_entries: i64,
}

impl Upgrade {
    pub fn new(all_entries: i64) -> Self {
        if all_entries >= ENTRIES_PER_NOTICE {
            tracing::info!(target: NOTICE, "upgrading the session store: {all_entries} entries to read");
        }
        Self {
            parents: HashMap::new(),
            all_entries,
            done_entries: 0,
        }
    }

    /// Takes a row of [`CHILDREN`]. If that is damaged, the child's spending stays its own.
    pub fn add_child(&mut self, session: String, digest: &str) {
        let parent = json::decode(digest).ok().and_then(|it: Digest| it.parent);
        let parent = parent.filter(|parent| !parent.is_empty());
        self.parents.extend(parent.map(|parent| (session, parent)));
    }

    pub fn of_entry(&self, session: &str, position: i64, at: i64, text: &str) -> Option<Spending> {
        let place = format!("entry {position}");
        let record = json::decode_record(text).inspect_err(|_| pass_over(session, &place));
        self.spending(session, &place, at, &record.ok()?)
    }

    /// What was spent outside a run, and has not reached the journal yet.
    pub fn of_mail(&self, session: &str, id: i64, at: i64, text: &str) -> Vec<Spending> {
        let place = format!("mail {id}");
        let mail = json::decode(text).inspect_err(|_| pass_over(session, &place));
        let Ok(Mail::Note { records, .. } | Mail::Message { records, .. }) = mail else {
            return Vec::new();
        };
        let each =
            |(index, record)| self.spending(session, &format!("{place}.{index}"), at, record);
        records.iter().enumerate().filter_map(each).collect()
    }

    /// Its id is its place, so that two copies of a store agree when each has been upgraded.
    fn spending(&self, session: &str, place: &str, at: i64, record: &Record) -> Option<Spending> {
        let Record::Usage(record) = record else {
            return None;
        };
        let above = successors(Some(session), |id| {
            self.parents.get(*id).map(String::as_str)
        });
        let outermost = above.take(self.parents.len() + 1).last()?;
        let id = format!("{} {place}", session.escape_debug());
        Some(Spending::new(id, at.cast_unsigned(), outermost, record))
    }

    /// Notes that a session with this many entries is done.
    pub fn advance(&mut self, entries: i64) {
        let before = self.done_entries;
        self.done_entries += entries;
        let is_last = entries > 0 && self.done_entries == self.all_entries;
        let is_due = self.done_entries / ENTRIES_PER_NOTICE > before / ENTRIES_PER_NOTICE;
        if self.all_entries >= ENTRIES_PER_NOTICE && (is_due || is_last) {
            let percent = 100 * self.done_entries / self.all_entries;
            tracing::info!(target: NOTICE, "upgrading the session store: {percent}%");
        }
    }
}

pub(crate) fn pass_over(session: &str, place: &str) {
    let session = tenon_text::one_line(session, 128);
    tracing::warn!(
        target: NOTICE,
        "{place} of session `{session}` is damaged: any spending in it is not in the ledger"
    );
}
