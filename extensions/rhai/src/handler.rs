//! Calls one function of a script, without ever holding up the async runtime.
//!
//! Most hooks are a few comparisons, so a call starts on its caller's thread, where it may change
//! nothing. If it takes long or needs the host, it starts again on a thread of its own, and its
//! caller does its async jobs.

use std::{sync::Arc, time::Duration};

use rhai::{Dynamic, EvalAltResult, FnPtr, Position, Scope};
use serde_json::Value;
use tenon_core::{BoxError, Run, async_trait, hook::JsonHook};
use tenon_kit::host_api::Context;
use tokio::sync::{mpsc, oneshot};

use crate::{
    Fallible, ScriptError,
    api::is_discarded,
    call::{Call, Job, script_thread},
    captures::CapturedCopies,
    program::Program,
    record::Record,
    shape::Shape,
    value,
};

/// A function that a script registered.
#[derive(Clone)]
pub(crate) struct Function {
    pub pointer: FnPtr,
    pub takes_argument: bool,
    /// Where it was registered.
    pub at: Position,
}

/// Which of a function's results are used.
#[derive(Clone, Copy)]
pub(crate) enum ResultUse {
    Anything,
    /// Only a map. Any other value is that of a last statement, and not meant as a reply.
    OnlyMaps,
    Nothing,
}

#[derive(Clone)]
pub(crate) struct Handler {
    pub program: Arc<Program>,
    /// With `None`, the whole script is the function, and its argument is `args`.
    pub function: Option<Function>,
    /// The fields that its argument may have.
    pub argument: Option<Shape>,
    pub result_use: ResultUse,
}

impl Handler {
    /// The script stops when the future is dropped, or after `time` of its own work.
    pub async fn call(
        &self,
        argument: Value,
        context: Context,
        time: Option<Duration>,
    ) -> Result<Value, ScriptError> {
        let argument = Arc::new(argument);
        if let Some(result) = self.attempt(&argument, context.clone(), time, None) {
            return result;
        }
        let (jobs, mut queue) = mpsc::unbounded_channel();
        let (done, result) = oneshot::channel();
        let this = self.clone();
        let span = tracing::Span::current();
        let logger = tracing::dispatcher::get_default(Clone::clone);
        let thread = script_thread().spawn(move || {
            let _logger = tracing::dispatcher::set_default(&logger);
            _ = done.send(span.in_scope(|| this.attempt(&argument, context, time, Some(jobs))));
        });
        thread.map_err(|error| self.error(format!("cannot start a thread: {error}")))?;
        while let Some(job) = queue.recv().await {
            job.await;
        }
        let result = result.await.ok().flatten();
        result.unwrap_or_else(|| Err(self.error("the script engine panicked")))
    }

    pub fn error(&self, message: impl ToString) -> ScriptError {
        ScriptError::new(&self.program.script.parsed.path, self.at(), message)
    }

    pub fn at(&self) -> Position {
        self.function
            .as_ref()
            .map_or(Position::NONE, |function| function.at)
    }

    /// `None` means that the call needs a thread of its own.
    fn attempt(
        &self,
        argument: &Arc<Value>,
        context: Context,
        time: Option<Duration>,
        jobs: Option<mpsc::UnboundedSender<Job>>,
    ) -> Option<Result<Value, ScriptError>> {
        let shape = self.argument.as_ref();
        let argument = match shape.and_then(|shape| Record::lazy(argument, shape)) {
            Some(record) => Dynamic::from(record),
            None => value::from_json(argument, shape),
        };
        let mut copies = CapturedCopies::default();
        let function = self.function.as_ref();
        let function = function.map(|own| (copies.function(&own.pointer), own.takes_argument));
        let call = Call::new(self.program.script.clone(), Some(context), time, jobs);
        let result = call.evaluate(self.at(), || {
            let engine = &self.program.engine;
            let ast = &self.program.script.parsed.ast;
            let returned = match function {
                Some((function, true)) => function.call(engine, ast, (argument,)),
                Some((function, false)) => function.call(engine, ast, ()),
                None => engine.eval_ast_with_scope(Scope::new().push("args", argument), ast),
            };
            self.result_use.convert(returned)
        });
        copies.release();
        result
    }
}

impl ResultUse {
    fn convert(self, returned: Fallible<Dynamic>) -> Fallible<Value> {
        let exit = returned
            .as_ref()
            .err()
            .and_then(|error| match error.unwrap_inner() {
                EvalAltResult::Exit(value, _) => Some(value.clone()),
                _ => None,
            });
        let has_exited = exit.is_some();
        let returned = exit.map_or(returned, Ok)?;
        let is_reply = has_exited || (returned.is_map() && !is_discarded(&returned));
        match self {
            Self::Nothing => Ok(Value::Null),
            Self::OnlyMaps if !is_reply => Ok(Value::Null),
            Self::OnlyMaps | Self::Anything => value::to_json(&returned),
        }
    }
}

#[async_trait]
impl JsonHook for Handler {
    /// The core times hooks, and drops this future at the time-out.
    async fn call(&self, event: Value, run: Run) -> Result<Value, BoxError> {
        Ok(Self::call(self, event, Context::Run(run), None).await?)
    }
}
