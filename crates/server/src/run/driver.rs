//! The task that carries one session on until it has no more work.

use std::{
    mem::{replace, take},
    sync::Arc,
    time::Duration,
};

use tenon_agent::{
    Error,
    serving::{Job, Refusal},
    store::StoreError,
};
use tokio::sync::oneshot;

use super::{
    Runner,
    feed::{Driving, Feed},
    slots::Ticket,
    work::Next,
};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub(super) enum Setback {
    /// Another writer has the session, or had it just now.
    Busy,
    Refused(Refusal),
}

impl From<Refusal> for Setback {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        match error {
            Error::Store(StoreError::Busy(_) | StoreError::Fenced(_)) => Self::Busy,
            error => Self::Refused(error.into()),
        }
    }
}

impl From<StoreError> for Setback {
    fn from(error: StoreError) -> Self {
        Error::from(error).into()
    }
}

impl Runner {
    /// Sees to it that the session's stored mail is acted on.
    pub(super) fn carry_on(self: &Arc<Self>, session: &str, ticket: Option<Ticket>) {
        self.drive_with(session, |driving| {
            driving.tickets.retain(Ticket::is_held);
            driving.tickets.extend(ticket);
        });
    }

    /// The same for a server, until the session has no more work. If this future is dropped the
    /// run goes on: only the lease says who may write.
    pub async fn carry_for(self: &Arc<Self>, job: &Job) -> Result<(), Refusal> {
        self.check_open()?;
        if self.store.session(&job.session).await?.is_none() {
            let why = "the worker's store has no such session: give it the server's `store`";
            tracing::error!(session = job.session, "{why}");
            return Err(Refusal::new(409, why));
        }
        self.agents.fresh().await;
        let (tell, ended) = oneshot::channel();
        self.drive_with(&job.session, |driving| {
            driving.job = Some(job.clone());
            driving.waiting.push(tell);
        });
        ended
            .await
            .unwrap_or_else(|_| Err(Refusal::new(500, "the worker's task has crashed")))
    }

    fn drive_with(self: &Arc<Self>, session: &str, add: impl FnOnce(&mut Driving)) {
        let feed = self.feeds.open(session);
        let mut driver = feed.driver.lock();
        let is_new = driver.is_none();
        let driving = driver.get_or_insert_default();
        driving.has_news = true;
        add(driving);
        if is_new {
            self.driven.send_modify(|count| *count += 1);
            tokio::spawn(self.clone().drive(feed.clone()));
        }
    }

    async fn drive(self: Arc<Self>, feed: Arc<Feed>) {
        let mut result = Ok(());
        let done = loop {
            let done = feed
                .driver
                .lock()
                .take_if(|driving| !take(&mut driving.has_news));
            match done {
                Some(done) => break done,
                None => result = self.work_off(&feed).await,
            }
        };
        done.tickets.iter().for_each(Ticket::give_back);
        done.waiting
            .into_iter()
            .for_each(|waiting| _ = waiting.send(result.clone()));
        self.note_idle(&feed.session);
        self.driven.send_modify(|count| *count -= 1);
    }

    async fn work_off(&self, feed: &Feed) -> Result<(), Refusal> {
        let session = &feed.session;
        let mut reached = None;
        let mut pause = FIRST_PAUSE;
        let mut is_down = false;
        loop {
            self.check_open()?;
            match self.carry_once(feed, reached.take()).await {
                Ok(None) => return Ok(()),
                Ok(position) => {
                    reached = position;
                    pause = FIRST_PAUSE;
                    is_down = false;
                    continue;
                }
                Err(Setback::Busy) => {}
                Err(Setback::Refused(why)) if why.status == 503 => {
                    if !replace(&mut is_down, true) {
                        tracing::error!(session, "the run has to wait: {why}");
                    }
                    feed.fail(why);
                }
                Err(Setback::Refused(why)) => {
                    tracing::error!(session, "the session cannot go on: {why}");
                    feed.fail(why.clone());
                    return Err(why);
                }
            }
            self.draining
                .run_until_cancelled(tokio::time::sleep(pause))
                .await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Gives the position that it began at, or none if there was nothing to do.
    async fn carry_once(&self, feed: &Feed, reached: Option<u64>) -> Result<Option<u64>, Setback> {
        let (work, position) = match Next::find(&self.store, &feed.session).await? {
            // Work that the last pass made no progress on would be tried for ever.
            Next::Work(work, position) if Some(position) != reached => (work, position),
            Next::Stalled if !self.hub.is_workers => {
                self.stalled.lock().insert(feed.session.clone());
                return Ok(None);
            }
            _ => return Ok(None),
        };
        if let Some(carrier) = &self.carrier {
            let job = self.agents.job(&feed.session);
            let carried = self
                .abandoned
                .run_until_cancelled(carrier.carry(&job))
                .await;
            carried.transpose()?;
        } else {
            let job = feed
                .driver
                .lock()
                .as_ref()
                .and_then(|driving| driving.job.clone());
            self.work_here(feed, work, position, job.as_ref()).await?;
        }
        Ok(Some(position))
    }
}
