//! A run in progress: what the loop works on, and the handle that hooks and tools get.
//!
//! [`Run`]'s public methods are in `api` (reading and keeping), `callbacks` (having the core do
//! work), `asking`, `notices` and `records`. This file has those that the rest of the core uses.

mod api;
mod asking;
mod callbacks;
mod context;
mod end;
mod inbox;
mod lifecycle;
mod notices;
mod options;
mod outstanding;
mod records;
mod scratch;
mod steps;

use std::{
    fmt,
    sync::{Arc, atomic::Ordering},
};

pub(crate) use asking::Asker;
pub use callbacks::Generated;
pub(crate) use context::{Owner, RunContext};
pub(crate) use end::Exit;
pub use end::{Outcome, Reason, ReasonKind, RunEnd};
pub(crate) use inbox::Inbox;
pub(crate) use lifecycle::{end_without_resuming, run_to_end};
pub use notices::Notice;
pub use options::{RunInfo, RunOptions, User};
pub(crate) use outstanding::Outstanding;
pub(crate) use scratch::Scratch;
use serde_json::Value;
pub(crate) use steps::Steps;

use crate::{
    Agent, Error, Event, Host, Part,
    call::CallScope,
    child::Ancestors,
    hook::{Clock, Dispatch, HookFailed, Hooks, Point},
    journal::{Journal, Record, View},
    point::Deliver,
    rehearsal::RehearsalState,
};

/// A run, as one extension sees it: its options, history and state, and ways to call tools and the
/// model. What it allows depends on the extension's [`Trust`](crate::Trust).
///
/// `input` hooks, commands and [`Agent::standalone`] get one too, though they work outside any run:
/// it then has an id of its own, and no steps.
#[derive(Clone)]
pub struct Run {
    context: Arc<RunContext>,
    /// The extension that holds this handle.
    host: Host,
    /// Times the hook that holds it. It is paused while the core works for that hook.
    clock: Option<Arc<Clock>>,
    /// The call that the holder works on.
    pub(crate) call: Option<Arc<CallScope>>,
    /// How deeply the holder's work is nested in calls.
    pub(crate) depth: u32,
    /// Set where the holder may ask the user.
    asking: Option<Arc<asking::Asking>>,
}

impl Run {
    /// A handle to the same run and call, with that extension's name and trust.
    pub(crate) fn for_extension(&self, host: &Host) -> Self {
        Self {
            context: self.context.clone(),
            host: host.clone(),
            clock: None,
            call: self.call.clone(),
            depth: self.depth,
            asking: self.asking.clone(),
        }
    }

    /// Stops the time limit of the hook that has this handle, until the pause is dropped.
    pub(crate) fn pause_clock(&self) -> Option<impl Send + use<>> {
        self.clock.as_ref().map(Clock::pause)
    }

    pub(crate) fn with_clock(mut self, clock: Arc<Clock>) -> Self {
        self.clock = Some(clock);
        self
    }

    pub(crate) fn agent(&self) -> &Agent {
        &self.context.agent
    }

    pub(crate) fn journal(&self) -> &Arc<Journal> {
        &self.context.journal
    }

    pub(crate) fn owner(&self) -> &Owner {
        &self.context.owner
    }

    pub(crate) fn rehearsal(&self) -> Option<&RehearsalState> {
        self.context.rehearsal.as_deref()
    }

    pub(crate) fn preset(&self) -> &str {
        self.options().model.as_deref().unwrap_or_default()
    }

    /// Whether the answer may yet be changed or refused, so that no text is shown before the end.
    pub(crate) fn withholds_text(&self) -> bool {
        self.options().output_schema.is_some() || self.is_hooked::<Deliver>()
    }

    pub(crate) fn set_stopped_answer(&self, parts: Vec<Part>) {
        *self.context.stopped_answer.lock() = parts;
    }

    pub(crate) fn take_stopped_answer(&self) -> Vec<Part> {
        std::mem::take(&mut self.context.stopped_answer.lock())
    }

    /// An end of this run, with no answer, steps or usage.
    pub(crate) fn end(&self, outcome: Outcome, reason: Option<Reason>) -> RunEnd {
        let reason = self.masker().masked(reason);
        RunEnd::new(self.id(), self.session(), outcome, reason)
    }

    /// Runs the hooks of `P`, which leave their changes in `event`.
    pub(crate) async fn ask<P: Point>(&self, event: &mut P) -> P::Outcome {
        let mut dispatch = Dispatch::new(event);
        let hooks = Hooks::of::<P>(self);
        if !hooks.is_empty() {
            hooks.run(&mut dispatch, self).await;
        }
        dispatch.outcome
    }

    pub(crate) fn view<T>(&self, read: impl FnOnce(&View) -> T) -> T {
        read(&self.journal().lock().view)
    }

    /// Adds to the journal's view now, and to the store at the next flush.
    pub(crate) fn log(&self, record: Record) {
        if let Record::Usage(attempt) = &record {
            Ancestors::of(self).add_usage(attempt);
        }
        self.journal().lock().log(record);
    }

    pub(crate) fn log_final_value(&self, point: &str, call: Option<&str>, value: Value) {
        let point = point.to_owned();
        let call = call.map(str::to_owned);
        let record = Record::FinalValue { point, call, value };
        if self.is_replay() {
            self.log(record);
        } else {
            self.journal().lock().log_once(record);
        }
    }

    /// Stores what was logged, and then announces the events that waited for that.
    pub(crate) async fn flush(&self) -> Result<(), Error> {
        let logged = self.context.unstored_events.lock().len();
        self.journal().flush().await?;
        let stored: Vec<_> = {
            let mut events = self.context.unstored_events.lock();
            let count = logged.min(events.len());
            events.drain(..count).collect()
        };
        stored.into_iter().for_each(|event| self.announce(event));
        Ok(())
    }

    /// Sends `event` to observers, and to whoever started the run.
    pub(crate) fn announce(&self, event: Event) {
        if self.is_replay() {
            return;
        }
        let event = self.masker().masked(event);
        Ancestors::of(self).announce(&event);
        self.owner().send(event);
    }

    pub(crate) fn announce_once_stored(&self, event: Event) {
        self.context.unstored_events.lock().push(event);
    }

    /// Journals and announces an extension's failure.
    pub(crate) fn report(&self, mut failure: HookFailed) -> HookFailed {
        self.mask_noting("a failure's message", &mut failure);
        tracing::warn!("{failure}");
        self.log(Record::HookFailed(Box::new(failure.clone())));
        self.announce(Event::HookFailed(Box::new(failure.clone())));
        failure
    }

    /// Ends the run at the loop's next check, from however deep in a call.
    pub(crate) fn halt(&self, why: Error) {
        let mut halt = self.context.halt.lock();
        // A hook's `abort` outranks a failure, which `recover` may pass over.
        halt.take_if(|first| matches!((first, &why), (Error::Hook(_), Error::Stopped(_))));
        halt.get_or_insert(why);
    }

    pub(crate) fn check_halt(&self) -> Result<(), Error> {
        self.context.halt.lock().clone().map_or(Ok(()), Err)
    }

    /// How many calls with side effects have started.
    pub(crate) fn side_effects(&self) -> u64 {
        self.context.side_effects.load(Ordering::SeqCst)
    }

    pub(crate) fn count_side_effect(&self) {
        self.context.side_effects.fetch_add(1, Ordering::SeqCst);
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Run({} of {})", self.id(), self.session())
    }
}
