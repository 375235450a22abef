//! One call of a script, as the functions that it calls see it.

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
    program::Loaded,
};

/// Async work that a script's thread has its caller do, so that it ends when the caller does.
pub(crate) type Errand = Pin<Box<dyn Future<Output = ()> + Send>>;

pub(crate) struct Call {
    pub script: Arc<Loaded>,
    /// What the script is serving, or `None` while its top level runs.
    pub context: Option<Context>,
    pub declared: RefCell<Declared>,
    /// None on the caller's own thread, where the script may neither wait nor change anything.
    errands: Option<UnboundedSender<Errand>>,
    meter: RefCell<Meter>,
    halt: OnceCell<Halt>,
    /// Held back on the caller's thread, since the call may start again.
    lines: RefCell<Vec<(Level, String)>>,
}

thread_local! {
    static CURRENT: RefCell<Option<Rc<Call>>> = const { RefCell::new(None) };
}

/// Puts back the thread's call, after a panic too.
struct Restore(Option<Rc<Call>>);

impl Drop for Restore {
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
        script: Arc<Loaded>,
        context: Option<Context>,
        time: Option<Duration>,
        errands: Option<UnboundedSender<Errand>>,
    ) -> Rc<Self> {
        Rc::new(Self {
            meter: RefCell::new(Meter::new(script.limits, time, errands.is_none())),
            script,
            context,
            declared: RefCell::default(),
            errands,
            halt: OnceCell::new(),
            lines: RefCell::default(),
        })
    }

    /// Runs the script's code. It gives nothing if that must start again on a thread of its own.
    pub fn evaluate<T>(
        self: &Rc<Self>,
        at: Position,
        code: impl FnOnce() -> Fallible<T>,
    ) -> Option<Result<T, ScriptError>> {
        let restore = Restore(CURRENT.replace(Some(self.clone())));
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
        if self.errands.as_ref().is_some_and(|to| to.is_closed()) {
            _ = self.abandoned();
        } else if let Err(why) = self.meter.borrow_mut().tick() {
            _ = self.halt(why);
        }
        self.halt.get().is_none()
    }

    pub fn weigh(&self, scope: &Scope, level: usize) -> Fallible<()> {
        self.meter
            .borrow_mut()
            .weigh(scope, level)
            .map_err(|why| self.halt(why))
    }

    /// Counts `value` as memory that the host keeps for the script.
    pub fn count_kept(&self, value: &Dynamic) -> Fallible<()> {
        let bytes = crate::meter::weigh([value]);
        let counted = bytes.and_then(|bytes| self.meter.borrow_mut().hand_over(bytes));
        counted.map_err(|why| self.halt(why))
    }

    /// Comes before work that may be slow.
    pub fn need_thread(&self) -> Fallible<&UnboundedSender<Errand>> {
        self.errands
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
        let errand: Errand = Box::pin(async move { _ = reply.send(work.await) });
        let caller = self.need_thread()?;
        caller.send(errand).map_err(|_| self.abandoned())?;
        let result = loop {
            // An errand sent just as the caller goes stays queued, and is never answered.
            match answer.recv_timeout(Duration::from_secs(1)) {
                Ok(result) => break result,
                Err(mpsc::RecvTimeoutError::Timeout) if !caller.is_closed() => {}
                Err(_) => return Err(self.abandoned()),
            }
        };
        self.meter.borrow_mut().excuse(began.elapsed());
        Ok(result)
    }

    pub fn is_loading(&self) -> bool {
        self.context.is_none()
    }

    pub fn log(&self, level: Level, line: &str) {
        match self.errands {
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

/// A thread with room for Rhai's recursion.
pub(crate) fn script_thread() -> thread::Builder {
    thread::Builder::new()
        .name("tenon-script".into())
        .stack_size(STACK)
}

/// Does `work` on such a thread, and waits for it.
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
