//! How the `tenon` program sets this up.

use serde_json::Value;
use tenon_core::{AgentBuilder, BoxError, ConfigError, Offer};
use tenon_kit::bundled::{Context, Description, Equipment, Program};

use crate::{CODE_INTERPRETER, Sandbox};

/// The sandbox also serves agent files' `code_interpreter`.
pub fn description() -> Description {
    Description::new("sandbox", "Confines the shell, and runs code")
        .settings::<crate::settings::Settings>()
        .tool_kind("code_interpreter", tool_kind)
        .adds(add)
        .admin_tools(&["code_interpreter"])
}

fn add(agent: AgentBuilder, context: &mut dyn Context) -> Result<AgentBuilder, BoxError> {
    let program = context.program();
    let own = [
        &program.config_folder,
        &program.data_folder,
        &program.cache_folder,
        &program.organisation_folder,
    ];
    let mut sandbox = Sandbox::default().hide(own);
    // Otherwise there is no shell to confine, and a tool called `bash` is the user's own.
    let workspace = context.table_of("workspace").unwrap_or_default();
    if workspace.get("enabled") != Some(&Value::Bool(false)) {
        sandbox = sandbox.bash_by_default();
    }
    sandbox.shell.sessions_key = Some(program.data_folder.clone());
    if program.saves {
        sandbox = sandbox.folder(program.data_folder.join("sandbox"));
        sandbox = sandbox.cache_folder(program.cache_folder.join("shell"));
    }
    // A file offers only the tools that it asks for, so even the built-in model gets this one.
    if program.agent_file.is_some() {
        sandbox = sandbox.interpreter(true);
    }
    Ok(agent.with(sandbox))
}

fn tool_kind(entry: &Value, _: &Program) -> Result<Equipment, ConfigError> {
    let files = entry["fileIds"].as_array();
    if files.is_some_and(|ids| !ids.is_empty()) {
        let why = "files stored with a provider are not supported: the code runs on this machine";
        return Err(ConfigError::new(["fileIds"], why));
    }
    let mut offer = Offer::tool(CODE_INTERPRETER);
    if let Some(description) = entry["description"].as_str() {
        offer = offer.description(description);
    }
    Ok(Equipment::offering([offer]))
}
