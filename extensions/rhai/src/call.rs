//! The state of one call of a script, which native functions reach through `current`.

use std::{
    cell::{OnceCell, RefCell},
    path::Path,
    pin::Pin,
    rc::Rc,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use rhai::{Dynamic, EvalAltResult, Position, Scope};
use tenon_kit::host_api::{Context, Level};
use tokio::sync::mpsc::UnboundedSender;

use crate::{
    Fallible, ScriptError,
    api::Declared,
    meter::{Halt, Meter, STACK},
    program::ScriptState,
};

/// Async work that a script's thread sends to its caller, so that cancelling the caller ends it.
pub(crate) type Job = Pin<Box<dyn Future<Output = ()> + Send>>;

pub(crate) struct Call {
    pub script: Arc<ScriptState>,
    /// What the script is serving, or `None` while its top level runs.
    pub context: Option<Context>,
    pub declared: RefCell<Declared>,
    /// `None` on the caller's own thread, where the script may neither wait nor change anything.
    jobs: Option<UnboundedSender<Job>>,
    meter: RefCell<Meter>,
    halt: OnceCell<Halt>,
    /// Log lines, buffered on the caller's thread so that a restarted call does not repeat them.
    lines: RefCell<Vec<(Level, String)>>,
}

thread_local! {
    static CURRENT: RefCell<Option<Rc<Call>>> = const { RefCell::new(None) };
}

/// Restores the thread's previous call when dropped, even after a panic.
struct RestoreCurrent(Option<Rc<Call>>);

impl Drop for RestoreCurrent {
    fn drop(&mut self) {
        CURRENT.set(self.0.take());
    }
}

/// The call that this thread is running.
pub(crate) fn current() -> Fallible<Rc<Call>> {
    CURRENT
        .with_borrow(Clone::clone)
        .ok_or_else(|| "no script is running".into())
}

impl Call {
    /// Call it on the thread that will run the script.
    pub fn new(
        script: Arc<ScriptState>,
        context: Option<Context>,
        time: Option<Duration>,
        jobs: Option<UnboundedSender<Job>>,
    ) -> Rc<Self> {
        Rc::new(Self {
            meter: RefCell::new(Meter::new(script.limits, time, jobs.is_none())),
            script,
            context,
            declared: RefCell::default(),
            jobs,
            halt: OnceCell::new(),
            lines: RefCell::default(),
        })
    }

    /// Runs the script's code. `None` means that it must start again on a thread of its own.
    pub fn evaluate<T>(
        self: &Rc<Self>,
        at: Position,
        code: impl FnOnce() -> Fallible<T>,
    ) -> Option<Result<T, ScriptError>> {
        let restore = RestoreCurrent(CURRENT.replace(Some(self.clone())));
        let result = code();
        drop(restore);
        let path = &self.script.parsed.path;
        let result = result.map_err(|error| ScriptError::from_eval(path, *error, at));
        let result = match (self.halt.get(), result) {
            (Some(Halt::NeedsThread), _) => return None,
            (Some(Halt::Failed(why)), Ok(_)) => Err(ScriptError::new(path, at, why)),
            (Some(Halt::Failed(why)), Err(error)) => Err(ScriptError {
                message: why.clone(),
                ..error
            }),
            (None, result) => result,
        };
        for (level, line) in self.lines.take() {
            self.write_log(level, &line);
        }
        Some(result)
    }

    /// Ends the call. Some of Rhai's functions swallow a closure's error, so it is also remembered.
    pub fn halt(&self, why: Halt) -> Box<EvalAltResult> {
        self.halt.get_or_init(|| why);
        EvalAltResult::ErrorTerminated(Dynamic::UNIT, Position::NONE).into()
    }

    fn abandoned(&self) -> Box<EvalAltResult> {
        self.halt(Halt::Failed("nobody waits for it any more".into()))
    }

    /// Counts one operation, and says whether the script may go on.
    pub fn tick(&self) -> bool {
        if self.jobs.as_ref().is_some_and(|to| to.is_closed()) {
            _ = self.abandoned();
        } else if let Err(why) = self.meter.borrow_mut().tick() {
            _ = self.halt(why);
        }
        self.halt.get().is_none()
    }

    pub fn sample_memory(&self, scope: &Scope, level: usize) -> Fallible<()> {
        self.meter
            .borrow_mut()
            .sample_memory(scope, level)
            .map_err(|why| self.halt(why))
    }

    /// Counts `value` as memory that the host keeps for the script.
    pub fn count_kept(&self, value: &Dynamic) -> Fallible<()> {
        let bytes = crate::meter::size_in_bytes([value]);
        let counted = bytes.and_then(|bytes| self.meter.borrow_mut().count_kept(bytes));
        counted.map_err(|why| self.halt(why))
    }

    /// Call it before slow work: on the caller's thread, it has the call start again on its own.
    pub fn need_thread(&self) -> Fallible<&UnboundedSender<Job>> {
        self.jobs
            .as_ref()
            .ok_or_else(|| self.halt(Halt::NeedsThread))
    }

    /// Has the caller do `work`, off the script's clock. Every change that a script makes goes
    /// through here, so none is made twice, or after its hook has timed out.
    pub fn wait<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Fallible<T> {
        let began = Instant::now();
        let (reply, answer) = mpsc::sync_channel(1);
        let job: Job = Box::pin(async move { _ = reply.send(work.await) });
        let caller = self.need_thread()?;
        caller.send(job).map_err(|_| self.abandoned())?;
        let result = loop {
            // A job sent just as the caller goes stays queued, and is never answered.
            match answer.recv_timeout(Duration::from_secs(1)) {
                Ok(result) => break result,
                Err(mpsc::RecvTimeoutError::Timeout) if !caller.is_closed() => {}
                Err(_) => return Err(self.abandoned()),
            }
        };
        self.meter.borrow_mut().exclude_time(began.elapsed());
        Ok(result)
    }

    pub fn is_loading(&self) -> bool {
        self.context.is_none()
    }

    pub fn log(&self, level: Level, line: &str) {
        match self.jobs {
            Some(_) => self.write_log(level, line),
            None => self.lines.borrow_mut().push((level, line.to_owned())),
        }
    }

    fn write_log(&self, level: Level, line: &str) {
        let extension = self.script.guest.name.as_str();
        let line = tenon_text::printable(line);
        match level {
            Level::Error => tracing::error!(extension, "{line}"),
            Level::Warn => tracing::warn!(extension, "{line}"),
            Level::Info => tracing::info!(extension, "{line}"),
            Level::Debug => tracing::debug!(extension, "{line}"),
        }
    }
}

/// A thread with a stack that is large enough for Rhai's recursion.
pub(crate) fn script_thread() -> thread::Builder {
    thread::Builder::new()
        .name("tenon-script".into())
        .stack_size(STACK)
}

/// Does `work` on a `script_thread`, and waits for it.
pub(crate) fn on_deep_stack<T: Send, E: From<ScriptError> + Send>(
    path: &Path,
    work: impl FnOnce() -> Result<T, E> + Send,
) -> Result<T, E> {
    let failed = |why: String| ScriptError::new(path, Position::NONE, why);
    let logger = tracing::dispatcher::get_default(Clone::clone);
    thread::scope(|scope| {
        let work = || tracing::dispatcher::with_default(&logger, work);
        let thread = script_thread().spawn_scoped(scope, work);
        let thread = thread.map_err(|error| failed(format!("cannot start a thread: {error}")))?;
        thread
            .join()
            .map_err(|_| failed("the script engine panicked".into()))?
    })
}
