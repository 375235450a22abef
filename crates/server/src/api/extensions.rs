//! Looking at extensions, switching them, and changing their settings.

use std::sync::Arc;

use axum::{extract::State, response::Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tenon_agent::{
    Trust,
    hook::HookInfo,
    serving::{Refusal, Web},
    setup::{Config, Owner},
};

use super::masking::{masked, unmask};
use crate::{
    agents::Current,
    app::{App, Shared},
    live::Failure,
    wire::{ApiResult, Id, Json, api_error, json},
};

const ENABLED: &str = "enabled";

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Extensions")]
pub(super) struct Overview {
    /// One more at each reload.
    generation: u64,
    /// When this agent was built. Counts and timings are since then.
    loaded: u64,
    /// Why the files, as they are now, do not load.
    error: Option<String>,
    warnings: Vec<String>,
    extensions: Vec<Extension>,
    points: Vec<Point>,
    /// The latest first.
    failures: Vec<Failure>,
}

#[derive(Serialize, JsonSchema)]
struct Extension {
    name: String,
    enabled: bool,
    trust: Trust,
    /// Its file or folder; none for a bundled one.
    source: Option<String>,
    /// It cannot be switched.
    locked: bool,
    tools: Vec<String>,
    commands: Vec<String>,
    routes: Vec<Value>,
    pages: Vec<String>,
    channels: Vec<String>,
    calls: u64,
    micros: u64,
    failures: u64,
}

#[derive(Serialize, JsonSchema)]
struct Point {
    name: String,
    on_failure: &'static str,
    /// In the order that they run.
    hooks: Vec<Hook>,
}

#[derive(Serialize, JsonSchema)]
struct Hook {
    extension: String,
    priority: i32,
    always: bool,
    timeout_ms: Option<u64>,
    calls: u64,
    /// The time of all its calls together.
    micros: u64,
    max_micros: u64,
    failures: u64,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ExtensionWithSettings")]
pub(super) struct Detail {
    #[serde(flatten)]
    extension: Extension,
    /// Its table in `file`, less `enabled`.
    settings: Map<String, Value>,
    /// Its table, once all layers are put together.
    effective: Value,
    file: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ExtensionChange")]
pub(super) struct Change {
    enabled: Option<bool>,
    /// Replaces its table.
    settings: Option<Map<String, Value>>,
}

impl From<HookInfo> for Hook {
    fn from(hook: HookInfo) -> Self {
        Self {
            extension: hook.extension,
            priority: hook.priority,
            always: hook.always,
            timeout_ms: hook.timeout_ms,
            calls: hook.tally.calls,
            micros: hook.tally.micros,
            max_micros: hook.tally.max_micros,
            failures: hook.tally.failures,
        }
    }
}

fn is_organisations(config: &Config, name: &str) -> bool {
    let mut found = config.found().iter();
    config.is_fixed(&["ext", name])
        || found.any(|f| f.name == name && f.owner == Owner::Organisation)
}

/// `tools` has each tool's extension and name.
fn describe(current: &Current, config: &Config, tools: &[(String, String)]) -> Vec<Extension> {
    let agent = &current.agent;
    let points = current.agent.points();
    let described = agent.extensions().iter().map(|info| {
        let name = info.name.as_str();
        let webs = || {
            agent
                .contributions::<Web>()
                .filter_map(|(host, web)| (host.name() == name).then_some(web))
        };
        let hooks = || {
            points
                .iter()
                .flat_map(|point| &point.hooks)
                .filter(|hook| hook.extension == name)
        };
        let commands = agent.commands().filter(|command| command.extension == name);
        Extension {
            name: name.to_owned(),
            enabled: info.enabled,
            trust: info.trust,
            source: info.source.clone(),
            locked: name == "server" || is_organisations(config, name),
            tools: tools
                .iter()
                .filter(|(by, _)| by == name)
                .map(|(_, tool)| tool.clone())
                .collect(),
            commands: commands.map(|command| command.name.clone()).collect(),
            routes: webs()
                .flat_map(|web| &web.routes)
                .map(|route| json!(route))
                .collect(),
            pages: webs()
                .flat_map(|web| &web.pages)
                .map(|page| page.name.clone())
                .collect(),
            channels: webs()
                .flat_map(|web| &web.channels)
                .map(|c| c.name.clone())
                .collect(),
            calls: hooks().map(|hook| hook.tally.calls).sum(),
            micros: hooks().map(|hook| hook.tally.micros).sum(),
            failures: hooks().map(|hook| hook.tally.failures).sum(),
        }
    });
    described.collect()
}

async fn tools(current: &Current) -> Vec<(String, String)> {
    let tools = current.agent.rehearsal("").tools().await;
    tools
        .into_iter()
        .map(|(by, tool)| (by, tool.name.clone()))
        .collect()
}

pub(super) async fn list(State(app): Shared) -> Response {
    let current = app.agents.fresh().await;
    let tools = tools(&current).await;
    let extensions = describe(&current, app.agents.lock().await.config(), &tools);
    let points = current.agent.points().into_iter().map(|point| Point {
        name: point.name,
        on_failure: point.on_failure,
        hooks: point.hooks.into_iter().map(Hook::from).collect(),
    });
    json(&Overview {
        generation: current.generation,
        loaded: current.loaded_at,
        error: app.agents.error.lock().clone(),
        warnings: current.warnings.clone(),
        extensions,
        points: points.collect(),
        failures: app.activity.failures.lock().iter().rev().cloned().collect(),
    })
}

fn unknown(name: &str) -> Refusal {
    Refusal::new(
        404,
        format!(
            "there is no extension `{}`",
            tenon_text::one_line(name, 100)
        ),
    )
}

pub(super) async fn read(State(app): Shared, Id(name): Id) -> ApiResult {
    let current = app.agents.fresh().await;
    let tools = tools(&current).await;
    let loader = app.agents.lock().await;
    let config = loader.config();
    let editor = app.editor.as_ref();
    let extension = describe(&current, config, &tools)
        .into_iter()
        .find(|it| it.name == name);
    let extension = extension.ok_or_else(|| unknown(&name))?;
    let settings = editor.map(|editor| editor.read(config, &name)).transpose();
    let mut settings = settings
        .map_err(|why| api_error(409, why))?
        .unwrap_or_default();
    settings.shift_remove(ENABLED);
    let effective = config.get(&["ext", &name]).and_then(Value::as_object);
    Ok(json(&Detail {
        extension,
        settings: masked(&settings),
        effective: effective.map(masked).unwrap_or_default().into(),
        file: editor.map(|editor| editor.file(config, &name).display().to_string()),
    }))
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
    let is_enabled = || {
        let current = app.agents.current();
        let info = current
            .agent
            .extensions()
            .iter()
            .find(|info| info.name == name);
        info.map(|info| info.enabled).ok_or_else(|| unknown(&name))
    };
    app.agents.fresh().await;
    let mut loader = app.agents.lock().await;
    is_enabled()?;
    let editor = app
        .editor
        .as_ref()
        .ok_or_else(|| conflict("this server cannot edit its config".into()))?;
    if is_organisations(loader.config(), &name) {
        return Err(conflict(format!(
            "`{name}` is the organisation's: only they can change it"
        )));
    }
    let old = editor.read(loader.config(), &name).map_err(conflict)?;
    let mut table = change.settings.unwrap_or_else(|| masked(&old));
    unmask(&mut table, &old).map_err(|why| Refusal::new(400, why))?;
    let enabled = change
        .enabled
        .map(Value::from)
        .or(table.get(ENABLED).or(old.get(ENABLED)).cloned());
    if name == "server" && enabled == Some(false.into()) {
        return Err(conflict(
            "`server` keeps users from this machine's files, and stays on".into(),
        ));
    }
    table.extend(enabled.map(|enabled| (ENABLED.to_owned(), enabled)));
    let undo = editor
        .write(loader.config(), &name, &table)
        .map_err(|why| Refusal::new(400, why))?;
    let refusal = match (app.agents.reload(&mut loader).await, change.enabled) {
        (Err(refusal), _) => refusal,
        (Ok(()), Some(wanted)) if wanted != is_enabled()? => conflict(format!(
            "a project's config sets `ext.{name}.enabled`: change it there"
        )),
        (Ok(()), _) => return Ok(()),
    };
    undo()
        .map_err(|why| Refusal::new(500, format!("{refusal}; and it cannot be undone: {why}")))?;
    _ = app.agents.reload(&mut loader).await;
    Err(refusal)
}

pub(super) async fn reload(State(app): Shared) -> ApiResult {
    let agents = app.agents.clone();
    let reloading = tokio::spawn(async move { agents.reload(&mut *agents.lock().await).await });
    reloading.await.map_err(|error| api_error(500, error))??;
    Ok(json(
        &json!({ "generation": app.agents.current().generation }),
    ))
}
