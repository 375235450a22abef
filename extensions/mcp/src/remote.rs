//! One server through its life: started when first wanted, and again after it has gone.

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::Value;
use tenon_core::Run;
use tokio::{sync::watch, time::timeout};

use crate::{
    Error, Server,
    client::{Connection, Key, Method, Request, WaitingRequests},
    config::{Secrets, expanded},
    error::Kind,
    oauth,
    offer::Catalog,
    servers::Shared,
};

/// How long a server that failed is left alone, unless one of its tools is called.
const RETRY_DELAY: Duration = Duration::from_secs(60);
const MAX_NOTICES: usize = 200;

/// What stays the same about a server from one connection to the next.
pub(crate) struct ServerContext {
    pub name: String,
    /// `mcp__NAME__`.
    pub prefix: String,
    /// As it was written, with its variables.
    pub entry: Server,
    pub secrets: Secrets,
    pub shared: Arc<Shared>,
}

impl ServerContext {
    pub fn expanded(&self) -> Result<Server, Error> {
        let server = expanded(&self.entry, &self.shared.variables, &self.secrets);
        server.map_err(Error::new)
    }

    /// Hides its secrets in `error`, and says what to do about a refusal.
    pub fn for_user(self: &Arc<Self>, mut error: Error) -> Error {
        if let Kind::Unauthorized(challenge) = &error.kind {
            error.message = oauth::after_refusal(self, challenge.as_deref());
        }
        error.message = self.secrets.mask(error.message);
        error
    }
}

#[derive(Clone)]
enum Phase {
    Idle,
    Starting,
    Ready(Arc<Connection>),
    Failed(Error, Instant),
}

/// Problems that wait to be reported, and the topics already seen. Each is reported once.
#[derive(Default)]
struct Notices {
    pending: Vec<(String, &'static str)>,
    reported: HashSet<String>,
}

/// A configured server, with its connection and what it has listed.
pub(crate) struct Remote {
    pub context: Arc<ServerContext>,
    phase: watch::Sender<Phase>,
    /// Outlasts a connection, so that the model's tools stay the same through a restart.
    catalog: Mutex<Arc<Catalog>>,
    listing: tokio::sync::Mutex<()>,
    notices: Mutex<Notices>,
    pub waiting: WaitingRequests,
}

impl Remote {
    pub fn new(context: ServerContext) -> Arc<Self> {
        Arc::new(Self {
            context: Arc::new(context),
            phase: watch::Sender::new(Phase::Idle),
            catalog: Mutex::default(),
            listing: Default::default(),
            notices: Mutex::default(),
            waiting: WaitingRequests::default(),
        })
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.lock().clone()
    }

    /// Starts connecting in the background, if that is due. A server that died is restarted only if
    /// it is `needed`.
    pub fn start(self: &Arc<Self>, needed: bool) {
        let begins = self.phase.send_if_modified(|phase| {
            let is_due = match phase {
                Phase::Idle => true,
                Phase::Starting => false,
                Phase::Ready(connection) => needed && !connection.is_open(),
                Phase::Failed(_, at) => needed || at.elapsed() >= RETRY_DELAY,
            };
            if is_due {
                *phase = Phase::Starting;
            }
            is_due
        });
        if begins {
            tokio::spawn(self.clone().start_now());
        }
    }

    async fn start_now(self: Arc<Self>) {
        let limit = self.context.entry.startup_limit();
        let closing = &self.context.shared.closing;
        let connecting = async {
            let connection = Connection::open(&self.context.expanded()?, &self.context).await?;
            self.list(&connection).await.map(|()| connection)
        };
        let connecting = closing.run_until_cancelled(timeout(limit, connecting));
        let connected = match connecting.await {
            Some(Ok(connected)) => connected,
            Some(Err(_)) => Err(Error::new(format!(
                "it was not ready after {limit:?}; its `startup_timeout` sets this"
            ))),
            None => Err(Error::new("the agent has shut down")),
        };
        let outage = format!("`{}` is down", self.context.name);
        let phase = match connected {
            Ok(connection) => {
                self.notices.lock().reported.remove(&outage);
                if let Some(notice) = connection.notice() {
                    self.notify_error(&Error::new(notice), "it was started all the same");
                }
                Phase::Ready(Arc::new(connection))
            }
            Err(error) => {
                let error = self.context.for_user(error);
                self.notify(outage, self.describe(&error), "its tools cannot be used");
                Phase::Failed(error, Instant::now())
            }
        };
        self.phase.send_replace(phase);
    }

    /// Waits for a start that is under way.
    pub async fn wait_for_start(&self) -> Result<Arc<Connection>, Error> {
        let mut phases = self.phase.subscribe();
        let phase = phases.wait_for(|p| !matches!(p, Phase::Starting)).await;
        match phase.as_deref() {
            Ok(Phase::Ready(connection)) => Ok(connection.clone()),
            Ok(Phase::Failed(error, _)) => Err(error.clone()),
            _ => Err(Error::new("it is not connected")),
        }
    }

    pub async fn connection(self: &Arc<Self>) -> Result<Arc<Connection>, Error> {
        self.start(true);
        self.wait_for_start().await
    }

    async fn list(&self, connection: &Connection) -> Result<(), Error> {
        let _lock = self.listing.lock().await;
        let mut tools = Vec::new();
        let mut prompts = Vec::new();
        // Some servers list tools without declaring any capability.
        if connection.has("tools") || !(connection.has("prompts") || connection.has("resources")) {
            tools = connection.list(Method::ListTools, "tools").await?;
        }
        if connection.has("prompts") {
            match connection.list(Method::ListPrompts, "prompts").await {
                Ok(listed) => prompts = listed,
                Err(error) => self.notify_error(&error, "its prompts are not on offer"),
            }
        }
        let catalog = Catalog::new(&self.context, connection, tools, prompts);
        for why in &catalog.skipped {
            self.notify_error(&Error::new(why), "tool skipped");
        }
        let mut kept = self.catalog.lock();
        if **kept != catalog {
            *kept = Arc::new(catalog);
        }
        Ok(())
    }

    /// Lists again if the server said that a list has changed. It goes on if this is dropped.
    pub async fn refresh(self: &Arc<Self>) {
        let connection = match &*self.phase.borrow() {
            Phase::Ready(connection) if connection.dispatcher.take_stale() => connection.clone(),
            _ => return,
        };
        let remote = self.clone();
        let listing = tokio::spawn(async move {
            let limit = remote.context.entry.startup_limit();
            let late = |_| Err(Error::new("it did not list its tools in time"));
            let listed = timeout(limit, remote.list(&connection)).await;
            if let Err(error) = listed.unwrap_or_else(late) {
                remote.notify_error(&error, "its earlier tools stay on offer");
            }
        });
        let _ = listing.await;
    }

    /// Sends a request for `run`. It is sent twice only if the server refused to take it, or if it
    /// was lost while it waited for the user.
    pub async fn ask(
        self: &Arc<Self>,
        method: Method,
        params: &Value,
        run: &Run,
    ) -> Result<Value, Error> {
        let context = &self.context;
        let mut may_repeat = true;
        loop {
            let key = Key::new(run, params);
            let mut request = match self.waiting.take(&key) {
                Some(request) => request,
                None => Request::new(
                    self.connection().await?,
                    context,
                    method,
                    params.clone(),
                    run,
                ),
            };
            let error = match request.attend(context, run).await {
                Some(Ok(result)) => return Ok(result),
                Some(Err(error)) => error,
                None => {
                    self.waiting.keep(key, request);
                    // The core drops what a call that waits returns.
                    return Err(Error::new("it waits for the user's answer"));
                }
            };
            if error.kind == Kind::Disconnected || error.is_unauthorized() {
                self.forget(&request.connection);
            }
            // A new connection picks up a login made meanwhile, or gets a new token.
            if !(error.is_unauthorized() && std::mem::take(&mut may_repeat)) {
                return Err(context.for_user(error));
            }
        }
    }

    fn forget(&self, connection: &Arc<Connection>) {
        self.phase.send_modify(|phase| {
            if matches!(phase, Phase::Ready(current) if Arc::ptr_eq(current, connection)) {
                *phase = Phase::Failed(Error::new("the connection closed"), Instant::now());
            }
        });
    }

    pub async fn close(&self) {
        if let Ok(connection) = self.wait_for_start().await {
            self.forget(&connection);
            connection.close().await;
        }
    }

    pub fn describe(&self, error: &Error) -> String {
        let why = self.context.secrets.mask(error.message.clone());
        format!("MCP server `{}`: {why}", self.context.name)
    }

    fn notify_error(&self, error: &Error, consequence: &'static str) {
        self.notify(error.message.clone(), self.describe(error), consequence);
    }

    fn notify(&self, topic: String, text: String, consequence: &'static str) {
        let mut notices = self.notices.lock();
        if notices.reported.len() < MAX_NOTICES && notices.reported.insert(topic) {
            notices.pending.push((text, consequence));
        }
    }

    pub fn report_notices(&self, run: &Run) {
        let pending = std::mem::take(&mut self.notices.lock().pending);
        for (text, consequence) in pending {
            run.report_failure("tools", text, consequence, "");
        }
    }
}
