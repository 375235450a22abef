//! Puts an agent together, and checks it.

use std::{
    mem::take,
    sync::{Arc, OnceLock},
};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Agent, AgentInner, Approver, ExtensionInfo, Lifecycle, Limits};
use crate::{
    ApprovalRequest, Ask, BoxError, BuildError, CancellationToken, ConfigError, ContextProvider,
    Decision, Extension, Hook, Host, Installer, Model, Offer, Store, Tool, ToolSource, Trust,
    context_provider::ProviderExtension,
    event::Observed,
    extension::{Registered, Shared},
    hook::{Fault, Handler, Inject, IntoReply, Point, catch_panic_sync, quiet_caught_panics},
    mask::Masker,
    model::{ModelOptions, PresetSource},
    point::{self, Chunk},
    store::MemoryStore,
};

/// The preset that [`AgentBuilder::model`] makes.
const DEFAULT_PRESET: &str = "default";
/// The journal uses these for the program, a tool and the runtime itself.
const RESERVED: [&str; 3] = [Installer::APP, Ask::BY_TOOL, "tenon"];

type Install = Box<dyn FnOnce(&mut Installer) -> Result<(), BoxError> + Send>;

/// Makes an [`Agent`]. Hooks of one priority run in the order that they were given here.
#[must_use]
pub struct AgentBuilder {
    name: String,
    instructions: String,
    model: Option<Arc<dyn Model>>,
    default_preset: Option<String>,
    keeps_models: bool,
    model_options: ModelOptions,
    presets: Option<Box<dyn PresetSource>>,
    store: Option<Arc<dyn Store>>,
    limits: Limits,
    origin: Value,
    approver: Option<Box<Approver>>,
    tables: Map<String, Value>,
    /// Without an extension's info, it is the program's own.
    installs: Vec<(Option<ExtensionInfo>, Install)>,
}

/// The keys that every extension's table has.
#[derive(Deserialize)]
struct CommonKeys {
    enabled: Option<bool>,
    trust: Option<Trust>,
}

impl AgentBuilder {
    pub(super) fn new(name: String) -> Self {
        Self {
            name,
            instructions: String::new(),
            model: None,
            default_preset: None,
            keeps_models: true,
            model_options: ModelOptions::default(),
            presets: None,
            store: None,
            limits: Limits::default(),
            origin: Value::Null,
            approver: None,
            tables: Map::new(),
            installs: Vec::new(),
        }
    }

    /// The model that runs use unless they name a preset. It is the preset `default`.
    pub fn model(mut self, model: impl Model) -> Self {
        self.model = Some(Arc::new(model));
        self.default_preset(DEFAULT_PRESET)
    }

    /// Where to find the presets that runs and hooks name.
    pub fn presets(mut self, presets: impl PresetSource) -> Self {
        self.presets = Some(Box::new(presets));
        self
    }

    /// The preset that runs use unless they name another.
    pub fn default_preset(mut self, name: impl Into<String>) -> Self {
        self.default_preset = Some(name.into());
        self
    }

    /// Whether a session keeps the preset that it was last given, as it does by default. If not,
    /// each run that names none has the default.
    pub fn keep_models(mut self, keeps_models: bool) -> Self {
        self.keeps_models = keeps_models;
        self
    }

    /// Sampling and output settings for each step.
    pub fn model_options(mut self, options: ModelOptions) -> Self {
        self.model_options = options;
        self
    }

    /// The start of the system prompt.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.instructions = instructions.into();
        self
    }

    /// Where sessions are kept. The default is a [`MemoryStore`].
    pub fn store(self, store: impl Store) -> Self {
        self.shared_store(Arc::new(store))
    }

    /// The same, for a store that others hold too.
    pub fn shared_store(mut self, store: Arc<dyn Store>) -> Self {
        self.store = Some(store);
        self
    }

    /// Changes its limits.
    pub fn limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        change(&mut self.limits);
        self
    }

    /// Where the agent came from. Each run journals it, so that another process can build the same.
    pub fn origin(mut self, origin: Value) -> Self {
        self.origin = origin;
        self
    }

    /// Asks a person on the spot about calls that cannot wait: those that a tool or a hook makes.
    /// Without it, or if it gives `None`, such a call fails.
    pub fn approver<F: Future<Output = Option<Decision>> + Send + 'static>(
        mut self,
        ask: impl Fn(ApprovalRequest) -> F + Send + Sync + 'static,
    ) -> Self {
        self.approver = Some(Box::new(move |request| Box::pin(ask(request))));
        self
    }

    /// Gives the extension `name` its `[ext.NAME]` table.
    pub fn config(mut self, name: impl Into<String>, table: Value) -> Self {
        self.tables.insert(name.into(), table);
        self
    }

    /// Adds an extension.
    pub fn with(self, extension: impl Extension) -> Self {
        let info = ExtensionInfo {
            name: extension.name().to_owned(),
            trust: extension.trust(),
            enabled: true,
            source: extension.source(),
        };
        let install: Install = Box::new(|ext| {
            ext.set_identity(extension.identity());
            extension.install(ext)
        });
        self.add_install(Some(info), install)
    }

    /// Registers anything that an extension can, in the program's own name, `app`.
    pub fn install(self, install: impl FnOnce(&mut Installer) + Send + 'static) -> Self {
        let install: Install = Box::new(|ext| {
            install(ext);
            Ok(())
        });
        self.add_install(None, install)
    }

    fn add_install(mut self, info: Option<ExtensionInfo>, install: Install) -> Self {
        self.installs.push((info, install));
        self
    }

    /// Adds a tool.
    pub fn with_tool(self, tool: impl Tool) -> Self {
        self.install(|ext| _ = ext.tool(tool))
    }

    /// Offers the model only these of the agent's tools. Hooks and tools can still call the others.
    pub fn offer_only(self, offers: impl IntoIterator<Item = Offer>) -> Self {
        let selection = crate::tool::Selection::new(offers);
        self.install(|ext| ext.all.selection = Some(selection))
    }

    /// Adds tools that come and go.
    pub fn with_tool_source(self, source: impl ToolSource) -> Self {
        self.install(|ext| _ = ext.tool_source(source))
    }

    /// Adds a context provider.
    pub fn with_context_provider(self, provider: impl ContextProvider) -> Self {
        self.with(ProviderExtension::new(provider))
    }

    /// Hooks the point that `handler` reads.
    pub fn on<P: Point, A: Inject, R: IntoReply<P::Reply>>(
        self,
        handler: impl Handler<P, A, R>,
    ) -> Self {
        self.on_with(Hook::new(), handler)
    }

    /// Hooks it with a priority, a time limit, or as `always`.
    pub fn on_with<P: Point, A: Inject, R: IntoReply<P::Reply>>(
        self,
        options: Hook,
        handler: impl Handler<P, A, R>,
    ) -> Self {
        self.install(move |ext| _ = ext.on_with(options, handler))
    }

    /// Calls `observer`, on a thread of its own, with the named events, or all if none is named.
    pub fn observe(
        self,
        events: &'static [&'static str],
        observer: impl FnMut(&Observed) -> Result<(), BoxError> + Send + 'static,
    ) -> Self {
        self.install(move |ext| _ = ext.observe(events, observer))
    }

    /// Adds a service, which hooks and tools get as [`Res<T>`](crate::Res).
    pub fn provide<T: Send + Sync + 'static>(self, service: T) -> Self {
        self.install(|ext| _ = ext.provide(service))
    }

    /// Installs the extensions, and checks names, trust levels, settings and services.
    pub fn build(mut self) -> Result<Agent, BuildError> {
        quiet_caught_panics();
        self.limits.check()?;
        self.check_names()?;
        let model = self.default_preset.take().ok_or(BuildError::NoModel)?;
        let store = self.store.take();
        let shared = Arc::new(Shared {
            name: take(&mut self.name),
            limits: self.limits.clone(),
            store: store.unwrap_or_else(|| Arc::new(MemoryStore::new())),
            observers: Arc::default(),
            closing: CancellationToken::new(),
            services: Default::default(),
            agent: OnceLock::new(),
            runtime: OnceLock::new(),
        });
        let app = Host::new(Installer::APP, Trust::Intercept, &shared);
        let (mut all, extensions) = self.install_all(&app)?;
        let masker = Masker::new(all.masks.clone());
        shared.observers.install(take(&mut all.observers), masker);
        *shared.services.write() = take(&mut all.services);
        let chunk_hooks = all.chains.links::<Chunk>();
        let hooks_chunk = |name: &String| chunk_hooks.iter().any(|link| link.host.name() == name);
        let parts = Arc::new(AgentInner {
            shows_progress: all.hides_output.iter().all(hooks_chunk),
            guards: all.guards(),
            app,
            all,
            model,
            extensions,
            instructions: self.instructions,
            model_options: self.model_options,
            origin: self.origin,
            approver: self.approver,
            presets: self.presets,
            keeps_models: self.keeps_models,
            lifecycle: Lifecycle::default(),
        });
        shared.agent.get_or_init(|| Arc::downgrade(&parts));
        Ok(Agent(parts, None))
    }

    fn check_names(&self) -> Result<(), BuildError> {
        let mut names = Vec::new();
        for info in self.installs.iter().filter_map(|(info, _)| info.as_ref()) {
            let name = info.name.as_str();
            let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
            if name.is_empty() || !name.chars().all(is_plain) {
                return Err(failed(
                    name,
                    "a name has only letters, digits, `_`, `-` and `.`",
                ));
            }
            if RESERVED.contains(&name) || names.contains(&name) {
                let place = info.source.as_ref().map(|source| format!("{source}: "));
                let why = place.unwrap_or_default() + "that name is taken: rename the extension";
                return Err(failed(name, &why));
            }
            names.push(name);
        }
        // One that was switched off may have been deleted since, and no guard is missing for that.
        let on = self.tables.iter().filter(|(_, it)| it["enabled"] != false);
        let mut wanted = on.map(|(name, _)| name);
        let unknown = wanted.find(|name| !names.contains(&name.as_str()));
        unknown.map_or(Ok(()), |name| {
            let hint = tenon_text::did_you_mean(name, names);
            let why = format!("there is no extension `{name}`{hint}");
            Err(ConfigError::new(["ext", name], why).into())
        })
    }

    fn install_all(&mut self, app: &Host) -> Result<(Registered, Vec<ExtensionInfo>), BuildError> {
        let mut all = Registered::default();
        for point in point::built_in() {
            all.chains
                .define(point)
                .map_err(|why| failed(app.name(), &why))?;
        }
        let model = self.model.take();
        all.models
            .extend(model.map(|model| (DEFAULT_PRESET.to_owned(), model)));
        let mut ext = Installer::new(all, app.clone());
        let mut extensions = Vec::new();
        for (info, install) in take(&mut self.installs) {
            let mut host = app.clone();
            let mut table = Map::new();
            if let Some(mut info) = info {
                table = self.own_table(&mut info)?;
                host = Host::new(&info.name, info.trust, app.shared());
                let enabled = info.enabled;
                extensions.push(info);
                if !enabled {
                    continue;
                }
            }
            let name = host.name().to_owned();
            let first_key = table.keys().next().cloned();
            ext.begin_extension(host, table.into());
            match catch_panic_sync(|| install(&mut ext)) {
                Ok(installed) => {
                    installed.map_err(|error| match error.downcast::<ConfigError>() {
                        Ok(error) => error.under(["ext", &name]).into(),
                        Err(error) => failed(&name, &Fault::from(error).message),
                    })?
                }
                Err(panic) => return Err(failed(&name, &format!("panicked: {}", panic.message))),
            }
            ext.take_error()?;
            if let Some(key) = first_key.filter(|_| !ext.read_config) {
                let hint = tenon_text::did_you_mean(&key, ["enabled", "trust"]);
                let why = format!("unknown key `{key}`{hint}");
                return Err(ConfigError::new(["ext", &name, &key], why).into());
            }
        }
        Ok((ext.finish()?, extensions))
    }

    /// Applies the common keys of the extension's table, and gives the rest.
    fn own_table(&mut self, info: &mut ExtensionInfo) -> Result<Map<String, Value>, ConfigError> {
        let at = ["ext", info.name.as_str()];
        let table = self.tables.shift_remove(&info.name);
        let table = table.unwrap_or_else(|| Map::new().into());
        let Some(mut rest) = table.as_object().cloned() else {
            return Err(ConfigError::new(at, "expected a table"));
        };
        let common = ConfigError::parse::<CommonKeys>(&table).map_err(|error| error.under(at))?;
        info.enabled = common.enabled.unwrap_or(true);
        info.trust = info.trust.min(common.trust.unwrap_or(Trust::Intercept));
        rest.retain(|key, _| key != "enabled" && key != "trust");
        Ok(rest)
    }
}

fn failed(name: &str, message: &str) -> BuildError {
    BuildError::Extension {
        name: name.to_owned(),
        message: message.to_owned(),
    }
}
