//! A run in progress: what the loop works on, and what hooks and tools are lent.

mod api;
mod callbacks;
mod carry;
mod charge;
mod end;
mod mail;
mod options;
mod rehearsal;
mod scratch;
mod stage;
mod steps;
mod trial;

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

pub use callbacks::Generated;
pub(crate) use carry::{carry, end_unattended};
pub(crate) use end::Exit;
pub use end::{Outcome, Reason, ReasonKind, RunEnd};
pub use options::{RunInfo, RunOptions, User};
use parking_lot::Mutex;
pub use rehearsal::{Described, Rehearsal, Rehearsed, RehearsedCall};
pub(crate) use scratch::Scratch;
use serde_json::Value;
pub use stage::Memory;
use tokio::sync::mpsc::UnboundedSender;
pub use trial::{Heard, StandIns};

use crate::{
    Agent, CancellationToken, Error, Event, Host,
    call::CallScope,
    clock::{fingerprint, new_id},
    hook::{Chains, Clock, HookFailed},
    journal::{Journal, Record, View},
};

/// A run, as one extension sees it: its options, history and state, and ways to call tools and the
/// model. What it allows depends on the extension's [`Trust`](crate::Trust).
#[derive(Clone)]
pub struct Run {
    live: Arc<Live>,
    host: Host,
    /// That of the hook which it was lent to.
    clock: Option<Arc<Clock>>,
    pub(crate) call: Option<Arc<CallScope>>,
    pub(crate) depth: u32,
}

struct Live {
    agent: Agent,
    id: String,
    options: Arc<RunOptions>,
    journal: Arc<Journal>,
    line: Line,
    /// Set in a replay.
    replay: Option<Arc<stage::Stage>>,
    /// False for work beside the session's runs, such as `input` hooks and commands.
    is_journaled_run: bool,
    asking_model: AtomicBool,
    halt: Mutex<Option<Error>>,
    side_effects: AtomicU64,
    scratch: Scratch,
    /// Read-locked by each `charge` chain and each child run that is under way.
    charging: Arc<tokio::sync::RwLock<()>>,
    unstored_events: Mutex<Vec<Event>>,
}

/// The way between a run and whoever started it.
#[derive(Clone, Default)]
pub(crate) struct Line {
    pub cancel: CancellationToken,
    pub events: Option<UnboundedSender<Event>>,
}

impl Live {
    fn new(agent: &Agent, options: RunOptions, journal: Arc<Journal>, line: Line) -> Self {
        let mut options = options.with_folder();
        options
            .model
            .get_or_insert_with(|| agent.default_preset().to_owned());
        Self {
            agent: agent.clone(),
            id: new_id("run_"),
            options: Arc::new(options),
            journal,
            line,
            replay: None,
            is_journaled_run: false,
            asking_model: AtomicBool::new(false),
            halt: Mutex::default(),
            side_effects: AtomicU64::new(0),
            scratch: Scratch::default(),
            charging: Arc::default(),
            unstored_events: Mutex::default(),
        }
    }

    fn into_run(self) -> Run {
        Run {
            host: self.agent.0.app.clone(),
            depth: self.agent.lineage().map_or(0, |above| above.parent.depth),
            live: Arc::new(self),
            clock: None,
            call: None,
        }
    }
}

impl Run {
    /// For work beside the session's runs.
    pub(crate) fn aside(
        agent: &Agent,
        options: RunOptions,
        journal: Arc<Journal>,
        line: Line,
    ) -> Self {
        Live::new(agent, options, journal, line).into_run()
    }

    /// The journal's latest run.
    pub(crate) fn journaled(
        agent: &Agent,
        (id, options): (&str, RunOptions),
        journal: Arc<Journal>,
        line: Line,
    ) -> Self {
        let mut live = Live::new(agent, options, journal, line);
        live.id = id.to_owned();
        live.is_journaled_run = true;
        live.into_run()
    }

    pub(crate) fn lent_to(&self, host: &Host) -> Self {
        Self {
            live: self.live.clone(),
            host: host.clone(),
            clock: None,
            call: self.call.clone(),
            depth: self.depth,
        }
    }

    /// This run, for whoever holds `other`, and outside any call.
    pub(crate) fn held_as(&self, other: &Self) -> Self {
        Self {
            live: self.live.clone(),
            call: None,
            ..other.clone()
        }
    }

    pub(crate) fn timed_by(mut self, clock: Arc<Clock>) -> Self {
        self.clock = Some(clock);
        self
    }

    pub(crate) fn agent(&self) -> &Agent {
        &self.live.agent
    }

    pub(crate) fn chains(&self) -> &Chains {
        &self.agent().0.all.chains
    }

    pub(crate) fn preset(&self) -> &str {
        self.options().model.as_deref().unwrap_or_default()
    }

    pub(crate) fn view<T>(&self, read: impl FnOnce(&View) -> T) -> T {
        read(&self.live.journal.lock().view)
    }

    pub(crate) fn holds_session(&self) -> bool {
        self.live.journal.lock().is_leased
    }

    pub(crate) fn log(&self, record: Record) {
        self.pass_usage_up(&record);
        self.live.journal.lock().log(record);
    }

    pub(crate) fn log_final_value(&self, point: &str, call: Option<&str>, value: Value) {
        let print = fingerprint(&(point, call, &value));
        if self.is_replay() || !self.view(|view| view.run.journaled.contains(&print)) {
            let point = point.to_owned();
            let call = call.map(str::to_owned);
            self.log(Record::FinalValue { point, call, value });
        }
    }

    pub(crate) async fn flush(&self) -> Result<(), Error> {
        let logged = self.live.unstored_events.lock().len();
        self.live.journal.flush().await?;
        let stored: Vec<_> = {
            let mut events = self.live.unstored_events.lock();
            let count = logged.min(events.len());
            events.drain(..count).collect()
        };
        stored.into_iter().for_each(|event| self.announce(event));
        Ok(())
    }

    pub(crate) fn announce(&self, event: Event) {
        if self.is_replay() {
            return;
        }
        self.tell_observers(&event);
        self.tell_owner(event);
    }

    pub(crate) fn tell_owner(&self, event: Event) {
        if let Some(events) = &self.live.line.events {
            // Whoever started the run may have stopped listening.
            let _ = events.send(event);
        }
    }

    pub(crate) fn announce_once_stored(&self, event: Event) {
        self.live.unstored_events.lock().push(event);
    }

    pub(crate) fn report(&self, failure: HookFailed) -> HookFailed {
        tracing::warn!("{failure}");
        self.log(Record::HookFailed(Box::new(failure.clone())));
        self.announce(Event::HookFailed(Box::new(failure.clone())));
        failure
    }

    /// Ends the run at the loop's next check, from however deep in a call.
    pub(crate) fn halt(&self, why: Error) {
        let mut halt = self.live.halt.lock();
        // A hook's `abort` outranks a failure, which `recover` may pass over.
        halt.take_if(|first| matches!((first, &why), (Error::Hook(_), Error::Stopped(_))));
        halt.get_or_insert(why);
    }

    pub(crate) fn check_halt(&self) -> Result<(), Error> {
        self.live.halt.lock().clone().map_or(Ok(()), Err)
    }

    /// How many calls with side effects have started.
    pub(crate) fn side_effects(&self) -> u64 {
        self.live.side_effects.load(Ordering::SeqCst)
    }

    pub(crate) fn count_side_effect(&self) {
        self.live.side_effects.fetch_add(1, Ordering::SeqCst);
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Run({} of {})", self.id(), self.session())
    }
}
