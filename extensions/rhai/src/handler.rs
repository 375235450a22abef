//! Calls one function of a script, without ever holding up the async runtime.
//!
//! Most hooks are a few comparisons, so a call starts on its caller's thread, where it may change
//! nothing. If it takes long or needs the host, it starts again on a thread of its own, and its
//! caller runs its errands.

use std::{sync::Arc, time::Duration};

use rhai::{Dynamic, EvalAltResult, FnPtr, Position, Scope};
use serde_json::Value;
use tenon_core::{BoxError, Run, async_trait, hook::JsonHook};
use tenon_kit::host_api::Context;
use tokio::sync::{mpsc, oneshot};

use crate::{
    Fallible, ScriptError,
    api::is_discarded,
    call::{Call, Errand, script_thread},
    isolate::Copies,
    program::Program,
    shape::Shape,
    value,
};

/// A function that a script handed over.
#[derive(Clone)]
pub(crate) struct Function {
    pub pointer: FnPtr,
    pub takes_argument: bool,
    /// Where it was handed over.
    pub at: Position,
}

/// What becomes of a function's value.
#[derive(Clone, Copy)]
pub(crate) enum Returns {
    Anything,
    /// A map; anything else was left over by a statement.
    OnlyMaps,
    Nothing,
}

#[derive(Clone)]
pub(crate) struct Handler {
    pub program: Arc<Program>,
    /// With none, the whole script is the function, and its argument is `args`.
    pub function: Option<Function>,
    pub argument: Option<Shape>,
    pub returns: Returns,
}

impl Handler {
    /// The script stops when the future is dropped, or after `time` of its own work.
    pub async fn call(
        &self,
        argument: Value,
        context: Context,
        time: Option<Duration>,
    ) -> Result<Value, ScriptError> {
        if let Some(result) = self.attempt(&argument, context.clone(), time, None) {
            return result;
        }
        let (errands, mut to_do) = mpsc::unbounded_channel();
        let (done, result) = oneshot::channel();
        let this = self.clone();
        let span = tracing::Span::current();
        let logger = tracing::dispatcher::get_default(Clone::clone);
        let thread = script_thread().spawn(move || {
            let _logger = tracing::dispatcher::set_default(&logger);
            _ = done.send(span.in_scope(|| this.attempt(&argument, context, time, Some(errands))));
        });
        thread.map_err(|error| self.error(format!("cannot start a thread: {error}")))?;
        while let Some(errand) = to_do.recv().await {
            errand.await;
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

    fn attempt(
        &self,
        argument: &Value,
        context: Context,
        time: Option<Duration>,
        errands: Option<mpsc::UnboundedSender<Errand>>,
    ) -> Option<Result<Value, ScriptError>> {
        let argument = value::from_json(argument, self.argument.as_ref());
        let mut copies = Copies::default();
        let function = self.function.as_ref();
        let function = function.map(|own| (copies.function(&own.pointer), own.takes_argument));
        let call = Call::new(self.program.script.clone(), Some(context), time, errands);
        let result = call.evaluate(self.at(), || {
            let engine = &self.program.engine;
            let ast = &self.program.script.parsed.ast;
            let returned = match function {
                Some((function, true)) => function.call(engine, ast, (argument,)),
                Some((function, false)) => function.call(engine, ast, ()),
                None => engine.eval_ast_with_scope(Scope::new().push("args", argument), ast),
            };
            self.returns.convert(returned)
        });
        copies.release();
        result
    }
}

impl Returns {
    fn convert(self, returned: Fallible<Dynamic>) -> Fallible<Value> {
        let exit = returned
            .as_ref()
            .err()
            .and_then(|error| match error.unwrap_inner() {
                EvalAltResult::Exit(value, _) => Some(value.clone()),
                _ => None,
            });
        let is_meant = exit.is_some();
        let returned = exit.map_or(returned, Ok)?;
        let is_reply = is_meant || (returned.is_map() && !is_discarded(&returned));
        match self {
            Self::Nothing => Ok(Value::Null),
            Self::OnlyMaps if !is_reply => Ok(Value::Null),
            Self::OnlyMaps | Self::Anything => value::to_json(&returned),
        }
    }
}

#[async_trait]
impl JsonHook for Handler {
    /// The core keeps a hook's time, and drops this future when that is up.
    async fn call(&self, event: Value, run: Run) -> Result<Value, BoxError> {
        Ok(Self::call(self, event, Context::Run(run), None).await?)
    }
}
