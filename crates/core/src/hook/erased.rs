//! A point with its type erased, so that chains are compiled once and not for each point.

use std::{
    any::{Any, TypeId},
    borrow::Cow,
};

use futures_util::future::BoxFuture;
use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::Value;

use super::{Flow, HookFailed, Hooks, Point, Replied, Reply};
use crate::{ConfigError, Run, Trust, journal::HookRecord, point::fill_profiles};

/// A point's constants, and the functions that need its type.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct PointType {
    pub(super) id: TypeId,
    pub(crate) name: &'static str,
    pub(super) on_failure: &'static str,
    pub(crate) trust: Trust,
    pub(super) allows_last: bool,
    pub(super) guards: bool,
    pub(super) inherited: bool,
    pub(super) event_schema: fn() -> Value,
    pub(super) reply_schema: fn() -> Value,
    pub(super) dispatch_json: for<'a> fn(&'a Value, &'a Run) -> Dispatching<'a>,
}

type Dispatching<'a> = BoxFuture<'a, Result<Dispatched, String>>;

impl PointType {
    pub(crate) fn of<P: Point>() -> Self {
        Self {
            id: TypeId::of::<P>(),
            name: P::NAME,
            on_failure: P::ON_FAILURE,
            trust: P::TRUST,
            allows_last: P::ALLOWS_LAST,
            guards: P::GUARDS,
            inherited: P::INHERITED,
            event_schema: written_schema::<P>,
            reply_schema: || schemars::schema_for!(P::Reply).into(),
            dispatch_json: dispatch_json::<P>,
        }
    }
}

/// The schema of what a `T` writes, where a field that has a default is there all the same.
pub(crate) fn written_schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    settings.into_generator().into_root_schema_for::<T>().into()
}

fn dispatch_json<'a, P: Point>(given: &'a Value, run: &'a Run) -> Dispatching<'a> {
    Box::pin(async move {
        let mut event: P = ConfigError::parse(given)
            .map_err(|error| format!("not an event of {}: {error}", P::NAME))?;
        fill_profiles(&mut event, given, run).await?;
        let mut dispatch = Dispatch::new(&mut event);
        Hooks::of::<P>(run).run(&mut dispatch, run).await;
        dispatch.to_json()
    })
}

/// What came of a chain that was run by its point's name.
pub(crate) struct Dispatched {
    pub event: Value,
    pub outcome: Value,
    /// A hook's failure, where the point makes that an error for whoever dispatched it.
    pub failure: Option<HookFailed>,
}

/// A hook's reply. A pass is none, so that it costs no allocation.
pub(crate) struct AnyReply {
    pub value: Box<dyn Any + Send>,
    pub last: bool,
}

impl AnyReply {
    pub fn unless_pass<R: Reply>(Replied { reply, last }: Replied<R>) -> Option<Self> {
        (last || !reply.is_pass()).then(|| Self {
            value: Box::new(reply),
            last,
        })
    }
}

/// One event on its way through a chain, with what the hooks have decided so far.
pub(crate) struct Dispatch<'a, P: Point> {
    event: &'a mut P,
    pub outcome: P::Outcome,
}

impl<'a, P: Point> Dispatch<'a, P> {
    pub fn new(event: &'a mut P) -> Self {
        let outcome = P::Outcome::default();
        Self { event, outcome }
    }

    pub(super) fn to_json(&self) -> Result<Dispatched, String> {
        Ok(Dispatched {
            event: self.event_json().map_err(|error| error.to_string())?,
            outcome: serde_json::to_value(&self.outcome).map_err(|error| error.to_string())?,
            failure: None,
        })
    }
}

/// A [`Dispatch`] of any point. Most methods are those of [`Point`].
pub(crate) trait AnyDispatch: Send + Sync {
    fn event(&self) -> &dyn Any;
    fn event_json(&self) -> serde_json::Result<Value>;
    fn parse_reply(&self, keys: &Value, last: bool) -> Result<Option<AnyReply>, ConfigError>;
    fn reply_json(&self, reply: &AnyReply) -> Value;
    /// Takes in the reply, and notes its keys, its reason and its tokens in `record`.
    fn apply(
        &mut self,
        reply: Box<dyn Any + Send>,
        record: &mut HookRecord,
    ) -> Result<Flow, String>;
    fn fail(&mut self, failure: &HookFailed) -> Flow;
    fn allows_last(&self) -> bool;
    fn name_and_consequence(&self) -> (&str, &'static str);
    fn call(&self) -> Option<&str>;
    fn unreleased_text(&self) -> Option<Cow<'_, str>>;
    fn final_value(&self) -> Option<Value>;
}

impl<P: Point> AnyDispatch for Dispatch<'_, P> {
    fn event(&self) -> &dyn Any {
        &*self.event
    }

    fn event_json(&self) -> serde_json::Result<Value> {
        serde_json::to_value(&*self.event)
    }

    fn parse_reply(&self, keys: &Value, last: bool) -> Result<Option<AnyReply>, ConfigError> {
        let reply: P::Reply = ConfigError::parse(keys)?;
        Ok(AnyReply::unless_pass(Replied { reply, last }))
    }

    fn reply_json(&self, reply: &AnyReply) -> Value {
        let reply = reply.value.downcast_ref::<P::Reply>();
        serde_json::to_value(reply).unwrap_or_default()
    }

    fn apply(
        &mut self,
        reply: Box<dyn Any + Send>,
        record: &mut HookRecord,
    ) -> Result<Flow, String> {
        let Ok(reply) = reply.downcast::<P::Reply>() else {
            return Err("it is another point's reply".into());
        };
        record.keys = reply.keys();
        record.reason = reply.reason().map(str::to_owned);
        record.tokens = reply.tokens();
        self.event
            .apply(*reply, &record.extension, &mut self.outcome)
    }

    fn fail(&mut self, failure: &HookFailed) -> Flow {
        self.event.fail(failure, &mut self.outcome)
    }

    fn allows_last(&self) -> bool {
        P::ALLOWS_LAST
    }

    fn name_and_consequence(&self) -> (&str, &'static str) {
        self.event.name_and_consequence()
    }

    fn call(&self) -> Option<&str> {
        self.event.call()
    }

    fn unreleased_text(&self) -> Option<Cow<'_, str>> {
        self.event.unreleased_text()
    }

    fn final_value(&self) -> Option<Value> {
        self.event.final_value(&self.outcome)
    }
}
