//! Stores messages and decisions, has their sessions carried on, and tells what comes of them.

mod driver;
mod feed;
mod follow;
mod frame;
mod here;
mod life;
mod slots;
mod sweep;
mod teller;
mod turn;
mod work;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use feed::Feeds;
pub(crate) use follow::Follower;
pub(crate) use frame::{Frame, Mark};
pub(crate) use here::is_cut_off;
use parking_lot::Mutex;
use slots::Slots;
use tenon_agent::{
    ApprovalRequest, CancellationToken, Decision, Error, RunOptions, Session, Store, Submitted,
    User, UserMessage,
    serving::{Carrier, Refusal, mark_served},
    store::{Filter, StoreError},
};
use tokio::sync::watch;
use turn::Cause;
pub(crate) use turn::Turn;
pub(crate) use work::Work;

use crate::{agents::Agents, live::Hub};

/// How long a run may take to get hold of its session, or to let go of it after its end.
const HANDOVER: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(20);

pub(crate) struct Runner {
    store: Arc<dyn Store>,
    agents: Arc<Agents>,
    hub: Arc<Hub>,
    /// Without one, the work is done in this process.
    carrier: Option<Box<dyn Carrier>>,
    pub feeds: Feeds,
    slots: Slots,
    /// How many sessions are being carried on.
    driven: watch::Sender<usize>,
    /// Since when each session that has not had `session_end` is idle.
    idle: Mutex<HashMap<String, Instant>>,
    /// Those whose messages wait behind a run that waits.
    stalled: Mutex<HashSet<String>>,
    /// No more runs begin.
    draining: CancellationToken,
    /// Those that are left are given up, for the next start.
    abandoned: CancellationToken,
    /// Streams and sockets end.
    pub closed: CancellationToken,
}

impl Runner {
    pub fn new(agents: Arc<Agents>, hub: Arc<Hub>, carrier: Option<Box<dyn Carrier>>) -> Arc<Self> {
        Arc::new(Self {
            store: agents.current().agent.store().clone(),
            agents,
            hub,
            carrier,
            feeds: Feeds::default(),
            slots: Slots::default(),
            driven: watch::Sender::new(0),
            idle: Mutex::default(),
            stalled: Mutex::default(),
            draining: CancellationToken::new(),
            abandoned: CancellationToken::new(),
            closed: CancellationToken::new(),
        })
    }

    /// Returns once the message is on disk.
    pub async fn send(
        self: &Arc<Self>,
        id: &str,
        options: RunOptions,
        message: UserMessage,
    ) -> Result<Turn, Refusal> {
        to_the_end(self.clone().submit(id.to_owned(), options, message)).await
    }

    async fn submit(
        self: Arc<Self>,
        id: String,
        mut options: RunOptions,
        mut message: UserMessage,
    ) -> Result<Turn, Refusal> {
        self.check_open()?;
        Session::check_id(&id)?;
        let current = self.agents.fresh().await;
        let ticket = self.slots.take(&options.user, &id, &current.settings)?;
        // The key is how its turn finds the message in the journal. One user's must not hide another's.
        let given = message.key.take().unwrap_or_else(Session::new_id);
        let key = format!("{}/{given}", options.user.id);
        mark_served(&mut options);
        let mut follower = self.follow(&id);
        let position = self.position(&id).await?;
        let session = current.agent.session(&id).options(options);
        let submitted = session.submit(message.key(&key)).await?;
        let is_repeat = submitted == Submitted::Duplicate;
        follower.after = if is_repeat { 0 } else { position };
        let mut turn = Turn::new(follower, Cause::Message { key, is_repeat }, ticket.clone());
        match submitted {
            Submitted::TurnedAway(end) => turn.turn_away(*end),
            _ => self.carry_on(&id, Some(ticket)),
        }
        Ok(turn)
    }

    /// Holds a slot for a message that is still being prepared, until the value is dropped.
    pub fn reserve(&self, user: &User, id: &str) -> Result<impl Send + use<>, Refusal> {
        self.check_open()?;
        self.slots.take(user, id, &self.agents.current().settings)
    }

    /// The call that waits under this id.
    pub async fn approval(&self, id: &str) -> Result<ApprovalRequest, Refusal> {
        let waiting = self.store.approvals(&Filter::default()).await?;
        let found = waiting.into_iter().find(|request| request.id == id);
        Ok(found.ok_or_else(|| Error::NoSuchApproval(tenon_text::one_line(id, 128)))?)
    }

    pub async fn decide(
        self: &Arc<Self>,
        request: ApprovalRequest,
        decision: Decision,
    ) -> Result<Turn, Refusal> {
        let this = self.clone();
        let deciding = async move {
            this.check_open()?;
            let id = request.session;
            let approval = request.id;
            let start = this.store.last_run(&id).await?;
            let start = start.ok_or_else(|| Error::NoSuchApproval(approval.clone()))?;
            let settings = this.agents.fresh().await.settings.clone();
            let ticket = this.slots.take(&start.options.user, &id, &settings)?;
            let counted = this.agents.for_work(&Work::Resume(Box::new(start))).await?;
            let mut follower = this.follow(&id);
            follower.after = this.position(&id).await?;
            counted
                .agent
                .session(&id)
                .decide(&approval, decision)
                .await?;
            this.carry_on(&id, Some(ticket.clone()));
            Ok(Turn::new(follower, Cause::Decision { approval }, ticket))
        };
        to_the_end(deciding).await
    }

    pub async fn cancel(self: &Arc<Self>, id: &str) -> Result<bool, Refusal> {
        let this = self.clone();
        let feed = self.feeds.open(id);
        let cancelling = async move {
            let session = this.agents.current().agent.session(&feed.session);
            let began = Instant::now();
            loop {
                if session.cancel().await? {
                    // Another user's message may have waited behind it.
                    if session.has_messages().await? {
                        this.carry_on(&feed.session, None);
                    }
                    return Ok(true);
                }
                if !feed.is_driven() || began.elapsed() > HANDOVER {
                    return Ok(false);
                }
                tokio::time::sleep(RETRY).await;
            }
        };
        to_the_end(cancelling).await
    }

    pub async fn delete(&self, id: &str) -> Result<(), Refusal> {
        let session = self.agents.current().agent.session(id);
        let began = Instant::now();
        while let Err(error) = session.delete().await {
            let is_ending = matches!(error, Error::Store(StoreError::Busy(_)))
                && began.elapsed() < HANDOVER
                && self
                    .store
                    .session(id)
                    .await?
                    .is_some_and(|s| s.digest.outcome.is_some());
            if !is_ending {
                return Err(error.into());
            }
            tokio::time::sleep(RETRY).await;
        }
        if let Some(feed) = self.feeds.find(id) {
            feed.fail(Refusal::new(404, "the session was deleted"));
        }
        Ok(())
    }

    pub fn follow(&self, id: &str) -> Follower {
        let withholds_text = self.agents.current().withholds_text;
        let store = self.store.clone();
        let closed = self.closed.clone();
        Follower::new(store, self.feeds.open(id), withholds_text, closed)
    }

    pub fn is_running(&self, id: &str) -> bool {
        self.feeds.find(id).is_some_and(|feed| feed.is_driven())
    }

    pub fn running(&self) -> usize {
        *self.driven.borrow()
    }

    async fn position(&self, id: &str) -> Result<u64, StoreError> {
        Ok(self
            .store
            .session(id)
            .await?
            .map_or(0, |session| session.position))
    }

    pub fn check_open(&self) -> Result<(), Refusal> {
        if self.draining.is_cancelled() {
            Err(Refusal::new(503, "the server is stopping"))
        } else {
            Ok(())
        }
    }
}

/// A request's future is dropped with its client, which must not part storing from carrying on.
async fn to_the_end<T: Send + 'static>(
    work: impl Future<Output = Result<T, Refusal>> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::spawn(work)
        .await
        .unwrap_or_else(|error| Err(Refusal::new(500, error)))
}
