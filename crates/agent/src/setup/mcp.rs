//! MCP servers, from projects' `.mcp.json`, from config and from agent files.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Value, json};
use tenon_core::{ConfigError, Offer};
use tenon_mcp::{Mcp, McpFile, Server, Servers};

use super::{Config, Project, Setup, SetupError, config::Layer, files};
use crate::declarative::Equipment;

pub(super) const FILE: &str = ".mcp.json";
const SERVERS: [&str; 3] = ["ext", "mcp", "servers"];

fn bare(setup: &Setup) -> Mcp {
    let variables = setup.variables.clone();
    Mcp::default()
        .folder(&setup.folder)
        .variables(move |name| variables(name))
        .logins_in(setup.folders.data.join("mcp-logins"))
}

fn entries(config: &Layer) -> impl Iterator<Item = (&String, &Value)> {
    let servers = config.get(&SERVERS).and_then(Value::as_object);
    servers.into_iter().flatten()
}

impl Config {
    /// The configured MCP servers, for use without an agent. None is started yet.
    pub fn mcp_servers(&self) -> Result<Servers, SetupError> {
        let is_on = self.get(&["ext", "mcp", "enabled"]) != Some(&false.into());
        let mcp = if is_on { self.mcp()? } else { Mcp::default() };
        mcp.servers().map_err(SetupError::from_display)
    }

    pub(super) fn mcp(&self) -> Result<Mcp, SetupError> {
        let mcp = bare(&self.setup).hide_env(self.presets.key_variables());
        let mut mcp = self.mcp_files.iter().cloned().fold(mcp, Mcp::file);
        for (name, entry) in entries(&self.merged) {
            let key = [&SERVERS[..], &[name]].concat();
            let wrong = |error: ConfigError| self.merged.locate(&error.under(&key));
            let server = Server::from_json(entry).map_err(wrong);
            let server = server.map_err(|error| SetupError::of_extension("mcp", error))?;
            // A project's program starts where its scripts were looked for when it was trusted.
            let written_in = self.merged.folder_of(&[&key[..], &["command"]].concat());
            let mut roots = self.projects.iter().map(Project::root);
            let root = roots.find(|root| root.join(".tenon") == written_in);
            mcp = mcp.server(name, server.folder(root.unwrap_or(&self.setup.folder)));
        }
        Ok(mcp)
    }
}

pub(super) fn file_of(project: &Project) -> Result<Option<McpFile>, SetupError> {
    let path = project.root().join(FILE);
    let parse = |bytes: Vec<u8>| McpFile::parse(&path, &bytes).map_err(SetupError::from_display);
    project.pinned(&path)?.map(parse).transpose()
}

/// What the servers of a project's `.mcp.json` or `config.toml` run. A file that is wrong is
/// reported when it is loaded.
pub(super) fn scripts(part: &Path, root: &Path) -> Vec<PathBuf> {
    let bytes = || files::read(part).ok().flatten().unwrap_or_default();
    if part == root.join(FILE) {
        return McpFile::parse(part, &bytes()).map_or(Vec::new(), |file| file.scripts(root));
    }
    if part != root.join(".tenon/config.toml") {
        return Vec::new();
    }
    let config = Layer::parse(part, &bytes()).unwrap_or_default();
    let servers = entries(&config).filter_map(|(_, entry)| Server::from_json(entry).ok());
    servers.flat_map(|server| server.scripts(root)).collect()
}

/// An agent file's tool of the kind `mcp`. Its other keys are for services that host the client.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Declared {
    #[serde(default)]
    name: String,
    server_name: Option<String>,
    url: Option<String>,
    #[serde(default)]
    connection: Value,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    allowed_tools: Option<Vec<String>>,
}

pub(super) fn tool_kind(
    setup: &Setup,
) -> impl Fn(&Value) -> Result<Equipment, ConfigError> + Send + Sync + use<> {
    let bare = bare(setup);
    move |entry| {
        let mut keys: Declared = ConfigError::parse(entry)?;
        let name = keys.server_name.unwrap_or(keys.name);
        if name.is_empty() {
            return Err(ConfigError::new([""; 0], "it needs a `name`"));
        }
        let connection = |key: &str| keys.connection[key].as_str();
        let url = keys.url.as_deref().or(connection("endpoint"));
        let url = url.ok_or_else(|| ConfigError::new([""; 0], "it needs the server's `url`"))?;
        if let Some(key) = connection("apiKey").or(connection("key")) {
            keys.headers
                .insert("Authorization".into(), format!("Bearer {key}"));
        }
        let entry = json!({ "url": url, "headers": keys.headers, "tools": keys.allowed_tools });
        let prefix = Mcp::prefix_of(&name);
        let mcp = bare.clone().server(name, Server::from_json(&entry)?);
        let mcp = mcp.named(prefix.trim_end_matches('_'));
        let equipment = Equipment::offering([Offer::tool(prefix + "*")]);
        Ok(equipment.adding(move |agent| agent.with(mcp.clone())))
    }
}
