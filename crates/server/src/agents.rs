//! The agent for the next run, kept in step with the config and the extensions.

use std::{path::Path, sync::Arc, time::Instant};

use serde_json::{Value, json};
use tenon_agent::{
    Agent, Error, RunOptions, User,
    serving::{Job, Refusal, Settings, is_served, mark_served},
    setup::{Config, Reloaded, Reloader, Setup, SetupError},
};
use tokio::sync::{Mutex, MutexGuard, watch};

use crate::{
    live::{Audience, Hub, Relay, SYSTEM},
    metrics::{Counted, Metrics},
    run::Work,
};

const UNGUARDED: &str = "the extension `server` is switched off, and nothing else keeps users from \
    this machine's files: take `enabled = false` out of `[ext.server]`";

/// One agent, and what was read with it.
pub(crate) struct Current {
    pub agent: Agent,
    pub counted: Arc<Counted>,
    pub settings: Settings,
    /// From 1, and one more at each reload.
    pub generation: u64,
    pub loaded: u64,
    pub warnings: Vec<String>,
    /// Each preset, the default first, with its fallbacks.
    pub presets: Vec<(String, Vec<String>)>,
    /// A `deliver` hook may change or suppress what the model said.
    pub withholds_text: bool,
}

impl Current {
    fn of(reloader: &Reloader, generation: u64, metrics: &Arc<Metrics>) -> Option<Arc<Self>> {
        let agent = reloader.agent().clone();
        let config = reloader.config();
        let settings = agent.contributions::<Settings>().next()?.1.clone();
        let with_fallbacks = |name: String| {
            let names = config
                .get(&["models", &name, "fallback"])
                .and_then(Value::as_array);
            let names = names.into_iter().flatten().filter_map(Value::as_str);
            let names = names.map(String::from).collect();
            (name, names)
        };
        Some(Arc::new(Self {
            withholds_text: agent
                .points()
                .iter()
                .any(|p| p.name == "deliver" && !p.hooks.is_empty()),
            presets: config
                .presets_in_use()
                .into_iter()
                .map(with_fallbacks)
                .collect(),
            warnings: config.warnings().to_vec(),
            loaded: crate::now(),
            counted: Counted::new(agent.clone(), metrics),
            generation,
            settings,
            agent,
        }))
    }
}

pub(crate) struct Loader {
    reloader: Reloader,
    /// When the last look for changes began.
    looked: Instant,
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
        let Some(current) = Current::of(&reloader, 1, &metrics) else {
            reloader.agent().shutdown().await;
            return Err(UNGUARDED.into());
        };
        if let Some(bus) = current.agent.store().bus() {
            hub.relay.get_or_init(|| Relay::new(bus));
        }
        hub.pass_on(&current.agent);
        current
            .warnings
            .iter()
            .for_each(|warning| tracing::warn!("{warning}"));
        let looked = Instant::now();
        Ok(Arc::new(Self {
            setup: setup.store(current.agent.store().clone()),
            hub,
            metrics,
            loader: Mutex::new(Loader { reloader, looked }),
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

    /// The same after a look for changes. Those who ask at once share one look.
    pub async fn fresh(self: &Arc<Self>) -> Arc<Current> {
        let this = self.clone();
        let asked = Instant::now();
        // A reload that is dropped half way would never be tried again.
        let looking = tokio::spawn(async move {
            let mut loader = this.loader.lock().await;
            if loader.looked < asked {
                loader.looked = Instant::now();
                let reloaded = loader.reloader.refresh().await;
                _ = this.adopt(&loader, reloaded);
            }
        });
        _ = looking.await;
        self.current()
    }

    /// Keeps every reload out for as long as it is held.
    pub async fn lock(&self) -> MutexGuard<'_, Loader> {
        self.loader.lock().await
    }

    pub async fn reload(&self, loader: &mut Loader) -> Result<(), Refusal> {
        let reloaded = loader.reloader.reload().await;
        self.adopt(loader, reloaded)
    }

    fn adopt(&self, loader: &Loader, reloaded: Reloaded) -> Result<(), Refusal> {
        let generation = self.current().generation + 1;
        let next = match reloaded {
            Reloaded::Replaced => {
                Current::of(&loader.reloader, generation, &self.metrics).ok_or(UNGUARDED.into())
            }
            Reloaded::Kept(error) => Err(error.to_string()),
            _ => return Ok(()),
        };
        *self.error.lock() = next.as_ref().err().cloned();
        let next = next.map_err(|error| {
            tracing::error!("not reloaded, so the agent stays as it was: {error}");
            let news = json!({ "type": "reload_failed", "error": error });
            self.hub.send(SYSTEM, &Audience::Admins, &news);
            Refusal::new(400, error)
        })?;
        self.hub.pass_on(&next.agent);
        let old = self.current.send_replace(next.clone());
        let new = next.warnings.iter().filter(|w| !old.warnings.contains(w));
        new.for_each(|warning| tracing::warn!("{warning}"));
        tracing::info!("reloaded the config and the extensions");
        let news = json!({ "type": "reloaded", "generation": generation });
        self.hub.send(SYSTEM, &Audience::Everyone, &news);
        Ok(())
    }

    pub fn options(&self, user: User, channel: &str) -> RunOptions {
        let mut options = RunOptions::default();
        options.user = user;
        options.channel = Some(channel.to_owned());
        options.folder = Some(self.setup.folder().to_owned());
        mark_served(&mut options);
        options
    }

    pub fn job(&self, session: &str) -> Job {
        Job::new(session, &self.current().agent, self.setup.folder())
    }

    /// Whether the current agent is the one for it.
    pub fn is_own(&self, work: &Work) -> bool {
        self.is_here(work) && is_served(work.options())
    }

    fn is_here(&self, work: &Work) -> bool {
        work.options()
            .folder
            .as_deref()
            .is_none_or(|folder| folder == self.setup.folder())
    }

    /// A run that began elsewhere goes on with the guards of its own project and agent file.
    pub async fn for_work(&self, work: &Work) -> Result<Arc<Counted>, Error> {
        let folder = work.options().folder.as_deref();
        if self.is_own(work) {
            return Ok(self.current().counted.clone());
        }
        if let Some(folder) = folder.filter(|folder| !folder.is_dir()) {
            let why = format!(
                "the run's folder, {}, is not on this machine",
                folder.display()
            );
            return Err(Error::Invalid(why));
        }
        // `--trust` was said of this folder only.
        let setup = if self.is_here(work) {
            self.setup.clone()
        } else {
            self.setup.clone().trust(false)
        };
        let setup = match work {
            Work::Resume(start) => setup.resuming(start),
            Work::Begin(_) => setup.in_folder(folder.unwrap_or(Path::new(""))),
        };
        let failed = |error: SetupError| {
            Error::Invalid(format!("the run's own agent does not load: {error}"))
        };
        let agent = setup
            .read()
            .map_err(failed)?
            .build()
            .await
            .map_err(failed)?;
        if is_served(work.options()) && agent.contributions::<Settings>().next().is_none() {
            Err(Error::Invalid(UNGUARDED.into()))
        } else {
            Ok(Counted::new(agent, &self.metrics))
        }
    }

    pub async fn shut_down(&self) {
        let loader = self.loader.lock().await;
        self.current().agent.shutdown().await;
        loader.reloader.agent().shutdown().await;
    }
}
