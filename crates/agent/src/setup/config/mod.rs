//! The layers of config, read and put together.

mod flags;
mod keys;
mod layer;
mod overridden;
mod paths;
pub(super) mod pattern;
mod project_files;
mod unapplied;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub(super) use flags::Flag;
pub(super) use keys::{Api, Keys, Preset};
pub(super) use layer::Layer;
pub(super) use pattern::under_extension;
use project_files::{Places, ProjectFiles};
use serde_json::Value;
use tenon_core::{ConfigError, Store};
use tenon_kit::bundled::{Description, Program, ProjectRoot, Role, Table};

use super::{
    Owner, Project, Setup, SetupError,
    agents::AgentFiles,
    discover::{Found, discover},
    files,
    presets::{ModelChoice, Presets},
};

pub(super) const FILE: &str = "config.toml";

/// What a [`Setup`] found: the settings, checked, and the extensions, not yet loaded.
pub struct Config {
    pub(super) setup: Setup,
    pub(super) merged: Layer,
    pub(super) keys: Keys,
    pub(super) presets: Presets,
    pub(super) found: Vec<Found>,
    pub(super) plugins: std::sync::OnceLock<Vec<tenon_kit::bundled::Plugin>>,
    pub(super) program: Arc<Program>,
    pub(super) project_files: ProjectFiles,
    pub(super) projects: Vec<Project>,
    pub(super) roots: Vec<ProjectRoot>,
    pub(super) agent_files: AgentFiles,
    organisation: Layer,
    choice: ModelChoice,
    warnings: Vec<String>,
    trust_warnings: Vec<String>,
    /// The root that each of those is about.
    warned_projects: Vec<PathBuf>,
}

fn checked_layer(path: &Path, bytes: Option<&[u8]>) -> Result<Layer, SetupError> {
    let layer = bytes.map_or_else(|| Ok(Layer::default()), |bytes| Layer::parse(path, bytes))?;
    keys_of(&layer).map(|_| layer)
}

fn layer_in(folder: &Path) -> Result<Layer, SetupError> {
    let path = folder.join(FILE);
    checked_layer(&path, files::read(&path)?.as_deref())
}

fn keys_of(layer: &Layer) -> Result<Keys, SetupError> {
    ConfigError::parse(&Value::Object(layer.values.clone())).map_err(|error| layer.locate(&error))
}

impl Config {
    pub(super) fn read(setup: &Setup) -> Result<Self, SetupError> {
        let folders = &setup.folders;
        let mut warnings = Vec::new();
        let organisation = layer_in(&folders.organisation)?;
        let mut merged = layer_in(&folders.config)?;
        warnings.extend(misnamed(&folders.config));
        let mut found = discover(
            &folders.organisation,
            Owner::Organisation,
            None,
            &mut warnings,
        )?;
        found.extend(discover(&folders.config, Owner::User, None, &mut warnings)?);
        warnings.extend(misnamed(&setup.folder.join(".tenon")));
        let mut trust_warnings = Vec::new();
        let surroundings = setup.surroundings();
        let projects = setup.trusted_projects(&surroundings, &mut trust_warnings)?;
        let (warned_projects, trust_warnings): (Vec<_>, Vec<_>) =
            trust_warnings.into_iter().unzip();
        warnings.extend(trust_warnings.iter().cloned());
        for project in &projects {
            let own = project.own_folder();
            let path = own.join(FILE);
            let layer = checked_layer(&path, project.pinned(&path)?.as_deref())?;
            refuse_users_keys(setup, &layer)?;
            // A time that was meant for one store must not prune another, which others may share.
            if layer.get(&["store"]).is_some() {
                merged.remove(&["keep_sessions"]);
            }
            merged.put_on_top(layer);
            if project.has_own_folder() {
                found.extend(discover(
                    &own,
                    Owner::Project,
                    Some(project),
                    &mut warnings,
                )?);
            }
        }
        let flags = setup.all_flags();
        for flag in &flags {
            warnings.extend(flag.apply(&mut merged, &organisation));
        }
        overrule(setup, &mut merged, &organisation, &found, &mut warnings);
        let keys = keys_of(&merged)?;
        flags.iter().try_for_each(|it| it.check_is_heard(&merged))?;
        let program = Arc::new(setup.program());
        let mut project_files = ProjectFiles::read(&Places {
            setup,
            program: &program,
            config: &merged,
            surroundings: &surroundings,
            trusted: &projects,
        })?;
        warnings.append(&mut project_files.warnings);
        let agent_files = AgentFiles::read(setup, &program, &merged, &projects)?;
        let presets = Presets::new(setup, &keys, &merged)?.with_files(agent_files.by_preset());
        let mut asked = setup.model.as_deref();
        let mut of_file = match asked {
            None => agent_files.choice(&presets)?,
            Some(_) => None,
        };
        if organisation.get(&["model"]).is_some()
            && (asked.take().is_some() || of_file.take().is_some())
        {
            warnings.push("the organisation's config sets the model, so yours is not used".into());
        }
        let choice = of_file.unwrap_or(presets.choose(asked, &keys, &merged)?);
        let roots = surroundings.iter().map(|it| it.described(&projects));
        let mut config = Self {
            setup: setup.clone(),
            roots: roots.collect(),
            merged,
            keys,
            presets,
            found,
            plugins: Default::default(),
            program,
            project_files,
            projects,
            agent_files,
            organisation,
            choice,
            warnings,
            trust_warnings,
            warned_projects,
        };
        config.warnings.extend(config.misspelt_switches());
        let unapplied = config.unapplied_at_start();
        let guards = unapplied.iter().filter(|it| it.is_guard);
        config.warnings.extend(guards.map(ToString::to_string));
        Ok(config)
    }

    /// A table that switches off what is not there is a leftover, unless it is nearly a name.
    fn misspelt_switches(&self) -> Vec<String> {
        let bundled = self.setup.bundled().iter().map(|it| it.name.as_str());
        let names: Vec<_> = bundled
            .chain(self.found.iter().map(|it| &*it.name))
            .collect();
        let off = self.keys.ext.keys().filter(|name| self.is_disabled(name));
        let warning = |name: &String| {
            let meant = tenon_text::nearest(name, names.clone()).filter(|it| it != name)?;
            Some(format!(
                "[ext.{name}] switches nothing off; did you mean `{meant}`?"
            ))
        };
        off.filter(|name| !names.contains(&name.as_str()))
            .filter_map(warning)
            .collect()
    }

    /// What was skipped, and why. Show these.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Those of the warnings that are about a project which is not trusted, or has changed.
    pub fn trust_warnings(&self) -> &[String] {
        &self.trust_warnings
    }

    /// The one of those that is about `project`.
    pub fn trust_warning(&self, project: &Project) -> Option<&str> {
        let index = self
            .warned_projects
            .iter()
            .position(|it| it == project.root())?;
        self.trust_warnings.get(index).map(String::as_str)
    }

    /// The preset that runs use, and why it is that one.
    pub fn model(&self) -> &ModelChoice {
        &self.choice
    }

    /// The names of the configured presets.
    pub fn presets(&self) -> impl Iterator<Item = &str> {
        self.keys.models.keys().map(String::as_str)
    }

    /// The extensions in the organisation's, the user's and trusted projects' folders.
    pub fn found(&self) -> &[Found] {
        &self.found
    }

    /// The bundled extensions, on or off, less those whose name a script or a process has taken.
    pub fn bundled(&self) -> impl Iterator<Item = &Description> {
        let all = self.setup.bundled().iter();
        all.filter(|description| !self.is_replaced(description))
    }

    /// Whether the bundled extension `name` is in this build, has the table that it may need, and
    /// is not disabled.
    pub fn is_on(&self, name: &str) -> bool {
        let description = self.description(name);
        description.is_some_and(|it| it.missing_feature.is_none() && self.is_enabled(it))
    }

    pub(super) fn description(&self, name: &str) -> Option<&Description> {
        self.setup.bundled().iter().find(|it| it.name == name)
    }

    fn is_replaced(&self, description: &Description) -> bool {
        description.needs_table && self.found.iter().any(|it| it.name == description.name)
    }

    /// Whether an agent is given it, even if only to list it as disabled.
    pub(super) fn is_present(&self, description: &Description) -> bool {
        let has_table = self.keys.ext.contains_key(&description.name);
        !description.needs_table || (has_table && !self.is_replaced(description))
    }

    pub(super) fn is_enabled(&self, description: &Description) -> bool {
        self.is_present(description) && !self.is_disabled(&description.name)
    }

    pub(super) fn is_disabled(&self, name: &str) -> bool {
        self.keys.ext.get(name).is_some_and(says_disabled)
    }

    /// The setting at `key`, such as `["ext", "budget"]`, once the layers are put together.
    pub fn get(&self, key: &[&str]) -> Option<&Value> {
        self.merged.get(key)
    }

    /// Whether the organisation sets `key`, so that no flag may change it.
    pub fn is_fixed(&self, key: &[&str]) -> bool {
        self.organisation.get(key).is_some()
    }

    /// Opens the store.
    pub fn store(&self) -> Result<Arc<dyn Store>, SetupError> {
        let setup = &self.setup;
        if let Some(store) = &setup.store {
            return Ok(store.clone());
        }
        if !setup.saves && !self.is_fixed(&["store"]) {
            return Ok(self.unsaved_store());
        }
        Ok(setup.last_store.open(self.store_place()?)?)
    }
}

pub(super) fn says_disabled(table: &Table) -> bool {
    table.get("enabled") == Some(&false.into())
}

/// Warns of a config file under a wrong name: an editor may add `.txt`, which a file manager hides.
fn misnamed(folder: &Path) -> Option<String> {
    if folder.join(FILE).exists() {
        return None;
    }
    let names = ["config.toml.txt", "Config.toml"].map(|name| folder.join(name));
    let stray = names.into_iter().find(|path| path.exists())?;
    Some(format!("{} is not read: name it {FILE}", stray.display()))
}

fn refuse_users_keys(setup: &Setup, project: &Layer) -> Result<(), SetupError> {
    if project.get(&["keep_sessions"]).is_some() && project.get(&["store"]).is_none() {
        let why = "it would delete other projects' sessions too: set it in your own config, or give the project a `store`";
        return Err(project.locate(&ConfigError::new(["keep_sessions"], why)));
    }
    let why = "only your own config can set this, not a project's";
    // It runs unconfined, and the model could rewrite a project's script.
    for preset in project.names("models") {
        let key = ["models", preset, "api_key_command"];
        if project.get(&key).is_some() {
            return Err(project.locate(&ConfigError::new(key, why)));
        }
    }
    for name in project.names("ext") {
        let Some(table) = project.table_of(name) else {
            continue;
        };
        let described = setup.bundled().iter().filter(|it| it.name == name);
        let keys = described.flat_map(|description| &description.keys);
        let keys = keys.filter(|key| matches!(key.role, Role::NotFromProject));
        let patterns = keys.map(|key| key.pattern.as_str()).chain(["unconfined"]);
        if let Some((key, _)) = patterns.flat_map(|it| pattern::matching(table, it)).next() {
            return Err(project.locate(&ConfigError::new(under_extension(name, &key), why)));
        }
    }
    Ok(())
}

/// Puts the organisation's layer on top, after removing what could switch its rules off.
fn overrule(
    setup: &Setup,
    merged: &mut Layer,
    organisation: &Layer,
    found: &[Found],
    warnings: &mut Vec<String>,
) {
    let mut remove = |key: &[&str]| {
        if merged.remove(key).is_some() {
            let key = key.join(".");
            warnings.push(format!(
                "`{key}` is the organisation's to set, so yours is not used"
            ));
        }
    };
    for extension in found.iter().filter(|it| it.owner == Owner::Organisation) {
        remove(&["ext", &extension.name]);
    }
    for description in setup.bundled() {
        let Some(table) = organisation.table_of(&description.name) else {
            continue;
        };
        let keys = description.keys.iter();
        let indivisible = keys.filter(|key| matches!(key.role, Role::Indivisible));
        for (key, _) in indivisible.flat_map(|key| pattern::matching(table, &key.pattern)) {
            remove(&under_extension(&description.name, &key));
        }
    }
    if organisation.get(&["store"]).is_some() {
        remove(&["keep_sessions"]);
    }
    for preset in organisation.names("models") {
        remove(&["models", preset]);
    }
    for extension in organisation.names("ext") {
        for switch in ["enabled", "trust", "fail_open"] {
            remove(&["ext", extension, switch]);
        }
    }
    merged.put_on_top(organisation.clone());
}
