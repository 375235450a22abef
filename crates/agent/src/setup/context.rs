//! What a bundled extension is told about the program and its config.

use std::{
    cell::OnceCell,
    path::{Path, PathBuf},
};

use tenon_core::{AgentBuilder, BoxError, ConfigError};
use tenon_kit::bundled::{
    Context, Description, Guarded, Plugin, Program, ProjectRoot, SeenFile, SubAgentFile, Table,
};

use super::{Config, SetupError, config::under_extension};

pub(super) struct ExtensionContext<'a> {
    config: &'a Config,
    description: &'a Description,
    /// Filled on first use, unless a build has filled it.
    guarded: &'a OnceCell<Guarded>,
    pub table: Table,
    pub plugins: &'a [Plugin],
}

impl<'a> ExtensionContext<'a> {
    pub fn new(
        config: &'a Config,
        description: &'a Description,
        guarded: &'a OnceCell<Guarded>,
    ) -> Self {
        let table = config.resolved_table(description).unwrap_or_default();
        Self {
            config,
            description,
            guarded,
            table,
            plugins: config.plugins(),
        }
    }

    /// Gives an error about a key its file and line.
    pub fn locate(&self, error: BoxError) -> SetupError {
        let name = &self.description.name;
        match error.downcast::<ConfigError>() {
            Ok(wrong) => {
                let located = self.config.merged.locate(&wrong.under(["ext", name]));
                SetupError::of_extension(name, located)
            }
            Err(error) => SetupError::of_extension(name, error),
        }
    }
}

impl Config {
    /// Asks the bundled extension `name` something, through a function that its crate has for that:
    /// `config.query("mcp", mcp::bundled::servers)`. No agent is built.
    pub fn query<T>(
        &self,
        name: &str,
        ask: fn(&dyn Context) -> Result<T, BoxError>,
    ) -> Result<T, SetupError> {
        let unknown = || SetupError::Invalid(format!("there is no extension `{name}`"));
        let description = self.description(name).ok_or_else(unknown)?;
        let guarded = OnceCell::new();
        let context = ExtensionContext::new(self, description, &guarded);
        ask(&context).map_err(|error| context.locate(error))
    }
}

impl Context for ExtensionContext<'_> {
    fn program(&self) -> &Program {
        &self.config.program
    }

    fn plugins(&self) -> &[Plugin] {
        self.plugins
    }

    fn guarded(&self) -> &Guarded {
        self.guarded.get_or_init(|| self.config.credentials(&[]))
    }

    fn is_on(&self) -> bool {
        self.config.is_enabled(self.description)
    }

    fn table(&self) -> &Table {
        &self.table
    }

    fn table_mut(&mut self) -> &mut Table {
        &mut self.table
    }

    fn table_of(&self, name: &str) -> Option<Table> {
        let description = self.config.bundled().find(|other| other.name == name)?;
        self.config.resolved_table(description)
    }

    fn path(&self, key: &[&str]) -> Option<PathBuf> {
        self.config.path_at(self.description, key)
    }

    fn is_fixed(&self, key: &[&str]) -> bool {
        let key = under_extension(&self.description.name, key);
        self.config.is_fixed(&key)
    }

    fn projects(&self) -> Vec<&Path> {
        let projects = self.config.projects.iter();
        let roots = projects.flat_map(|project| [project.root(), project.applies_at()]);
        let mut roots: Vec<_> = roots.collect();
        roots.dedup();
        roots
    }

    fn project_roots(&self) -> Vec<ProjectRoot> {
        self.config.roots.clone()
    }

    fn is_folder_trusted(&self) -> bool {
        self.config.setup.is_folder_trusted(&self.config.projects)
    }

    fn command_variables(&self) -> Vec<(String, String)> {
        self.config.env().variables.into_iter().collect()
    }

    fn root_of(&self, key: &[&str]) -> &Path {
        let key = under_extension(&self.description.name, key);
        self.config.root_of(&key)
    }

    fn is_from_project(&self, key: &[&str]) -> bool {
        let key = under_extension(&self.description.name, key);
        let config = self.config;
        config.merged.project_of(&key, &config.projects).is_some()
    }

    fn files(&self) -> &[(PathBuf, Vec<u8>)] {
        self.config.project_files.trusted(&self.description.name)
    }

    fn seen_files(&self) -> &[SeenFile] {
        self.config.project_files.seen(&self.description.name)
    }

    fn fixed_preset(&self) -> Option<&str> {
        let is_fixed = self.config.is_fixed(&["model"]);
        is_fixed.then_some(self.config.model().preset.as_str())
    }

    fn presets(&self) -> Vec<String> {
        self.config.presets().map(str::to_owned).collect()
    }

    fn check_preset(&self, name: &str) -> Result<(), String> {
        self.config.presets.check_name(name)
    }

    fn fallbacks(&self) -> Vec<(String, Vec<String>)> {
        self.config.presets.fallbacks()
    }

    fn sub_agent(
        &self,
        parent: AgentBuilder,
        name: &str,
        preset: Option<&str>,
    ) -> Result<SubAgentFile, BoxError> {
        Ok(self.config.sub_agent(parent, name, preset)?)
    }
}
