//! An agent's chains, found by type or by name.

use std::{
    any::{Any, TypeId},
    collections::BTreeMap,
    sync::Arc,
};

use futures_util::future::BoxFuture;
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::Serialize;
use serde_json::Value;

use super::{
    HookFailed, JsonHook, JsonPoint, Link, Point, Seat, Tally,
    chain::run_chain,
    json_point::{Definition, JsonEvent},
    lineup::Lineup,
};
use crate::{ConfigError, Run, Trust};

/// A point, and its hooks in the order that they run.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PointInfo {
    /// Its name.
    pub name: String,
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
    schemas: Schemas,
}

/// Of the event and of the reply.
#[derive(Debug, Clone)]
enum Schemas {
    Derived([fn() -> Value; 2]),
    Given(Arc<[Value; 2]>),
}

impl Schemas {
    fn get(&self, index: usize) -> Value {
        match self {
            Self::Derived(derive) => derive[index](),
            Self::Given(schemas) => schemas[index].clone(),
        }
    }
}

impl PointInfo {
    /// The JSON Schema of its event, without `run`.
    pub fn event_schema(&self) -> Value {
        self.schemas.get(0)
    }

    /// The JSON Schema of its reply, without `last`.
    pub fn reply_schema(&self) -> Value {
        self.schemas.get(1)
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
    /// What it has done so far.
    #[serde(skip)]
    pub tally: Tally,
}

/// The schema of what a `T` writes, where a field that has a default is there all the same.
pub(crate) fn written_schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    settings.into_generator().into_root_schema_for::<T>().into()
}

pub(crate) struct Dispatched {
    pub event: Value,
    pub outcome: Value,
    /// A failure that its point makes the dispatcher's own.
    pub failure: Option<HookFailed>,
}

impl Dispatched {
    fn new(event: impl Serialize, outcome: impl Serialize) -> Result<Self, String> {
        Ok(Self {
            event: serde_json::to_value(event).map_err(|error| error.to_string())?,
            outcome: serde_json::to_value(outcome).map_err(|error| error.to_string())?,
            failure: None,
        })
    }
}

type Dispatching<'a> = BoxFuture<'a, Result<Dispatched, String>>;

/// What can be done with a chain without knowing its point's type.
pub(crate) trait Chain: Any + Send + Sync {
    fn info(&self) -> PointInfo;
    fn insert_json(&mut self, seat: Seat, hook: Arc<dyn JsonHook>);
    fn dispatch_json<'a>(&'a self, event: &'a Value, run: &'a Run) -> Dispatching<'a>;
}

struct Links<P: Point>(Vec<Link<P>>);

impl<P: Point> Links<P> {
    fn insert(&mut self, link: Link<P>) {
        let place = |seat: &Seat| (seat.options.always, seat.options.priority, seat.load_order);
        let at = self
            .0
            .partition_point(|other| place(&other.seat) <= place(&link.seat));
        self.0.insert(at, link);
    }
}

impl<P: Point> Chain for Links<P> {
    fn info(&self) -> PointInfo {
        let hooks = self.0.iter().map(|Link { seat, counters, .. }| HookInfo {
            extension: seat.name.clone(),
            priority: seat.options.priority,
            always: seat.options.always,
            timeout_ms: seat.options.timeout.map(crate::clock::millis),
            guards: P::GUARDS && seat.options.guards,
            tally: counters.read(),
        });
        PointInfo {
            name: P::NAME.to_owned(),
            on_failure: P::ON_FAILURE,
            trust: P::TRUST,
            allows_last: P::ALLOWS_LAST,
            guards: P::GUARDS,
            hooks: hooks.collect(),
            schemas: Schemas::Derived([written_schema::<P>, || {
                schemars::schema_for!(P::Reply).into()
            }]),
        }
    }

    fn insert_json(&mut self, seat: Seat, hook: Arc<dyn JsonHook>) {
        self.insert(Link::json(seat, hook));
    }

    fn dispatch_json<'a>(&'a self, event: &'a Value, run: &'a Run) -> Dispatching<'a> {
        Box::pin(async move {
            let mut event: P = ConfigError::parse(event)
                .map_err(|error| format!("not an event of {}: {error}", P::NAME))?;
            let outcome = run.ask(&mut event).await;
            Dispatched::new(event, outcome)
        })
    }
}

struct JsonLinks(Arc<Definition>, Links<JsonEvent>);

impl Chain for JsonLinks {
    fn info(&self) -> PointInfo {
        let definition = &self.0;
        let mut info = self.1.info();
        let schemas = [definition.event_schema(), definition.reply_schema()];
        info.name.clone_from(&definition.point.name);
        info.on_failure = definition.on_failure();
        info.guards = definition.fails();
        info.schemas = Schemas::Given(Arc::new(schemas));
        for hook in &mut info.hooks {
            hook.guards &= info.guards;
        }
        info
    }

    fn insert_json(&mut self, seat: Seat, hook: Arc<dyn JsonHook>) {
        self.1.insert_json(seat, hook);
    }

    fn dispatch_json<'a>(&'a self, event: &'a Value, run: &'a Run) -> Dispatching<'a> {
        Box::pin(async move {
            let mut event = JsonEvent::new(&self.0, event)
                .map_err(|error| format!("not an event of {}: {error}", self.0.point.name))?;
            let outcome = {
                let links = Lineup::of(run.agent().levels(), run, |chains| {
                    let chain = chains.named(&self.0.point.name).ok();
                    let same = chain.and_then(|chain| (chain as &dyn Any).downcast_ref::<Self>());
                    let same = same.filter(|same| std::ptr::eq(*same, self) || same.0.fails());
                    same.map_or(&[], |same| &same.1.0)
                });
                run_chain(links, &mut event, run).await
            };
            let mut dispatched = Dispatched::new(event, &outcome)?;
            dispatched.failure = outcome.failure;
            Ok(dispatched)
        })
    }
}

#[derive(Default)]
pub(crate) struct Chains {
    by_type: BTreeMap<TypeId, usize>,
    chains: Vec<(String, Box<dyn Chain>)>,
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
        self.chains
            .push((P::NAME.to_owned(), Box::new(Links::<P>(vec![]))));
        Ok(self.chains.len() - 1)
    }

    pub fn define_json(&mut self, point: JsonPoint) -> Result<(), String> {
        let name = point.name.clone();
        let chain = JsonLinks(Arc::new(Definition::new(point)?), Links(vec![]));
        self.chains.push((name, Box::new(chain)));
        Ok(())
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

    pub fn named(&self, point: &str) -> Result<&dyn Chain, String> {
        Ok(self.chains[self.index_of(point)?].1.as_ref())
    }

    pub fn named_mut(&mut self, point: &str) -> Result<&mut dyn Chain, String> {
        let index = self.index_of(point)?;
        Ok(self.chains[index].1.as_mut())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.chains.iter().map(|(name, _)| name.as_str())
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
