//! The task that carries one session on until it has no more work.

use std::{sync::Arc, time::Duration};

use futures_util::StreamExt;
use tenon_agent::{Error, Event, serving::Refusal, store::StoreError};

use super::{Runner, feed::Feed, slots::Ticket, work::Next};

const BUSY_RETRY: Duration = Duration::from_millis(100);
const STORE_RETRY: Duration = Duration::from_secs(1);

impl Runner {
    /// Sees to it that the session's stored mail is acted on.
    pub(super) fn carry_on(self: &Arc<Self>, session: &str, ticket: Option<Ticket>) {
        let feed = self.feeds.open(session);
        let mut driver = feed.driver.lock();
        let is_new = driver.is_none();
        let driving = driver.get_or_insert_default();
        driving.has_news = true;
        driving.tickets.retain(Ticket::is_held);
        driving.tickets.extend(ticket);
        if is_new {
            self.driven.send_modify(|count| *count += 1);
            tokio::spawn(self.clone().drive(feed.clone()));
        }
    }

    async fn drive(self: Arc<Self>, feed: Arc<Feed>) {
        let tickets = loop {
            {
                let mut driver = feed.driver.lock();
                if let Some(done) = driver.take_if(|driving| !std::mem::take(&mut driving.has_news))
                {
                    break done.tickets;
                }
            }
            self.work_off(&feed).await;
        };
        tickets.iter().for_each(Ticket::give_back);
        self.note_idle(&feed.session);
        self.driven.send_modify(|count| *count -= 1);
    }

    async fn work_off(&self, feed: &Feed) {
        let (session, mut reached, mut is_store_down) = (&feed.session, None, false);
        while !self.draining.is_cancelled() {
            let pause = match self.carry_once(feed, reached.take()).await {
                Ok(None) => return,
                Ok(position) => {
                    (reached, is_store_down) = (position, false);
                    continue;
                }
                Err(Error::Store(StoreError::Busy(_))) => BUSY_RETRY,
                Err(Error::Store(error)) => {
                    if !std::mem::replace(&mut is_store_down, true) {
                        tracing::error!(
                            session,
                            "the store failed, so the run waits for it: {error}"
                        );
                    }
                    feed.fail(error.into());
                    STORE_RETRY
                }
                Err(error) => {
                    tracing::error!(session, "the session cannot go on: {error}");
                    return feed.fail(Refusal::from(error));
                }
            };
            self.draining
                .run_until_cancelled(tokio::time::sleep(pause))
                .await;
        }
    }

    /// Gives the position that it began at, or none if there was nothing to do.
    async fn carry_once(&self, feed: &Feed, reached: Option<u64>) -> Result<Option<u64>, Error> {
        let mut starting = Some(feed.starting.lock().await);
        let found = Next::find(&self.store, &feed.session).await?;
        let (work, position) = match found {
            // Work that the last pass made no progress on would be tried for ever.
            Next::Work(work, position) if Some(position) != reached => (work, position),
            Next::Stalled => {
                self.stalled.lock().insert(feed.session.clone());
                return Ok(None);
            }
            _ => return Ok(None),
        };
        if !self.agents.is_own(&work) {
            // Building its agent is dear, and in vain while another process has the session.
            drop(self.store.lease(&feed.session).await?);
            if self.position(&feed.session).await? != position {
                return Ok(Some(position));
            }
        }
        let agent = self.agents.for_work(&work).await?;
        drop(work);
        // Once another writer has let go, what was found here may no longer be there.
        let session = agent.session(&feed.session).patience(Duration::ZERO);
        let mut events = self.carrier.carry(session);
        let (mut barrier, mut holds_lease) = (feed.take_barrier(), false);
        let patience = tokio::time::sleep(STORE_RETRY);
        tokio::pin!(patience);
        loop {
            tokio::select! {
                biased;
                () = self.abandoned.cancelled() => {
                    // Fenced, the run cannot journal that it was cancelled, and so is resumed.
                    if holds_lease {
                        self.store.revoke(&feed.session).await?;
                    }
                    return Ok(None);
                }
                event = events.next() => {
                    let Some(event) = event.transpose()? else { return Ok(Some(position)) };
                    if matches!(event, Event::RunStart { .. } | Event::RunEnd(_)) {
                        holds_lease = matches!(event, Event::RunStart { .. });
                        drop(starting.take());
                    }
                    feed.publish(&event);
                }
                Some(level) = barrier.recv() => { _ = level.send(()) }
                // A carrier that gives no events must not keep cancels out.
                () = &mut patience, if starting.is_some() => drop(starting.take()),
            }
        }
    }
}
