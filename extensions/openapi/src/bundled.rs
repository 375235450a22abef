//! How the `tenon` program sets this up.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};
use tenon_core::{ConfigError, Offer};
use tenon_kit::bundled::{Description, Equipment, Program, Role};

use crate::{Api, Auth, OpenApi};

/// Documents come from config and from agent files.
pub fn description() -> Description {
    Description::new("openapi", "Offers an HTTP API's operations as tools")
        .key("apis.*.spec", Role::PathIf(is_path))
        .secret_variables(key_variables)
        .pins(specs_with_credentials)
        .tool_kind("openapi", tool_kind)
        .adds(|agent, context| {
            Ok(agent.with(OpenApi::default().variables(context.program().lookup())))
        })
}

/// The variables that hold the credentials of an `[ext.openapi]` table.
fn key_variables(table: &Value) -> Vec<String> {
    let apis = table["apis"].as_object().into_iter().flat_map(Map::values);
    let apis = apis.filter_map(|api| Api::deserialize(api).ok());
    apis.flat_map(|api| api.auth).map(|auth| auth.env).collect()
}

/// A spec may also be a URL, or the document itself.
fn is_path(spec: &str) -> bool {
    !spec.contains("://") && !spec.contains('\n') && !spec.trim_start().starts_with('{')
}

/// Without a `base_url`, it is the document that says where a credential goes.
fn specs_with_credentials(table: &Value, root: &Path) -> Vec<PathBuf> {
    let apis = table["apis"].as_object().into_iter().flat_map(Map::values);
    apis.filter(|api| api.get("auth").is_some() && api.get("base_url").is_none())
        .filter_map(|api| api["spec"].as_str().filter(|spec| is_path(spec)))
        .map(|spec| root.join(".tenon").join(spec))
        .collect()
}

/// An agent file's tool of the kind `openapi`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ToolEntry {
    name: String,
    specification: String,
    #[serde(default)]
    operation_ids: Vec<String>,
    #[serde(default)]
    connection: Value,
    #[serde(rename = "kind")]
    _kind: String,
    #[serde(rename = "description")]
    _description: Option<String>,
}

fn tool_kind(entry: &Value, program: &Program) -> Result<Equipment, ConfigError> {
    const KEY: &str = "connection.apiKey";
    let mut keys: ToolEntry = ConfigError::parse(entry)?;
    if is_path(&keys.specification) {
        let beside_file = program.agent_file.as_deref().and_then(Path::parent);
        let base = beside_file.unwrap_or(&program.folder);
        keys.specification = base.join(&keys.specification).to_string_lossy().into();
    }
    let mut api = Api::new(keys.specification);
    for operation in keys.operation_ids {
        api = api.include(operation);
    }
    let connection = |key: &str| keys.connection[key].as_str().map(str::to_owned);
    let key = connection("apiKey").or(connection("key"));
    let kind = connection("kind").unwrap_or_default().to_lowercase();
    if key.is_some() {
        api = api.auth(Auth::api_key(KEY)).auth(Auth::bearer(KEY));
    } else if !matches!(&*kind, "" | "anonymous") {
        let why = "expected `kind: anonymous`, or `kind: key` with an `apiKey`";
        return Err(ConfigError::new(["connection"], why));
    }
    if let Some(endpoint) = connection("endpoint") {
        api = api.base_url(endpoint);
    }
    let openapi = OpenApi::default()
        .named(format!("openapi-{}", keys.name))
        .api(&keys.name, api)
        .variables(move |_| key.clone());
    let equipment = Equipment::offering([Offer::tool(format!("{}__*", keys.name))]);
    Ok(equipment.adding(move |agent| agent.with(openapi.clone())))
}
