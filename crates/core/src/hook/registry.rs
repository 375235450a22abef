//! An agent's chains, found by type or by name.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    sync::Arc,
};

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde_json::Value;

use super::{JsonHook, Link, Point, Seat, chain::run_chain};
use crate::{ConfigError, Run, Trust};

/// A point, and its hooks in the order that they run.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PointInfo {
    /// Its name.
    pub name: &'static str,
    /// What happens when a hook fails.
    pub on_failure: &'static str,
    /// The trust that hooking it takes.
    pub trust: Trust,
    /// Whether a reply may say `last`.
    pub allows_last: bool,
    /// Whether a run that began under its hooks refuses to resume without them.
    pub guards: bool,
    /// Its chain.
    pub hooks: Vec<HookInfo>,
    #[serde(skip)]
    schemas: [fn() -> Value; 2],
}

impl PointInfo {
    /// The JSON Schema of its event, without `run`.
    pub fn event_schema(&self) -> Value {
        self.schemas[0]()
    }

    /// The JSON Schema of its reply, without `last`.
    pub fn reply_schema(&self) -> Value {
        self.schemas[1]()
    }
}

/// One hook of a chain.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HookInfo {
    /// Whose it is.
    pub extension: String,
    /// Lower runs first.
    pub priority: i32,
    /// Whether it runs even in a chain that has ended.
    pub always: bool,
    /// Its own time limit.
    pub timeout_ms: Option<u64>,
    /// Whether a run that began under it refuses to resume without it.
    pub guards: bool,
}

type Dispatched<'a> = BoxFuture<'a, Result<(Value, Value), String>>;

/// What can be done with a chain without knowing its point's type.
pub(crate) trait Chain: Any + Send + Sync {
    fn info(&self) -> PointInfo;
    fn insert_json(&mut self, seat: Seat, hook: Arc<dyn JsonHook>);
    /// Gives the final event and the outcome.
    fn dispatch_json<'a>(&'a self, event: &'a Value, run: &'a Run) -> Dispatched<'a>;
}

struct Links<P: Point>(Vec<Link<P>>);

impl<P: Point> Links<P> {
    fn insert(&mut self, link: Link<P>) {
        let place = |seat: &Seat| (seat.options.always, seat.options.priority, seat.load_order);
        let at = (self.0).partition_point(|other| place(&other.seat) <= place(&link.seat));
        self.0.insert(at, link);
    }
}

impl<P: Point> Chain for Links<P> {
    fn info(&self) -> PointInfo {
        let hooks = self.0.iter().map(|Link { seat, .. }| HookInfo {
            extension: seat.name.clone(),
            priority: seat.options.priority,
            always: seat.options.always,
            timeout_ms: seat.options.timeout.map(crate::clock::millis),
            guards: P::GUARDS && seat.options.guards,
        });
        PointInfo {
            name: P::NAME,
            on_failure: P::ON_FAILURE,
            trust: P::TRUST,
            allows_last: P::ALLOWS_LAST,
            guards: P::GUARDS,
            hooks: hooks.collect(),
            schemas: [
                || schemars::schema_for!(P).into(),
                || schemars::schema_for!(P::Reply).into(),
            ],
        }
    }

    fn insert_json(&mut self, seat: Seat, hook: Arc<dyn JsonHook>) {
        self.insert(Link::json(seat, hook));
    }

    fn dispatch_json<'a>(&'a self, event: &'a Value, run: &'a Run) -> Dispatched<'a> {
        Box::pin(async move {
            let mut event: P = ConfigError::parse(event)
                .map_err(|error| format!("not an event of {}: {error}", P::NAME))?;
            let outcome = run_chain(&self.0, &mut event, run).await;
            let event = serde_json::to_value(&event).map_err(|error| error.to_string())?;
            let outcome = serde_json::to_value(&outcome).map_err(|error| error.to_string())?;
            Ok((event, outcome))
        })
    }
}

#[derive(Default)]
pub(crate) struct Chains {
    by_type: HashMap<TypeId, usize>,
    chains: Vec<(&'static str, Box<dyn Chain>)>,
}

impl Chains {
    pub fn define<P: Point>(&mut self) -> Result<usize, String> {
        if let Some(&index) = self.by_type.get(&TypeId::of::<P>()) {
            return Ok(index);
        }
        if self.chains.iter().any(|(name, _)| *name == P::NAME) {
            return Err(format!("another type is the point `{}`", P::NAME));
        }
        self.by_type.insert(TypeId::of::<P>(), self.chains.len());
        self.chains.push((P::NAME, Box::new(Links::<P>(vec![]))));
        Ok(self.chains.len() - 1)
    }

    pub fn insert<P: Point>(&mut self, link: Link<P>) -> Result<(), String> {
        let index = self.define::<P>()?;
        let chain: &mut dyn Any = self.chains[index].1.as_mut();
        if let Some(links) = chain.downcast_mut::<Links<P>>() {
            links.insert(link);
        }
        Ok(())
    }

    pub fn links<P: Point>(&self) -> &[Link<P>] {
        let index = self.by_type.get(&TypeId::of::<P>());
        let chain = index.map(|&index| self.chains[index].1.as_ref() as &dyn Any);
        let links = chain.and_then(<dyn Any>::downcast_ref::<Links<P>>);
        links.map_or(&[], |links| &links.0)
    }

    pub async fn dispatch<P: Point>(&self, event: &mut P, run: &Run) -> P::Outcome {
        match self.links::<P>() {
            [] => P::Outcome::default(),
            // Boxed, so that a run's future does not carry room for every point's chain.
            links => Box::pin(run_chain(links, event, run)).await,
        }
    }

    pub fn named(&self, point: &str) -> Result<&dyn Chain, String> {
        Ok(self.chains[self.index_of(point)?].1.as_ref())
    }

    pub fn named_mut(&mut self, point: &str) -> Result<&mut dyn Chain, String> {
        let index = self.index_of(point)?;
        Ok(self.chains[index].1.as_mut())
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.chains.iter().map(|(name, _)| *name)
    }

    fn index_of(&self, point: &str) -> Result<usize, String> {
        self.names().position(|name| name == point).ok_or_else(|| {
            let hint = tenon_text::did_you_mean(point, self.names().collect::<Vec<&str>>());
            format!("there is no point `{point}`{hint}")
        })
    }

    pub fn points(&self) -> Vec<PointInfo> {
        self.chains.iter().map(|(_, chain)| chain.info()).collect()
    }

    pub fn guards(&self) -> Vec<String> {
        let hooks = self.points().into_iter().flat_map(|point| point.hooks);
        let guards = hooks.filter(|hook| hook.guards);
        let mut names: Vec<_> = guards.map(|hook| hook.extension).collect();
        names.sort();
        names.dedup();
        names
    }
}
