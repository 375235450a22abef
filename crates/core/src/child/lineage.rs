//! What a child run takes from the runs above it, and what it tells them.

use std::{iter::successors, sync::Arc};

use super::{Child, Parent};
use crate::{
    Agent, Error, Event, ReasonKind, Run, RunEnd, agent::Parts, journal::Record,
    model::ModelOptions, tool::Selection,
};

/// The `purpose` under which a parent's viewers hear of a child's model calls.
const PURPOSE: &str = "child";

pub(crate) struct Lineage {
    pub parent: Run,
    pub link: Parent,
    /// The agents whose hooks apply, innermost first. One that recurs stands at its outermost place.
    pub levels: Vec<Arc<Parts>>,
    child: Child,
    /// False below a call that cannot be suspended.
    can_wait: bool,
}

impl Lineage {
    /// The agent that `child` names, as it works for `call` of `parent`.
    pub(super) fn agent(parent: Run, call: &str, child: &Child) -> Agent {
        let above = parent.agent();
        let parts = child.agent.as_ref().unwrap_or(above).0.clone();
        let mut levels = above.levels().to_vec();
        if !levels.iter().any(|level| Arc::ptr_eq(level, &parts)) {
            levels.insert(0, parts.clone());
        }
        let mut child = child.clone();
        if let (None, Some(above)) = (&child.agent, above.lineage()) {
            child.selection = child.selection.or_else(|| above.child.selection.clone());
        }
        let is_the_models = parent.view(|view| view.calls.iter().any(|open| open.call.id == call));
        let lineage = Self {
            link: Parent {
                session: parent.session().to_owned(),
                run: parent.id().to_owned(),
                call: call.to_owned(),
                generation: parent.parent().map_or(1, |above| above.generation + 1),
            },
            can_wait: is_the_models && parent.can_wait(),
            parent,
            levels,
            child,
        };
        Agent(parts, Some(Arc::new(lineage)))
    }

    pub fn name(&self) -> &str {
        &self.child.name
    }
}

impl Agent {
    pub(crate) fn lineage(&self) -> Option<&Lineage> {
        self.1.as_deref()
    }

    pub(crate) fn levels(&self) -> &[Arc<Parts>] {
        let own = std::slice::from_ref(&self.0);
        self.lineage().map_or(own, |lineage| &lineage.levels)
    }

    /// The agent of the run that is nobody's child.
    pub(crate) fn root(&self) -> &Parts {
        self.levels().last().unwrap_or(&self.0)
    }

    pub(crate) fn shows_progress(&self) -> bool {
        self.levels().iter().all(|level| level.shows_progress)
    }

    pub(crate) fn prompt(&self) -> (String, ModelOptions) {
        let child = self.lineage().map(|lineage| &lineage.child);
        let options = child.and_then(|child| child.model_options.clone());
        match child.and_then(|child| child.instructions.clone()) {
            Some(instructions) => (instructions, options.unwrap_or_default()),
            None => (
                self.0.instructions.clone(),
                options.unwrap_or_else(|| self.0.model_options.clone()),
            ),
        }
    }

    pub(crate) fn selection(&self) -> Option<&Selection> {
        let child = self.lineage().and_then(|l| l.child.selection.as_deref());
        child.or(self.0.all.selection.as_ref())
    }
}

impl Run {
    /// Its parent first.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = &Self> {
        fn above(run: &Run) -> Option<&Run> {
            run.agent().lineage().map(|lineage| &lineage.parent)
        }
        successors(above(self), |run| above(run))
    }

    pub(crate) fn can_wait(&self) -> bool {
        self.agent()
            .lineage()
            .is_none_or(|lineage| lineage.can_wait)
    }

    /// The agents above hear of a child's calls, costs and failures. Its text, its questions and
    /// its end reach them as those of the call, so they are not told twice.
    pub(crate) fn tell_observers(&self, event: &Event) {
        let is_shared = matches!(
            event,
            Event::ToolCall { .. } | Event::ToolResult(_) | Event::HookFailed(_) | Event::Usage(_)
        );
        for level in self.agent().levels() {
            let is_above = |run: &Self| Arc::ptr_eq(&run.agent().0, level);
            if is_shared || !self.ancestors().any(is_above) {
                level
                    .app
                    .shared()
                    .observers
                    .send(event, || Some(self.info()));
            }
        }
        for run in self.ancestors() {
            match event {
                Event::HookFailed(_) => run.tell_owner(event.clone()),
                Event::Usage(record) => {
                    let mut record = record.clone();
                    record.purpose = PURPOSE.into();
                    run.tell_owner(Event::Usage(record));
                }
                _ => {}
            }
        }
    }

    /// Adds a child's attempt to the totals of the runs above it.
    pub(crate) fn pass_usage_up(&self, record: &Record) {
        let Record::Usage(attempt) = record else {
            return;
        };
        for run in self.ancestors().filter(|_| attempt.counts()) {
            let session = self.session().to_owned();
            let usage = attempt.usage;
            run.log(Record::ChildUsage { session, usage });
        }
    }

    /// A guard that ends a child's run ends every run that it guards.
    pub(crate) fn pass_abort_up(&self, end: &RunEnd) {
        let reason = end
            .reason
            .as_ref()
            .filter(|reason| reason.kind == ReasonKind::Aborted);
        let (Some(reason), Some(parent)) = (reason, self.ancestors().next()) else {
            return;
        };
        let has_it = |level: &Arc<Parts>| reason.by.iter().any(|by| level.guards.contains(by));
        if parent.agent().levels().iter().any(has_it) {
            parent.halt(Error::Stopped(reason.clone()));
        }
    }
}
