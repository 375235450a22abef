//! Puts the bundled extensions and the found ones on an agent.

use std::{cell::OnceCell, collections::BTreeMap};

use futures_util::future::BoxFuture;
use tenon_core::{Agent, AgentBuilder, BuildError};
use tenon_kit::bundled::{Plugin, Table};

use super::{
    Config, Found, Origin, SetupError, catalogue, context::ExtensionContext, load::Prepared,
};

/// Short, since the built-in model reads it on a CPU.
const INSTRUCTIONS: &str = "You are Tenon, an agent that works in the user's folder. \
    Use the tools to look before you answer or change anything. \
    Be brief, and answer in the user's language.";

impl Config {
    /// Loads the extensions, starts those that are processes, and builds the agent.
    pub async fn build(&self) -> Result<Agent, SetupError> {
        self.build_with(&self.found).await
    }

    /// The same with these scripts and processes instead of those that were found, for trying one
    /// out. The tables of those left out are ignored.
    pub fn build_with<'a>(
        &'a self,
        extensions: &'a [Found],
    ) -> BoxFuture<'a, Result<Agent, SetupError>> {
        // Boxed, so that it is compiled here once rather than in every crate that awaits it.
        Box::pin(self.assemble(extensions))
    }

    async fn assemble(&self, extensions: &[Found]) -> Result<Agent, SetupError> {
        let is_left_out = |name: &String| {
            let has_name = |found: &Found| found.name == *name;
            self.found.iter().any(has_name) && !extensions.iter().any(has_name)
        };
        let mut tables = self.keys.ext.clone();
        tables.retain(|name, _| !is_left_out(name));
        let prepared: Vec<_> = extensions.iter().map(|found| self.prepare(found)).collect();
        let plugins = self.plugins_among(extensions);
        let mut builder = self.with_bundled(&prepared, &plugins, &mut tables)?;
        for extension in prepared {
            let name = &extension.found.name;
            let table = self.resolved_table(&extension.description);
            let mut table = table.unwrap_or_default();
            let loaded = self.load(builder, extension, &mut table).await;
            builder = loaded.map_err(|error| SetupError::of_extension(name, error))?;
            tables.insert(name.clone(), table);
        }
        // The user may lift the confinement of an extension that only some project has.
        let is_bundled = |name: &String| self.bundled().any(|it| it.name == *name);
        tables.retain(|name, table| is_bundled(name) || !table.keys().eq(["unconfined"]));
        for (name, table) in tables {
            builder = builder.config(name, table.into());
        }
        for add in &self.setup.additions {
            builder = add(builder);
        }
        let agent = builder.build().map_err(|error| self.locate(&error))?;
        // An extension that is left out may be the one with the tools.
        if self.found.iter().all(|found| !is_left_out(&found.name))
            && let Err(error) = self.check_tool_names(&agent).await
        {
            agent.shutdown().await;
            return Err(error);
        }
        Ok(agent)
    }

    /// Leaves in `tables` what each extension is to read as its config.
    fn with_bundled(
        &self,
        prepared: &[Prepared],
        plugins: &[Plugin],
        tables: &mut BTreeMap<String, Table>,
    ) -> Result<AgentBuilder, SetupError> {
        let guarded = OnceCell::from(self.guarded(prepared)?);
        let mut builder = self.without_extensions()?;
        for description in self.bundled().filter(|it| self.is_present(it)) {
            if description.name == catalogue::AFTER_AGENT_FILE {
                builder = self.with_agent_file(builder)?;
            }
            let mut context = ExtensionContext::new(self, description, &guarded);
            context.plugins = plugins;
            let added = (description.add)(builder, &mut context);
            builder = added.map_err(|error| context.locate(error))?;
            let had_table = tables.remove(&description.name).is_some();
            if description.is_in_agent && (had_table || !context.table.is_empty()) {
                tables.insert(description.name.clone(), context.table);
            }
        }
        Ok(builder)
    }

    fn without_extensions(&self) -> Result<AgentBuilder, SetupError> {
        let (file, agent_file) = self.agent_files.main.clone().unzip();
        let mut origin = Origin {
            agent_file,
            grants: self.project_files.grants.clone(),
            flags: self.setup.all_flags(),
            ..Origin::default()
        };
        origin.flags.retain(|flag| !flag.is_unrecorded);
        for project in &self.projects {
            let root = project.root().to_string_lossy().into_owned();
            origin.projects.insert(root, project.digest()?);
        }
        let name = file.as_ref().map_or("tenon", |file| file.name());
        Ok(Agent::builder(name)
            .instructions(self.instructions_after(INSTRUCTIONS))
            .presets(self.presets.clone())
            .default_preset(&self.model().preset)
            .keep_models(!self.is_fixed(&["model"]))
            .limits(|limits| limits.clone_from(&self.keys.limits))
            .origin(serde_json::to_value(origin).map_err(SetupError::from_display)?)
            .shared_store(self.store()?))
    }

    /// `start`, followed by the config's `instructions`.
    pub(super) fn instructions_after(&self, start: &str) -> String {
        match &self.keys.instructions {
            Some(more) => format!("{start}\n\n{more}"),
            None => start.to_owned(),
        }
    }

    fn locate(&self, error: &BuildError) -> SetupError {
        match error {
            BuildError::Config(wrong) => match wrong.key.as_slice() {
                [ext, name, ..] if ext == "ext" => {
                    SetupError::of_extension(name, self.merged.locate(wrong))
                }
                _ => self.merged.locate(wrong),
            },
            BuildError::Extension { name, .. } => SetupError::of_extension(name, error),
            other => SetupError::from_display(other),
        }
    }
}
