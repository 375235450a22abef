//! Keeps a process running, and is the way to whichever life of it is the present one.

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
    ProcessError,
    connection::Connection,
    declaration::{Declaration, PROTOCOL},
    life::Life,
    peer::Peer,
    recipe::Recipe,
};

const FIRST_WAIT: Duration = Duration::from_millis(100);
/// The longest wait between restarts, and the life after which the waits start anew.
const LAST_WAIT: Duration = Duration::from_secs(30);

/// What hooks, tools and routes hold. It does not keep the process alive.
pub(crate) struct Link {
    pub peer: Arc<Peer>,
    /// The latest life, which may have ended; or why its successor did not start.
    present: Mutex<Result<Arc<Connection>, String>>,
    missed: AtomicU64,
    was_told_loaded: AtomicBool,
}

/// Keeps the process alive. Dropping it kills the process.
pub(crate) struct Supervisor {
    grace: oneshot::Sender<Duration>,
    task: JoinHandle<()>,
}

impl Link {
    pub async fn request(
        &self,
        method: &str,
        params: Value,
        context: Context,
    ) -> Result<Value, BoxError> {
        let connection = self.present.lock().clone()?;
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

    pub fn event(&self, observed: &Observed) -> Result<(), BoxError> {
        let mut owners = Owners::of_event(observed);
        // A standalone call has an empty id, and no session.
        owners.session.take_if(|id| id.is_empty());
        let name = observed.event.name();
        let event = serde_json::to_value(observed)?;
        // Held throughout, so that a restart cannot fall between the event and its count.
        let present = self.present.lock();
        let sent = present
            .as_ref()
            .is_ok_and(|life| life.event(name, event, owners));
        match *observed.event {
            Event::Loaded => self.was_told_loaded.store(true, Ordering::Relaxed),
            _ if sent => {}
            Event::Missed { count, .. } => _ = self.missed.fetch_add(count, Ordering::Relaxed),
            _ => _ = self.missed.fetch_add(1, Ordering::Relaxed),
        }
        Ok(())
    }

    fn carry_on_with(&self, connection: &Arc<Connection>) {
        let mut present = self.present.lock();
        if self.was_told_loaded.load(Ordering::Relaxed) {
            let loaded = json!({ "type": "loaded", "run": null });
            connection.event("loaded", loaded, Owners::default());
        }
        connection
            .outbox
            .missed(self.missed.swap(0, Ordering::Relaxed));
        *present = Ok(connection.clone());
    }
}

impl Supervisor {
    /// Starts the process. The declaration's tools are in the link's peer.
    pub async fn start(recipe: Recipe) -> Result<(Self, Arc<Link>, Declaration), ProcessError> {
        let peer = Peer::new(recipe.name.clone());
        let (life, mut declared) = begin(&recipe, &peer).await?;
        peer.offer(take(&mut declared.tools));
        let channels = declared.channels.iter().map(|it| it.name.clone());
        *peer.guest.channels.lock() = channels.collect();
        let link = Arc::new(Link {
            peer,
            present: Mutex::new(Ok(life.connection.clone())),
            missed: AtomicU64::new(0),
            was_told_loaded: AtomicBool::new(false),
        });
        let (grace, told) = oneshot::channel();
        let keeper = Keeper {
            recipe,
            link: link.clone(),
            fixed: declared.fixed(),
            wait: FIRST_WAIT,
        };
        let task = tokio::spawn(keeper.keep(life, told));
        Ok((Self { grace, task }, link, declared))
    }

    /// Gives the process `grace` to finish and exit.
    pub async fn shut_down(self, grace: Duration) {
        _ = self.grace.send(grace);
        _ = self.task.await;
    }
}

async fn begin(recipe: &Recipe, peer: &Arc<Peer>) -> Result<(Life, Declaration), ProcessError> {
    let launch = &recipe.launch;
    let mut life = Life::begin(recipe.spawn()?, peer.clone(), launch.hang_timeout);
    let connection = life.connection.clone();
    let params = json!({ "protocol": PROTOCOL, "config": launch.own_config() });
    let limit = launch.start_timeout;
    let answer = match timeout(limit, connection.request("initialize", params, None)).await {
        Ok(answer) => answer,
        Err(_) => {
            let did = format!("gave no answer within {limit:?} (does it flush each line?)");
            connection.stop(did, Duration::ZERO);
            Err(life.ended().await.why)
        }
    };
    let failed = |why: String| recipe.failed(one_line(&why, 2000));
    let answer = answer.map_err(|why| failed(format!("`initialize` failed: {why}")))?;
    let declared = Declaration::parse(answer)
        .and_then(|declared| crate::web::check(&declared, &recipe.folder).map(|()| declared))
        .map_err(|why| failed(format!("its answer to `initialize` is wrong: {why}")))?;
    Ok((life, declared))
}

struct Keeper {
    recipe: Recipe,
    link: Arc<Link>,
    /// What the first life declared, and the agent was built with.
    fixed: BTreeSet<(String, String)>,
    wait: Duration,
}

impl Keeper {
    async fn keep(mut self, mut life: Life, mut told: oneshot::Receiver<Duration>) {
        loop {
            let born = Instant::now();
            let ending = tokio::select! {
                biased;
                grace = &mut told => match grace {
                    Ok(grace) => return life.shut_down(grace).await,
                    Err(_) => return,
                },
                ending = life.ended() => ending,
            };
            if ending.was_noticed {
                tracing::warn!(extension = self.recipe.name, "{}", ending.why)
            } else {
                self.link.peer.report("process", &ending.why, "restarted")
            }
            if born.elapsed() >= LAST_WAIT {
                self.wait = FIRST_WAIT;
            }
            life = tokio::select! {
                biased;
                _ = &mut told => return,
                life = self.restart() => life,
            };
        }
    }

    async fn restart(&mut self) -> Life {
        loop {
            sleep(self.wait).await;
            self.wait = LAST_WAIT.min(self.wait * 2);
            match self.try_restart().await {
                Ok(life) => return life,
                Err(why) => {
                    *self.link.present.lock() = Err(format!("not running: {why}"));
                    self.link.peer.report("restart", &why, "tried again later");
                }
            }
        }
    }

    async fn try_restart(&self) -> Result<Life, String> {
        let begun = begin(&self.recipe, &self.link.peer).await;
        let (life, declared) = begun.map_err(|error| match error {
            ProcessError::Start { message, .. } => message,
            other => other.to_string(),
        })?;
        // A hook that it no longer has would pass everything, and a new one would never be asked.
        if let Some((what, _)) = self.fixed.symmetric_difference(&declared.fixed()).next() {
            return Err(format!(
                "after a restart, its declaration differs in {what}: reload the extension"
            ));
        }
        self.link.peer.offer(declared.tools);
        self.link.carry_on_with(&life.connection);
        tracing::info!(extension = self.recipe.name, "the process was restarted");
        Ok(life)
    }
}
