//! Takes messages, decisions and cancels for any number of sessions.

mod commands;
mod driver;
mod execute;
mod lifecycle;
mod recovery;
mod retry;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use driver::Driver;
pub use execute::is_cut_off;
use parking_lot::Mutex;
use tenon_core::{
    ApprovalRequest, CancellationToken, Decision, Error as CoreError, Pruned, RunOptions, Session,
    Store, Submitted, User, UserMessage,
    store::{StoreError, Work},
};
use tenon_kit::serving::{Carrier, mark_served};
use tokio::sync::{Semaphore, watch};

use crate::{
    AgentSource, Error, EventSink, Follower, Loaded, RemoteEvent, Turn,
    slots::Slots,
    stream::{Cause, Feeds},
};

/// How long a run may take to get hold of its session, or to let go of it after its end.
const HANDOVER: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(20);

/// Where a runtime's runs are executed.
#[non_exhaustive]
pub enum Role {
    /// In this process.
    Standalone,
    /// On the workers that this carrier reaches.
    Dispatcher(Box<dyn Carrier>),
    /// In this process, for dispatchers. Their clients get live events through the sink, if any.
    Worker(Option<EventSink>),
}

/// Runs many sessions at once. A run goes on whether or not anyone follows it.
pub struct Runtime {
    store: Arc<dyn Store>,
    agents: Arc<dyn AgentSource>,
    role: Role,
    feeds: Feeds,
    slots: Slots,
    /// Keeps within the capacity the runs that hold no slot too, such as those resumed at a start.
    executing: Semaphore,
    /// The sessions that a task is driving.
    drivers: Mutex<HashMap<String, Driver>>,
    /// How many such tasks have yet to end.
    running: watch::Sender<usize>,
    /// The sessions that have not had `session_end`, and since when each is idle.
    idle: Mutex<HashMap<String, Instant>>,
    /// The sessions whose messages are queued behind a run that waits for a person.
    stalled: Mutex<HashSet<String>>,
    /// The first stage of stopping: no more runs begin.
    draining: CancellationToken,
    /// The second: those that are left are given up, for the next start.
    abandoned: CancellationToken,
    /// The third: streams end.
    closed: CancellationToken,
}

impl Runtime {
    /// A runtime on the store of `agents`.
    pub fn new(agents: Arc<dyn AgentSource>, role: Role) -> Arc<Self> {
        Self::with_capacity(agents, role, usize::MAX)
    }

    /// The same, in a process that has files for only `runs` runs at once. Past that, messages are
    /// refused, and work that is stored already waits for its turn.
    pub fn with_capacity(agents: Arc<dyn AgentSource>, role: Role, runs: usize) -> Arc<Self> {
        Arc::new(Self {
            store: agents.current().agent.store().clone(),
            agents,
            role,
            feeds: Feeds::default(),
            slots: Slots::new(runs),
            executing: Semaphore::new(runs.min(Semaphore::MAX_PERMITS)),
            drivers: Mutex::default(),
            running: watch::Sender::new(0),
            idle: Mutex::default(),
            stalled: Mutex::default(),
            draining: CancellationToken::new(),
            abandoned: CancellationToken::new(),
            closed: CancellationToken::new(),
        })
    }

    /// The options of a run for `user`, whose message came by `channel`.
    pub fn options(&self, user: User, channel: &str) -> RunOptions {
        let mut options = RunOptions::default();
        options.user = user;
        options.channel = Some(channel.to_owned());
        options.folder = Some(self.agents.current().folder.clone());
        mark_served(&mut options);
        options
    }

    /// Stores `message` and sets its session going. It returns once the message is stored.
    pub async fn send(
        self: &Arc<Self>,
        id: &str,
        options: RunOptions,
        message: UserMessage,
    ) -> Result<Turn, Error> {
        detached(self.clone().submit(id.to_owned(), options, message)).await
    }

    async fn submit(
        self: Arc<Self>,
        id: String,
        mut options: RunOptions,
        mut message: UserMessage,
    ) -> Result<Turn, Error> {
        self.check_open()?;
        Session::check_id(&id)?;
        let loaded = self.refreshed().await;
        let permit = self.slots.take(&options.user, &id, &loaded.settings)?;
        // The turn finds its message in the journal by the key.
        let given = message.key.take().unwrap_or_else(Session::new_id);
        let key = key_of(&options, &given);
        mark_served(&mut options);
        let follower = self.follow(&id);
        let position = self.position(&id).await?;
        let session = loaded.agent.session(&id).options(options);
        let submitted = session.submit(message.key(&key)).await?;
        let is_repeat = submitted == Submitted::Duplicate;
        let follower = follower.after(if is_repeat { 0 } else { position });
        let mut turn = Turn::new(follower, Cause::Message { key, is_repeat }, permit.clone());
        match submitted {
            Submitted::TurnedAway(end) => turn.turn_away(*end),
            _ => self.wake(&id, Some(permit)),
        }
        Ok(turn)
    }

    /// Holds a slot for a message that is still being prepared, until the value is dropped.
    pub fn reserve(&self, user: &User, id: &str) -> Result<impl Send + use<>, Error> {
        self.check_open()?;
        self.slots.take(user, id, &self.agents.current().settings)
    }

    /// The call that waits under this id.
    pub async fn approval(&self, id: &str) -> Result<ApprovalRequest, Error> {
        let found = self.store.approval(id).await?;
        Ok(found.ok_or_else(|| CoreError::NoSuchApproval(tenon_text::one_line(id, 128)))?)
    }

    /// Stores the answer to `request` and sets its run or its command going again.
    pub async fn decide(
        self: &Arc<Self>,
        request: ApprovalRequest,
        decision: Decision,
    ) -> Result<Turn, Error> {
        let this = self.clone();
        if let Some(command) = request.command.clone() {
            return detached(this.answer_command(request, *command, decision)).await;
        }
        detached(async move {
            this.check_open()?;
            let id = request.session;
            let approval = request.id;
            let start = this.store.last_run(&id).await?;
            let start = start.ok_or_else(|| CoreError::NoSuchApproval(approval.clone()))?;
            let loaded = this.refreshed().await;
            let permit = this
                .slots
                .take(&start.options.user, &id, &loaded.settings)?;
            let held = this.agents.agent_for(&Work::Resume(start.into())).await?;
            let follower = this.follow(&id).after(this.position(&id).await?);
            let session = held.as_ref().as_ref().session(&id);
            session.decide(&approval, decision).await?;
            this.wake(&id, Some(permit.clone()));
            Ok(Turn::new(follower, Cause::Decision { approval }, permit))
        })
        .await
    }

    /// Cancels the session's run, in whatever process, and says whether there was one.
    pub async fn cancel(self: &Arc<Self>, id: &str) -> Result<bool, Error> {
        let this = self.clone();
        let session = self.agents.current().agent.session(id);
        detached(async move {
            let began = Instant::now();
            while !session.cancel().await? {
                // A driver may be just about to begin the run.
                if !this.is_running(session.id()) || began.elapsed() > HANDOVER {
                    return Ok(false);
                }
                tokio::time::sleep(RETRY).await;
            }
            // Another user's message may have waited behind the run.
            if session.has_messages().await? {
                this.wake(session.id(), None);
            }
            Ok(true)
        })
        .await
    }

    /// Deletes a session that has no run going, and ends its followers' streams.
    pub async fn delete(&self, id: &str) -> Result<(), Error> {
        let session = self.agents.current().agent.session(id);
        let began = Instant::now();
        while let Err(error) = session.delete().await {
            let is_busy = matches!(error, CoreError::Store(StoreError::Busy(_)));
            if !is_busy || began.elapsed() >= HANDOVER || !self.has_ended(id).await? {
                return Err(error.into());
            }
            tokio::time::sleep(RETRY).await;
        }
        self.end_streams_of_deleted(id);
        Ok(())
    }

    /// [Prunes](tenon_core::Agent::prune_sessions) the sessions that have not changed for `age`, and
    /// ends their followers' streams.
    pub async fn prune(&self, age: Duration) -> Result<Pruned, Error> {
        let pruned = self.agents.current().agent.prune_sessions(age).await?;
        for id in &pruned.deleted {
            self.end_streams_of_deleted(id);
        }
        Ok(pruned)
    }

    fn end_streams_of_deleted(&self, id: &str) {
        if let Some(feed) = self.feeds.find(id) {
            feed.fail(Error::Deleted);
        }
    }

    /// Follows a session from its first entry, wherever its runs are.
    pub fn follow(&self, id: &str) -> Follower {
        let withholds_text = self.agents.current().withholds_text;
        let feed = self.feeds.open(id);
        Follower::new(self.store.clone(), feed, withholds_text, self.closed())
    }

    /// Passes a live event of the worker `node` on to those who follow its session here.
    pub fn publish_remote(&self, node: &Arc<str>, event: RemoteEvent) {
        if let Some(feed) = self.feeds.find(&event.session) {
            feed.publish_remote(node, event);
        }
    }

    /// Some of `node`'s live events were lost, so followers take that text from the journal.
    pub fn note_gap(&self, node: &str) {
        self.feeds.note_gap(node);
    }

    /// Whether this runtime is driving the session.
    pub fn is_running(&self, id: &str) -> bool {
        self.drivers.lock().contains_key(id)
    }

    /// How many sessions it is driving.
    pub fn running(&self) -> usize {
        *self.running.borrow()
    }

    /// The most runs that it takes at once: `max_runs`, or its capacity if that is less.
    pub fn max_runs(&self) -> usize {
        let allowed = self.agents.current().settings.max_runs;
        allowed.min(self.slots.capacity)
    }

    /// Fails once it has begun to stop.
    pub fn check_open(&self) -> Result<(), Error> {
        if self.draining.is_cancelled() {
            return Err(Error::Stopping);
        }
        Ok(())
    }

    /// Cancelled once it has stopped, when connections should close.
    pub fn closed(&self) -> CancellationToken {
        self.closed.clone()
    }

    async fn refreshed(&self) -> Arc<Loaded> {
        self.agents.clone().refresh().await;
        self.agents.current()
    }

    async fn position(&self, id: &str) -> Result<u64, StoreError> {
        let session = self.store.session(id).await?;
        Ok(session.map_or(0, |session| session.position))
    }

    /// Whether the latest run's end is stored. Its writer still holds the lease for a moment.
    async fn has_ended(&self, id: &str) -> Result<bool, StoreError> {
        let session = self.store.session(id).await?;
        Ok(session.is_some_and(|session| session.digest.outcome.is_some()))
    }
}

/// One user's idempotency key must not hide another's.
fn key_of(options: &RunOptions, given: &str) -> String {
    format!("{}/{given}", options.user.id)
}

/// Does `work` on a task of its own. A request's future is dropped when its client leaves, and that
/// must not leave something stored that nobody acts on.
async fn detached<T: Send + 'static>(
    work: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    let joined = tokio::spawn(work).await;
    joined.unwrap_or_else(|error| Err(Error::Crashed(error.to_string())))
}
