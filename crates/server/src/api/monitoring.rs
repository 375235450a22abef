//! For load balancers and Prometheus.

use axum::{extract::State, response::IntoResponse};
use serde_json::json;
use tenon_agent::serving::Refusal;

use crate::{
    app::Shared,
    login::Caller,
    wire::{ApiResult, Query, api_error, json},
};

/// May read the metrics, as an admin may.
const ROLE: &str = "metrics";

pub(super) async fn health(State(app): Shared, given: Query) -> ApiResult {
    if given.0.get("ready").is_some_and(|value| value != "false") {
        app.runtime.check_open()?;
        app.readiness.check(&*app.store).await?;
    }
    Ok(json(&json!({ "status": "ok" })))
}

pub(super) async fn metrics(State(app): Shared, caller: Caller) -> ApiResult {
    if !caller.is_admin() && !caller.user.has_role(ROLE) {
        return Err(api_error(
            403,
            format!("this is for admins, and the role `{ROLE}`"),
        ));
    }
    app.agents.current().metered.flush();
    let text = app.metrics.text(app.runtime.running());
    let text = text.map_err(|error| Refusal::new(500, error))?;
    Ok((
        [("content-type", "text/plain; version=0.0.4; charset=utf-8")],
        text,
    )
        .into_response())
}
