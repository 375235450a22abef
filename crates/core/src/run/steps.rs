//! Where a run stands among its steps.

use std::sync::atomic::Ordering;

use super::{Inbox, Reason, ReasonKind, Run};
use crate::{Error, Event, Message, model::Cut, point::StepEnd};

pub(crate) struct Steps<'a>(pub &'a Run);

impl Steps<'_> {
    /// The step whose calls are settled, if `step_end` has not seen it.
    pub fn unended(&self) -> Option<StepEnd> {
        self.0.view(|view| {
            let (message, _) = view.run.last_answer.as_ref()?;
            view.run.step_is_unended.then(|| StepEnd {
                step: view.run.steps,
                is_final: message.calls().next().is_none(),
            })
        })
    }

    pub fn final_answer(&self) -> Option<(Message, Option<Cut>)> {
        let run = self.0;
        run.view(|view| view.run.last_answer.clone().filter(|_| view.run.finished))
    }

    /// Begins the next step, with the messages that have come since the last.
    pub async fn begin(&self) -> Result<(), Error> {
        let run = self.0;
        let limit = run.options().max_steps.unwrap_or(run.limits().max_steps);
        let step = run.view(|view| view.run.steps) + 1;
        if step > limit {
            let why = format!("the run reached its limit of {limit} steps (max_steps)");
            let reason = Reason::new(ReasonKind::StepLimit, why, None);
            return Err(Error::Stopped(reason));
        }
        if Inbox(run).has_messages() {
            Inbox(run).admit_messages();
            // Followers read messages from the journal, and must have them before their answer.
            run.flush().await?;
        }
        self.set_asking_model(true);
        run.announce(Event::StepStart { step });
        Ok(())
    }

    /// A step is counted once it is journaled; until then this tells hooks which one it is.
    pub fn set_asking_model(&self, is_asking: bool) {
        let flag = &self.0.context.is_asking_model;
        flag.store(is_asking, Ordering::Relaxed);
    }

    pub fn is_asking_model(&self) -> bool {
        self.0.context.is_asking_model.load(Ordering::Relaxed)
    }
}
