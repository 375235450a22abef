//! How the `tenon` program sets this up.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Value, json};
use tenon_core::{BoxError, ConfigError, Offer};
use tenon_kit::bundled::{
    Context, Description, Equipment, Plugin, Program, ProjectFile, Role, Unapplied,
    claude_settings, texts_in,
};

use crate::{
    Mcp, McpFile, Server, Servers,
    policy::{self, Policy},
};

const FILE: &str = ".mcp.json";
/// The key that names the projects' servers to start outside the sandbox.
const UNCONFINED: &str = "unconfined";

/// Servers come from projects' `.mcp.json`, from config and from agent files.
pub fn description() -> Description {
    let file = ProjectFile {
        check: |path, bytes| Ok(McpFile::parse(path, bytes)?.warnings().to_vec()),
        scripts: |path, bytes, root| {
            McpFile::parse(path, bytes).map_or(Vec::new(), |file| file.scripts(root))
        },
        ..ProjectFile::new(FILE)
    };
    let [shared, local] = claude_settings(&policy::KEYS);
    Description::new("mcp", "Offers the tools of MCP servers")
        .settings::<crate::config::Table>()
        .admin_tools(&["mcp__*"])
        .project_file(file)
        .project_file(shared)
        .project_file(local)
        .unapplied(unapplied)
        .key(UNCONFINED, Role::NotFromProject)
        .key("servers.*", Role::Indivisible)
        .pins(scripts)
        .find_secrets(|context| Ok(servers(context)?.secrets()))
        .tool_kind("mcp", tool_kind)
        .adds(|agent, context| {
            let mcp = configured(context)?;
            context.table_mut().remove(UNCONFINED);
            Ok(agent.with(mcp))
        })
}

/// The configured servers, for use without an agent. None is started yet.
pub fn servers(context: &dyn Context) -> Result<Servers, BoxError> {
    if context.is_on() {
        Ok(configured(context)?.servers()?)
    } else {
        Ok(Mcp::default().servers()?)
    }
}

fn without_servers(program: &Program) -> Mcp {
    Mcp::default()
        .folder(&program.folder)
        .variables(program.lookup())
        .logins_in(program.data_folder.join("mcp-logins"))
}

fn configured(context: &dyn Context) -> Result<Mcp, BoxError> {
    let mut mcp = without_servers(context.program())
        .hide_env(&context.guarded().variables)
        .env(context.command_variables());
    let unconfined = context
        .table()
        .get(UNCONFINED)
        .unwrap_or(&Value::Bool(false));
    if !unconfined.is_boolean() && !unconfined.is_array() {
        return Err(
            ConfigError::new([UNCONFINED], "expected a list of servers' names, or true").into(),
        );
    }
    let confine = |name: &str, server: Server, project: &Path| {
        let is_exempt = unconfined == true || texts_in(unconfined).any(|listed| listed == name);
        if is_exempt {
            server
        } else {
            server.confined_to(project)
        }
    };
    let mut policy = Policy::of(context);
    let files: Vec<_> = context
        .files()
        .iter()
        .filter(|(path, _)| path.ends_with(FILE))
        .collect();
    if let Some(state_file) = claude_state_file(context.program()).filter(|_| !files.is_empty()) {
        let roots = context.project_roots();
        let roots: Vec<_> = roots.iter().map(|root| root.path.as_path()).collect();
        policy.read_choices(&state_file, &roots);
    }
    for (path, bytes) in files {
        let project = path.parent().unwrap_or(path);
        for (name, mut server) in McpFile::parse(path, bytes)?.servers {
            server.refusal = policy
                .disables(&name)
                .or_else(|| policy.forbids(&name, &server));
            mcp = mcp.server(&name, confine(&name, server, project));
        }
    }
    for plugin in context.plugins() {
        for (name, mut server) in of_plugin(plugin)? {
            server.refusal = policy.forbids(&name, &server);
            let server = match &plugin.project {
                Some(project) => confine(&name, server.folder(project), project),
                None => server.folder(&context.program().folder),
            };
            mcp = mcp.server(&name, server);
        }
    }
    let entries = context.table().get("servers").and_then(Value::as_object);
    for (name, entry) in entries.into_iter().flatten() {
        let server = Server::from_json(entry).map_err(|error| error.under(["servers", name]))?;
        // A project's program starts where its scripts were looked for when it was trusted.
        let folder = context.root_of(&["servers", name, "command"]);
        let mut server = server.folder(folder);
        server.refusal = policy.forbids(name, &server);
        if ["command", "args"]
            .iter()
            .any(|key| context.is_from_project(&["servers", name, key]))
        {
            server = confine(name, server, folder);
        } else if server.confine {
            server = confine(name, server, &context.program().folder);
        }
        mcp = mcp.server(name, server);
    }
    Ok(mcp)
}

/// They have the names that Claude Code gives them, which the plugin's hooks and texts use.
fn of_plugin(plugin: &Plugin) -> Result<Vec<(String, Server)>, BoxError> {
    let mut all = Vec::new();
    for (path, bytes) in &plugin.servers {
        for (name, mut server) in McpFile::parse(path, bytes)?.servers {
            server.fill(|text| plugin.fill(text));
            let is_program = server.command.is_some();
            for (variable, folder) in plugin.variables().iter().filter(|_| is_program) {
                server = server.env(*variable, folder.to_string_lossy());
            }
            all.push((format!("plugin_{}_{name}", plugin.name), server));
        }
    }
    Ok(all)
}

fn unapplied(context: &dyn Context) -> Result<Vec<Unapplied>, BoxError> {
    let mut all = Policy::of(context).unapplied;
    for (path, bytes) in context.plugins().iter().flat_map(|it| &it.servers) {
        let warnings = McpFile::parse(path, bytes).map_or(Vec::new(), |it| it.warnings().to_vec());
        all.extend(warnings.into_iter().map(|why| Unapplied::new(path, why)));
    }
    Ok(all)
}

/// Where Claude Code keeps what the user chose in its menus.
fn claude_state_file(program: &Program) -> Option<PathBuf> {
    match program.variable("CLAUDE_CONFIG_DIR") {
        Some(_) => program.user_path(".claude/.claude.json"),
        None => program.user_path(".claude.json"),
    }
}

/// What the servers in a project's config run. A wrong entry is reported when it is loaded.
fn scripts(table: &Value, root: &Path) -> Vec<PathBuf> {
    let entries = table["servers"].as_object().into_iter().flatten();
    let servers = entries.filter_map(|(_, entry)| Server::from_json(entry).ok());
    servers.flat_map(|server| server.scripts(root)).collect()
}

/// An agent file's tool of the kind `mcp`. Its other keys are for services that host the client.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolEntry {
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

fn tool_kind(entry: &Value, program: &Program) -> Result<Equipment, ConfigError> {
    let mut keys: ToolEntry = ConfigError::parse(entry)?;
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
    let mcp = without_servers(program)
        .server(name, Server::from_json(&entry)?)
        .named(prefix.trim_end_matches('_'));
    let equipment = Equipment::offering([Offer::tool(prefix + "*")]);
    Ok(equipment.adding(move |agent| agent.with(mcp.clone())))
}
