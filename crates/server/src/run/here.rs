//! Does a session's work in this process.

use futures_util::StreamExt;
use tenon_agent::{
    Error, Event, ReasonKind, RunEnd,
    serving::{Job, Refusal, is_served},
    store::StoreError,
};

use super::{Runner, Work, driver::Setback, feed::Feed};

/// Whether the run only lost its store or its lease, and so goes on later or elsewhere.
pub(crate) fn is_cut_off(end: &RunEnd) -> bool {
    end.reason
        .as_ref()
        .is_some_and(|reason| reason.kind == ReasonKind::Store)
}

impl Runner {
    /// Has the run that was found at `position` go on until it ends or waits.
    pub(super) async fn work_here(
        &self,
        feed: &Feed,
        work: Work,
        position: u64,
        job: Option<&Job>,
    ) -> Result<(), Setback> {
        if !self.agents.is_own(&work) {
            // Building its agent is dear, and in vain while another process has the session.
            drop(self.store.lease(&feed.session).await?);
        }
        let counted = self.agents.for_work(&work).await?;
        // A run that has begun is held to its own guards.
        if let (Some(job), Work::Begin(options)) = (job, &work)
            && is_served(options)
        {
            job.check(&counted.agent, options)?;
        }
        drop(work);
        let mut run = counted.agent.session(&feed.session).resume_at(position);
        let relay = self.hub.relay.get().filter(|_| self.hub.is_workers);
        let mut barrier = feed.take_barrier();
        let mut holds_lease = false;
        loop {
            tokio::select! {
                biased;
                () = self.abandoned.cancelled() => {
                    // Fenced, the run cannot journal that it was cancelled, and so is resumed.
                    if holds_lease {
                        self.store.revoke(&feed.session).await?;
                    }
                    return Ok(());
                }
                event = run.next() => {
                    let Some(event) = event else { break };
                    if matches!(event, Event::RunStart { .. } | Event::RunEnd(_)) {
                        holds_lease = matches!(event, Event::RunStart { .. });
                    }
                    feed.publish(&event, relay);
                }
                Some(level) = barrier.recv() => { _ = level.send(()) }
            }
        }
        drop(barrier);
        match run.await {
            Err(Error::Failed(end)) if is_cut_off(&end) => {
                let why = end.reason.map(|reason| reason.message).unwrap_or_default();
                let fenced = StoreError::Fenced(feed.session.clone());
                if why.ends_with(&fenced.to_string()) {
                    tracing::warn!("{fenced}");
                    return Err(Setback::Busy);
                }
                Err(Refusal::from(StoreError::Failed(why)).into())
            }
            // Any other failure is in the journal.
            Ok(_) | Err(Error::Failed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}
