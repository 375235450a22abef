//! Models by name: those in the config, `PROVIDER/NAME`, and the built-in one.

use std::{collections::BTreeMap, sync::Arc};

use tenon_core::{
    ConfigError, Model,
    journal::RunStart,
    model::{ModelError, ModelErrorKind, PresetSource},
};
use tenon_models::{
    Api as RemoteApi,
    providers::{PROVIDERS, Provider},
};

use super::{
    Config, Setup, SetupError,
    config::{Api, Keys, Layer, Preset},
    connect::connect,
};
use crate::declarative::{AgentFile, Wanted};

const LOCAL: &str = "local";
/// Variables that hold credentials, besides the providers' and the presets' keys.
const OTHER_CREDENTIALS: [&str; 3] = ["TENON_TOKEN", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"];

/// The preset that runs use unless they name another.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ModelChoice {
    /// Its name.
    pub preset: String,
    /// Why it is that one.
    pub because: Because,
}

/// Why a preset was chosen.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Because {
    /// It was asked for, as with `--model`.
    Asked,
    /// The config names it, or has no other.
    Configured,
    /// This variable is set.
    Variable(&'static str),
    /// There is no config and no key: it is the built-in model.
    NothingElse,
}

#[derive(Clone)]
pub(super) struct Presets {
    pub setup: Setup,
    configured: Arc<BTreeMap<String, Preset>>,
    /// Agent files, whose own models are presets too.
    files: Arc<BTreeMap<String, AgentFile>>,
    /// Every request looks here first, since [`ModelCache`] has to compare whole presets.
    connected: Arc<parking_lot::Mutex<BTreeMap<String, Arc<dyn Model>>>>,
}

impl Presets {
    pub fn new(setup: &Setup, keys: &Keys, layer: &Layer) -> Result<Self, SetupError> {
        let mut configured = keys.models.clone();
        for (name, preset) in &mut configured {
            check(preset).map_err(|error| layer.locate(&error.under(["models", name])))?;
            let base = layer.folder_of(&["models", name, "path"]);
            let base = base.unwrap_or(&setup.folder);
            preset.path = preset
                .path
                .take()
                .map(|path| setup.folders.expand(base, &path));
        }
        let presets = Self {
            setup: setup.clone(),
            configured: Arc::new(configured),
            files: Arc::default(),
            connected: Arc::default(),
        };
        for (name, preset) in presets.configured.iter() {
            for (index, other) in preset.fallback.iter().enumerate() {
                let key = ["models", name, "fallback", &index.to_string()];
                presets
                    .find(other)
                    .map_err(|why| layer.locate(&ConfigError::new(key, why)))?;
            }
        }
        Ok(presets)
    }

    pub fn with_files(mut self, files: BTreeMap<String, AgentFile>) -> Self {
        self.files = Arc::new(files);
        self
    }

    /// The API that the preset speaks; Chat Completions if it is not a server's.
    pub fn api(&self, name: &str) -> RemoteApi {
        match (self.files.get(name).map(AgentFile::model), self.find(name)) {
            (Some(Ok(Wanted::Own(_, api))), _) => api,
            (None, Ok(preset)) => super::connect::route(&self.setup, &preset).api,
            _ => RemoteApi::ChatCompletions,
        }
    }

    /// The keys that agent files hold, or read from variables.
    pub fn file_keys(&self) -> impl Iterator<Item = String> {
        self.files.values().flat_map(AgentFile::keys).cloned()
    }

    pub fn choose(
        &self,
        asked: Option<&str>,
        keys: &Keys,
        layer: &Layer,
    ) -> Result<ModelChoice, SetupError> {
        if let Some(name) = &keys.model {
            self.find(name)
                .map_err(|why| layer.locate(&ConfigError::new(["model"], why)))?;
        }
        let configured = keys.model.as_deref().or(layer.names("models").next());
        let (preset, because) = match (asked, configured) {
            (Some(name), _) => (name.to_owned(), Because::Asked),
            (None, Some(name)) => (name.to_owned(), Because::Configured),
            (None, None) => self
                .choose_by_variable()
                .unwrap_or((LOCAL.into(), Because::NothingElse)),
        };
        self.find(&preset).map_err(SetupError::Invalid)?;
        Ok(ModelChoice { preset, because })
    }

    fn choose_by_variable(&self) -> Option<(String, Because)> {
        let first_set = |names: fn(&Provider) -> &'static [&'static str]| {
            PROVIDERS.iter().find_map(|provider| {
                let mut names = names(provider).iter();
                let variable = names.find(|name| self.setup.variable(name).is_some())?;
                let model = provider.default_model_from(|name| self.setup.variable(name))?;
                let preset = format!("{}/{model}", provider.name);
                Some((preset, Because::Variable(variable)))
            })
        };
        // A server of the user's own needs no key.
        let own_server: fn(&Provider) -> _ = |provider| match provider.name {
            "openai" => provider.base_url_variables,
            _ => &[],
        };
        first_set(|provider| provider.key_variables).or_else(|| first_set(own_server))
    }

    pub fn find(&self, name: &str) -> Result<Preset, String> {
        if let Some(preset) = self.configured.get(name) {
            return Ok(preset.clone());
        }
        let (provider, model) = name.split_once('/').unwrap_or((name, ""));
        let mut preset = Preset {
            name: Some(model.to_owned()).filter(|model| !model.is_empty()),
            ..Preset::default()
        };
        match Provider::named(provider) {
            _ if provider == LOCAL => preset.api = Some(Api::Local),
            Some(known) if preset.name.is_none() && known.default_model.is_none() => {
                let hint = format!("`tenon models {provider}` lists them");
                return Err(format!("say which model: `{provider}/NAME`; {hint}"));
            }
            Some(_) => preset.provider = Some(provider.to_owned()),
            None => {
                let providers: Vec<_> = PROVIDERS.iter().map(|p| p.name).chain([LOCAL]).collect();
                let presets = self.configured.keys().map(String::as_str);
                let hint = match presets.len() {
                    0 => ".".into(),
                    _ => tenon_text::did_you_mean(name, presets),
                };
                return Err(format!(
                    "there is no model `{name}`{hint} Name a preset, or PROVIDER/NAME with one of: {}",
                    providers.join(", ")
                ));
            }
        }
        Ok(preset)
    }

    pub fn check_name(&self, name: &str) -> Result<(), String> {
        self.find(name).map(drop)
    }

    pub fn fallbacks(&self) -> Vec<(String, Vec<String>)> {
        self.configured
            .iter()
            .filter(|(_, preset)| !preset.fallback.is_empty())
            .map(|(name, preset)| (name.clone(), preset.fallback.clone()))
            .collect()
    }

    /// The variables that hold credentials, set or not.
    pub fn key_variables(&self) -> Vec<String> {
        let usual = PROVIDERS.iter().flat_map(|provider| provider.key_variables);
        let usual = usual.chain(&OTHER_CREDENTIALS).map(|&name| name.to_owned());
        let presets = self.configured.values();
        let own = presets.flat_map(|p| p.api_key_env.iter().chain(p.headers_env.values()));
        let of_files = self.files.values().flat_map(AgentFile::key_variables);
        usual.chain(own.chain(of_files).cloned()).collect()
    }
}

impl Config {
    /// The preset for going on with a session whose latest run began with `start`: that run's, even
    /// if it was only the default then. `None` if something else decides.
    pub fn kept_model<'a>(&self, start: &'a RunStart) -> Option<&'a str> {
        let file = self.agent_files.main.as_ref().map(|(file, _)| file.name());
        let is_overruled = self.is_fixed(&["model"]) || file.is_some_and(|it| it != start.agent);
        let was_named = start.options.model.is_some();
        // The built-in model only stands in until there is a key, and an agent file may be edited.
        let was_provisional = !was_named && (start.model == LOCAL || file.is_some());
        (!is_overruled && !was_provisional).then_some(&start.model)
    }
}

impl PresetSource for Presets {
    fn model(&self, name: &str) -> Result<Arc<dyn Model>, ModelError> {
        match self.files.get(name).map(AgentFile::model) {
            Some(Ok(Wanted::Own(model, _))) => return Ok(model),
            Some(Err(error)) => {
                return Err(ModelError::new(ModelErrorKind::NotFound, error.to_string()));
            }
            _ => {}
        }
        if let Some(model) = self.connected.lock().get(name) {
            return Ok(model.clone());
        }
        let preset = self
            .find(name)
            .map_err(|why| ModelError::new(ModelErrorKind::NotFound, why))?;
        let model = self
            .setup
            .models
            .get(name, &preset, || connect(&self.setup, name, &preset))?;
        self.connected.lock().insert(name.to_owned(), model.clone());
        Ok(model)
    }
}

/// Keeps models across reloads, with their connections or their loaded weights.
#[derive(Default)]
pub(super) struct ModelCache(parking_lot::Mutex<BTreeMap<String, Cached>>);

/// A model, and the preset that it was made from.
type Cached = (Preset, Arc<dyn Model>);

impl ModelCache {
    fn get(
        &self,
        name: &str,
        preset: &Preset,
        make: impl FnOnce() -> Result<Arc<dyn Model>, ModelError>,
    ) -> Result<Arc<dyn Model>, ModelError> {
        let mut models = self.0.lock();
        if let Some((_, model)) = models
            .get(name)
            .filter(|(made_from, _)| made_from == preset)
        {
            return Ok(model.clone());
        }
        let model = make()?;
        models.insert(name.to_owned(), (preset.clone(), model.clone()));
        Ok(model)
    }
}

fn check(preset: &Preset) -> Result<(), ConfigError> {
    let wrong = |key: &str, why: &str| Err(ConfigError::new([key], why));
    let lacks = |what: &str| Err(ConfigError::new([""; 0], format!("it needs {what}")));
    let provider = preset.provider.as_deref().and_then(Provider::named);
    let is_variable = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !preset.api_key_env.as_deref().is_none_or(is_variable) {
        return wrong(
            "api_key_env",
            "give the name of a variable, not the key itself",
        );
    }
    if preset.api_key_env.is_some() && preset.api_key_command.is_some() {
        return wrong("api_key_command", "give this or `api_key_env`, not both");
    }
    if preset.max_output == Some(0) {
        return wrong("max_output", "must be more than zero");
    }
    if preset.context_window == Some(0) {
        return wrong("context_window", "must be more than zero");
    }
    let tiers = preset.price_tiers.iter().flatten();
    let prices = preset
        .price
        .iter()
        .chain(tiers.map(|tier| &tier.price))
        .flat_map(|p| [p.input, p.output, p.cache_read, p.cache_write]);
    if prices.flatten().any(|price| price < 0.0) {
        return wrong("price", "a price cannot be negative");
    }
    match preset.api {
        Some(Api::Local) if preset.name.is_some() && preset.path.is_some() => {
            wrong("path", "give `name` or `path`, not both")
        }
        Some(Api::Local) if preset.base_url.is_some() => wrong(
            "base_url",
            "a `local` model runs inside Tenon; for a server, use another `api`",
        ),
        Some(Api::Local) => Ok(()),
        _ if preset.path.is_some() => wrong("path", "this goes with `api = \"local\"`"),
        _ if preset.name.is_none() && provider.and_then(|p| p.default_model).is_none() => {
            lacks("a `name`: what the server calls the model")
        }
        None | Some(Api::ChatCompletions) if preset.base_url.is_none() && provider.is_none() => {
            lacks("a `base_url`, or a known `provider`")
        }
        _ => Ok(()),
    }
}
