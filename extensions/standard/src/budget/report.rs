//! What a store's sessions used.

use std::{collections::BTreeMap, ops::Range};

use chrono::{DateTime, Local, NaiveDate, NaiveTime};
use tenon_core::{
    Store,
    store::{Filter, QUARTER, Spending, SpendingFilter, StoreError},
};

use super::{Total, journals::each_record};

/// Which requests a [`Report`] covers. The default is all.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Query {
    /// Only this session's, and its sub-agents'.
    pub session: Option<String>,
    /// Only those from this day on, in the local time zone.
    pub since: Option<NaiveDate>,
    /// Only those up to the end of this day.
    pub until: Option<NaiveDate>,
    /// Only those made for this user.
    pub user: Option<String>,
    /// Only those that this preset served.
    pub model: Option<String>,
}

impl Query {
    /// Its days, in milliseconds since the Unix epoch.
    pub(super) fn time(&self) -> Range<u64> {
        let after = self.until.and_then(|day| day.succ_opt());
        self.since.map_or(0, start_of)..after.map_or(u64::MAX, start_of)
    }
}

/// Usage and cost, summed in four ways. It is read from the store's ledger, so a fork starts at
/// nothing, and a deleted session stays in it.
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
    /// By session, each with its sub-agents. What no stored session spent is under the empty id.
    pub sessions: BTreeMap<String, Total>,
    /// By user.
    pub users: BTreeMap<String, Total>,
}

impl Report {
    /// Adds up what `query` covers.
    pub async fn read(store: &dyn Store, query: &Query) -> Result<Self, StoreError> {
        let mut report = Self::default();
        for spending in Self::spending(store, query).await? {
            report.total.merge(&spending.total);
            for (totals, key) in [
                (&mut report.days, day_of(spending.at).to_string()),
                (&mut report.models, spending.model),
                (&mut report.sessions, spending.session),
                (&mut report.users, spending.user),
            ] {
                totals.entry(key).or_default().merge(&spending.total);
            }
        }
        Ok(report)
    }

    /// The same as CSV, with a row for each day, user, model and session.
    pub async fn csv(store: &dyn Store, query: &Query) -> Result<String, StoreError> {
        let mut rows = BTreeMap::<_, Total>::new();
        for spending in Self::spending(store, query).await? {
            let key = (
                day_of(spending.at),
                [spending.user, spending.model, spending.session],
            );
            rows.entry(key).or_default().merge(&spending.total);
        }
        let mut csv = String::from(super::csv::HEADER);
        for ((day, names), total) in rows {
            csv += &super::csv::row(day, &names, &total);
        }
        Ok(csv)
    }

    async fn spending(store: &dyn Store, query: &Query) -> Result<Vec<Spending>, StoreError> {
        if let Some(ledger) = store.ledger()
            && !is_of_sub_agent(store, query).await?
        {
            let time = query.time();
            let mut filter = SpendingFilter::default();
            filter.from = time.start;
            filter.before = Some(time.end);
            filter.user.clone_from(&query.user);
            filter.model.clone_from(&query.model);
            filter.session.clone_from(&query.session);
            return ledger.list(&filter).await;
        }
        let mut all = Vec::new();
        each_record(store, query, |entry| {
            all.push(Spending::new(
                String::new(),
                entry.at,
                entry.session,
                entry.record,
            ));
        })
        .await?;
        Ok(all)
    }
}

/// The ledger has a sub-agent's spending under the session that it worked for.
async fn is_of_sub_agent(store: &dyn Store, query: &Query) -> Result<bool, StoreError> {
    if query.session.is_none() {
        return Ok(false);
    }
    let mut filter = Filter::default();
    filter.id.clone_from(&query.session);
    let found = store.sessions(&filter).await?;
    Ok(found.iter().any(|session| session.is_child()))
}

/// The local day.
pub fn today() -> NaiveDate {
    Local::now().date_naive()
}

/// Reads `2026-01-31` or `today`.
pub fn parse_day(text: &str) -> Result<NaiveDate, &'static str> {
    if text == "today" {
        return Ok(today());
    }
    // The parser would take `26-01-31` for the year 26.
    let day = text.parse().ok().filter(|_| text.find('-') == Some(4));
    day.ok_or("expected a date such as 2026-01-31, or `today`")
}

fn day_of(millis: u64) -> NaiveDate {
    let time = DateTime::from_timestamp_millis(millis.try_into().unwrap_or(0));
    time.unwrap_or_default().with_timezone(&Local).date_naive()
}

/// Searches for it, since a change of the clocks can skip midnight, or repeat it.
fn start_of(day: NaiveDate) -> u64 {
    const DAY: u64 = 96 * QUARTER;
    let in_utc = day.and_time(NaiveTime::MIN).and_utc().timestamp_millis();
    let in_utc = u64::try_from(in_utc).unwrap_or(0);
    let mut near = (in_utc.saturating_sub(DAY) / QUARTER)..((in_utc + DAY) / QUARTER);
    while !near.is_empty() {
        let middle = near.start.midpoint(near.end);
        if day_of(middle * QUARTER) < day {
            near.start = middle + 1;
        } else {
            near.end = middle;
        }
    }
    near.start * QUARTER
}
