//! The hooks that a run asks at a point: its agent's, and in a child the guards of those above.

use std::{any::TypeId, sync::Arc};

use super::{Chain, Chains, Link, Point};
use crate::{Run, agent::AgentInner, point::ToolOutput};

/// Hooks, in the order that they run.
pub(crate) enum Hooks<'a> {
    /// One agent's chain as it stands, which takes no allocation.
    Own(&'a [Link]),
    Joined(Vec<&'a Link>),
}

impl<'a> Hooks<'a> {
    pub fn of<P: Point>(run: &'a Run) -> Self {
        Self::of_type(TypeId::of::<P>(), run)
    }

    fn of_type(point: TypeId, run: &'a Run) -> Self {
        match run.agent().levels() {
            [own] => Self::Own(own.all.chains.by_type(point).map_or(&[], Chain::links)),
            levels => Self::joined(levels, run, &|chains| chains.by_type(point)),
        }
    }

    /// Joins the chains that `find` gives. Outer agents come later, so that theirs is the last word.
    pub fn joined(
        levels: &'a [Arc<AgentInner>],
        run: &Run,
        find: &dyn Fn(&'a Chains) -> Option<&'a Chain>,
    ) -> Self {
        let mut links = Vec::new();
        let mut truncating = Vec::new();
        for level in levels {
            let Some(chain) = find(&level.all.chains) else {
                continue;
            };
            let is_own = Arc::ptr_eq(level, &run.agent().0);
            let is_root = std::ptr::eq(&**level, run.agent().root());
            let is_output = chain.point.name == ToolOutput::NAME;
            for link in chain.links() {
                let is_inherited = chain.point.inherited && link.options.guards;
                if !(is_own || is_inherited) || (is_inherited && has_twin_above(link, level, run)) {
                    continue;
                }
                // Truncation must not cut a secret in two before a redactor above has seen it.
                if is_output && !is_root && link.options.always && !link.options.guards {
                    truncating.push(link);
                } else {
                    links.push(link);
                }
            }
        }
        links.append(&mut truncating);
        Self::Joined(links)
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Own(links) => links.len(),
            Self::Joined(links) => links.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, index: usize) -> Option<&'a Link> {
        match self {
            Self::Own(links) => links.get(index),
            Self::Joined(links) => links.get(index).copied(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &'a Link> {
        (0..self.len()).filter_map(|index| self.get(index))
    }
}

/// Whether an outer agent has the very same extension, whose hook then stands for this one.
fn has_twin_above(link: &Link, level: &Arc<AgentInner>, run: &Run) -> bool {
    let name = link.host.name();
    let Some(identity) = level.all.identities.get(name) else {
        return false;
    };
    let outermost_first = run.agent().levels().iter().rev();
    let mut above = outermost_first.take_while(|other| !Arc::ptr_eq(other, level));
    above.any(|other| other.all.identities.get(name) == Some(identity))
}
