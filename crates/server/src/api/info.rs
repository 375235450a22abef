//! What the server says of itself: the login, models, tools and the log.

use axum::{extract::State, response::Response};
use schemars::JsonSchema;
use serde::Serialize;
use tenon_agent::{User, model::Price, serving::Refusal};

use crate::{
    agents::Current,
    app::Shared,
    login::Caller,
    wire::{Id, json},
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
    let max_runs = app.runtime.max_runs();
    let (max_runs_per_user, requests_per_minute) = if admin {
        (max_runs, settings.admin_requests_per_minute)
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
            max_runs,
            max_runs_per_user,
            requests_per_minute,
        },
    })
}

/// A tool that is not there has the default profile, so that no user learns which ones exist.
pub(super) async fn tool(State(app): Shared, Id(name): Id) -> Response {
    let profile = app.agents.current().agent.tool_profile(&name);
    json(&profile.unwrap_or_default())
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

pub(super) async fn commands(State(app): Shared, caller: Caller) -> Response {
    let options = app.runtime.options(caller.user, "api");
    json(&app.runtime.commands(&options).await)
}

pub(super) async fn logs(State(app): Shared) -> Response {
    json(&app.logs.latest())
}
