//! Agents as tools, from Rust, from the config or from Markdown files.

pub(crate) mod bundled;
mod explore;
mod file_tool;
mod findings;
mod folders;
mod limits;
mod markdown;
mod tool;

use std::{collections::BTreeMap, fmt, path::PathBuf};

pub use folders::MarkdownAgents;
use serde::Deserialize;
use tenon_core::{BoxError, Child, ConfigError, Extension, Installer, Offer};
pub use tool::SubAgent;

use crate::truncate::READ_RESULT;

/// The sub-agents of `[ext.subagents.agents.NAME]`: each is the agent itself, with all its
/// extensions, under other instructions and perhaps with another model and fewer tools. An agent
/// that can read files also gets the read-only `explore`.
///
/// ```
/// let table = serde_json::json!({ "agents": { "reviewer": {
///     "description": "Reviews a change.",
///     "instructions": "Find faults. Change nothing.",
///     "tools": ["read_file", "grep"],
/// } } });
/// let agent = tenon_core::Agent::builder("helper")
///     .with(tenon_standard::SubAgents::default())
///     .config("subagents", table);
/// ```
#[derive(Default)]
pub struct SubAgents {
    from_files: BTreeMap<String, (Child, Option<String>)>,
    markdown: MarkdownAgents,
    keeps_model: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    max_depth: Option<u32>,
    /// Whether the read-only `explore` is on offer.
    explore: Option<bool>,
    agents: BTreeMap<String, AgentTable>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct AgentTable {
    description: Option<String>,
    instructions: Option<String>,
    model: Option<String>,
    tools: Option<Vec<String>>,
    max_steps: Option<u32>,
    file: Option<PathBuf>,
}

impl SubAgents {
    /// Supplies the loaded `file` of the sub-agent that has this child's name, with the description
    /// in that file. The table's other keys override them.
    pub fn file(mut self, child: Child, description: Option<String>) -> Self {
        self.from_files
            .insert(child.name().to_owned(), (child, description));
        self
    }

    /// Adds agents in Claude Code's format. One of the config comes before one of these.
    pub fn markdown(mut self, agents: MarkdownAgents) -> Self {
        self.markdown = agents;
        self
    }

    /// Ignores each table's `model`, for when only one model is allowed.
    pub fn keep_model(mut self, keeps: bool) -> Self {
        self.keeps_model = keeps;
        self
    }

    fn make(&mut self, name: &str, keys: AgentTable) -> Result<SubAgent, ConfigError> {
        let (mut child, description) = match (keys.file, self.from_files.remove(name)) {
            (None, _) => (Child::like_parent(name), None),
            (Some(_), Some(loaded)) => loaded,
            (Some(_), None) => {
                let why = "nothing has loaded this file: pass it to `SubAgents::file`";
                return Err(ConfigError::new(["file"], why));
            }
        };
        let description = keys.description.or(description);
        let Some(description) = description.filter(|text| !text.trim().is_empty()) else {
            let why = "it needs a `description`, which tells the model when to use it";
            return Err(ConfigError::new([""; 0], why));
        };
        if let Some(instructions) = keys.instructions {
            child = child.instructions(instructions);
        }
        if let Some(model) = keys.model.filter(|_| !self.keeps_model) {
            child = child.model(model);
        }
        if let Some(tools) = keys.tools {
            // A result that was truncated tells the model to call this tool.
            let tools = tools.into_iter().chain([READ_RESULT.into()]);
            child = child.offer_only(tools.map(Offer::tool));
        }
        match keys.max_steps {
            Some(0) => return Err(ConfigError::new(["max_steps"], "must be more than zero")),
            Some(most) => child = child.max_steps(most),
            None => {}
        }
        Ok(SubAgent::from_child(child, description))
    }
}

fn is_tool_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    (1..=64).contains(&name.len()) && name.chars().all(is_plain)
}

impl fmt::Debug for SubAgents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SubAgents({:?})", self.from_files.keys())
    }
}

impl Extension for SubAgents {
    fn name(&self) -> &str {
        "subagents"
    }

    fn install(mut self, ext: &mut Installer) -> Result<(), BoxError> {
        let config: Config = ext.config()?;
        let max_depth = config.max_depth.unwrap_or(tool::DEFAULT_DEPTH);
        // The deepest child needs a level for its own tools' work.
        let most = ext.host().limits().max_depth.saturating_sub(1);
        if config.max_depth.is_some_and(|n| !(1..=most).contains(&n)) {
            let why = format!("must be from 1 to {most}, which is one less than limits.max_depth");
            return Err(ConfigError::new(["max_depth"], why).into());
        }
        for (name, keys) in config.agents {
            if !is_tool_name(&name) {
                let why = "this is a tool's name: use up to 64 ASCII letters, digits, `_` and `-`";
                return Err(ConfigError::new(["agents", &name], why).into());
            }
            let made = self.make(&name, keys);
            let made = made.map_err(|error| error.under(["agents", &name]))?;
            ext.tool(made.max_depth(max_depth));
            self.markdown.give_way_to(&name);
        }
        self.markdown.install(ext, max_depth);
        // Last, so that it gives way to any other agent of its name.
        if config.explore != Some(false) {
            ext.tool_source(explore::Source::new(max_depth));
        }
        ext.on(findings::warn_of_last_step);
        Ok(())
    }
}
