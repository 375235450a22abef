//! Where a run stands among its steps.

use std::sync::atomic::Ordering;

use super::{Reason, ReasonKind, Run};
use crate::{Error, Event, Message, model::Cut, point::StepEnd};

impl Run {
    /// The step whose calls are settled, if `step_end` has not seen it.
    pub(crate) fn unended_step(&self) -> Option<StepEnd> {
        self.view(|view| {
            let (message, _) = view.run.last_answer.as_ref()?;
            view.run.step_is_unended.then(|| StepEnd {
                step: view.run.steps,
                is_final: message.calls().next().is_none(),
            })
        })
    }

    pub(crate) fn final_answer(&self) -> Option<(Message, Option<Cut>)> {
        self.view(|view| view.run.last_answer.clone().filter(|_| view.run.finished))
    }

    pub(crate) fn begin_step(&self) -> Result<(), Error> {
        let most = self.options().max_steps.unwrap_or(self.limits().max_steps);
        let step = self.view(|view| view.run.steps) + 1;
        if step > most {
            let why = format!("the run reached its limit of {most} steps (max_steps)");
            return Err(Error::Stopped(Reason::new(
                ReasonKind::StepLimit,
                why,
                None,
            )));
        }
        self.admit_messages();
        self.set_asking_model(true);
        self.announce(Event::StepStart { step });
        Ok(())
    }

    /// A step is counted once it is journaled; until then this tells hooks which one it is.
    pub(crate) fn set_asking_model(&self, asking: bool) {
        self.live.asking_model.store(asking, Ordering::Relaxed);
    }
}
