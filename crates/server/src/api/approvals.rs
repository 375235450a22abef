//! The calls and questions that wait for a person, and who may answer each.

use axum::{extract::State, http::HeaderMap};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_agent::{
    ApprovalRequest, Decision, Error, RunOptions,
    kit::answers::{Answers, Lasting, rules_for},
    serving::{Refusal, Settings},
    store::Filter,
};

use crate::{
    agents::Current,
    app::{App, Shared},
    login::Caller,
    owners,
    wire::{ApiError, ApiResult, Id, Json, Query, api_error, json},
};

/// The answer to an approval or a question.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewDecision {
    /// For a question: false is a no, or declines it.
    approve: bool,
    /// What is chosen or typed, for a question that takes more than a yes.
    answer: Option<String>,
    /// The model is told the reason for a denial.
    reason: Option<String>,
    /// With an approval: also saves its `always` rules, for the run's user, for this long.
    always: Option<Lasting>,
}

/// Who can approve a call. Whoever sees it can deny it.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Approver {
    /// The run's own user, or an admin.
    User,
    /// Only an admin.
    Admin,
}

impl Approver {
    fn of(request: &ApprovalRequest, settings: &Settings) -> Self {
        if settings.lets_user_approve(request) {
            Self::User
        } else {
            Self::Admin
        }
    }

    fn includes(self, caller: &Caller) -> bool {
        self == Self::User || caller.is_admin()
    }
}

/// A call that waits, with what the caller can do about it.
#[derive(Serialize, JsonSchema)]
pub(super) struct ApprovalDetail {
    #[serde(flatten)]
    request: ApprovalRequest,
    /// Whose run it is.
    user: String,
    approver: Approver,
    /// Whether the caller can approve it.
    may_approve: bool,
    /// The allow rules that the caller can save by approving with `always`. It may be empty.
    always: Vec<String>,
}

/// A user sees only the approvals of their own runs in their own sessions, since an admin's run
/// there has the admin's tools.
async fn visible(
    app: &App,
    caller: &Caller,
    mut filter: Filter,
) -> Result<Vec<ApprovalRequest>, Refusal> {
    if caller.is_admin() {
        return Ok(app.store.approvals(&filter).await?);
    }
    filter.with_approvals = true;
    let user = Some(&caller.user.id);
    let mut own = Vec::new();
    for session in app.store.sessions(&filter).await? {
        // A command's user need not be that of the session's latest run.
        let is_own = |request: &ApprovalRequest| match &request.command {
            Some(command) => command.options.user.id == caller.user.id,
            None => session.digest.user.as_ref() == user,
        };
        if session.digest.approvals.iter().any(is_own)
            && owners::owner(&*app.store, &session.id).await?.as_ref() == user
        {
            filter.id = Some(session.id.clone());
            own.extend(
                app.store
                    .approvals(&filter)
                    .await?
                    .into_iter()
                    .filter(is_own),
            );
        }
    }
    own.sort_by_key(|request| request.time);
    Ok(own)
}

fn unknown(id: &str) -> ApiError {
    Error::NoSuchApproval(tenon_text::one_line(id, 128)).into()
}

async fn find(app: &App, caller: &Caller, id: &str) -> Result<ApprovalRequest, ApiError> {
    let mut filter = Filter::default();
    filter.approval = Some(id.to_owned());
    let mut all = visible(app, caller, filter).await?.into_iter();
    all.find(|request| request.id == id)
        .ok_or_else(|| unknown(id))
}

async fn run_options(app: &App, request: &ApprovalRequest) -> Result<RunOptions, ApiError> {
    if let Some(command) = &request.command {
        return Ok(command.options.clone());
    }
    let start = app.store.last_run(&request.session).await?;
    Ok(start.ok_or_else(|| unknown(&request.id))?.options)
}

/// Where an "always" would be saved, and its rules.
fn savable(current: &Current, request: &ApprovalRequest) -> Option<(Answers, Vec<String>)> {
    Answers::of(&current.agent).zip(rules_for(request))
}

pub(super) async fn list(State(app): Shared, caller: Caller, query: Query) -> ApiResult {
    let wanted = match query.0.get("approver").map(String::as_str) {
        None => None,
        Some("user") => Some(Approver::User),
        Some("admin") => Some(Approver::Admin),
        Some(_) => return Err(api_error(400, "`approver` must be `user` or `admin`")),
    };
    let mut requests = visible(&app, &caller, Filter::default()).await?;
    if let Some(wanted) = wanted {
        let current = app.agents.fresh().await;
        requests.retain(|request| Approver::of(request, &current.settings) == wanted);
    }
    Ok(json(&requests))
}

pub(super) async fn read(State(app): Shared, caller: Caller, Id(id): Id) -> ApiResult {
    let request = find(&app, &caller, &id).await?;
    let current = app.agents.fresh().await;
    let approver = Approver::of(&request, &current.settings);
    let may_approve = approver.includes(&caller);
    let savable = savable(&current, &request).filter(|_| may_approve);
    Ok(json(&ApprovalDetail {
        user: run_options(&app, &request).await?.user.id,
        always: savable.map(|(_, rules)| rules).unwrap_or_default(),
        request,
        approver,
        may_approve,
    }))
}

pub(super) async fn decide(
    State(app): Shared,
    caller: Caller,
    Id(id): Id,
    headers: HeaderMap,
    Json(decided): Json<NewDecision>,
) -> ApiResult {
    let request = find(&app, &caller, &id).await?;
    if decided.always.is_some() && (!decided.approve || decided.answer.is_some()) {
        return Err(api_error(400, "`always` goes only with an approval"));
    }
    let decision = if decided.approve {
        approve(&app, &caller, &request, decided.always).await?
    } else {
        Decision::deny(&caller.user.id)
    };
    let mut decision = decision.because(decided.reason.unwrap_or_default());
    decision.answer = decided.answer;
    let turn = app.runtime.decide(request, decision).await?;
    super::messages::reply(app, caller, &headers, turn).await
}

/// Rules are saved before the decision is stored, so that the run's next call has them.
async fn approve(
    app: &App,
    caller: &Caller,
    request: &ApprovalRequest,
    always: Option<Lasting>,
) -> Result<Decision, ApiError> {
    let current = app.agents.fresh().await;
    if !Approver::of(request, &current.settings).includes(caller) {
        let why = "only an admin can approve this call: wait for one, deny it, or cancel the run";
        return Err(api_error(403, why));
    }
    if let Some(lasting) = always {
        let no_rule = || api_error(400, "no rule can settle this question: leave `always` out");
        let (answers, rules) = savable(&current, request).ok_or_else(no_rule)?;
        let options = run_options(app, request).await?;
        let saved = answers.save(&rules, lasting, &request.session, &options);
        let not_saved = |why| api_error(500, format!("the answer could not be saved: {why}"));
        saved.await.map_err(not_saved)?;
    }
    Ok(Decision::approve(&caller.user.id))
}
