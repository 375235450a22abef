//! The agent for the next run, kept in step with the config and the extensions.

use std::{
    ops::Deref,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::Value;
use tenon_agent::{
    Error, async_trait,
    kit::secrets::mask_log_line,
    serving::{Refusal, RefusalKind, Settings, is_served},
    setup::{Config, Reloaded, Reloader, Setup, SetupError},
    store::Work,
};
use tenon_runtime::{AgentSource, HeldAgent, Loaded};
use tokio::sync::{Mutex, MutexGuard, watch};

use crate::{
    live::{Audience, Hub, Relay, SYSTEM, SystemEvent},
    metrics::{MeteredAgent, Metrics},
};

const UNGUARDED: &str = "the extension `server` is switched off, and nothing else keeps users from \
    this machine's files: take `enabled = false` out of `[ext.server]`";

/// One agent, and what the API shows of its config.
pub(crate) struct Current {
    loaded: Arc<Loaded>,
    pub metered: Arc<MeteredAgent>,
    /// From 1, and one more at each reload.
    pub generation: u64,
    pub loaded_at: u64,
    pub warnings: Vec<String>,
    pub keep_sessions: Option<Duration>,
    /// Each preset, the default first, with its fallbacks.
    pub presets: Vec<(String, Vec<String>)>,
}

impl Deref for Current {
    type Target = Loaded;

    fn deref(&self) -> &Loaded {
        &self.loaded
    }
}

impl Current {
    fn new(
        reloader: &Reloader,
        folder: &Path,
        generation: u64,
        metrics: &Arc<Metrics>,
    ) -> Result<Arc<Self>, String> {
        let agent = reloader.agent();
        let config = reloader.config();
        let (_, settings) = agent.contributions::<Settings>().next().ok_or(UNGUARDED)?;
        let with_fallbacks = |name: String| {
            let names = config.get(&["models", &name, "fallback"]);
            let names = names.and_then(Value::as_array).into_iter().flatten();
            let names = names.filter_map(Value::as_str).map(String::from).collect();
            (name, names)
        };
        let presets = config.presets_in_use().into_iter().map(with_fallbacks);
        Ok(Arc::new(Self {
            loaded: Arc::new(Loaded::new(agent.clone(), settings.clone(), folder)),
            metered: MeteredAgent::new(agent.clone(), metrics),
            generation,
            loaded_at: crate::now(),
            warnings: config.warnings().to_vec(),
            keep_sessions: config.keep_sessions(),
            presets: presets.collect(),
        }))
    }
}

pub(crate) struct Loader {
    reloader: Reloader,
    /// When the last check for changed files began.
    checked: Instant,
}

impl Loader {
    pub fn config(&self) -> &Config {
        self.reloader.config()
    }
}

pub(crate) struct Agents {
    setup: Setup,
    hub: Arc<Hub>,
    metrics: Arc<Metrics>,
    loader: Mutex<Loader>,
    current: watch::Sender<Arc<Current>>,
    /// Why the files as they are now do not load.
    pub error: parking_lot::Mutex<Option<String>>,
}

impl Agents {
    pub async fn start(
        setup: Setup,
        hub: Arc<Hub>,
        metrics: Arc<Metrics>,
    ) -> Result<Arc<Self>, tenon_agent::BoxError> {
        let reloader = Reloader::start(setup.clone()).await?;
        let current = match Current::new(&reloader, setup.folder(), 1, &metrics) {
            Ok(current) => current,
            Err(error) => {
                reloader.agent().shutdown().await;
                return Err(error.into());
            }
        };
        if let Some(bus) = current.agent.store().bus() {
            hub.relay.get_or_init(|| Arc::new(Relay::new(bus)));
        }
        hub.forward_broadcasts(&current.agent);
        for warning in &current.warnings {
            tracing::warn!("{warning}");
        }
        let checked = Instant::now();
        Ok(Arc::new(Self {
            setup: setup.store(current.agent.store().clone()),
            hub,
            metrics,
            loader: Mutex::new(Loader { reloader, checked }),
            current: watch::Sender::new(current),
            error: parking_lot::Mutex::default(),
        }))
    }

    pub fn current(&self) -> Arc<Current> {
        self.current.borrow().clone()
    }

    pub fn changes(&self) -> watch::Receiver<Arc<Current>> {
        self.current.subscribe()
    }

    /// The current agent, after a check for changed files.
    pub async fn fresh(self: &Arc<Self>) -> Arc<Current> {
        self.clone().refresh().await;
        self.current()
    }

    /// Keeps every reload out for as long as it is held.
    pub async fn lock(&self) -> MutexGuard<'_, Loader> {
        self.loader.lock().await
    }

    pub async fn reload(&self, loader: &mut Loader) -> Result<(), Refusal> {
        let reloaded = loader.reloader.reload().await;
        self.swap_in(loader, reloaded)
    }

    fn swap_in(&self, loader: &Loader, reloaded: Reloaded) -> Result<(), Refusal> {
        let generation = self.current().generation + 1;
        let folder = self.setup.folder();
        let next = match reloaded {
            Reloaded::Replaced => Current::new(&loader.reloader, folder, generation, &self.metrics),
            Reloaded::Kept(error) => Err(mask_log_line(error.to_string())),
            _ => return Ok(()),
        };
        *self.error.lock() = next.as_ref().err().cloned();
        let next = next.map_err(|error| {
            tracing::error!("not reloaded, so the agent stays as it was: {error}");
            let event = SystemEvent::ReloadFailed { error: &error };
            self.hub.send(SYSTEM, &Audience::Admins, &event);
            Refusal::of(RefusalKind::Invalid, error)
        })?;
        self.hub.forward_broadcasts(&next.agent);
        let old = self.current.send_replace(next.clone());
        for warning in next.warnings.iter().filter(|w| !old.warnings.contains(w)) {
            tracing::warn!("{warning}");
        }
        tracing::info!("reloaded the config and the extensions");
        let event = SystemEvent::Reloaded { generation };
        self.hub.send(SYSTEM, &Audience::Everyone, &event);
        Ok(())
    }

    pub async fn shut_down(&self) {
        let loader = self.loader.lock().await;
        self.current().agent.shutdown().await;
        loader.reloader.agent().shutdown().await;
    }
}

#[async_trait]
impl AgentSource for Agents {
    fn current(&self) -> Arc<Loaded> {
        self.current.borrow().loaded.clone()
    }

    /// Callers who come at once share one check.
    async fn refresh(self: Arc<Self>) {
        let asked = Instant::now();
        // On a task of its own: a reload that is dropped half way would never be tried again.
        let checking = tokio::spawn(async move {
            let mut loader = self.loader.lock().await;
            if loader.checked < asked {
                loader.checked = Instant::now();
                let reloaded = loader.reloader.refresh().await;
                _ = self.swap_in(&loader, reloaded);
            }
        });
        _ = checking.await;
    }

    /// A run that began elsewhere goes on with the guards of its own project and agent file.
    async fn agent_for(&self, work: &Work) -> Result<HeldAgent, Error> {
        let current = self.current();
        let options = work.options();
        if current.is_for(options) {
            return Ok(current.metered.clone());
        }
        let folder = options.folder.as_deref();
        if let Some(folder) = folder.filter(|folder| !folder.is_dir()) {
            let folder = folder.display();
            let why = format!("the run's folder, {folder}, is not on this machine");
            return Err(Error::Invalid(why));
        }
        let mut setup = self.setup.clone();
        if !current.has_folder_of(options) {
            // `--trust` was given for the server's own folder only.
            setup = setup.trust(false);
        }
        drop(current);
        let setup = match work {
            Work::Resume(start) => setup.resuming(start),
            Work::Begin(_) => setup.in_folder(folder.unwrap_or(Path::new(""))),
        };
        let failed = |error: SetupError| {
            Error::Invalid(format!("the run's own agent does not load: {error}"))
        };
        let config = setup.read().map_err(failed)?;
        let agent = config.build().await.map_err(failed)?;
        if is_served(options) && agent.contributions::<Settings>().next().is_none() {
            return Err(Error::Invalid(UNGUARDED.into()));
        }
        Ok(MeteredAgent::new(agent, &self.metrics))
    }
}
