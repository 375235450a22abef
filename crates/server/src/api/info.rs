//! What the server says of itself: the login, usage, models and the log.

use std::collections::BTreeMap;

use axum::{extract::State, response::Response};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tenon_agent::{
    User,
    model::Price,
    serving::Refusal,
    standard::budget::{self, Report, Total},
};

use crate::{
    agents::Current,
    app::Shared,
    login::Caller,
    wire::{ApiResult, Query, api_error, json},
};

#[derive(Serialize, JsonSchema)]
pub(super) struct Me {
    #[serde(flatten)]
    user: User,
    admin: bool,
    agent: String,
    version: &'static str,
    /// The default preset.
    model: String,
    limits: Limits,
}

#[derive(Serialize, JsonSchema)]
struct Limits {
    max_body: usize,
    max_runs: usize,
    max_runs_per_user: usize,
    requests_per_minute: u32,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Preset {
    id: String,
    default: bool,
    provider: Option<String>,
    name: Option<String>,
    context_window: Option<u64>,
    price: Option<Price>,
    fallback: Vec<String>,
    /// Why it cannot be used, such as a missing key.
    error: Option<String>,
}

pub(super) async fn me(State(app): Shared, caller: Caller) -> Response {
    let current = app.agents.current();
    let admin = caller.is_admin();
    let settings = &current.settings;
    let (max_runs_per_user, requests_per_minute) = if admin {
        (settings.max_runs, settings.admin_requests_per_minute)
    } else {
        (settings.max_runs_per_user, settings.requests_per_minute)
    };
    json(&Me {
        user: caller.user,
        admin,
        agent: current.agent.name().to_owned(),
        version: env!("CARGO_PKG_VERSION"),
        model: current.agent.default_preset().to_owned(),
        limits: Limits {
            max_body: settings.max_body,
            max_runs: settings.max_runs,
            max_runs_per_user,
            requests_per_minute,
        },
    })
}

pub(super) async fn usage(State(app): Shared, caller: Caller, given: Query) -> ApiResult {
    const DATE: &str = "a date such as 2026-01-31";
    // The parser would take `26-01-31` for the year 26.
    if given
        .0
        .get("since")
        .is_some_and(|date| date.find('-') != Some(4))
    {
        return Err(api_error(400, format!("`since` must be {DATE}")));
    }
    let mut query = budget::Query::default();
    query.since = given.get("since", DATE)?;
    query.user = (!caller.is_admin()).then_some(caller.user.id);
    let report = Report::read(&*app.store, &query).await?;
    let rows = |key: &str, totals: &BTreeMap<String, Total>| -> Vec<Value> {
        let row = |(name, total): (&String, &Total)| {
            let mut row = json!(total);
            row[key] = name.as_str().into();
            row
        };
        totals.iter().map(row).collect()
    };
    Ok(json(&json!({
        "total": report.total,
        "by_day": rows("day", &report.days),
        "by_model": rows("model", &report.models),
        "by_session": rows("session", &report.sessions),
        "by_user": rows("user", &report.users),
    })))
}

/// Only what the config names: `PROVIDER/NAME` would let a user spend the server's keys on any model.
pub(crate) fn check_preset(current: &Current, name: &str, status: u16) -> Result<(), Refusal> {
    let names: Vec<_> = current
        .presets
        .iter()
        .map(|(name, _)| name.as_str())
        .collect();
    let name_shown = tenon_text::one_line(name, 100);
    let why = || format!("there is no model `{name_shown}`: use {}", names.join(", "));
    names
        .contains(&name)
        .then_some(())
        .ok_or_else(|| Refusal::new(status, why()))
}

pub(super) async fn models(State(app): Shared, caller: Caller) -> Response {
    let current = app.agents.fresh().await;
    let presets = current.presets.iter().map(|(id, fallback)| {
        let model = current.agent.model(id);
        let info = model.as_ref().ok().map(|model| model.info());
        let error = model.as_ref().err().map(|error| {
            if caller.is_admin() {
                error.to_string()
            } else {
                "it is not set up: ask an admin".into()
            }
        });
        Preset {
            id: id.clone(),
            default: id == current.agent.default_preset(),
            provider: info.map(|info| info.provider.clone()),
            name: info.map(|info| info.name.clone()),
            context_window: info.and_then(|info| info.context_window),
            price: info.and_then(|info| info.price),
            fallback: fallback.clone(),
            error,
        }
    });
    json(&presets.collect::<Vec<_>>())
}

pub(super) async fn logs(State(app): Shared) -> Response {
    json(&app.logs.latest())
}
