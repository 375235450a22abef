//! What a child run takes from the runs above it.

use std::sync::Arc;

use super::{Child, Parent};
use crate::{Agent, Run, agent::AgentInner, model::ModelOptions, tool::Selection};

pub(crate) struct Lineage {
    pub parent: Run,
    pub link: Parent,
    /// The agents whose hooks apply, innermost first. One that appears twice is listed at its outer place.
    pub levels: Vec<Arc<AgentInner>>,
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
        child.is_unattended |= above.is_unattended();
        let is_model_call = parent.view(|view| view.calls.iter().any(|open| open.call.id == call));
        let lineage = Self {
            link: Parent {
                session: parent.session().to_owned(),
                run: parent.id().to_owned(),
                call: call.to_owned(),
                generation: parent.parent().map_or(1, |above| above.generation + 1),
            },
            can_wait: is_model_call && above.can_wait() && !child.is_unattended,
            parent,
            levels,
            child,
        };
        Agent(parts, Some(Arc::new(lineage)))
    }

    pub(super) fn child(&self) -> &Child {
        &self.child
    }

    pub fn name(&self) -> &str {
        &self.child.name
    }
}

impl Agent {
    pub(crate) fn lineage(&self) -> Option<&Lineage> {
        self.1.as_deref()
    }

    pub(crate) fn levels(&self) -> &[Arc<AgentInner>] {
        let own = std::slice::from_ref(&self.0);
        self.lineage().map_or(own, |lineage| &lineage.levels)
    }

    /// The agent of the run that is nobody's child.
    pub(crate) fn root(&self) -> &AgentInner {
        self.levels().last().unwrap_or(&self.0)
    }

    /// Whether its runs can stop to wait for a person.
    pub(crate) fn can_wait(&self) -> bool {
        self.lineage().is_none_or(|lineage| lineage.can_wait)
    }

    /// Whether nobody may be asked on behalf of its runs.
    pub(crate) fn is_unattended(&self) -> bool {
        self.lineage().is_some_and(|it| it.child.is_unattended)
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
