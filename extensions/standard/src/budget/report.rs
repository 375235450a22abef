//! What a store's sessions used.

use std::{
    collections::{BTreeMap, HashMap},
    iter::successors,
};

use chrono::{Local, NaiveDate, TimeZone};
use tenon_core::{
    Store,
    journal::{Record, UsageRecord},
    store::{Filter, Mail, SessionSummary, StoreError},
};

use super::Total;

/// Which requests a [`Report`] covers. The default is all.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Query {
    /// Only this session's, and its sub-agents'.
    pub session: Option<String>,
    /// Only those from this day on, in the local time zone.
    pub since: Option<NaiveDate>,
    /// Only those made for this user.
    pub user: Option<String>,
}

/// Usage and cost, summed in four ways. It is read from the journals, so a fork, which copies
/// only messages, starts at nothing, and a deleted session is no longer in it.
///
/// ```
/// use tenon_core::{Agent, testing::{ScriptedModel, Turn}};
/// use tenon_standard::budget::{Query, Report};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let model = ScriptedModel::new([Turn::text("Hello.").and(Turn::usage(12, 3))]);
/// let agent = Agent::builder("helper").model(model).build()?;
/// agent.session("s1").run("Hi").await?;
///
/// let report = Report::read(&**agent.store(), &Query::default()).await?;
/// assert_eq!(report.sessions["s1"].tokens(), 15);
/// assert_eq!(report.total.cost_text(), "unknown");
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// Everything.
    pub total: Total,
    /// By local day, as `2026-12-31`.
    pub days: BTreeMap<String, Total>,
    /// By the preset that served the request.
    pub models: BTreeMap<String, Total>,
    /// By session, each with its sub-agents.
    pub sessions: BTreeMap<String, Total>,
    /// By user.
    pub users: BTreeMap<String, Total>,
}

impl Report {
    /// Reads the sessions that `query` covers, one at a time.
    pub async fn read(store: &dyn Store, query: &Query) -> Result<Self, StoreError> {
        let mut report = Self::default();
        each_record(store, query, |entry| {
            report.total.add(entry.record);
            for (totals, key) in [
                (&mut report.days, entry.day.to_string()),
                (&mut report.models, entry.record.model.clone()),
                (&mut report.sessions, entry.session.to_owned()),
                (&mut report.users, entry.record.user.clone()),
            ] {
                totals.entry(key).or_default().add(entry.record);
            }
        })
        .await?;
        Ok(report)
    }
}

pub(super) struct UsageEntry<'a> {
    pub record: &'a UsageRecord,
    /// For a sub-agent's record, the session that it worked for.
    pub session: &'a str,
    /// The id of that session's latest run at the time, or empty if it is unknown.
    pub run: &'a str,
    pub day: NaiveDate,
}

pub(super) async fn each_record(
    store: &dyn Store,
    query: &Query,
    mut visit: impl FnMut(UsageEntry<'_>),
) -> Result<(), StoreError> {
    let is_wanted = |day| query.since.is_none_or(|since| day >= since);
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
        if query.session.is_none() && !is_wanted(day_of(updated)) {
            continue;
        }
        let ancestors = successors(Some(&id), |id| parents.get(*id).filter(|id| !id.is_empty()));
        let root = ancestors.take(parents.len() + 1).last();
        let session = query.session.as_ref().or(root).unwrap_or(&id);
        let mut offer = |record: &Record, run: &str, at| {
            if let Record::Usage(record) = record
                && let day = day_of(at)
                && is_wanted(day)
                && query.user.as_ref().is_none_or(|user| *user == record.user)
            {
                visit(UsageEntry {
                    record,
                    session,
                    run,
                    day,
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

fn day_of(millis: u64) -> NaiveDate {
    let time = Local.timestamp_millis_opt(millis.try_into().unwrap_or(0));
    time.single().unwrap_or_default().date_naive()
}
