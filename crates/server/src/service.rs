//! Builds a server, runs it, and shuts it down.

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use axum::Router;
use tenon_agent::{
    BoxError,
    event::Observed,
    kit::shell::CommandSlots,
    serving::{Carrier, Server, Settings},
    setup::Setup,
};
use tenon_runtime::{EventSink, Role, Runtime};
use tokio::{net::TcpListener, sync::watch, time::sleep};

use crate::{
    Editor, Logins, Logs, Worker,
    agents::Agents,
    api,
    app::App,
    backend::AppBackend,
    capacity::Capacity,
    connections,
    live::{Activity, Hub, Relayed},
    metrics::Metrics,
    rate::Rates,
    shares::Shares,
};

const MAINTENANCE_PERIOD: Duration = Duration::from_secs(1);
const SWEEP_PERIOD: Duration = Duration::from_secs(3600);
/// How long clients get to read their last answers.
const LAST_ANSWERS: Duration = Duration::from_secs(2);

/// Makes a [`Service`], or a [`Worker`].
#[must_use]
pub struct ServiceBuilder {
    setup: Setup,
    admin_token: Option<String>,
    console: Option<PathBuf>,
    logs: Logs,
    editor: Option<Box<dyn Editor>>,
    carrier: Option<Box<dyn Carrier>>,
}

impl ServiceBuilder {
    /// The token of the user `admin`, instead of a stored one.
    pub fn admin_token(self, admin_token: Option<String>) -> Self {
        Self {
            admin_token,
            ..self
        }
    }

    /// Serves the console from this folder, instead of the one that is built in.
    pub fn console(self, console: Option<PathBuf>) -> Self {
        Self { console, ..self }
    }

    /// Shows admins the lines that are pushed to `logs`.
    pub fn logs(self, logs: Logs) -> Self {
        Self { logs, ..self }
    }

    /// Lets admins switch extensions and change their settings.
    pub fn editor(mut self, editor: impl Editor) -> Self {
        self.editor = Some(Box::new(editor));
        self
    }

    /// Has `carrier` do sessions' work, instead of this process.
    pub fn carrier(mut self, carrier: impl Carrier) -> Self {
        self.carrier = Some(Box::new(carrier));
        self
    }

    /// Builds the agent. What is wrong with the config is a
    /// [`SetupError`](tenon_agent::setup::SetupError).
    pub async fn start(self) -> Result<Service, BoxError> {
        self.assemble(false).await.map(Service)
    }

    /// The same for a process that does servers' work.
    pub async fn start_worker(self) -> Result<Worker, BoxError> {
        self.assemble(true).await.map(Worker)
    }

    async fn assemble(self, is_worker: bool) -> Result<Arc<App>, BoxError> {
        let mut capacity = Capacity::of_this_process()?;
        let hub = Arc::new(Hub::new(is_worker));
        let metrics = Arc::new(Metrics::new()?);
        self.logs.connect(&hub);
        let activity = Arc::new(Activity::new(hub.clone()));
        let (ready, app) = watch::channel(None);
        let listeners = app.clone();
        let pass_on = move |observed: &Observed| {
            crate::backend::pass_on_notice(&listeners, observed);
            Ok(())
        };
        let handle = Server::new(AppBackend {
            app,
            activity: activity.clone(),
        });
        let provided = handle.clone();
        let observer = {
            let activity = activity.clone();
            let metrics = metrics.clone();
            move |observed: &Observed| {
                metrics.observe(observed);
                activity.observe(observed);
                Ok(())
            }
        };
        let command_slots = CommandSlots::new(capacity.commands);
        let provided_slots = command_slots.clone();
        let setup = self.setup.also(move |mut agent| {
            agent = agent.provide(provided_slots.clone());
            // Chat channels start only where there is a server.
            if !is_worker {
                agent = agent.provide(provided.clone());
            }
            agent = agent.observe(&["user_notice", "status_line"], pass_on.clone());
            agent.observe(&Metrics::EVENTS, observer.clone())
        });
        let agents = Agents::start(setup, hub.clone(), metrics.clone()).await?;
        let store = agents.current().agent.store().clone();
        let role = match self.carrier {
            Some(carrier) => Role::Dispatcher(carrier),
            None if is_worker => Role::Worker(event_sink(&hub)),
            None => Role::Standalone,
        };
        // A run that a worker does takes no files here.
        let runtime = if matches!(role, Role::Dispatcher(_)) {
            Runtime::new(agents.clone(), role)
        } else {
            let max_runs = agents.current().settings.max_runs;
            let stretched = capacity.stretched_to(max_runs);
            command_slots.remove(capacity.commands - stretched.commands);
            capacity = stretched;
            if let Some(shortfall) = capacity.shortfall(max_runs) {
                tracing::warn!("{shortfall}");
            }
            Runtime::with_capacity(agents.clone(), role, capacity.runs)
        };
        let app = Arc::new(App {
            logins: Logins::new(store.clone()).admin_token(self.admin_token),
            store,
            agents,
            runtime,
            metrics,
            guesses: Default::default(),
            rates: Rates::default(),
            shares: Shares::new(capacity),
            capacity,
            readiness: Default::default(),
            hub,
            activity,
            logs: self.logs,
            handle,
            editor: self.editor,
            console: self.console,
            started: crate::now(),
            last_logged: 0.into(),
        });
        ready.send_replace(Some(Arc::downgrade(&app)));
        Ok(app)
    }
}

fn event_sink(hub: &Hub) -> Option<EventSink> {
    let relay = hub.relay.get()?.clone();
    Some(Box::new(move |event| relay.send(&Relayed::Event(event))))
}

/// A server whose agent is built.
pub struct Service(Arc<App>);

impl Service {
    /// Begins a server for the agent that `setup` gives.
    pub fn builder(setup: Setup) -> ServiceBuilder {
        ServiceBuilder {
            setup,
            admin_token: None,
            console: None,
            logs: Logs::default(),
            editor: None,
            carrier: None,
        }
    }

    /// Its tokens.
    pub fn logins(&self) -> &Logins {
        &self.0.logins
    }

    /// Its `[ext.server]`, as it is now.
    pub fn settings(&self) -> Settings {
        self.0.agents.current().settings.clone()
    }

    /// Resumes unfinished runs, and answers requests until `stop` comes. It then lets runs end for
    /// `shutdown_grace`, leaves the rest for the next start, and unloads the agent.
    pub async fn run(
        self,
        listener: TcpListener,
        stop: impl Future<Output = ()>,
    ) -> io::Result<()> {
        let app = self.0;
        let listening = async {
            if let Some(relay) = app.hub.relay.get() {
                relay.keep_listening(&app).await;
            }
        };
        let background = async {
            let firing = crate::schedules::keep_firing(&app);
            let pruning = crate::retention::keep_pruning(&app);
            tokio::join!(app.runtime.keep_recovering(), firing, pruning, sweep(&app));
        };
        let serving = serve_until(&app, Some((listener, api::router(&app))), background, stop);
        alongside(serving, listening).await
    }

    /// Unloads the agent of a server that is not going to run.
    pub async fn abandon(self) {
        self.0.agents.shut_down().await;
    }
}

/// Answers requests and does `background` until `stop` comes, and then shuts down in order.
pub(crate) async fn serve_until(
    app: &App,
    http: Option<(TcpListener, Router)>,
    background: impl Future<Output = ()>,
    stop: impl Future<Output = ()>,
) -> io::Result<()> {
    let serving = http.map(|(listener, router)| {
        let agents = app.agents.clone();
        let idle_timeout = move || agents.current().settings.idle_timeout;
        let most = app.capacity.connections;
        let closed = app.runtime.closed();
        tokio::spawn(connections::serve(
            listener,
            router,
            most,
            idle_timeout,
            closed,
        ))
    });
    let sending = async {
        if let Some(relay) = app.hub.relay.get() {
            relay.keep_sending().await;
        }
    };
    let main = async {
        alongside(stop, async { _ = tokio::join!(background, maintain(app)) }).await;
        app.runtime.stop().await;
        let mut served = Ok(());
        if let Some(serving) = serving {
            let connections = serving.abort_handle();
            let ended = tokio::time::timeout(LAST_ANSWERS, serving).await;
            connections.abort();
            served = ended.map_or(Ok(()), |ended| ended.map_err(io::Error::from));
        }
        app.agents.shut_down().await;
        served
    };
    alongside(main, sending).await
}

/// Does `side` for as long as `main` takes.
async fn alongside<T>(main: impl Future<Output = T>, side: impl Future<Output = ()>) -> T {
    tokio::select! {
        result = main => result,
        never = async { side.await; std::future::pending().await } => never,
    }
}

async fn maintain(app: &App) {
    loop {
        sleep(MAINTENANCE_PERIOD).await;
        app.agents.fresh().await;
        app.runtime.end_idle_sessions();
        // A store that is down is asked again in a second.
        _ = app.runtime.revisit_stalled().await;
    }
}

async fn sweep(app: &App) {
    loop {
        if let Err(error) = app.logins.sweep().await {
            tracing::warn!("expired logins are not cleared away: {error}");
        }
        if let Err(error) = crate::openai::forget_old_requests(&*app.store).await {
            tracing::warn!("old requests to /v1 are not cleared away: {error}");
        }
        app.rates.sweep();
        app.shares.sweep();
        sleep(SWEEP_PERIOD).await;
    }
}
