//! The agent as a model, in OpenAI's Chat Completions format. Each request is a session of its own.

mod answer;
mod client;
mod history;
mod retry;

use std::sync::Arc;

use axum::{extract::State, http::HeaderMap, response::Response};
use client::{Client, Habits};
use history::{ChatMessage, Conversation};
use retry::Fingerprint;
pub(crate) use retry::forget_old_requests;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tenon_agent::{ConfigError, RunOptions, Session, kit::trace, serving::Refusal};
use tenon_runtime::Turn;

use crate::{
    agents::Current,
    api::check_preset,
    app::{App, Shared},
    login::Caller,
    owners,
    wire::{ApiResult, Id, Json, api_error, header_text, json},
};

/// A Chat Completions request. Other keys, such as `temperature`, are the presets' to set, and are
/// ignored.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ChatCompletionRequest {
    /// The agent's name for its default preset, or a preset.
    model: Option<String>,
    messages: Vec<ChatMessage>,
    stream: Option<bool>,
    stream_options: Option<Value>,
    /// Only 1.
    n: Option<u64>,
    /// `none` for no tools, or `auto`: the agent calls its own tools, never the client's.
    tool_choice: Option<Value>,
    /// `json_schema` and `json_object` are passed on to the model.
    response_format: Option<Value>,
}

fn describe(current: &Current, id: &str) -> Value {
    json!({ "id": id, "object": "model", "created": current.loaded_at / 1000, "owned_by": "tenon" })
}

pub(crate) async fn models(State(app): Shared) -> Response {
    let current = app.agents.fresh().await;
    let agent = current.agent.name();
    let presets = current.presets.iter();
    let presets = presets
        .map(|(name, _)| name.as_str())
        .filter(|name| *name != agent);
    let data: Vec<_> = [agent]
        .into_iter()
        .chain(presets)
        .map(|id| describe(&current, id))
        .collect();
    json(&json!({ "object": "list", "data": data }))
}

/// None for the agent's default.
fn preset(current: &Current, model: &str) -> Result<Option<String>, Refusal> {
    match check_preset(current, model, 404) {
        Ok(()) => Ok(Some(model.to_owned())),
        Err(_) if model == current.agent.name() => Ok(None),
        Err(refusal) => Err(refusal),
    }
}

pub(crate) async fn model(State(app): Shared, Id(id): Id) -> ApiResult {
    let current = app.agents.fresh().await;
    preset(&current, &id)?;
    Ok(json(&describe(&current, &id)))
}

pub(crate) async fn complete(
    State(app): Shared,
    caller: Caller,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> ApiResult {
    let habits = Habits::of(&headers);
    let fingerprint = Fingerprint::of(&caller.user, &headers, &body);
    let request: ChatCompletionRequest = ConfigError::parse(&body)
        .map_err(|error| api_error(400, format!("in the body, {error}")))?;
    drop(body);
    if request.n.is_some_and(|n| n != 1) {
        return Err(api_error(400, "`n` must be 1"));
    }
    let choice = request.tool_choice.unwrap_or_else(|| "auto".into());
    if choice != "auto" && choice != "none" {
        return Err(api_error(
            400,
            "`tool_choice` cannot be met: the agent calls its own tools, not the client's",
        ));
    }
    let current = app.agents.fresh().await;
    let model = request
        .model
        .unwrap_or_else(|| current.agent.name().to_owned());
    let mut options = app.runtime.options(caller.user.clone(), "openai");
    options.model = preset(&current, &model)?;
    let format = request.response_format.unwrap_or_default();
    options.output_schema = match format["type"].as_str() {
        Some("json_schema") => format["json_schema"].get("schema").cloned(),
        Some("json_object") => Some(json!({ "type": "object" })),
        _ => None,
    };
    drop(current);
    trace::continue_from(&mut options, header_text(&headers, "traceparent"));
    options.tools = (choice == "none").then(Vec::new);
    let earlier = fingerprint.earlier_session(&app).await?;
    let mut id = earlier.clone().unwrap_or_else(new_session_id);
    // Taken first, so that a request over the limit is refused before any work is done for it.
    let mut slot = Some(app.runtime.reserve(&caller.user, &id)?);
    let conversation = history::read(request.messages).await?;
    options.typed_lines = conversation.is_last_outside.then_some(0);
    let mut rejoined = None;
    if earlier.is_some() {
        let message = conversation.last.clone();
        rejoined = retry::rejoin(&app, &id, habits, options.clone(), message).await?;
        if rejoined.is_none() {
            slot = None;
            id = new_session_id();
        }
    }
    let (client, turn) = match rejoined {
        Some(rejoined) => rejoined,
        None => {
            fingerprint.remember(&app, &id).await?;
            begin(&app, &id, habits, options, conversation).await?
        }
    };
    drop(slot);
    let completion = answer::Completion {
        app,
        client,
        session: id,
        model,
        created: crate::now() / 1000,
    };
    if request.stream != Some(true) {
        return completion.whole(turn).await;
    }
    let wants_usage = request
        .stream_options
        .is_some_and(|options| options["include_usage"] == true);
    Ok(completion.streamed(turn, wants_usage))
}

fn new_session_id() -> String {
    format!("v1-{}{}", Session::new_id(), Session::new_id())
}

async fn begin(
    app: &Arc<App>,
    id: &str,
    habits: Habits,
    options: RunOptions,
    conversation: Conversation,
) -> Result<(Client, Turn), Refusal> {
    let agent = app.agents.current().agent.clone();
    let earlier = history::screen(conversation.earlier, &agent, &options).await?;
    owners::assign(&*app.store, id, &options.user).await?;
    if !earlier.is_empty() {
        let session = agent.session(id);
        session.start_from("the client's history", earlier).await?;
    }
    let client = Client::first(app, id, habits);
    let message = conversation.last.key(retry::message_key(0));
    let turn = client.send(options, message).await?;
    Ok((client, turn))
}
