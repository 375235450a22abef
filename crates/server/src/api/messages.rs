//! Sending a message, and the three ways to get its answer.

use std::sync::Arc;

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode},
    response::IntoResponse,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tenon_agent::{Event, Image, RunOptions, UserMessage, kit::trace::continue_from};
use tenon_runtime::Turn;

use crate::{
    app::{App, Shared},
    login::Caller,
    owners,
    wire::{
        ApiError, ApiResult, Id, Json, api_error, event_stream, header_text, json, server_sent,
    },
};

const LONGEST_KEY: usize = 256;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// A user's message.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewMessage {
    text: String,
    #[serde(default)]
    images: Vec<Image>,
    /// A preset; the session's own, or else the agent's default, unless given.
    model: Option<String>,
    /// A JSON Schema that the answer must fit.
    output_schema: Option<serde_json::Value>,
    /// A person is at hand, so the model and MCP servers may ask questions.
    #[serde(default)]
    attended: bool,
    /// The same as `Idempotency-Key`.
    key: Option<String>,
}

/// Checks an image here, since one that a provider refuses would fail every later run of its session.
pub(crate) fn image(media_type: &str, base64: &str) -> Result<Image, ApiError> {
    if !IMAGE_TYPES.contains(&media_type) {
        return Err(api_error(
            400,
            format!("an image's type is one of {}", IMAGE_TYPES.join(", ")),
        ));
    }
    let bytes = STANDARD
        .decode(base64)
        .ok()
        .filter(|bytes| !bytes.is_empty());
    let bytes = bytes.ok_or_else(|| api_error(400, "an image's data is not base64"))?;
    Ok(Image::new(media_type, &bytes))
}

pub(super) async fn send(
    State(app): Shared,
    caller: Caller,
    Id(id): Id,
    headers: HeaderMap,
    Json(sent): Json<NewMessage>,
) -> ApiResult {
    if sent.text.trim().is_empty() && sent.images.is_empty() {
        return Err(api_error(400, "the message is empty"));
    }
    let mut message = UserMessage::new(sent.text);
    for given in sent.images {
        message = message.attach(image(&given.media_type, &given.data)?);
    }
    let key = headers.get("idempotency-key");
    message.key = key
        .map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned())
        .or(sent.key);
    if message
        .key
        .as_ref()
        .is_some_and(|key| !(1..=LONGEST_KEY).contains(&key.len()))
    {
        return Err(api_error(
            400,
            format!("an idempotency key has 1 to {LONGEST_KEY} bytes"),
        ));
    }
    let mut options = run_options(&app, &caller, sent.model).await?;
    options.attended = sent.attended;
    continue_from(&mut options, header_text(&headers, "traceparent"));
    if let Some(schema) = sent.output_schema {
        tenon_agent::check_output_schema(&schema).map_err(|why| api_error(400, why.to_string()))?;
        options.output_schema = Some(schema);
    }
    owners::claim(&app.store, &id, &caller.user).await?;
    // Boxed, so that a request which waits for its answer holds no room for this.
    let turn = Box::pin(app.runtime.send_typed(&id, options, message)).await?;
    reply(app, caller, &headers, turn).await
}

/// Another try at a run that failed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Retry {
    /// A preset; the run's own unless given.
    model: Option<String>,
}

pub(super) async fn retry(
    State(app): Shared,
    caller: Caller,
    Id(id): Id,
    body: Result<Json<Retry>, ApiError>,
) -> ApiResult {
    owners::readable(&app.store, &id, &caller.user).await?;
    let options = run_options(&app, &caller, body?.0.model).await?;
    app.runtime.retry(&id, options).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

async fn run_options(
    app: &App,
    caller: &Caller,
    model: Option<String>,
) -> Result<RunOptions, ApiError> {
    if let Some(model) = &model {
        super::info::check_preset(&*app.agents.fresh().await, model, 400)?;
    }
    let mut options = app.runtime.options(caller.user.clone(), "api");
    options.model = model;
    Ok(options)
}

pub(super) async fn reply(
    app: Arc<App>,
    caller: Caller,
    headers: &HeaderMap,
    turn: Turn,
) -> ApiResult {
    let asks_for =
        |name, what| header_text(headers, name).is_some_and(|value| value.contains(what));
    if asks_for("accept", "text/event-stream") {
        let updates = stream::unfold(turn, async |mut turn| Some((turn.next().await?, turn)));
        return Ok(event_stream(
            updates.map(server_sent).take_until(caller.revoked(app)),
        ));
    }
    if asks_for("prefer", "respond-async") && !turn.is_turned_away() {
        let status = if turn.is_repeat() {
            "duplicate"
        } else {
            "queued"
        };
        let stored = json(&json!({ "session": turn.session(), "status": status }));
        return Ok((StatusCode::ACCEPTED, stored).into_response());
    }
    Ok(json(&Event::RunEnd(Box::new(turn.end().await?))))
}
