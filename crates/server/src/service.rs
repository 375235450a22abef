//! A server's start, its life and its end.

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use axum::serve::ListenerExt;
use tenon_agent::{
    BoxError,
    serving::{Server, Settings},
    setup::Setup,
};
use tokio::{net::TcpListener, sync::watch, time::sleep};

use crate::{
    Carrier, Editor, InProcess, Logins, Logs,
    agents::Agents,
    api,
    app::App,
    backend::Handle,
    live::{Hub, News},
    rate::Rates,
    run::Runner,
};

const LOOK_FOR_CHANGES: Duration = Duration::from_secs(1);
const SWEEP_LOGINS: Duration = Duration::from_secs(3600);
/// How long clients get to read their last answers.
const LAST_ANSWERS: Duration = Duration::from_secs(2);

/// Makes a [`Service`].
#[must_use]
pub struct ServiceBuilder {
    setup: Setup,
    admin_token: Option<String>,
    console: Option<PathBuf>,
    logs: Logs,
    editor: Option<Box<dyn Editor>>,
    carrier: Box<dyn Carrier>,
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
        self.carrier = Box::new(carrier);
        self
    }

    /// Builds the agent. What is wrong with the config is a
    /// [`SetupError`](tenon_agent::setup::SetupError).
    pub async fn start(self) -> Result<Service, BoxError> {
        let hub = Arc::new(Hub::default());
        self.logs.feed(&hub);
        let news = Arc::new(News::new(hub.clone()));
        let (ready, app) = watch::channel(None);
        let handle = Server::new(Handle {
            app,
            news: news.clone(),
        });
        let (provided, observer) = (handle.clone(), news.clone());
        let setup = self.setup.also(move |agent| {
            let news = observer.clone();
            agent
                .provide(provided.clone())
                .observe(&News::EVENTS, move |observed| {
                    news.observe(observed);
                    Ok(())
                })
        });
        let agents = Agents::start(setup, hub.clone()).await?;
        let store = agents.current().agent.store().clone();
        let runner = Runner::new(agents.clone(), self.carrier);
        news.hush_on(runner.abandoned.clone());
        let app = Arc::new(App {
            logins: Logins::new(store.clone()).admin_token(self.admin_token),
            store,
            agents,
            runner,
            rates: Rates::default(),
            hub,
            news,
            logs: self.logs,
            handle,
            editor: self.editor,
            console: self.console,
            started: crate::now(),
            last_logged: 0.into(),
        });
        ready.send_replace(Some(Arc::downgrade(&app)));
        Ok(Service(app))
    }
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
            carrier: Box::new(InProcess),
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
        let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
        let serving = axum::serve(listener, api::router(&app));
        let serving = serving.with_graceful_shutdown(app.runner.closed.clone().cancelled_owned());
        let serving = tokio::spawn(serving.into_future());
        tokio::select! {
            () = stop => {}
            _ = async { tokio::join!(app.runner.recover(), keep_up(&app), sweep(&app)) } => {}
        }
        let grace = app.agents.current().settings.shutdown_grace;
        app.runner.stop(grace).await;
        let connections = serving.abort_handle();
        let served = tokio::time::timeout(LAST_ANSWERS, serving).await;
        connections.abort();
        app.agents.shut_down().await;
        served.map_or(Ok(()), |served| served?)
    }

    /// Unloads the agent of a server that is not going to run.
    pub async fn abandon(self) {
        self.0.agents.shut_down().await;
    }
}

async fn keep_up(app: &App) {
    loop {
        sleep(LOOK_FOR_CHANGES).await;
        app.agents.fresh().await;
        app.runner.end_idle_sessions();
        // A store that is down is asked again in a second.
        _ = app.runner.revisit_stalled().await;
    }
}

async fn sweep(app: &App) {
    loop {
        if let Err(error) = app.logins.sweep().await {
            tracing::warn!("expired logins are not cleared away: {error}");
        }
        app.rates.sweep();
        sleep(SWEEP_LOGINS).await;
    }
}
