//! Restarts a process when it exits, and routes requests to its current instance.

use std::{
    collections::BTreeSet,
    mem::take,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_core::{BoxError, Event, event::Observed};
use tenon_kit::host_api::{Context, Owners};
use tenon_text::one_line;
use tokio::{
    sync::oneshot,
    task::JoinHandle,
    time::{Instant, sleep, timeout},
};

use crate::{
    ProcessError, connection::Connection, declaration::Declaration, instance::Instance, peer::Peer,
    spawner::Spawner,
};

const MIN_BACKOFF: Duration = Duration::from_millis(100);
/// The longest wait between restarts, and how long an instance must run to reset the wait.
const MAX_BACKOFF: Duration = Duration::from_secs(30);

/// What hooks, tools and routes hold. It does not keep the process alive.
pub(crate) struct ProcessHandle {
    pub peer: Arc<Peer>,
    /// The latest instance, which may have exited; or why the next one did not start.
    current: Mutex<Result<Arc<Connection>, String>>,
    /// Events that were lost while it was down.
    missed: AtomicU64,
    /// The event `loaded` has passed, so a new instance is sent it again.
    has_loaded: AtomicBool,
}

/// Keeps the process alive. Dropping it kills the process.
pub(crate) struct Supervisor {
    grace: oneshot::Sender<Duration>,
    task: JoinHandle<()>,
}

impl ProcessHandle {
    pub async fn request(
        &self,
        method: &str,
        params: Value,
        context: Context,
    ) -> Result<Value, BoxError> {
        let connection = self.current.lock().clone()?;
        Ok(connection.request(method, params, Some(context)).await?)
    }

    /// The same, for work that the core does not time.
    pub async fn request_within(
        &self,
        limit: Duration,
        method: &str,
        params: Value,
        context: Context,
    ) -> Result<Value, BoxError> {
        let answer = timeout(limit, self.request(method, params, context)).await;
        answer.map_err(|_| format!("the process gave no answer within {limit:?}"))?
    }

    /// Its instance, unless that has exited.
    pub fn running(&self) -> Option<Arc<Connection>> {
        let connection = self.current.lock().clone().ok();
        connection.filter(|connection| !connection.is_down())
    }

    pub fn event(&self, observed: &Observed) -> Result<(), BoxError> {
        let mut owners = Owners::of_event(observed);
        // A standalone call has an empty id, and no session.
        owners.session.take_if(|id| id.is_empty());
        let name = observed.event.name();
        let event = serde_json::to_value(observed)?;
        // Held throughout, so that a restart cannot fall between the event and its count.
        let current = self.current.lock();
        let sent = current
            .as_ref()
            .is_ok_and(|connection| connection.event(name, event, owners));
        match *observed.event {
            Event::Loaded => self.has_loaded.store(true, Ordering::Relaxed),
            _ if sent => {}
            Event::Missed { count, .. } => _ = self.missed.fetch_add(count, Ordering::Relaxed),
            _ => _ = self.missed.fetch_add(1, Ordering::Relaxed),
        }
        Ok(())
    }

    fn switch_to(&self, connection: &Arc<Connection>) {
        let mut current = self.current.lock();
        if self.has_loaded.load(Ordering::Relaxed) {
            let loaded = json!({ "type": "loaded", "run": null });
            connection.event("loaded", loaded, Owners::default());
        }
        connection
            .outbox
            .missed(self.missed.swap(0, Ordering::Relaxed));
        *current = Ok(connection.clone());
    }
}

impl Supervisor {
    /// Starts the process. The declaration's tools are in the handle's peer.
    pub async fn start(
        spawner: Spawner,
    ) -> Result<(Self, Arc<ProcessHandle>, Declaration), ProcessError> {
        let peer = Peer::new(spawner.name.clone());
        let (instance, mut declared) = initialize(&spawner, &peer).await?;
        peer.set_tools(take(&mut declared.tools));
        let channels = declared.channels.iter().map(|channel| channel.name.clone());
        *peer.guest.channels.lock() = channels.collect();
        let handle = Arc::new(ProcessHandle {
            peer,
            current: Mutex::new(Ok(instance.connection.clone())),
            missed: AtomicU64::new(0),
            has_loaded: AtomicBool::new(false),
        });
        let (grace, shutdown) = oneshot::channel();
        let restarter = Restarter {
            spawner,
            handle: handle.clone(),
            fixed: declared.fixed(),
            backoff: MIN_BACKOFF,
        };
        let task = tokio::spawn(restarter.run(instance, shutdown));
        Ok((Self { grace, task }, handle, declared))
    }

    /// Gives the process `grace` to finish and exit.
    pub async fn shut_down(self, grace: Duration) {
        _ = self.grace.send(grace);
        _ = self.task.await;
    }
}

async fn initialize(
    spawner: &Spawner,
    peer: &Arc<Peer>,
) -> Result<(Instance, Declaration), ProcessError> {
    let launch = &spawner.launch;
    let network = spawner.start_network().await?;
    let child = spawner.spawn(network.as_ref())?;
    let mut instance = Instance::start(child, network, peer.clone(), launch.hang_timeout);
    let connection = instance.connection.clone();
    let params = spawner.start_params();
    let limit = launch.start_timeout;
    let answer = match timeout(limit, connection.request("initialize", params, None)).await {
        Ok(answer) => answer,
        Err(_) => {
            let what_happened =
                format!("gave no answer within {limit:?} (does it flush each line?)");
            connection.stop(what_happened, Duration::ZERO);
            Err(instance.ended().await.why)
        }
    };
    let failed = |why: String| spawner.failed(one_line(&why, 2000));
    let answer = answer.map_err(|why| failed(format!("`initialize` failed: {why}")))?;
    let declared = Declaration::parse(answer)
        .and_then(|declared| crate::web::check(&declared, spawner).map(|()| declared))
        .map_err(|why| failed(format!("its answer to `initialize` is wrong: {why}")))?;
    Ok((instance, declared))
}

struct Restarter {
    spawner: Spawner,
    handle: Arc<ProcessHandle>,
    /// What the first instance declared, and the agent was built with.
    fixed: BTreeSet<(String, String)>,
    backoff: Duration,
}

impl Restarter {
    async fn run(mut self, mut instance: Instance, mut shutdown: oneshot::Receiver<Duration>) {
        loop {
            let started = Instant::now();
            let report = tokio::select! {
                biased;
                grace = &mut shutdown => match grace {
                    Ok(grace) => return instance.shut_down(grace).await,
                    Err(_) => return,
                },
                report = instance.ended() => report,
            };
            if report.was_reported {
                tracing::warn!(extension = self.spawner.name, "{}", report.why)
            } else {
                self.handle.peer.report("process", &report.why, "restarted")
            }
            if started.elapsed() >= MAX_BACKOFF {
                self.backoff = MIN_BACKOFF;
            }
            instance = tokio::select! {
                biased;
                _ = &mut shutdown => return,
                instance = self.restart() => instance,
            };
        }
    }

    async fn restart(&mut self) -> Instance {
        loop {
            sleep(self.backoff).await;
            self.backoff = MAX_BACKOFF.min(self.backoff * 2);
            match self.try_restart().await {
                Ok(instance) => return instance,
                Err(why) => {
                    *self.handle.current.lock() = Err(format!("not running: {why}"));
                    self.handle
                        .peer
                        .report("restart", &why, "tried again later");
                }
            }
        }
    }

    async fn try_restart(&self) -> Result<Instance, String> {
        let started = initialize(&self.spawner, &self.handle.peer).await;
        let (instance, declared) = started.map_err(|error| match error {
            ProcessError::Start { message, .. } => message,
            other => other.to_string(),
        })?;
        // A hook that it no longer has would pass everything, and a new one would never be asked.
        if let Some((what, _)) = self.fixed.symmetric_difference(&declared.fixed()).next() {
            return Err(format!(
                "after a restart, its declaration differs in {what}: reload the extension"
            ));
        }
        self.handle.peer.set_tools(declared.tools);
        self.handle.switch_to(&instance.connection);
        tracing::info!(extension = self.spawner.name, "the process was restarted");
        Ok(instance)
    }
}
