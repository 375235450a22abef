//! The agent as a model, in OpenAI's Chat Completions format. Each request is a session of its own.

mod answer;
mod history;

use axum::{extract::State, response::Response};
use history::ChatMessage;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tenon_agent::{Session, serving::Refusal};

use crate::{
    agents::Current,
    api::check_preset,
    app::Shared,
    login::Caller,
    owners,
    wire::{ApiResult, Id, Json, api_error, json},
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
    /// Only `auto` or `none`: the agent calls its own tools, never the client's.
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
    Json(request): Json<ChatCompletionRequest>,
) -> ApiResult {
    if request.n.is_some_and(|n| n != 1) {
        return Err(api_error(400, "`n` must be 1"));
    }
    if request
        .tool_choice
        .is_some_and(|choice| choice != "auto" && choice != "none")
    {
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
    let id = format!("v1-{}{}", Session::new_id(), Session::new_id());
    // Taken first, so that a request over the limit is refused before any hook has worked for it.
    let slot = app.runtime.reserve(&caller.user, &id)?;
    let (earlier, message) = history::read(request.messages, &current.agent, &options).await?;
    owners::assign(&*app.store, &id, &caller.user).await?;
    if !earlier.is_empty() {
        let session = current.agent.session(&id);
        session.start_from("the client's history", earlier).await?;
    }
    drop(current);
    let turn = app.runtime.send(&id, options, message).await?;
    drop(slot);
    let completion = answer::Completion {
        app,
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
