//! Usage as the journals have it: for one session's account, and for a store with no ledger.

use std::{collections::HashMap, iter::successors};

use tenon_core::{
    Store,
    journal::{Record, UsageRecord},
    store::{Filter, Mail, SessionSummary, StoreError},
};

use super::Query;

pub(super) struct UsageEntry<'a> {
    pub record: &'a UsageRecord,
    /// For a sub-agent's record, the session that it worked for.
    pub session: &'a str,
    /// The id of that session's latest run at the time, or empty if it is unknown.
    pub run: &'a str,
    pub at: u64,
}

pub(super) async fn each_record(
    store: &dyn Store,
    query: &Query,
    mut visit: impl FnMut(UsageEntry<'_>),
) -> Result<(), StoreError> {
    let time = query.time();
    let with_id = |id: Option<&String>| {
        let mut filter = Filter::default();
        filter.id = id.cloned();
        filter
    };
    let sessions = store.sessions(&with_id(query.session.as_ref())).await?;
    let link = |s: &SessionSummary| Some((s.id.clone(), s.digest.parent.clone()?));
    let parents: HashMap<_, _> = sessions.iter().filter_map(link).collect();
    let mut unread: Vec<_> = sessions.into_iter().map(|s| (s, None::<String>)).collect();
    while let Some((SessionSummary { id, updated, .. }, parent_run)) = unread.pop() {
        if query.session.is_none() && updated < time.start {
            continue;
        }
        let ancestors = successors(Some(&id), |id| parents.get(*id).filter(|id| !id.is_empty()));
        let root = ancestors.take(parents.len() + 1).last();
        let session = query.session.as_ref().or(root).unwrap_or(&id);
        let mut offer = |record: &Record, run: &str, at| {
            if let Record::Usage(record) = record
                && time.contains(&at)
                && query.user.as_ref().is_none_or(|user| *user == record.user)
                && query
                    .model
                    .as_ref()
                    .is_none_or(|model| *model == record.model)
            {
                visit(UsageEntry {
                    record,
                    session,
                    run,
                    at,
                });
            }
        };
        // The journal is read before the inbox, so that mail which moves to the journal meanwhile
        // is not counted twice.
        let mut run = parent_run.clone().unwrap_or_default();
        let mut children = HashMap::new();
        for entry in store.read(&id, 0).await? {
            match entry.record {
                Record::RunStart(start) if parent_run.is_none() => run = start.id,
                Record::Child { session, .. } if query.session.is_some() => {
                    children.insert(session, run.clone());
                }
                record => offer(&record, &run, entry.at),
            }
        }
        for posted in store.inbox(&id, 0).await? {
            if let Mail::Note { records, .. } | Mail::Message { records, .. } = &posted.mail {
                records.iter().for_each(|record| offer(record, "", updated));
            }
        }
        for (child, run) in children {
            let found = store.sessions(&with_id(Some(&child))).await?.pop();
            unread.extend(found.map(|child| (child, Some(run))));
        }
    }
    Ok(())
}
