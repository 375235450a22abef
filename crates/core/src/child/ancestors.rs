//! What a child run tells the runs above it.

use std::{iter::successors, sync::Arc};

use crate::{
    Error, Event, ReasonKind, Run, RunEnd,
    agent::AgentInner,
    journal::{Record, UsageRecord},
};

/// The `purpose` under which a parent's viewers see a child's model calls.
const PURPOSE: &str = "child";

/// The runs above a run. One that is no child has none.
#[derive(Clone, Copy)]
pub(crate) struct Ancestors<'a>(&'a Run);

impl<'a> Ancestors<'a> {
    pub fn of(run: &'a Run) -> Self {
        Self(run)
    }

    /// The parent first.
    pub fn iter(self) -> impl Iterator<Item = &'a Run> {
        let parent = |run: &'a Run| run.agent().lineage().map(|lineage| &lineage.parent);
        successors(parent(self.0), move |run| parent(run))
    }

    /// Sends `event` to the run's own observers. The agents above get a child's calls, costs and
    /// failures too. Its text, its questions and its end reach them as those of the call, so they
    /// are not sent twice.
    pub fn announce(self, event: &Event) {
        let run = self.0;
        let is_shared = matches!(
            event,
            Event::ToolCall { .. } | Event::ToolResult(_) | Event::HookFailed(_) | Event::Usage(_)
        );
        for level in run.agent().levels() {
            let is_above = |above: &Run| Arc::ptr_eq(&above.agent().0, level);
            if is_shared || !self.iter().any(is_above) {
                let observers = &level.app.shared().observers;
                observers.send(event, || Some(run.info()));
            }
        }
        for above in self.iter() {
            match event {
                Event::HookFailed(_) => above.owner().send(event.clone()),
                Event::Usage(record) => {
                    let mut record = record.clone();
                    record.purpose = PURPOSE.into();
                    above.owner().send(Event::Usage(record));
                }
                _ => {}
            }
        }
    }

    /// Adds an attempt of the child's to their totals.
    pub fn add_usage(self, attempt: &UsageRecord) {
        for above in self.iter().filter(|_| attempt.counts()) {
            let session = self.0.session().to_owned();
            let usage = attempt.usage;
            above.log(Record::ChildUsage { session, usage });
        }
    }

    /// A guard that ends a child's run ends every run that it guards.
    pub fn pass_on_abort(self, end: &RunEnd) {
        let reason = end.reason.as_ref();
        let reason = reason.filter(|reason| reason.kind == ReasonKind::Aborted);
        let (Some(reason), Some(parent)) = (reason, self.iter().next()) else {
            return;
        };
        let has_guard =
            |level: &Arc<AgentInner>| reason.by.iter().any(|by| level.guards.contains(by));
        if parent.agent().levels().iter().any(has_guard) {
            parent.halt(Error::Stopped(reason.clone()));
        }
    }
}
