//! Puts the bundled extensions and the found ones on an agent.

use serde_json::{Map, Value};
use tenon_command_hooks::CommandHooks;
use tenon_core::{Agent, AgentBuilder, BoxError, BuildError, ConfigError, Extension, Installer};
use tenon_permissions::Permissions;
use tenon_process::{Launch, Process};
use tenon_rhai::Script;
use tenon_standard::{Budget, Compaction, Fallback, Plan, Redact, Retry, Stall, Truncate};
use tenon_workspace::Workspace;

use super::{Config, Found, Origin, Owner, SetupError, files};

/// Short, since the built-in model reads it on a CPU.
const INSTRUCTIONS: &str = "You are Tenon, an agent that works in the user's folder. \
    Use the tools to look before you answer or change anything. \
    Be brief, and answer in the user's language.";
/// A shorter value, such as `ollama`, is a stand-in; hiding it would garble ordinary text.
const SHORTEST_SECRET: usize = 8;

type Table = Map<String, Value>;

impl Config {
    /// Loads the extensions, starts those that are processes, and builds the agent.
    pub async fn build(&self) -> Result<Agent, SetupError> {
        self.build_with(&self.found).await
    }

    /// The same with these scripts and processes instead of those that were found, for trying one
    /// out. The tables of those left out are ignored.
    pub async fn build_with(&self, extensions: &[Found]) -> Result<Agent, SetupError> {
        let mut tables = self.keys.ext.clone();
        let is_left_out = |name: &String| {
            let is_it = |found: &Found| found.name == *name;
            self.found.iter().any(is_it) && !extensions.iter().any(is_it)
        };
        tables.retain(|name, _| !is_left_out(name));
        if self.has_table("temporal") {
            self.temporal()?;
            tables.remove("temporal");
        }
        self.settle_memory(tables.get_mut("memory"))?;
        self.place_specs(tables.get_mut("openapi"));
        self.place_skills(tables.get_mut("skills"));
        let mut builder = self.with_agents(self.bundled(self.bare()?)?)?;
        builder = self.with_retrieval(builder, &mut tables);
        builder = self.with_chat(builder);
        for found in extensions {
            let table = tables.entry(found.name.clone()).or_default();
            let loaded = self.load(builder, found, table).await;
            builder = loaded.map_err(|error| SetupError::of_extension(&found.name, error))?;
        }
        // The user may lift the confinement of an extension that only some project has.
        tables.retain(|_, table| !table.keys().eq(["unconfined"]));
        for (name, table) in tables {
            builder = builder.config(name, table.into());
        }
        let builder = self
            .setup
            .additions
            .iter()
            .fold(builder, |builder, add| add(builder));
        let agent = builder.build().map_err(|error| match &error {
            BuildError::Config(wrong) => match wrong.key.as_slice() {
                [ext, name, ..] if ext == "ext" => {
                    SetupError::of_extension(name, self.merged.locate(wrong))
                }
                _ => self.merged.locate(wrong),
            },
            BuildError::Extension { name, .. } => SetupError::of_extension(name, &error),
            other => SetupError::from_display(other),
        })?;
        // An extension that is left out may be the one with the tools.
        if self.found.iter().all(|found| !is_left_out(&found.name))
            && let Err(error) = self.check_agents(&agent).await
        {
            agent.shutdown().await;
            return Err(error);
        }
        Ok(agent)
    }

    fn bare(&self) -> Result<AgentBuilder, SetupError> {
        let (file, agent_file) = self.agent_files.main.clone().unzip();
        let mut origin = Origin {
            agent_file,
            ..Origin::default()
        };
        for project in &self.projects {
            let root = project.root().to_string_lossy().into_owned();
            origin.projects.insert(root, project.digest()?);
        }
        let instructions = [Some(INSTRUCTIONS), self.keys.instructions.as_deref()];
        let instructions: Vec<_> = instructions.into_iter().flatten().collect();
        Ok(
            Agent::builder(file.as_ref().map_or("tenon", |file| file.name()))
                .instructions(instructions.join("\n\n"))
                .presets(self.presets.clone())
                .default_preset(&self.model().preset)
                .limits(|limits| limits.clone_from(&self.keys.limits))
                .origin(serde_json::to_value(origin).map_err(SetupError::from_display)?)
                .shared_store(self.store()?),
        )
    }

    fn bundled(&self, builder: AgentBuilder) -> Result<AgentBuilder, SetupError> {
        let setup = &self.setup;
        let folders = &self.setup.folders;
        let variables = self.presets.key_variables();
        let secrets = variables.iter().filter_map(|name| setup.variable(name));
        let secrets = secrets.chain(self.presets.file_keys());
        let secrets = secrets.chain(self.store_secrets());
        let secrets = secrets.chain(self.onebot_token());
        let secrets: Vec<_> = secrets.filter(|s| s.len() >= SHORTEST_SECRET).collect();
        let workspace = Workspace::default().hide_env(variables.clone());
        let own_folders = [&folders.config, &folders.data, &folders.organisation];
        let permissions = own_folders
            .into_iter()
            .fold(Permissions::default(), |p, f| p.protect(f));
        let permissions = self
            .projects
            .iter()
            .fold(permissions, |p, at| p.project(at.root()));
        let permissions = self
            .memory_folder()?
            .iter()
            .fold(permissions, |p, f| p.protect(f));
        let builder = builder.with(self.sandbox());
        let command_hooks = CommandHooks::new(self.hook_files.clone()).hide_env(variables);
        let redact = Redact::default().values(self.mcp_servers()?.secrets());
        let builder = self.with_memory(builder, redact.clone().values(&secrets))?;
        Ok(builder
            .with(workspace.hide_values(secrets.clone()))
            .with(permissions)
            .with(super::access::Access)
            .with(redact.values(secrets))
            .with(Truncate::default().spill_to(folders.cache.join("results")))
            .with(Retry::default())
            .with(Fallback::new(self.presets.fallbacks()))
            .with(Stall::default())
            .with(Compaction::default())
            .with(Budget::default())
            .with(Plan::default())
            .with(super::web::extension(setup))
            .with_context_provider(self.skills())
            .with(self.mcp()?)
            .with(self.openapi())
            .with(tenon_standard::ToolSearch::default())
            .with(command_hooks.in_replay(setup.replays_command_hooks)))
    }

    async fn load(
        &self,
        builder: AgentBuilder,
        found: &Found,
        table: &mut Table,
    ) -> Result<AgentBuilder, SetupError> {
        let unconfined = table.shift_remove("unconfined").unwrap_or(false.into());
        let unconfined = unconfined.as_bool().ok_or_else(|| {
            let key = ["ext", &found.name, "unconfined"];
            self.merged
                .locate(&ConfigError::new(key, "expected true or false"))
        })?;
        if table.get("enabled") == Some(&false.into()) {
            return Ok(builder.with(SwitchedOff(found.clone())));
        }
        if let Some(bytes) = &found.script {
            let script = Script::from_text(&found.path, files::text(&found.path, bytes)?);
            return Ok(builder.with(script.map_err(SetupError::from_display)?));
        }
        let launch = Launch::new(self.data_folder(found))
            .config(table.clone().into())
            .unconfined(unconfined)
            .workspace(&self.setup.folder);
        let process = Process::start(&found.path, launch).await;
        Ok(builder.with(process.map_err(SetupError::from_display)?))
    }

    /// The folder that a process may write. A project's extension must not get the data of another
    /// that has its name.
    pub fn data_folder(&self, found: &Found) -> std::path::PathBuf {
        let mut name = found.name.clone();
        if found.owner == Owner::Project {
            let place = super::project::pins::hash(found.path.as_os_str().as_encoded_bytes());
            name = format!("{name}@{}", &place[..16]);
        }
        self.setup.folders.data.join("extension-data").join(name)
    }
}

/// Stands for an extension that is disabled, so that it is listed, and need not even compile.
struct SwitchedOff(Found);

impl Extension for SwitchedOff {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn source(&self) -> Option<String> {
        Some(self.0.path.display().to_string())
    }

    fn install(self, _: &mut Installer) -> Result<(), BoxError> {
        Ok(())
    }
}
