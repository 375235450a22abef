//! Runs someone else's code with a time limit, and catches its panics.

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    panic::{self, AssertUnwindSafe},
    pin::pin,
    sync::{Arc, Once, OnceLock},
    task::Poll,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::FailureKind;
use crate::BoxError;

#[derive(Debug)]
pub(crate) struct Fault {
    pub kind: FailureKind,
    pub message: String,
}

impl Fault {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message }
    }

    pub fn invalid_reply(message: impl Into<String>) -> Self {
        Self::new(FailureKind::InvalidReply, message)
    }
}

impl From<BoxError> for Fault {
    fn from(error: BoxError) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()).take(8) {
            let cause = cause.to_string();
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self::new(FailureKind::Error, message)
    }
}

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static PANIC_LOCATION: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Keeps panics that are caught here off stderr: their message may quote text that a redactor had
/// not finished with. They are reported as failures instead. Other panics print as before.
pub(crate) fn quiet_caught_panics() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if CATCHING.get() {
                PANIC_LOCATION.set(info.location().map(ToString::to_string));
            } else {
                usual(info);
            }
        }));
    });
}

pub(crate) fn catch_panic_sync<T>(work: impl FnOnce() -> T) -> Result<T, Fault> {
    let outer = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(outer);
    result.map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        let place = PANIC_LOCATION.take().map(|place| format!(" (at {place})"));
        let message = [text.unwrap_or("no message"), &place.unwrap_or_default()].concat();
        Fault::new(FailureKind::Panic, message)
    })
}

pub(crate) async fn catch_panic<T>(work: impl Future<Output = T>) -> Result<T, Fault> {
    let mut work = pin!(work);
    poll_fn(
        |context| match catch_panic_sync(|| work.as_mut().poll(context)) {
            Ok(poll) => poll.map(Ok),
            Err(fault) => Poll::Ready(Err(fault)),
        },
    )
    .await
}

/// Gives `work` at most `limit`, not counting the time for which `clock` was paused.
pub(crate) async fn with_time_limit<T>(
    work: impl Future<Output = Result<T, Fault>>,
    limit: Duration,
    clock: &OnceLock<Arc<Clock>>,
) -> (Result<T, Fault>, Duration) {
    let started = Instant::now();
    let spent = || {
        let paused = clock.get().map(|clock| clock.paused());
        started.elapsed().saturating_sub(paused.unwrap_or_default())
    };
    let mut work = pin!(catch_panic(work));
    // Most hooks answer at once, and need no timer.
    let mut poll = poll_fn(|context| Poll::Ready(work.as_mut().poll(context))).await;
    let mut took = spent();
    while poll.is_pending() && took < limit {
        tokio::select! {
            biased;
            result = &mut work => poll = Poll::Ready(result),
            () = sleep((limit - took).max(Duration::from_millis(5))) => {}
        }
        took = spent();
    }
    let result = match poll {
        Poll::Ready(result) if took <= limit => result.flatten(),
        _ => Err(Fault::new(
            FailureKind::Timeout,
            format!("timed out after {limit:?}"),
        )),
    };
    (result, took)
}

/// Measures how long the host has worked on a hook's behalf.
#[derive(Default)]
pub(crate) struct Clock(Mutex<Pauses>);

#[derive(Default)]
struct Pauses {
    open: u32,
    since: Option<Instant>,
    past: Duration,
}

impl Clock {
    /// Pauses until the returned value is dropped.
    pub fn pause(self: &Arc<Self>) -> impl Send + use<> {
        let mut pauses = self.0.lock();
        pauses.open += 1;
        pauses.since.get_or_insert_with(Instant::now);
        Pause(self.clone())
    }

    fn paused(&self) -> Duration {
        let pauses = self.0.lock();
        pauses.past + pauses.since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

struct Pause(Arc<Clock>);

impl Drop for Pause {
    fn drop(&mut self) {
        let mut pauses = self.0.0.lock();
        pauses.open -= 1;
        if pauses.open == 0
            && let Some(since) = pauses.since.take()
        {
            pauses.past += since.elapsed();
        }
    }
}
