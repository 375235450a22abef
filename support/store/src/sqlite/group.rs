//! Commits the writes that wait at the same time in one transaction, which has one sync and writes
//! each page once. None is answered before that commit, and none fails for another's sake.

use std::{mem::take, time::Duration};

use tenon_core::store::StoreError;
use tokio::sync::oneshot;

use super::{
    SqliteStore,
    fault::Fault,
    worker::retry_while_busy,
    write::{Durability, Writer},
};

/// A write that has yet to be committed, whatever it gives.
pub(super) trait Waiting: Send {
    fn durability(&self) -> Durability;
    fn is_abandoned(&self) -> bool;
    /// Does the work within a group's transaction. After an error, that must be rolled back.
    fn attempt(&mut self, writer: &mut Writer) -> Result<(), Fault>;
    /// Answers with what came of the attempt.
    fn answer(self: Box<Self>);
    /// Does the work in a transaction of its own, and answers.
    fn commit_alone(self: Box<Self>, writer: &mut Writer);
}

struct Write<T, F> {
    durability: Durability,
    work: F,
    attempted: Option<Result<T, Fault>>,
    reply: oneshot::Sender<Result<T, Fault>>,
}

impl<T: Send, F: Fn(&mut Writer) -> Result<T, Fault> + Send> Waiting for Write<T, F> {
    fn durability(&self) -> Durability {
        self.durability
    }

    fn is_abandoned(&self) -> bool {
        self.reply.is_closed()
    }

    fn attempt(&mut self, writer: &mut Writer) -> Result<(), Fault> {
        self.attempted = Some(match (self.work)(writer) {
            // A refusal comes before any change.
            result @ (Ok(_) | Err(Fault::Refused(_))) => result,
            Err(fault) => return Err(fault),
        });
        Ok(())
    }

    fn answer(self: Box<Self>) {
        if let Some(result) = self.attempted {
            self.reply.send(result).ok();
        }
    }

    fn commit_alone(self: Box<Self>, writer: &mut Writer) {
        if !self.is_abandoned() {
            let commit = || writer.transact(self.durability, &self.work);
            let result = retry_while_busy(commit, || self.is_abandoned());
            self.reply.send(result).ok();
        }
    }
}

impl SqliteStore {
    /// Does `work` within a transaction, perhaps more than once. If the future is dropped, it is
    /// committed whole or not at all, and before any later write.
    pub(super) async fn write<T: Send + 'static>(
        &self,
        durability: Durability,
        work: impl Fn(&mut Writer) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (reply, replied) = oneshot::channel();
        let write = Box::new(Write {
            durability,
            work,
            attempted: None,
            reply,
        });
        let writer = &self.0.writer;
        writer.send(move |writer| writer.waiting.push(write));
        writer.wait_for(replied).await
    }
}

/// The writer's housekeeping.
pub(super) fn commit(writer: &mut Writer) -> Option<Duration> {
    let mut writes = take(&mut writer.waiting);
    writes.retain(|write| !write.is_abandoned());
    if writes.len() > 1 && commit_together(writer, &mut writes).is_ok() {
        writes.into_iter().for_each(Waiting::answer);
    } else {
        for write in writes {
            write.commit_alone(writer);
        }
    }
    None
}

fn commit_together(writer: &mut Writer, writes: &mut [Box<dyn Waiting>]) -> Result<(), Fault> {
    let durability = writes.iter().map(|write| write.durability()).max();
    writer.transact(durability.unwrap_or(Durability::Synced), |writer| {
        writes
            .iter_mut()
            .try_for_each(|write| write.attempt(writer))
    })
}
