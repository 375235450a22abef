//! Tokens and cost.

use axum::{extract::State, http::header, response::IntoResponse};
use chrono::{Days, Local};
use schemars::JsonSchema;
use serde::Serialize;
use tenon_agent::standard::budget::{self, Report, Total};

use super::{Operation, listing::wanted_user};
use crate::{
    app::Shared,
    login::Caller,
    wire::{ApiError, ApiResult, Query, api_error, json},
};

/// Defines a row that is a total, with what it is the total of under `$key`.
macro_rules! rows {
    ($($row:ident.$key:ident),*) => {$(
        #[derive(Serialize, JsonSchema)]
        struct $row {
            #[serde(flatten)]
            total: Total,
            $key: String,
        }

        impl From<(String, Total)> for $row {
            fn from(($key, total): (String, Total)) -> Self {
                Self { total, $key }
            }
        }
    )*};
}

rows!(
    DayTotal.day,
    ModelTotal.model,
    SessionTotal.session,
    UserTotal.user
);

#[derive(Serialize, JsonSchema)]
pub(super) struct UsageReport {
    /// The server's day, in whose time zone all days are.
    today: String,
    /// How far that zone is from UTC now, as `+08:00`.
    utc_offset: String,
    total: Total,
    by_day: Vec<DayTotal>,
    by_model: Vec<ModelTotal>,
    by_session: Vec<SessionTotal>,
    by_user: Vec<UserTotal>,
}

pub(super) fn with_filters(operation: Operation) -> Operation {
    operation
        .query(
            "since",
            "string",
            "Only from this day on: YYYY-MM-DD or `today`",
        )
        .query("until", "string", "Only up to the end of this day")
        .query(
            "days",
            "integer",
            "In place of `since`: this many days, up to `until` or today",
        )
        .query("user", "string", "Only this user's; an admin may name any")
        .query("model", "string", "Only this preset's")
}

fn query(caller: &Caller, given: &Query) -> Result<budget::Query, ApiError> {
    let day = |name: &str| {
        let day = given.0.get(name).map(|text| budget::parse_day(text));
        day.transpose().map_err(|_| {
            api_error(
                400,
                format!("`{name}` must be a date such as 2026-01-31, or `today`"),
            )
        })
    };
    let mut query = budget::Query::default();
    query.since = day("since")?;
    query.until = day("until")?;
    query.user = wanted_user(caller, given)?;
    query.model = given.0.get("model").cloned();
    if let Some(days) = given.get::<std::num::NonZeroU16>("days", "from 1 to 65535")? {
        if query.since.is_some() {
            return Err(api_error(400, "give `since` or `days`, not both"));
        }
        let last = *query.until.get_or_insert_with(budget::today);
        query.since = last.checked_sub_days(Days::new(u64::from(days.get() - 1)));
    }
    if query.until.is_some() && query.since > query.until {
        return Err(api_error(400, "`since` is after `until`"));
    }
    Ok(query)
}

pub(super) async fn csv(State(app): Shared, caller: Caller, given: Query) -> ApiResult {
    let query = query(&caller, &given)?;
    let days = [query.since, query.until].into_iter().flatten();
    let days = String::from_iter(days.map(|day| format!("_{day}")));
    let disposition = format!("attachment; filename=\"usage{days}.csv\"");
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, &disposition),
    ];
    Ok((headers, Report::csv(&*app.store, &query).await?).into_response())
}

pub(super) async fn report(State(app): Shared, caller: Caller, given: Query) -> ApiResult {
    let report = Report::read(&*app.store, &query(&caller, &given)?).await?;
    let now = Local::now();
    Ok(json(&UsageReport {
        today: now.date_naive().to_string(),
        utc_offset: now.offset().to_string(),
        total: report.total,
        by_day: report.days.into_iter().map(Into::into).collect(),
        by_model: report.models.into_iter().map(Into::into).collect(),
        by_session: report.sessions.into_iter().map(Into::into).collect(),
        by_user: report.users.into_iter().map(Into::into).collect(),
    }))
}
