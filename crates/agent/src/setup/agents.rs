//! The agent file that a setup names, and the sub-agents of its config.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_core::{Agent, AgentBuilder, ConfigError};
use tenon_standard::SubAgents;

use super::{
    Because, Config, ModelChoice, Project, Setup, SetupError, config::Layer, files, project::pins,
};
use crate::declarative::{AgentFile, Loader, Wanted, preset_of};

const TABLE: [&str; 3] = ["ext", "subagents", "agents"];

/// An agent file, as a run journals it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Pinned {
    pub path: PathBuf,
    digest: String,
}

#[derive(Default)]
pub(super) struct AgentFiles {
    pub main: Option<(AgentFile, Pinned)>,
    /// By sub-agent.
    children: BTreeMap<String, AgentFile>,
}

/// The kinds of tool that bundled extensions serve are registered here.
fn loader(setup: &Setup) -> Loader {
    let variables = setup.variables.clone();
    let loader = Loader::default();
    let loader = loader.tool_kind("code_interpreter", super::sandbox::tool_kind);
    loader
        .variables(move |name| variables(name))
        .tool_kind("openapi", super::openapi::tool_kind(setup))
        .tool_kind("web_search", super::web::search_kind)
        .tool_kind("mcp", super::mcp::tool_kind(setup))
}

fn sub_agents(config: &Layer) -> impl Iterator<Item = (&String, &Value)> {
    let is_on = config.get(&["ext", "subagents", "enabled"]) != Some(&false.into());
    let table = config.get(&TABLE).and_then(Value::as_object);
    table.filter(|_| is_on).into_iter().flatten()
}

fn wrong(config: &Layer, key: &[&str], why: impl Into<String>) -> SetupError {
    config.locate(&ConfigError::new(key, why).under(TABLE))
}

fn childs_preset(name: &str) -> String {
    format!("subagent:{name}")
}

impl AgentFiles {
    pub fn read(setup: &Setup, config: &Layer, projects: &[Project]) -> Result<Self, SetupError> {
        let missing = |path: &Path| SetupError::at(path, "there is no such agent file");
        let parse = |path: &Path, bytes: &[u8]| {
            loader(setup)
                .parse(path, bytes)
                .map_err(SetupError::from_display)
        };
        let mut all = Self::default();
        if let Some(path) = &setup.agent_file {
            let bytes = files::read(path)?.ok_or_else(|| missing(path))?;
            let path = path.clone();
            let digest = pins::hash(&bytes);
            all.main = Some((parse(&path, &bytes)?, Pinned { path, digest }));
        }
        if let Some(began_with) = &setup.resumed_agent_file {
            check_unchanged(began_with.as_ref(), all.main.as_ref().map(|(_, now)| now))?;
        }
        for (name, keys) in sub_agents(config) {
            let Some(path) = keys["file"].as_str() else {
                continue;
            };
            let base = config.folder_of(&[&TABLE[..], &[name, "file"]].concat());
            let path = setup.folders.expand(base, path.as_ref());
            // A file can send keys anywhere, so a project's must be among those that were trusted.
            let read = match projects.iter().find(|p| p.root().join(".tenon") == base) {
                Some(project) => project
                    .pinned(&path)?
                    .ok_or("a project's agent file must be in its .tenon/agents/".to_owned()),
                None => files::read(&path)?.ok_or_else(|| missing(&path).to_string()),
            };
            let bytes = read.map_err(|why| wrong(config, &[name, "file"], why))?;
            all.children.insert(name.clone(), parse(&path, &bytes)?);
        }
        Ok(all)
    }

    /// Each file, by the preset that its own model would be.
    pub fn by_preset(&self) -> BTreeMap<String, AgentFile> {
        let main = self
            .main
            .iter()
            .map(|(file, _)| (preset_of(file.name()), file.clone()));
        let children = self.children.iter();
        let children = children.map(|(name, file)| (childs_preset(name), file.clone()));
        main.chain(children).collect()
    }

    /// The model that the main file asks for. One that cannot be reached fails only when it is
    /// used, since a resumed run may have another.
    pub fn choice(
        &self,
        known: impl Fn(&str) -> Result<(), String>,
    ) -> Result<Option<ModelChoice>, SetupError> {
        let Some((file, _)) = &self.main else {
            return Ok(None);
        };
        let preset = wanted(file, preset_of(file.name()), known)?;
        let because = Because::Configured;
        Ok(preset.map(|preset| ModelChoice { preset, because }))
    }
}

fn wanted(
    file: &AgentFile,
    own: String,
    known: impl Fn(&str) -> Result<(), String>,
) -> Result<Option<String>, SetupError> {
    match file.model() {
        Ok(Wanted::Any) => Ok(None),
        Ok(Wanted::Preset(id)) => known(&id).map(|()| Some(id)).map_err(|why| {
            let why = format!("with no `provider` beside it, this names a preset, and {why}");
            SetupError::from_display(file.locate(&ConfigError::new(["model", "id"], why)))
        }),
        Ok(Wanted::Own(..)) | Err(_) => Ok(Some(own)),
    }
}

fn check_unchanged(then: Option<&Pinned>, now: Option<&Pinned>) -> Result<(), SetupError> {
    match (then, now) {
        (Some(then), Some(now)) if then.digest != now.digest => Err(SetupError::at(
            &now.path,
            "this agent file has changed since the run began: restore it, or send a new message",
        )),
        (None, Some(now)) => Err(SetupError::at(
            &now.path,
            "the run began without an agent file: leave it out, or send a new message",
        )),
        _ => Ok(()),
    }
}

impl Config {
    /// Applies the agent file, and adds the sub-agents.
    pub(super) fn with_agents(
        &self,
        mut builder: AgentBuilder,
    ) -> Result<AgentBuilder, SetupError> {
        let presets = &self.presets;
        let usual = &self.model().preset;
        let known = |name: &str| presets.find(name).map(drop);
        if let Some((file, _)) = &self.agent_files.main {
            let instructions = [Some(file.instructions()), self.keys.instructions.as_deref()];
            let instructions: Vec<_> = instructions.into_iter().flatten().collect();
            let applied = file.apply(builder, presets.api(usual));
            builder = applied
                .map_err(SetupError::from_display)?
                .instructions(instructions.join("\n\n"));
        }
        let is_fixed = self.is_fixed(&["model"]);
        let mut extension = SubAgents::default().keep_model(is_fixed);
        for (name, keys) in sub_agents(&self.merged) {
            let mut preset = keys["model"]
                .as_str()
                .filter(|_| !is_fixed)
                .map(str::to_owned);
            if let Some(preset) = &preset {
                known(preset).map_err(|why| wrong(&self.merged, &[name, "model"], why))?;
            }
            let Some(file) = self.agent_files.children.get(name) else {
                continue;
            };
            if preset.is_none() && !is_fixed {
                preset = wanted(file, childs_preset(name), known)?;
            }
            let made = file.child(builder, name, presets.api(preset.as_ref().unwrap_or(usual)));
            let (equipped, child) = made.map_err(SetupError::from_display)?;
            let child = preset
                .into_iter()
                .fold(child, |child, preset| child.model(preset));
            extension = extension.file(child, file.description().map(str::to_owned));
            builder = equipped;
        }
        Ok(builder.with(extension))
    }

    /// Checks that the tools which agent files and sub-agents name are loaded.
    pub(super) async fn check_agents(&self, agent: &Agent) -> Result<(), SetupError> {
        let files = self.agent_files.by_preset();
        if files.is_empty() && !sub_agents(&self.merged).any(|(_, keys)| keys["tools"].is_array()) {
            return Ok(());
        }
        let loaded = agent.tool_names().await;
        for file in files.values() {
            file.check_bindings(&loaded)
                .map_err(SetupError::from_display)?;
        }
        for (name, keys) in sub_agents(&self.merged) {
            let tools = keys["tools"].as_array().into_iter().flatten();
            let mut tools = tools.filter_map(Value::as_str);
            let is_unknown =
                |tool: &&str| !tool.ends_with('*') && !loaded.iter().any(|t| t == tool);
            if let Some(tool) = tools.find(is_unknown) {
                let hint = tenon_text::did_you_mean(tool, loaded.iter().map(String::as_str));
                let why = format!("there is no tool `{tool}`{hint}");
                return Err(wrong(&self.merged, &[name, "tools"], why));
            }
        }
        Ok(())
    }
}
