//! Loads the scripts and processes that were found.

use std::path::PathBuf;

use tenon_core::{AgentBuilder, BoxError, ConfigError, Extension, Installer};
use tenon_kit::{
    bundled::{Description, Table},
    host_api::ConfigKeys,
};
use tenon_process::{Launch, Manifest, Process};

use super::{Config, Found, Owner, SetupError, project::pins};

type AddScript = Box<dyn FnOnce(AgentBuilder) -> AgentBuilder + Send>;

/// A script or a process that has said which settings are secrets and paths, and has not run.
pub(super) struct Prepared<'a> {
    pub found: &'a Found,
    pub description: Description,
    /// A script is compiled once. Its error waits for its turn in the load order.
    script: Option<Result<AddScript, SetupError>>,
}

impl<'a> Prepared<'a> {
    pub fn new(found: &'a Found) -> Self {
        let mut prepared = Self::unread(found);
        let keys = match found.script.as_ref().map(|bytes| compile(found, bytes)) {
            Some(Ok((add, keys))) => {
                prepared.script = Some(Ok(add));
                Some(keys)
            }
            Some(Err(error)) => {
                prepared.script = Some(Err(error));
                None
            }
            // A wrong manifest is reported when the process starts.
            None => Manifest::read(&found.path).ok().map(|it| it.config_keys),
        };
        let keys = keys.unwrap_or_else(|| unreadable_keys(found));
        for key in &keys.secrets {
            prepared.description = prepared.description.secret(key);
        }
        for key in &keys.paths {
            prepared.description = prepared.description.path(key);
        }
        prepared
    }

    fn unread(found: &'a Found) -> Self {
        Self {
            found,
            description: Description::new(&found.name, ""),
            script: None,
        }
    }
}

/// A broken extension may be disabled, and so not stop the start. If it meant to name its secrets,
/// all of its settings count as such.
fn unreadable_keys(found: &Found) -> ConfigKeys {
    let source = match &found.script {
        Some(bytes) => tenon_text::decode(bytes).ok(),
        None if found.path.is_file() => tenon_text::read(&found.path).ok(),
        None => tenon_text::read(&found.path.join("extension.toml")).ok(),
    };
    let mut keys = ConfigKeys::default();
    if source.is_some_and(|source| source.contains("config_keys")) {
        keys.secrets = ["*", "*.*", "*.*.*"].map(String::from).into();
    }
    keys
}

#[cfg(feature = "rhai")]
fn compile(found: &Found, bytes: &[u8]) -> Result<(AddScript, ConfigKeys), SetupError> {
    let text = super::files::text(&found.path, bytes)?;
    let script = tenon_rhai::Script::from_text(&found.path, text);
    let script = script.map_err(SetupError::from_display)?;
    let keys = script.config_keys().clone();
    Ok((Box::new(|builder| builder.with(script)), keys))
}

#[cfg(not(feature = "rhai"))]
fn compile(found: &Found, _: &[u8]) -> Result<(AddScript, ConfigKeys), SetupError> {
    let why = super::error::lacks_feature("rhai");
    Err(SetupError::at(&found.path, why))
}

impl Config {
    /// Reads the extension only if it will be loaded from here, or has settings to look through.
    pub(super) fn prepare<'a>(&self, found: &'a Found) -> Prepared<'a> {
        let is_loaded_script = found.script.is_some() && !self.is_disabled(&found.name);
        if is_loaded_script || self.has_settings(&found.name) {
            Prepared::new(found)
        } else {
            Prepared::unread(found)
        }
    }

    /// Whether the extension's table has any key beside `enabled`.
    pub(super) fn has_settings(&self, name: &str) -> bool {
        let table = self.keys.ext.get(name);
        table.is_some_and(|table| table.keys().any(|key| key != "enabled"))
    }

    pub(super) async fn load(
        &self,
        builder: AgentBuilder,
        prepared: Prepared<'_>,
        table: &mut Table,
    ) -> Result<AgentBuilder, SetupError> {
        let found = prepared.found;
        let unconfined = table.shift_remove("unconfined").unwrap_or(false.into());
        let unconfined = unconfined.as_bool().ok_or_else(|| {
            let key = ["ext", &found.name, "unconfined"];
            self.merged
                .locate(&ConfigError::new(key, "expected true or false"))
        })?;
        let is_off = self.is_disabled(&found.name);
        if found.is_plugin() && !is_off {
            // The bundled extensions have taken its parts.
            let data = self.plugin(found)?.data;
            let made = tenon_kit::files::create_private_folder(&data);
            made.map_err(|error| SetupError::at(&data, error))?;
        }
        if is_off || found.is_plugin() {
            return Ok(builder.with(Placeholder {
                name: found.name.clone(),
                source: Some(found.path.display().to_string()),
            }));
        }
        if let Some(add) = prepared.script {
            return Ok(add?(builder));
        }
        let launch = Launch::new(self.data_folder(found))
            .config(table.clone().into())
            .unconfined(unconfined)
            .sdk_folder(self.setup.folders.data.join("sdk"))
            .workspace(&self.setup.folder);
        let process = Process::start(&found.path, launch).await;
        Ok(builder.with(process.map_err(SetupError::from_display)?))
    }

    /// The folder that a process may write. A project's extension must not get the data of another
    /// that has its name.
    pub fn data_folder(&self, found: &Found) -> PathBuf {
        let mut name = found.name.clone();
        if found.owner == Owner::Project {
            let place = pins::hash(found.path.as_os_str().as_encoded_bytes());
            name = format!("{name}@{}", &place[..16]);
        }
        self.setup.folders.data.join("extension-data").join(name)
    }
}

/// Holds a name and does nothing. A disabled extension is listed through one, so it need not even
/// compile.
pub(super) struct Placeholder {
    pub name: String,
    pub source: Option<String>,
}

impl Extension for Placeholder {
    fn name(&self) -> &str {
        &self.name
    }

    fn source(&self) -> Option<String> {
        self.source.clone()
    }

    fn install(self, _: &mut Installer) -> Result<(), BoxError> {
        Ok(())
    }
}
