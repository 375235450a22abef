//! The agent file that a setup names, and those that its config names for sub-agents.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_core::{Agent, AgentBuilder, ConfigError};
use tenon_kit::bundled::{Program, Role, SubAgentFile};

use super::{
    Because, Config, ModelChoice, Project, Setup, SetupError,
    config::{Layer, pattern, says_disabled, under_extension},
    files,
    presets::Presets,
    project::pins,
};
use crate::declarative::{AgentFile, Loader, Wanted, preset_of};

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

/// Reads agent files, with the kinds of tool that bundled extensions serve.
fn loader(setup: &Setup, program: &Arc<Program>) -> Loader {
    let mut loader = Loader::default().variables(program.lookup());
    for &(kind, read) in setup.bundled().iter().flat_map(|it| &it.tool_kinds) {
        let program = program.clone();
        loader = loader.tool_kind(kind, move |entry| read(entry, &program));
    }
    loader
}

/// The whole keys and values of the settings with a role, in extensions that are not disabled.
fn settings<'a>(
    setup: &Setup,
    config: &'a Layer,
    has_role: fn(Role) -> bool,
) -> Vec<(Vec<String>, &'a Value)> {
    let mut settings = Vec::new();
    for description in setup.bundled() {
        let table = config.table_of(&description.name);
        let Some(table) = table.filter(|table| !says_disabled(table)) else {
            continue;
        };
        for described in description.keys.iter().filter(|key| has_role(key.role)) {
            for (key, value) in pattern::matching(table, &described.pattern) {
                let whole_key = under_extension(&description.name, &key);
                settings.push((whole_key.into_iter().map(String::from).collect(), value));
            }
        }
    }
    settings
}

fn sub_agent_preset(name: &str) -> String {
    format!("subagent:{name}")
}

impl AgentFiles {
    pub fn read(
        setup: &Setup,
        program: &Arc<Program>,
        config: &Layer,
        projects: &[Project],
    ) -> Result<Self, SetupError> {
        let missing = |path: &Path| SetupError::at(path, "there is no such agent file");
        let parse = |path: &Path, bytes: &[u8]| {
            loader(setup, program)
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
        for (key, value) in settings(setup, config, |role| matches!(role, Role::AgentFile)) {
            let key: Vec<_> = key.iter().map(String::as_str).collect();
            let ([.., name, _], Some(path)) = (key.as_slice(), value.as_str()) else {
                continue;
            };
            let base = config.folder_of(&key).unwrap_or(&setup.folder);
            let path = setup.folders.expand(base, path.as_ref());
            // A file can send keys anywhere, so a project's must be among those that were trusted.
            let read = match config.project_of(&key, projects) {
                Some(project) => project
                    .pinned(&path)?
                    .ok_or("a project's agent file must be in its .tenon/agents/".to_owned()),
                None => files::read(&path)?.ok_or_else(|| missing(&path).to_string()),
            };
            let bytes = read.map_err(|why| config.locate(&ConfigError::new(&key, why)))?;
            all.children.insert(name.to_string(), parse(&path, &bytes)?);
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
        let children = children.map(|(name, file)| (sub_agent_preset(name), file.clone()));
        main.chain(children).collect()
    }

    /// The model that the main file asks for. One that cannot be reached fails only when it is
    /// used, since a resumed run may have another.
    pub fn choice(&self, presets: &Presets) -> Result<Option<ModelChoice>, SetupError> {
        let Some((file, _)) = &self.main else {
            return Ok(None);
        };
        let preset = wanted_preset(file, preset_of(file.name()), presets)?;
        let because = Because::Configured;
        Ok(preset.map(|preset| ModelChoice { preset, because }))
    }
}

/// The preset that `file` asks for, which is `own` if it describes a model itself.
fn wanted_preset(
    file: &AgentFile,
    own: String,
    presets: &Presets,
) -> Result<Option<String>, SetupError> {
    match file.model() {
        Ok(Wanted::Any) => Ok(None),
        Ok(Wanted::Preset(id)) => presets.check_name(&id).map(|()| Some(id)).map_err(|why| {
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
    pub(super) fn with_agent_file(
        &self,
        builder: AgentBuilder,
    ) -> Result<AgentBuilder, SetupError> {
        let Some((file, _)) = &self.agent_files.main else {
            return Ok(builder);
        };
        let applied = file.apply(builder, self.presets.api(&self.model().preset));
        let builder = applied.map_err(SetupError::from_display)?;
        Ok(builder.instructions(self.instructions_after(file.instructions())))
    }

    pub(super) fn sub_agent(
        &self,
        parent: AgentBuilder,
        name: &str,
        preset: Option<&str>,
    ) -> Result<SubAgentFile, SetupError> {
        let missing = || SetupError::Invalid(format!("`{name}` has no agent file"));
        let file = self.agent_files.children.get(name).ok_or_else(missing)?;
        let mut preset = preset.map(str::to_owned);
        if preset.is_none() && !self.is_fixed(&["model"]) {
            preset = wanted_preset(file, sub_agent_preset(name), &self.presets)?;
        }
        let api = self
            .presets
            .api(preset.as_ref().unwrap_or(&self.model().preset));
        let made = file.child(parent, name, api);
        let (parent, mut child) = made.map_err(SetupError::from_display)?;
        if let Some(preset) = preset {
            child = child.model(preset);
        }
        let description = file.description().map(str::to_owned);
        Ok(SubAgentFile {
            parent,
            child,
            description,
        })
    }

    /// Checks that the tools which agent files and settings name are loaded.
    pub(super) async fn check_tool_names(&self, agent: &Agent) -> Result<(), SetupError> {
        let files = self.agent_files.by_preset();
        let is_tool_names = |role| matches!(role, Role::ToolNames);
        let lists = settings(&self.setup, &self.merged, is_tool_names);
        if files.is_empty() && lists.is_empty() {
            return Ok(());
        }
        let loaded = agent.tool_names().await;
        for file in files.values() {
            file.check_bindings(&loaded)
                .map_err(SetupError::from_display)?;
        }
        let is_unknown = |tool: &&str| !tool.ends_with('*') && !loaded.iter().any(|t| t == tool);
        for (key, list) in lists {
            let tools = list.as_array().into_iter().flatten();
            if let Some(tool) = tools.filter_map(Value::as_str).find(is_unknown) {
                let hint = tenon_text::did_you_mean(tool, loaded.iter().map(String::as_str));
                let why = format!("there is no tool `{tool}`{hint}");
                return Err(self.merged.locate(&ConfigError::new(key, why)));
            }
        }
        Ok(())
    }
}
