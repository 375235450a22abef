//! Tokens and cost.

use axum::extract::State;
use schemars::JsonSchema;
use serde::Serialize;
use tenon_agent::{
    kit::usage::Total,
    standard::budget::{self, Report},
};

use crate::{
    app::Shared,
    login::Caller,
    wire::{ApiResult, Query, api_error, json},
};

const DATE: &str = "a date such as 2026-01-31";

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
    total: Total,
    by_day: Vec<DayTotal>,
    by_model: Vec<ModelTotal>,
    by_session: Vec<SessionTotal>,
    by_user: Vec<UserTotal>,
}

pub(super) async fn report(State(app): Shared, caller: Caller, given: Query) -> ApiResult {
    // The parser would take `26-01-31` for the year 26.
    let since = given.0.get("since");
    if since.is_some_and(|date| date.find('-') != Some(4)) {
        return Err(api_error(400, format!("`since` must be {DATE}")));
    }
    let mut query = budget::Query::default();
    query.since = given.get("since", DATE)?;
    query.user = (!caller.is_admin()).then_some(caller.user.id);
    let report = Report::read(&*app.store, &query).await?;
    Ok(json(&UsageReport {
        total: report.total,
        by_day: report.days.into_iter().map(Into::into).collect(),
        by_model: report.models.into_iter().map(Into::into).collect(),
        by_session: report.sessions.into_iter().map(Into::into).collect(),
        by_user: report.users.into_iter().map(Into::into).collect(),
    }))
}
