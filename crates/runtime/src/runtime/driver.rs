//! The task that drives one session until it has no more work.

use std::{
    mem::{replace, take},
    sync::Arc,
    time::Duration,
};

use tenon_core::store::Next;
use tenon_kit::serving::{Job, RefusalKind};
use tokio::sync::oneshot;

use super::{Role, Runtime};
use crate::{Error, slots::Permit, stream::Feed};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// What others have handed to a session's task.
#[derive(Default)]
pub(super) struct Driver {
    /// Mail has come since the task last looked at the inbox.
    is_woken: bool,
    permits: Vec<Permit>,
    /// In a worker: what a dispatcher asked for last.
    job: Option<Job>,
    /// In a worker: the dispatchers that wait for the task's end.
    waiters: Vec<oneshot::Sender<Result<(), Error>>>,
}

impl Runtime {
    /// Makes sure that a task acts on the session's stored mail.
    pub(super) fn wake(self: &Arc<Self>, session: &str, permit: Option<Permit>) {
        self.wake_with(session, |driver| {
            driver.permits.retain(Permit::is_held);
            driver.permits.extend(permit);
        });
    }

    /// Does a dispatcher's job, and returns when the session has no more work. If this future is
    /// dropped the run goes on: only the lease says who may write.
    pub async fn carry(self: &Arc<Self>, job: &Job) -> Result<(), Error> {
        self.check_open()?;
        if self.store.session(&job.session).await?.is_none() {
            tracing::error!(session = job.session, "{}", Error::WrongStore);
            return Err(Error::WrongStore);
        }
        self.refreshed().await;
        let (waiter, ended) = oneshot::channel();
        self.wake_with(&job.session, |driver| {
            driver.job = Some(job.clone());
            driver.waiters.push(waiter);
        });
        let crashed = |_| Err(Error::Crashed("the worker's task has crashed".into()));
        ended.await.unwrap_or_else(crashed)
    }

    fn wake_with(self: &Arc<Self>, session: &str, add: impl FnOnce(&mut Driver)) {
        let mut drivers = self.drivers.lock();
        let is_new = !drivers.contains_key(session);
        let driver = drivers.entry(session.to_owned()).or_default();
        driver.is_woken = true;
        add(driver);
        drop(drivers);
        if is_new {
            self.running.send_modify(|count| *count += 1);
            tokio::spawn(self.clone().drive(self.feeds.open(session)));
        }
    }

    async fn drive(self: Arc<Self>, feed: Arc<Feed>) {
        let mut result = Ok(());
        let driver = loop {
            match self.retire_unless_woken(&feed.session) {
                Some(driver) => break driver,
                None => result = self.do_all_work(&feed).await,
            }
        };
        driver.permits.iter().for_each(Permit::release);
        for waiter in driver.waiters {
            _ = waiter.send(result.clone());
        }
        self.note_idle(&feed.session);
        self.running.send_modify(|count| *count -= 1);
    }

    /// One lock covers the check and the removal, so that no wake-up falls between them.
    fn retire_unless_woken(&self, session: &str) -> Option<Driver> {
        let mut drivers = self.drivers.lock();
        let driver = drivers.get_mut(session);
        if driver.is_some_and(|driver| take(&mut driver.is_woken)) {
            return None;
        }
        Some(drivers.remove(session).unwrap_or_default())
    }

    /// Tries again while another writer has the session, or the store or the workers are down.
    async fn do_all_work(&self, feed: &Feed) -> Result<(), Error> {
        let session = &feed.session;
        let mut last_start = None;
        let mut pause = FIRST_PAUSE;
        let mut is_down = false;
        loop {
            self.check_open()?;
            match self.do_next_work(feed, last_start.take()).await {
                Ok(None) => return Ok(()),
                Ok(position) => {
                    last_start = position;
                    pause = FIRST_PAUSE;
                    is_down = false;
                    continue;
                }
                Err(error) if error.is_contention() => {}
                Err(error) if error.kind() == RefusalKind::Unavailable => {
                    if !replace(&mut is_down, true) {
                        tracing::error!(session, "the run has to wait: {error}");
                    }
                    feed.fail(error);
                }
                Err(error) => {
                    tracing::error!(session, "the session cannot go on: {error}");
                    feed.fail(error.clone());
                    return Err(error);
                }
            }
            let pausing = tokio::time::sleep(pause);
            self.draining.run_until_cancelled(pausing).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Gives the journal position that the work started at, or `None` if there was none.
    async fn do_next_work(
        &self,
        feed: &Feed,
        last_start: Option<u64>,
    ) -> Result<Option<u64>, Error> {
        let session = &feed.session;
        let (work, position) = match self.store.next_work(session).await? {
            // Work that the last pass made no progress on would be tried for ever.
            Next::Work(work, position) if Some(position) != last_start => (work, position),
            Next::Stalled if !matches!(self.role, Role::Worker(_)) => {
                self.stalled.lock().insert(session.clone());
                return Ok(None);
            }
            _ => return Ok(None),
        };
        if let Role::Dispatcher(carrier) = &self.role {
            let job = self.new_job(session);
            let carried = self.abandoned.run_until_cancelled(carrier.carry(&job));
            carried.await.transpose()?;
        } else {
            let waiting = self.draining.run_until_cancelled(self.executing.acquire());
            let _room = waiting.await.ok_or(Error::Stopping)?;
            let job = self.latest_job(session);
            self.execute(feed, work, position, job).await?;
        }
        Ok(Some(position))
    }

    fn new_job(&self, session: &str) -> Job {
        let loaded = self.agents.current();
        Job::new(session, &loaded.agent, &loaded.folder)
    }

    fn latest_job(&self, session: &str) -> Option<Job> {
        self.drivers.lock().get(session)?.job.clone()
    }
}
