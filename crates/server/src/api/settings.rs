//! Switching extensions, and changing their settings.

use std::sync::Arc;

use axum::extract::State;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use tenon_agent::serving::Refusal;

use super::{
    extensions::{ENABLED, GUARD, check_known, is_enabled, read, why_locked},
    masking::{masked, unmask},
};
use crate::{
    app::{App, Shared},
    wire::{ApiResult, Id, Json, api_error},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ExtensionChange")]
pub(super) struct Change {
    enabled: Option<bool>,
    /// Replaces its table.
    settings: Option<Map<String, Value>>,
    /// The `version` that was read. If the table has changed since, the answer is 409.
    version: Option<String>,
}

/// It leaves out `enabled`, which a change of settings keeps as it is.
pub(super) fn version_of(table: &Map<String, Value>) -> String {
    let mut table = table.clone();
    table.shift_remove(ENABLED);
    let hash = Sha256::digest(Value::from(table).to_string());
    BASE64_URL_SAFE_NO_PAD.encode(&hash[..6])
}

pub(super) async fn change(
    State(app): Shared,
    Id(name): Id,
    Json(change): Json<Change>,
) -> ApiResult {
    // On a task of its own, so that a client who leaves cannot keep a bad change from being undone.
    let changing = tokio::spawn(apply(app.clone(), name.clone(), change));
    changing.await.map_err(|error| api_error(500, error))??;
    read(State(app), Id(name)).await
}

async fn apply(app: Arc<App>, name: String, change: Change) -> Result<(), Refusal> {
    let conflict = |why: String| Refusal::new(409, why);
    let invalid = |why: String| Refusal::new(400, why);
    app.agents.fresh().await;
    let mut loader = app.agents.lock().await;
    let config = loader.config();
    check_known(&app.agents.current().agent, config, &name)?;
    let Some(editor) = &app.editor else {
        return Err(conflict("this server cannot edit its config".into()));
    };
    if let Some(why) = why_locked(config, &name) {
        return Err(conflict(why));
    }
    let old = editor.read(config, &name).map_err(conflict)?;
    if change.version.is_some_and(|read| read != version_of(&old)) {
        let why = "someone has changed these settings since you read them: read them again";
        return Err(conflict(why.into()));
    }
    let shown = masked(&old, &config.secret_keys(&name));
    let mut table = change.settings.unwrap_or_else(|| shown.clone());
    unmask(&mut table, &shown, &old).map_err(invalid)?;
    let written = table.get(ENABLED).or(old.get(ENABLED)).cloned();
    let enabled = change.enabled.map(Value::from).or(written);
    if name == GUARD && enabled == Some(false.into()) {
        let why = "`server` keeps users from this machine's files, and stays on";
        return Err(conflict(why.into()));
    }
    table.extend(enabled.map(|enabled| (ENABLED.to_owned(), enabled)));
    let undo = editor.write(config, &name, &table).map_err(invalid)?;
    let reloaded = app.agents.reload(&mut loader).await;
    let is_on = is_enabled(&app.agents.current().agent, loader.config(), &name);
    let refusal = match reloaded {
        Err(refusal) => refusal,
        Ok(()) if change.enabled.is_none_or(|wanted| wanted == is_on) => return Ok(()),
        Ok(()) => conflict(format!(
            "a project's config sets `ext.{name}.enabled`: change it there"
        )),
    };
    undo()
        .map_err(|why| Refusal::new(500, format!("{refusal}; and it cannot be undone: {why}")))?;
    _ = app.agents.reload(&mut loader).await;
    Err(refusal)
}
