//! The layers of config, read and put together.

mod keys;
mod layer;

use std::{path::Path, sync::Arc};

pub(super) use keys::{Api, Keys, Preset};
pub(super) use layer::Layer;
use serde_json::Value;
use tenon_command_hooks::HookFile;
use tenon_core::{ConfigError, Store, store::MemoryStore};

use super::{
    Owner, Project, Setup, SetupError,
    agents::AgentFiles,
    discover::{Found, discover},
    files,
    presets::{ModelChoice, Presets},
    project::HOOK_FILES,
};

const FILE: &str = "config.toml";

/// What a [`Setup`] found: the settings, checked, and the extensions, not yet loaded.
pub struct Config {
    pub(super) setup: Setup,
    pub(super) merged: Layer,
    pub(super) keys: Keys,
    pub(super) presets: Presets,
    pub(super) found: Vec<Found>,
    pub(super) hook_files: Vec<HookFile>,
    pub(super) mcp_files: Vec<tenon_mcp::McpFile>,
    pub(super) projects: Vec<Project>,
    pub(super) agent_files: AgentFiles,
    organisation: Layer,
    choice: ModelChoice,
    warnings: Vec<String>,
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
        let mut hook_files = Vec::new();
        let mut mcp_files = Vec::new();
        warnings.extend(misnamed(&setup.folder.join(".tenon")));
        let projects = setup.trusted_projects(&mut warnings)?;
        for project in &projects {
            let own = project.root().join(".tenon");
            let path = own.join(FILE);
            let layer = checked_layer(&path, project.pinned(&path)?.as_deref())?;
            refuse_unconfined(&layer)?;
            merged.put_on_top(layer);
            if project.has_own_folder() {
                found.extend(discover(
                    &own,
                    Owner::Project,
                    Some(project),
                    &mut warnings,
                )?);
            }
            hook_files.extend(project.hook_files()?);
            mcp_files.extend(super::mcp::file_of(project)?);
        }
        overrule(&mut merged, &organisation, &found, &mut warnings);
        let keys = keys_of(&merged)?;
        let wants_user_hooks = merged.get(&["ext", "command-hooks", "user"]) == Some(&true.into());
        for home in folders.home.iter().filter(|_| wants_user_hooks) {
            for path in HOOK_FILES.map(|name| home.join(name)) {
                if let Some(bytes) = files::read(&path)? {
                    let file = HookFile::parse(&path, &bytes);
                    hook_files.push(file.map_err(SetupError::from_display)?);
                }
            }
        }
        warnings.extend(hook_files.iter().flat_map(|file| file.warnings().to_vec()));
        warnings.extend(mcp_files.iter().flat_map(|file| file.warnings().to_vec()));
        let agent_files = AgentFiles::read(setup, &merged, &projects)?;
        let presets = Presets::new(setup, &keys, &merged)?.with_files(agent_files.by_preset());
        let mut asked = setup.model.as_deref();
        let mut of_file = match asked {
            None => agent_files.choice(|name| presets.find(name).map(drop))?,
            Some(_) => None,
        };
        if organisation.get(&["model"]).is_some()
            && (asked.take().is_some() || of_file.take().is_some())
        {
            warnings.push("the organisation's config sets the model, so yours is not used".into());
        }
        let choice = of_file.unwrap_or(presets.choose(asked, &keys, &merged)?);
        Ok(Self {
            setup: setup.clone(),
            merged,
            keys,
            presets,
            found,
            hook_files,
            mcp_files,
            projects,
            agent_files,
            organisation,
            choice,
            warnings,
        })
    }

    /// What was skipped, and why. Show these.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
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
            return Ok(Arc::new(MemoryStore::new()));
        }
        Ok(setup.open_file.open(self.store_place()?)?)
    }
}

/// An editor may add `.txt` to the name, and a file manager hide that.
fn misnamed(folder: &Path) -> Option<String> {
    let names = ["config.toml.txt", "Config.toml"].map(|name| folder.join(name));
    let stray = (!folder.join(FILE).exists()).then(|| names.into_iter().find(|path| path.exists()));
    Some(format!("{} is not read: name it {FILE}", stray??.display()))
}

fn refuse_unconfined(project: &Layer) -> Result<(), SetupError> {
    let mut names = project.names("ext");
    match names.find(|name| project.get(&["ext", name, "unconfined"]).is_some()) {
        Some(name) => {
            let why = "only your own config can set this, not a project's";
            Err(project.locate(&ConfigError::new(["ext", name, "unconfined"], why)))
        }
        None => Ok(()),
    }
}

/// Puts the organisation's layer on top, less whatever below it could switch its rules off.
fn overrule(merged: &mut Layer, organisation: &Layer, found: &[Found], warnings: &mut Vec<String>) {
    let supplied = found
        .iter()
        .filter(|found| found.owner == Owner::Organisation);
    let whole = supplied.map(|found| vec!["ext", &found.name]);
    let presets = organisation
        .names("models")
        .map(|name| vec!["models", name]);
    let switches = organisation
        .names("ext")
        .flat_map(|name| ["enabled", "trust", "fail_open"].map(|switch| vec!["ext", name, switch]));
    let servers = organisation.get(&["ext", "mcp", "servers"]);
    let servers = servers.and_then(Value::as_object).into_iter().flatten();
    let whole = whole.chain(servers.map(|(name, _)| vec!["ext", "mcp", "servers", name]));
    for key in whole.chain(presets).chain(switches) {
        if merged.remove(&key).is_some() {
            let key = key.join(".");
            warnings.push(format!(
                "`{key}` is the organisation's to set, so yours is not used"
            ));
        }
    }
    merged.put_on_top(organisation.clone());
}
