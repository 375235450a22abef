//! The calls that wait for a person.

use axum::{extract::State, http::HeaderMap};
use schemars::JsonSchema;
use serde::Deserialize;
use tenon_agent::{ApprovalRequest, Decision, Error, serving::Refusal, store::Filter};

use crate::{
    app::{App, Shared},
    login::Caller,
    owners,
    wire::{ApiResult, Id, Json, api_error, json},
};

/// The answer to an approval.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewDecision {
    approve: bool,
    /// The model is told the reason for a denial.
    reason: Option<String>,
}

/// A user sees only the approvals of their own runs in their own sessions, since an admin's run
/// there has the admin's tools.
async fn visible(app: &App, caller: &Caller) -> Result<Vec<ApprovalRequest>, Refusal> {
    let mut filter = Filter::default();
    filter.user = (!caller.is_admin()).then(|| caller.user.id.clone());
    let mut own = Vec::new();
    for request in app.store.approvals(&filter).await? {
        if caller.is_admin() || owners::owner(&*app.store, &request.session).await? == filter.user {
            own.push(request);
        }
    }
    Ok(own)
}

pub(super) async fn list(State(app): Shared, caller: Caller) -> ApiResult {
    Ok(json(&visible(&app, &caller).await?))
}

pub(super) async fn decide(
    State(app): Shared,
    caller: Caller,
    Id(id): Id,
    headers: HeaderMap,
    Json(decided): Json<NewDecision>,
) -> ApiResult {
    let request = visible(&app, &caller)
        .await?
        .into_iter()
        .find(|request| request.id == id);
    let request = request.ok_or_else(|| Error::NoSuchApproval(tenon_text::one_line(&id, 128)))?;
    let may_approve = caller.is_admin() || app.agents.fresh().await.settings.self_approval;
    if decided.approve && !may_approve {
        return Err(api_error(403, "only an admin can approve a call here"));
    }
    let decision = if decided.approve {
        Decision::approve(&caller.user.id)
    } else {
        Decision::deny(&caller.user.id)
    };
    let decision = decision.because(decided.reason.unwrap_or_default());
    let turn = app.runtime.decide(request, decision).await?;
    super::messages::reply(app, caller, &headers, turn).await
}
