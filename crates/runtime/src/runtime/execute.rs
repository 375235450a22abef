//! Executes a run in this process, and publishes its events.

use futures_util::StreamExt;
use tenon_core::{
    Event as CoreEvent, ReasonKind, RunEnd,
    store::{StoreError, Work},
};
use tenon_kit::serving::{Job, is_served};

use super::{Role, Runtime};
use crate::{Error, stream::Feed};

/// Whether the run only lost its store or its lease, and so goes on later or elsewhere.
pub fn is_cut_off(end: &RunEnd) -> bool {
    let reason = end.reason.as_ref();
    reason.is_some_and(|reason| reason.kind == ReasonKind::Store)
}

impl Runtime {
    /// Runs the work that was found at `position` until it ends or waits.
    pub(super) async fn execute(
        &self,
        feed: &Feed,
        work: Work,
        position: u64,
        job: Option<Job>,
    ) -> Result<(), Error> {
        let id = &feed.session;
        if !self.agents.current().is_for(work.options()) {
            // Building another agent is costly, and in vain while another process has the session.
            drop(self.store.lease(id).await?);
        }
        let held = self.agents.agent_for(&work).await?;
        let agent = held.as_ref().as_ref();
        // Only a new run is checked: the core holds one that has begun to its own guards.
        if let (Some(job), Work::Begin(options)) = (job, work)
            && is_served(&options)
        {
            job.check(agent, &options)?;
        }
        let sink = match &self.role {
            Role::Worker(sink) => sink.as_ref(),
            _ => None,
        };
        let mut run = agent.session(id).resume_at(position);
        let mut flushes = feed.flush_requests();
        let mut holds_lease = false;
        loop {
            tokio::select! {
                biased;
                () = self.abandoned.cancelled() => {
                    // Without its lease the run cannot journal that it was cancelled, so the next
                    // start resumes it.
                    if holds_lease {
                        self.store.revoke(id).await?;
                    }
                    return Ok(());
                }
                event = run.next() => {
                    let Some(event) = event else { break };
                    match event {
                        CoreEvent::RunStart { .. } => holds_lease = true,
                        CoreEvent::RunEnd(_) => holds_lease = false,
                        _ => {}
                    }
                    feed.publish(event, sink);
                }
                // Last, so that it is answered only when no event is ready.
                Some(flushed) = flushes.recv() => { _ = flushed.send(()) }
            }
        }
        drop(flushes);
        match run.ended().await?.reason {
            Some(reason) if reason.is_fenced() => {
                let fenced = StoreError::Fenced(id.clone());
                tracing::warn!("{fenced}");
                Err(fenced.into())
            }
            Some(reason) if reason.kind == ReasonKind::Store => {
                Err(StoreError::Failed(reason.message).into())
            }
            // Any other failure is in the journal.
            _ => Ok(()),
        }
    }
}
