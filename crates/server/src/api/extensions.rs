//! Looking at extensions.

use axum::{extract::State, response::Response};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value, json};
use tenon_agent::{
    Agent, Trust,
    hook::HookInfo,
    kit::bundled::SettingsSchema,
    serving::{Refusal, Route, Web},
    setup::{Config, Owner},
};

use super::{masking::masked, settings::version_of};
use crate::{
    app::Shared,
    live::Failure,
    wire::{ApiResult, Id, api_error, json},
};

pub(super) const ENABLED: &str = "enabled";
/// The extension that keeps users from the server's files.
pub(super) const GUARD: &str = "server";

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
    /// What a bundled one does.
    summary: Option<String>,
    /// Its file or folder; none for a bundled one.
    source: Option<String>,
    /// It cannot be switched.
    locked: bool,
    tools: Vec<String>,
    commands: Vec<String>,
    routes: Vec<Route>,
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
    effective: Map<String, Value>,
    file: Option<String>,
    /// Names `settings` as they are now. Give it back with a change.
    version: String,
    /// The keys, with dots, whose value in effect is another layer's.
    overridden: Vec<String>,
    /// The JSON Schema of its table, if it has one.
    schema: Option<Value>,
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

fn is_set_by_organisation(config: &Config, name: &str) -> bool {
    let mut found = config.found().iter();
    config.is_fixed(&["ext", name])
        || found.any(|f| f.name == name && f.owner == Owner::Organisation)
}

/// Why an extension's table cannot be changed from here, if it cannot.
pub(super) fn why_locked(config: &Config, name: &str) -> Option<String> {
    if is_set_by_organisation(config, name) {
        return Some(format!(
            "`{name}` is the organisation's: only they can change it"
        ));
    }
    let bundled = config.bundled().find(|it| it.name == name)?;
    if let Some(feature) = bundled.missing_feature {
        return Some(format!(
            "`{name}` needs a build with the feature `{feature}`"
        ));
    }
    let is_read_once = !bundled.is_in_agent;
    is_read_once.then(|| format!("`[ext.{name}]` is read at the start: edit it, and restart"))
}

/// The agent's extensions in load order, and then the bundled ones that it was not given.
fn names<'a>(agent: &'a Agent, config: &'a Config) -> Vec<&'a str> {
    let mut names = Vec::from_iter(agent.extensions().iter().map(|info| &*info.name));
    for bundled in config.bundled() {
        if !names.contains(&&*bundled.name) {
            names.push(&bundled.name);
        }
    }
    names
}

pub(super) fn check_known(agent: &Agent, config: &Config, name: &str) -> Result<(), Refusal> {
    if names(agent, config).contains(&name) {
        return Ok(());
    }
    let name = tenon_text::one_line(name, 100);
    Err(Refusal::new(404, format!("there is no extension `{name}`")))
}

pub(super) fn is_enabled(agent: &Agent, config: &Config, name: &str) -> bool {
    let info = agent.extensions().iter().find(|info| info.name == name);
    info.map_or_else(|| config.is_on(name), |info| info.enabled)
}

/// What an agent's extensions have added to it.
struct Inventory<'a> {
    agent: &'a Agent,
    /// Each tool's extension and name.
    tools: Vec<(String, String)>,
    points: Vec<Point>,
}

impl<'a> Inventory<'a> {
    async fn of(agent: &'a Agent) -> Self {
        let tools = agent.rehearsal("").tools().await.into_iter();
        let points = agent.points().into_iter().map(|point| Point {
            name: point.name,
            on_failure: point.on_failure,
            hooks: point.hooks.into_iter().map(Hook::from).collect(),
        });
        Self {
            agent,
            tools: tools.map(|(by, tool)| (by, tool.name.clone())).collect(),
            points: points.collect(),
        }
    }

    fn describe(&self, config: &Config, name: &str) -> Extension {
        let agent = self.agent;
        let info = agent.extensions().iter().find(|info| info.name == name);
        let bundled = config.bundled().find(|it| it.name == name);
        let tools = self.tools.iter().filter(|(by, _)| by == name);
        let commands = agent.commands().filter(|command| command.extension == name);
        let mut extension = Extension {
            name: name.to_owned(),
            enabled: is_enabled(agent, config, name),
            trust: info.map_or(Trust::Intercept, |info| info.trust),
            summary: bundled.map(|bundled| bundled.summary.clone()),
            source: info.and_then(|info| info.source.clone()),
            locked: name == GUARD || why_locked(config, name).is_some(),
            tools: tools.map(|(_, tool)| tool.clone()).collect(),
            commands: commands.map(|command| command.name.clone()).collect(),
            routes: Vec::new(),
            pages: Vec::new(),
            channels: Vec::new(),
            calls: 0,
            micros: 0,
            failures: 0,
        };
        let webs = agent.contributions::<Web>();
        for (_, web) in webs.filter(|(host, _)| host.name() == name) {
            let pages = web.pages.iter().map(|page| page.name.clone());
            let channels = web.channels.iter().map(|channel| channel.name.clone());
            extension.routes.extend_from_slice(&web.routes);
            extension.pages.extend(pages);
            extension.channels.extend(channels);
        }
        let hooks = self.points.iter().flat_map(|point| &point.hooks);
        for hook in hooks.filter(|hook| hook.extension == name) {
            extension.calls += hook.calls;
            extension.micros += hook.micros;
            extension.failures += hook.failures;
        }
        extension
    }
}

pub(super) async fn list(State(app): Shared) -> Response {
    let current = app.agents.fresh().await;
    let inventory = Inventory::of(&current.agent).await;
    let loader = app.agents.lock().await;
    let names = names(&current.agent, loader.config()).into_iter();
    let extensions = names.map(|name| inventory.describe(loader.config(), name));
    json(&Overview {
        generation: current.generation,
        loaded: current.loaded_at,
        error: app.agents.error.lock().clone(),
        warnings: current.warnings.clone(),
        extensions: extensions.collect(),
        points: inventory.points,
        failures: app.activity.failures.lock().iter().rev().cloned().collect(),
    })
}

fn schema(agent: &Agent, config: &Config, name: &str) -> Option<Value> {
    if let Some(bundled) = config.bundled().find(|it| it.name == name) {
        return bundled.schema.map(|schema| schema());
    }
    let mut schemas = agent.contributions::<SettingsSchema>();
    let (_, schema) = schemas.find(|(host, _)| host.name() == name)?;
    Some(schema.0.clone())
}

pub(super) async fn read(State(app): Shared, Id(name): Id) -> ApiResult {
    let current = app.agents.fresh().await;
    let inventory = Inventory::of(&current.agent).await;
    let loader = app.agents.lock().await;
    let config = loader.config();
    check_known(&current.agent, config, &name)?;
    let editor = app.editor.as_ref();
    let settings = editor.map(|editor| editor.read(config, &name)).transpose();
    let settings = settings.map_err(|why| api_error(409, why))?;
    let mut settings = settings.unwrap_or_default();
    settings.shift_remove(ENABLED);
    let secret_keys = config.secret_keys(&name);
    let effective = config.get(&["ext", &name]).and_then(Value::as_object);
    let effective = effective.map(|table| masked(table, &secret_keys));
    Ok(json(&Detail {
        version: version_of(&settings),
        overridden: config.overridden(&name, &settings),
        schema: schema(&current.agent, config, &name),
        extension: inventory.describe(config, &name),
        settings: masked(&settings, &secret_keys),
        effective: effective.unwrap_or_default(),
        file: editor.map(|editor| editor.file(config, &name).display().to_string()),
    }))
}

pub(super) async fn reload(State(app): Shared) -> ApiResult {
    let agents = app.agents.clone();
    let reloading = tokio::spawn(async move { agents.reload(&mut *agents.lock().await).await });
    reloading.await.map_err(|error| api_error(500, error))??;
    Ok(json(
        &json!({ "generation": app.agents.current().generation }),
    ))
}
