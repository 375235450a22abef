//! The hooks that a run asks at a point: its agent's, and in a child the guards of those above.

use std::sync::Arc;

use super::{Chains, Link, Point, chain::run_chain};
use crate::{
    Decision, Run,
    agent::Parts,
    point::{Approval, ToolGate, ToolOutput},
};

pub(crate) enum Lineup<'a, P: Point> {
    Own(&'a [Link<P>]),
    Joined(Vec<&'a Link<P>>),
}

impl<'a, P: Point> Lineup<'a, P> {
    /// Outer agents come later, so that theirs is the last word.
    pub fn of(
        levels: &'a [Arc<Parts>],
        run: &Run,
        chain: impl Fn(&'a Chains) -> &'a [Link<P>],
    ) -> Self {
        let mut links = Vec::new();
        let mut trims = Vec::new();
        for level in levels {
            let is_own = Arc::ptr_eq(level, &run.agent().0);
            for link in chain(&level.all.chains) {
                let options = link.seat.options;
                let applies = is_own || (P::INHERITED && options.guards);
                if !applies || (P::INHERITED && has_twin_above(link, level, run)) {
                    continue;
                }
                // Truncation must not cut a secret in two before a redactor above has seen it.
                let trims_output = P::NAME == ToolOutput::NAME && options.always && !options.guards;
                if trims_output && !std::ptr::eq(&**level, run.agent().root()) {
                    trims.push(link)
                } else {
                    links.push(link)
                }
            }
        }
        links.append(&mut trims);
        Self::Joined(links)
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Own(links) => links.len(),
            Self::Joined(links) => links.len(),
        }
    }

    pub fn get(&self, at: usize) -> Option<&'a Link<P>> {
        match self {
            Self::Own(links) => links.get(at),
            Self::Joined(links) => links.get(at).copied(),
        }
    }

    pub fn starting_at(&self, at: usize) -> impl Iterator<Item = &'a Link<P>> {
        (at..self.len()).filter_map(|at| self.get(at))
    }
}

/// Whether an outer agent has the very same extension, whose hook then stands for this one.
fn has_twin_above<P: Point>(link: &Link<P>, level: &Arc<Parts>, run: &Run) -> bool {
    let name = link.seat.host.name();
    let Some(identity) = level
        .all
        .identities
        .get(name)
        .filter(|_| link.seat.options.guards)
    else {
        return false;
    };
    let outermost_first = run.agent().levels().iter().rev();
    let mut above = outermost_first.take_while(|other| !Arc::ptr_eq(other, level));
    above.any(|other| other.all.identities.get(name) == Some(identity))
}

impl Run {
    pub(crate) fn lineup<P: Point>(&self) -> Lineup<'_, P> {
        match self.agent().levels() {
            [own] => Lineup::Own(own.all.chains.links()),
            levels => Lineup::of(levels, self, Chains::links),
        }
    }

    pub(crate) async fn ask<P: Point>(&self, event: &mut P) -> P::Outcome {
        match self.lineup::<P>() {
            links if links.len() == 0 => P::Outcome::default(),
            // Boxed, so that a run's future does not carry room for every point's chain.
            links => Box::pin(run_chain(links, event, self)).await,
        }
    }

    /// A child's hooks may refuse a call that a gate above it asked about, but not allow it.
    pub(crate) async fn ask_approval(&self, event: &mut Approval) -> Option<Decision> {
        let levels = self.agent().levels();
        let has_asked = |level: &Arc<Parts>| {
            let mut gates = level.all.chains.links::<ToolGate>().iter();
            gates.any(|gate| event.asks.iter().any(|ask| ask.by == gate.seat.name))
        };
        let Some(at) = levels.iter().rposition(has_asked).filter(|at| *at > 0) else {
            return self.ask(event).await.decision;
        };
        let (below, above) = levels.split_at(at);
        let [below, above] = [below, above].map(|levels| Lineup::of(levels, self, Chains::links));
        let below = Box::pin(run_chain(below, event, self)).await;
        if let Some(denial) = below.decision.filter(|decision| !decision.approve) {
            return Some(denial);
        }
        let above = Box::pin(run_chain(above, event, self)).await;
        above
            .decision
            .filter(|decision| !(decision.approve && below.failed))
    }
}
