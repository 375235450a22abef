//! One hook in a chain, and how it is called.

use std::{any::Any, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::{
    AnyDispatch, Counters, Fault, Handler, Hook, HookFailed, Inject, Injector, IntoReply, JsonHook,
    Point, erased::AnyReply, with_time_limit,
};
use crate::{BoxError, Host, Run};

type Answering<'a> = BoxFuture<'a, Result<Option<AnyReply>, BoxError>>;
type RustHook =
    dyn for<'a> Fn(&'a dyn Any, &'a Injector<'a>) -> Result<Answering<'a>, BoxError> + Send + Sync;

/// The code of a hook.
pub(crate) enum Callback {
    Rust(Box<RustHook>),
    Json(Arc<dyn JsonHook>),
}

impl Callback {
    pub fn rust<P: Point, A: Inject, R: IntoReply<P::Reply>>(
        handler: impl Handler<P, A, R>,
    ) -> Self {
        Self::Rust(Box::new(move |event, from| {
            let event = event.downcast_ref::<P>().ok_or("another point's event")?;
            let answer = handler.clone().invoke(event, A::inject(from)?);
            Ok(Box::pin(async move {
                Ok(AnyReply::unless_pass(answer.await?.into_reply()))
            }))
        }))
    }
}

pub(crate) struct Link {
    pub host: Host,
    /// The extension's name. Each hook given to the builder has a name of its own.
    pub name: String,
    pub options: Hook,
    pub load_order: usize,
    pub counters: Counters,
    pub callback: Callback,
}

impl Link {
    /// Asks this one hook, and says how long it took.
    pub async fn ask(
        &self,
        dispatch: &dyn AnyDispatch,
        run: &Run,
    ) -> (Result<Option<AnyReply>, Fault>, Duration) {
        let rehearsal = run.rehearsal();
        if rehearsal.is_some_and(|rehearsal| !rehearsal.begin_hook(self.host.name())) {
            return (Ok(None), Duration::ZERO);
        }
        let from = Injector::new(run, &self.host);
        let work = async {
            let reply = match &self.callback {
                Callback::Rust(hook) => {
                    let answering = hook(dispatch.event(), &from)?;
                    answering.await?
                }
                Callback::Json(hook) => ask_in_json(&**hook, dispatch, &from).await?,
            };
            if reply.as_ref().is_some_and(|reply| reply.last) && !dispatch.allows_last() {
                let (point, _) = dispatch.name_and_consequence();
                let why = format!("`last` would skip other hooks of {point}");
                return Err(Fault::invalid_reply(why));
            }
            Ok(reply)
        };
        let limit = self
            .options
            .timeout
            .unwrap_or(self.host.limits().hook_timeout);
        let (mut answer, took) = with_time_limit(work, limit, &from.clock).await;
        // A gate that catches its question's error must not pass a call that nobody was asked about.
        if dispatch.name_and_consequence().0 == "tool_gate"
            && let Some(why) = run.take_question_failure()
            && answer.is_ok()
        {
            answer = Err(Fault::new(super::FailureKind::Error, why));
        }
        self.counters.count_call(took);
        if rehearsal.is_some_and(|rehearsal| !rehearsal.end_hook(&self.name)) {
            return (Ok(None), took);
        }
        (answer, took)
    }

    /// Journals and announces this hook's failure.
    pub fn report(&self, dispatch: &dyn AnyDispatch, fault: Fault, run: &Run) -> HookFailed {
        self.counters.count_failure();
        let (point, consequence) = dispatch.name_and_consequence();
        let mut failure = HookFailed::new(&self.name, point, fault, consequence);
        failure.call = dispatch.call().map(str::to_owned);
        if let Some(text) = dispatch.unreleased_text() {
            failure.withhold(&text);
        }
        run.report(failure)
    }
}

async fn ask_in_json(
    hook: &dyn JsonHook,
    dispatch: &dyn AnyDispatch,
    from: &Injector<'_>,
) -> Result<Option<AnyReply>, Fault> {
    let answering = {
        let run = from.run();
        let mut event = dispatch.event_json().map_err(BoxError::from)?;
        if let Value::Object(fields) = &mut event {
            let info = serde_json::to_value(run.info()).map_err(BoxError::from)?;
            fields.insert("run".into(), info);
        }
        hook.call(event, run)
    };
    let mut keys = match answering.await? {
        Value::Null => return Ok(None),
        Value::Object(keys) => keys,
        _ => return Err(Fault::invalid_reply("a reply is an object, or nothing")),
    };
    let last = match keys.shift_remove("last") {
        None | Some(Value::Null) => false,
        Some(Value::Bool(last)) => last,
        Some(_) => return Err(Fault::invalid_reply("last: expected true or false")),
    };
    let reply = dispatch.parse_reply(&Value::Object(keys), last);
    reply.map_err(|error| Fault::invalid_reply(error.to_string()))
}
