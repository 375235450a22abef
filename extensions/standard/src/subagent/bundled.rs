//! How the `tenon` program sets this up.

use serde_json::{Map, Value};
use tenon_core::{AgentBuilder, BoxError, ConfigError};
use tenon_kit::bundled::{Context, Description, Role};

use super::{MarkdownAgents, SubAgents, folders::FOLDER};

/// [`SubAgents`], with those of agent files and of `.claude/agents`.
pub fn subagents() -> Description {
    Description::new("subagents", "Hands tasks to other agents")
        .key("agents.*.file", Role::AgentFile)
        .key("agents.*.tools", Role::ToolNames)
        .reads(FOLDER)
        .unapplied(|context| Ok(markdown_agents(context).unapplied()))
        .adds(add)
}

fn entries(context: &dyn Context) -> Option<&Map<String, Value>> {
    let entries = context.table().get("agents").and_then(Value::as_object);
    entries.filter(|_| context.is_on())
}

fn add(mut agent: AgentBuilder, context: &mut dyn Context) -> Result<AgentBuilder, BoxError> {
    let is_fixed = context.fixed_preset().is_some();
    let mut extension = SubAgents::default().keep_model(is_fixed);
    for (name, keys) in entries(context).into_iter().flatten() {
        let preset = keys["model"].as_str().filter(|_| !is_fixed);
        if let Some(preset) = preset {
            let found = context.check_preset(preset);
            found.map_err(|why| ConfigError::new(["agents", name, "model"], why))?;
        }
        if keys["file"].is_string() {
            let file = context.sub_agent(agent, name, preset)?;
            extension = extension.file(file.child, file.description);
            agent = file.parent;
        }
    }
    if context.is_on() {
        extension = extension.markdown(markdown_agents(context));
    }
    Ok(agent.with(extension))
}

/// The nearest project's come first, and the user's last.
fn markdown_agents(context: &dyn Context) -> MarkdownAgents {
    let mut presets = context.presets();
    presets.retain(|_| context.fixed_preset().is_none());
    let mut agents = MarkdownAgents::new(presets);
    if !context.is_folder_trusted() {
        agents.distrust_project();
    }
    let program = context.program();
    let own = program.user_path(FOLDER);
    let repository = program
        .folder
        .ancestors()
        .find(|at| at.join(".git").exists());
    for root in context.project_roots().iter().rev() {
        if Some(root.path.join(FOLDER)) != own {
            let around = repository.filter(|repository| root.path.starts_with(repository));
            agents.read_project(&root.path, around.unwrap_or(&root.path));
        }
    }
    if let Some(own) = &own {
        agents.read_user(own);
    }
    for plugin in context.plugins() {
        agents.read_plugin(plugin);
    }
    for name in entries(context).into_iter().flat_map(Map::keys) {
        agents.give_way_to(name);
    }
    agents
}
