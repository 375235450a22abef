//! Reading, following, renaming, cancelling and deleting sessions.

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode},
    response::IntoResponse,
};
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_agent::{
    Message, Part, Role,
    journal::{Entry, Record},
    serving::Refusal,
    store::{Mail, SessionSummary},
};
use tenon_runtime::Event;

use crate::{
    app::{App, Shared},
    live::{Audience, SYSTEM, SystemEvent},
    login::Caller,
    owners,
    wire::{ApiResult, Id, Json, Query, api_error, event_stream, header_text, json, server_sent},
};

const LONGEST_TITLE: usize = 200;
pub(super) const NUMBER: &str = "a whole number";

/// A session, as a list shows it.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Session")]
pub(super) struct ListedSession {
    #[serde(flatten)]
    summary: SessionSummary,
    /// This server is carrying it on.
    running: bool,
    /// Who began it through the API. They are its `user` too, whoever has replied since.
    owner: Option<String>,
    /// In a search: the text around a match in its messages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snippet: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SessionChange {
    /// An empty one stands for the start of the first message.
    title: String,
}

/// A session, with its messages.
#[derive(Serialize, JsonSchema)]
pub(super) struct WholeSession {
    #[serde(flatten)]
    session: ListedSession,
    /// All that it ever had, those that a summary has replaced too.
    messages: Vec<Message>,
    /// Those that are stored, and that no run has taken yet.
    queued: Vec<Message>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Cancelled {
    /// Whether there was a run.
    cancelled: bool,
}

pub(super) fn listed(
    app: &App,
    mut summary: SessionSummary,
    owner: Option<String>,
) -> ListedSession {
    // A run's end is stored a moment before its task has ended.
    let running = summary.digest.outcome.is_none() && app.runtime.is_running(&summary.id);
    summary.digest.user = owner.clone().or(summary.digest.user);
    ListedSession {
        summary,
        running,
        owner,
        snippet: None,
    }
}

/// The session's journal. With a `deliver` hook, a user gets its answers instead of the model's text.
async fn entries(app: &App, caller: &Caller, id: &str) -> Result<Vec<Entry>, Refusal> {
    let mut entries = app.store.read(id, 0).await?;
    if caller.is_admin() || !app.agents.current().withholds_text {
        return Ok(entries);
    }
    let mut delivered = String::new();
    for entry in entries.iter_mut().rev() {
        match &mut entry.record {
            Record::RunEnd(end) => delivered.clone_from(&end.text),
            Record::RunStart(_) => delivered.clear(),
            Record::Step { message, .. } => {
                let text = Some(std::mem::take(&mut delivered)).filter(|text| !text.is_empty());
                let calls = message.calls().cloned().map(Part::Call);
                let parts = text.map(Part::text).into_iter().chain(calls).collect();
                *message = Message::new(Role::Assistant, parts);
            }
            _ => {}
        }
    }
    Ok(entries)
}

pub(super) async fn read(State(app): Shared, caller: Caller, Id(id): Id) -> ApiResult {
    let summary = owners::readable(&app.store, &id, &caller.user).await?;
    // The inbox first, so that a message on its way to the journal is not missed in both.
    let inbox = app.store.inbox(&id, 0).await?.into_iter();
    let queued = inbox.filter_map(|posted| match posted.mail {
        Mail::Message { message, .. } => Some(message),
        _ => None,
    });
    Ok(json(&WholeSession {
        messages: messages(&app, &caller, &id).await?,
        session: listed(&app, summary, owners::owner(&*app.store, &id).await?),
        queued: queued.collect(),
    }))
}

/// All the session's messages, as `caller` may see them.
pub(super) async fn messages(
    app: &App,
    caller: &Caller,
    id: &str,
) -> Result<Vec<Message>, Refusal> {
    let entries = entries(app, caller, id).await?.into_iter();
    let messages = entries.flat_map(|entry| match entry.record {
        Record::Message { message, .. } | Record::Step { message, .. } => vec![message],
        Record::CallResult { result, .. } => vec![Message::tool(result)],
        Record::Fork { messages, .. } => messages,
        _ => Vec::new(),
    });
    Ok(messages.collect())
}

pub(super) async fn explain(State(app): Shared, caller: Caller, Id(id): Id) -> ApiResult {
    owners::readable(&app.store, &id, &caller.user).await?;
    let read = |id: String| {
        let app = app.clone();
        let caller = caller.clone();
        async move { entries(&app, &caller, &id).await }
    };
    let own = read(id).await?;
    let timeline = tenon_agent::audit::explain_with_children(&own, read).await?;
    Ok(json(&timeline))
}

pub(super) async fn events(
    State(app): Shared,
    caller: Caller,
    Id(id): Id,
    query: Query,
    headers: HeaderMap,
) -> ApiResult {
    let summary = owners::readable(&app.store, &id, &caller.user).await?;
    let last = header_text(&headers, "last-event-id").filter(|last| !last.is_empty());
    let last = last.map(|last| last.trim().parse()).transpose();
    let last = last.map_err(|_| api_error(400, "`Last-Event-ID` must be the `id` of an event"))?;
    let created = query.get("created", NUMBER)?;
    let is_another = created.is_some_and(|created: u64| created != summary.created);
    if is_another || last > Some(summary.position) {
        let why = "this is not the session that you followed, which was deleted or set back to a \
                   backup: follow it from its start";
        return Err(api_error(404, why));
    }
    let after = last.or(query.get("after", NUMBER)?).unwrap_or(0);
    let waits = query.get("follow", "true or false")?.unwrap_or(true);
    let follower = app.runtime.follow(&id).only(&summary).resuming(after);
    let place = waits.then(|| app.shares.take_stream()).transpose()?;
    let updates = stream::unfold(Some((follower, place)), move |open| async move {
        let (mut follower, place) = open?;
        let update = follower.next(waits).await.transpose()?;
        let open = update.is_ok().then_some((follower, place));
        Some((update, open))
    });
    let revoked = caller.clone().revoked(app.clone());
    // The timer alone would let a revoked user read what is written in the next few seconds.
    let updates = updates.take_while(move |update| {
        let is_new_message = update.as_ref().is_ok_and(|update| {
            matches!(*update.event, Event::Message { .. })
                && update.position > Some(summary.position)
        });
        let app = app.clone();
        let check = is_new_message.then(|| caller.clone());
        async move {
            match check {
                Some(caller) => !caller.is_revoked(&app).await,
                None => true,
            }
        }
    });
    Ok(event_stream(updates.map(server_sent).take_until(revoked)))
}

/// A sub-agent's session can be read, but only its parent's can be acted on.
async fn check_own(app: &App, caller: &Caller, id: &str) -> Result<(), Refusal> {
    let summary = owners::readable(&app.store, id, &caller.user).await?;
    match summary.digest.parent.filter(|parent| !parent.is_empty()) {
        Some(parent) => Err(Refusal::new(
            409,
            format!("this is a sub-agent's session: use `{parent}`"),
        )),
        None => Ok(()),
    }
}

pub(super) async fn cancel(State(app): Shared, caller: Caller, Id(id): Id) -> ApiResult {
    check_own(&app, &caller, &id).await?;
    let cancelled = app.runtime.cancel(&id).await?;
    Ok(json(&Cancelled { cancelled }))
}

pub(super) async fn rename(
    State(app): Shared,
    caller: Caller,
    Id(id): Id,
    Json(change): Json<SessionChange>,
) -> ApiResult {
    check_own(&app, &caller, &id).await?;
    if change.title.chars().count() > LONGEST_TITLE {
        let why = format!("a title has at most {LONGEST_TITLE} characters");
        return Err(api_error(400, why));
    }
    let title = app.agents.current().agent.mask(&id, change.title.trim());
    let title = tenon_text::one_line(&title, LONGEST_TITLE);
    let title = Some(title.as_str()).filter(|title| !title.is_empty());
    let summary = app.store.rename(&id, title).await?;
    let summary = summary.ok_or_else(|| owners::unknown(&id))?;
    let owner = owners::owner(&*app.store, &id).await?;
    let event = SystemEvent::SessionRenamed { session: &id };
    let audience = owner.clone().map_or(Audience::Admins, Audience::User);
    app.hub.send_everywhere(SYSTEM, audience, &event);
    Ok(json(&listed(&app, summary, owner)))
}

pub(super) async fn delete(State(app): Shared, caller: Caller, Id(id): Id) -> ApiResult {
    check_own(&app, &caller, &id).await?;
    let owner = owners::owner(&*app.store, &id).await?;
    app.runtime.delete(&id).await?;
    let event = SystemEvent::SessionDeleted { session: &id };
    let audience = owner.map_or(Audience::Admins, Audience::User);
    app.hub.send_everywhere(SYSTEM, audience, &event);
    Ok(StatusCode::NO_CONTENT.into_response())
}
