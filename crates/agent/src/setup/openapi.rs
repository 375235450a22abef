//! OpenAPI documents, from config and from agent files.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};
use tenon_core::{ConfigError, Offer};
use tenon_openapi::{Api, Auth, OpenApi};

use super::{Config, Setup, config::Layer, files};
use crate::declarative::Equipment;

const APIS: [&str; 3] = ["ext", "openapi", "apis"];

fn is_path(spec: &str) -> bool {
    !spec.contains("://") && !spec.contains('\n') && !spec.trim_start().starts_with('{')
}

impl Config {
    pub(super) fn openapi(&self) -> OpenApi {
        let variables = self.setup.variables.clone();
        OpenApi::default().variables(move |name| variables(name))
    }

    /// Takes each document's path from the file that names it.
    pub(super) fn place_specs(&self, table: Option<&mut Map<String, Value>>) {
        let apis = table.and_then(|table| table.get_mut("apis")?.as_object_mut());
        for (name, api) in apis.into_iter().flatten() {
            if let Some(spec) = api["spec"].as_str().filter(|spec| is_path(spec)) {
                let base = self
                    .merged
                    .folder_of(&[&APIS[..], &[name, "spec"]].concat());
                api["spec"] = self
                    .setup
                    .folders
                    .expand(base, spec.as_ref())
                    .to_string_lossy()
                    .into();
            }
        }
    }
}

/// The documents in a project's config that say where a credential goes, and so are pinned with it.
pub(super) fn specs_with_credentials(part: &Path, root: &Path) -> Vec<PathBuf> {
    let own = root.join(".tenon");
    let bytes = (part == own.join("config.toml")).then(|| files::read(part).ok().flatten());
    let config = Layer::parse(part, &bytes.flatten().unwrap_or_default()).unwrap_or_default();
    let apis = config
        .get(&APIS)
        .and_then(Value::as_object)
        .into_iter()
        .flat_map(Map::values);
    let deciding = apis.filter(|api| api.get("auth").is_some() && api.get("base_url").is_none());
    let specs = deciding.filter_map(|api| api["spec"].as_str().filter(|spec| is_path(spec)));
    specs.map(|spec| own.join(spec)).collect()
}

/// An agent file's tool of the kind `openapi`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Declared {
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

pub(super) fn tool_kind(
    setup: &Setup,
) -> impl Fn(&Value) -> Result<Equipment, ConfigError> + Send + Sync + use<> {
    const KEY: &str = "connection.apiKey";
    let beside_file = setup.agent_file.as_deref().and_then(Path::parent);
    let base = beside_file.unwrap_or(&setup.folder).to_owned();
    move |entry| {
        let mut keys: Declared = ConfigError::parse(entry)?;
        if is_path(&keys.specification) {
            keys.specification = base.join(&keys.specification).to_string_lossy().into();
        }
        let mut api = keys
            .operation_ids
            .into_iter()
            .fold(Api::new(keys.specification), Api::include);
        let connection = |key: &str| keys.connection[key].as_str().map(str::to_owned);
        let key = connection("apiKey").or(connection("key"));
        let kind = connection("kind").unwrap_or_default().to_lowercase();
        if key.is_some() {
            api = api.auth(Auth::api_key(KEY)).auth(Auth::bearer(KEY));
        } else if !matches!(&*kind, "" | "anonymous") {
            let why = "expected `kind: anonymous`, or `kind: key` with an `apiKey`";
            return Err(ConfigError::new(["connection"], why));
        }
        let api = connection("endpoint").into_iter().fold(api, Api::base_url);
        let openapi = OpenApi::default().named(format!("openapi-{}", keys.name));
        let openapi = openapi.api(&keys.name, api).variables(move |_| key.clone());
        let equipment = Equipment::offering([Offer::tool(format!("{}__*", keys.name))]);
        Ok(equipment.adding(move |agent| agent.with(openapi.clone())))
    }
}
