//! Where an extension registers what it has.

use std::{
    any::{Any, type_name},
    sync::Arc,
};

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    CommandReply, Followed, Follower, Host, Registered, Task, Trust,
    registered::{Finally, FinallyHandler},
};
use crate::{
    BoxError, BuildError, ConfigError, Hook, Model, Run, RunEnd, Tool, ToolSource,
    event::{CustomEvent, Observed, Observer, ObserverCallback},
    hook::{
        Callback, Chain, Counters, Handler, Inject, Injector, IntoReply, JsonHook, JsonPoint, Link,
        OwnedHandler, Point, PointInfo, PointType, ServiceType,
    },
};

type LateCheck = Box<dyn FnOnce(&mut Registered) -> Result<(), BuildError>>;
type Deferred = Box<dyn FnOnce(&mut Installer) -> Result<(), BuildError>>;

/// What a name stands for: see [`Installer::lookup`].
#[derive(Debug, Clone)]
pub enum Named {
    /// A point.
    Point(PointInfo),
    /// An event, with its JSON Schema if an extension defined it.
    Event(Option<Value>),
}

/// What [`Extension::install`](super::Extension::install) gets. A registration that is wrong, or
/// above the extension's trust, fails the build.
pub struct Installer {
    pub(crate) all: Registered,
    host: Host,
    table: Value,
    pub(crate) read_config: bool,
    place: String,
    error: Option<BuildError>,
    /// Run at the end, since they name something that a later extension may define.
    late_checks: Vec<LateCheck>,
    deferred: Vec<Deferred>,
    /// While deferred work runs, the place in the load order that was reserved for its hooks.
    reserved_order: Option<usize>,
}

impl Installer {
    pub(crate) const APP: &'static str = "app";

    pub(crate) fn new(all: Registered, host: Host) -> Self {
        Self {
            all,
            host,
            table: Value::Null,
            read_config: false,
            place: String::new(),
            error: None,
            late_checks: Vec::new(),
            deferred: Vec::new(),
            reserved_order: None,
        }
    }

    pub(crate) fn begin_extension(&mut self, host: Host, table: Value) {
        self.host = host;
        self.table = table;
        self.read_config = false;
        self.place.clear();
    }

    pub(crate) fn set_identity(&mut self, identity: Option<String>) {
        let entry = |identity| (self.host.name().to_owned(), (identity, self.table.clone()));
        self.all.identities.extend(identity.map(entry));
    }

    pub(crate) fn take_error(&mut self) -> Result<(), BuildError> {
        self.error.take().map_or(Ok(()), Err)
    }

    pub(crate) fn finish(mut self) -> Result<Registered, BuildError> {
        while !self.deferred.is_empty() {
            for deferred in std::mem::take(&mut self.deferred) {
                deferred(&mut self)?;
            }
        }
        for check in self.late_checks {
            check(&mut self.all)?;
        }
        Ok(self.all)
    }

    /// The extension's handle to the agent.
    pub fn host(&self) -> Host {
        self.host.clone()
    }

    /// Its `[ext.NAME]` table, less `enabled` and `trust`; empty if there is none. Deny unknown
    /// fields in `T`.
    pub fn config<T: DeserializeOwned>(&mut self) -> Result<T, ConfigError> {
        self.read_config = true;
        ConfigError::parse(&self.table)
    }

    /// Names the place, such as a file and line, that errors in the next registrations point to.
    pub fn at(&mut self, place: impl Into<String>) -> &mut Self {
        self.place = place.into() + ": ";
        self
    }

    /// Hooks the point that `handler` reads.
    pub fn on<P: Point, A: Inject, R: IntoReply<P::Reply>>(
        &mut self,
        handler: impl Handler<P, A, R>,
    ) -> &mut Self {
        self.on_with(Hook::new(), handler)
    }

    /// Hooks it with a priority, a time limit, or as `always`.
    pub fn on_with<P: Point, A: Inject, R: IntoReply<P::Reply>>(
        &mut self,
        options: Hook,
        handler: impl Handler<P, A, R>,
    ) -> &mut Self {
        let callback = Callback::rust(handler);
        self.add_hook(P::point_type(), options, callback, A::services())
    }

    fn add_hook(
        &mut self,
        point: PointType,
        options: Hook,
        callback: Callback,
        services: Vec<ServiceType>,
    ) -> &mut Self {
        let link = self.link(point.name, options, callback);
        self.require_services(services);
        let what = format!("hooking `{}`", point.name);
        self.register(point.trust, &what, |all, _| {
            all.chains.define(point)?.insert(link);
            Ok(())
        })
    }

    /// Hooks a point by name, in JSON. Any extension may define the point, before or after this.
    pub fn on_json(&mut self, point: &str, options: Hook, hook: impl JsonHook) -> &mut Self {
        self.add_json_hook(point.to_owned(), options, Arc::new(hook))
    }

    fn add_json_hook(
        &mut self,
        point: String,
        options: Hook,
        hook: Arc<dyn JsonHook>,
    ) -> &mut Self {
        let link = self.link(&point, options, Callback::Json(hook));
        self.check_later(move |all| {
            let chain = all.chains.named_mut(&point)?;
            let allowed = link
                .host
                .require(chain.point.trust, &format!("hooking `{point}`"));
            allowed.map_err(|error| error.to_string())?;
            chain.insert(link);
            Ok(())
        })
    }

    /// Calls `more` once every extension is installed, to register what depends on their points and
    /// events. Its hooks take the place in the load order that they would have now.
    pub fn after_all(&mut self, more: impl FnOnce(&mut Self) + 'static) -> &mut Self {
        self.all.hook_count += 1;
        let host = self.host();
        let table = self.table.clone();
        let order = self.reserved_order.unwrap_or(self.all.hook_count);
        self.deferred.push(Box::new(move |ext| {
            ext.begin_extension(host, table);
            ext.reserved_order = Some(order);
            more(ext);
            ext.take_error()
        }));
        self
    }

    /// The point or event of this name, among those defined so far: see [`Installer::after_all`].
    /// If there is neither, the build fails, suggesting the nearest of both.
    pub fn lookup(&mut self, name: &str) -> Option<Named> {
        let all = &self.all;
        if let Ok(chain) = all.chains.named(name) {
            return Some(Named::Point(chain.info()));
        }
        if all.event_names().any(|known| known == name) {
            let custom = all.events.iter().find(|(known, _)| known == name);
            return Some(Named::Event(custom.map(|(_, schema)| schema.clone())));
        }
        let mut known: Vec<&str> = all.chains.names().collect();
        known.extend(all.event_names());
        let hint = tenon_text::did_you_mean(name, known);
        self.refuse(format!("there is no point or event `{name}`{hint}"));
        None
    }

    /// Fails the build, at the place that [`Installer::at`] named.
    pub fn refuse(&mut self, why: impl Into<String>) -> &mut Self {
        let error = self.error_maker()(why.into());
        self.error.get_or_insert(error);
        self
    }

    /// Defines a point, so that others can hook it by name. [`Run::dispatch`] runs its chain.
    pub fn define<P: Point>(&mut self) -> &mut Self {
        self.add_point(P::point_type())
    }

    fn add_point(&mut self, point: PointType) -> &mut Self {
        self.register(Trust::Observe, "", |all, _| {
            all.chains.define(point).map(drop)
        })
    }

    /// Defines a point that has no Rust type, for [`Run::dispatch_json`].
    pub fn define_json_point(&mut self, point: JsonPoint) -> &mut Self {
        self.register(Trust::Observe, "", |all, _| {
            all.check_unused(&point.name)?;
            all.chains.define_json(point)
        })
    }

    /// Defines an event, for [`Run::emit`].
    pub fn define_event<E: CustomEvent>(&mut self) -> &mut Self {
        self.define_json_event(E::NAME, crate::hook::written_schema::<E>())
    }

    /// Defines an event by its name and JSON Schema, for [`Run::emit_json`].
    pub fn define_json_event(&mut self, name: &str, schema: Value) -> &mut Self {
        self.register(Trust::Observe, "", |all, _| {
            all.check_unused(name)?;
            all.events.push((name.to_owned(), schema));
            Ok(())
        })
    }

    /// Calls `observer` with each of the named events, or all if none is named. It has a thread of
    /// its own, and may block.
    pub fn observe(
        &mut self,
        events: &[&str],
        observer: impl FnMut(&Observed) -> Result<(), BoxError> + Send + 'static,
    ) -> &mut Self {
        self.add_observer(events, Box::new(observer))
    }

    fn add_observer(&mut self, events: &[&str], callback: ObserverCallback) -> &mut Self {
        let events: Vec<_> = events.iter().map(|&name| name.to_owned()).collect();
        let observer = Observer::new(self.host.name(), events.clone(), callback);
        self.all.observers.push(observer);
        self.check_later(move |all| {
            let known: Vec<_> = all.event_names().collect();
            let unknown = events.iter().find(|name| !known.contains(&name.as_str()));
            unknown.map_or(Ok(()), |name| {
                let hint = tenon_text::did_you_mean(name, known);
                Err(format!("there is no event `{name}`{hint}"))
            })
        })
    }

    /// Gives `follower` every stored entry of every session, at least once, from a stored cursor.
    /// After an error it gets the same entries again.
    pub fn follow(&mut self, follower: impl OwnedHandler<Followed, (), ()>) -> &mut Self {
        let is_own = |other: &&Arc<Follower>| other.host().name() == self.host.name();
        let number = self.all.followers.iter().filter(is_own).count();
        let follower = Follower::new(self.host(), number, move |followed| {
            Box::pin(follower.clone().invoke(followed, ()))
        });
        self.all.followers.push(Arc::new(follower));
        self
    }

    /// Calls `handler` each time that a run ends or begins to wait, while the session is still
    /// held. It has a hook's time limit, and its failure changes nothing.
    pub fn finally<A: Inject>(&mut self, handler: impl Handler<RunEnd, A, ()>) -> &mut Self {
        let handler: Box<FinallyHandler> = Box::new(move |end, from| {
            let work = A::inject(from).map(|args| handler.clone().invoke(end, args));
            Box::pin(async move { work?.await })
        });
        self.add_finally(handler, A::services())
    }

    fn add_finally(
        &mut self,
        handler: Box<FinallyHandler>,
        services: Vec<ServiceType>,
    ) -> &mut Self {
        self.require_services(services);
        self.register(Trust::Contribute, "`finally`", |all, host| {
            all.finally.push(Finally { host, handler });
            Ok(())
        })
    }

    /// Adds a tool.
    pub fn tool(&mut self, tool: impl Tool) -> &mut Self {
        self.shared_tool(Arc::new(tool))
    }

    /// Adds a tool that others hold too.
    pub fn shared_tool(&mut self, tool: Arc<dyn Tool>) -> &mut Self {
        self.require_services(tool.services());
        let what = format!("the tool `{}`", tool.name());
        self.register(Trust::Intercept, &what, |all, host| {
            all.toolbox.add(tool, &host)
        })
    }

    /// Adds tools that come and go.
    pub fn tool_source(&mut self, source: impl ToolSource) -> &mut Self {
        self.register(Trust::Intercept, "a tool source", |all, host| {
            all.toolbox.add_source(Box::new(source), &host);
            Ok(())
        })
    }

    /// Adds a command. Its handler gets the rest of the user's line.
    pub fn command<A: Inject, R: Into<CommandReply>>(
        &mut self,
        name: &str,
        description: &str,
        handler: impl OwnedHandler<String, A, R>,
    ) -> &mut Self {
        let execute = Box::new(move |line, run: Run| -> BoxFuture<'static, _> {
            let handler = handler.clone();
            Box::pin(async move {
                let args = A::inject(&Injector::new(&run, run.host()))?;
                Ok(handler.invoke(line, args).await?.into())
            })
        });
        self.require_services(A::services());
        self.add_command(name, description, execute)
    }

    /// Adds a preset.
    pub fn model(&mut self, name: &str, model: impl Model) -> &mut Self {
        self.register(Trust::Intercept, "a model", |all, _| {
            let old = all.models.insert(name.to_owned(), Arc::new(model));
            old.map_or(Ok(()), |_| {
                Err(format!("there is a model `{name}` already"))
            })
        })
    }

    /// Runs `work` from when the agent starts. It should end soon after [`Host::closing`].
    pub fn task(
        &mut self,
        work: impl Future<Output = Result<(), BoxError>> + Send + 'static,
    ) -> &mut Self {
        let host = self.host();
        let work = Box::pin(work);
        self.all.tasks.get_mut().push(Task { host, work });
        self
    }

    /// Adds a service, which hooks and tools get as [`Res<T>`](crate::Res).
    pub fn provide<T: Send + Sync + 'static>(&mut self, service: T) -> &mut Self {
        self.add_service(type_name::<T>(), Arc::new(service))
    }

    fn add_service(&mut self, name: &str, service: Arc<dyn Any + Send + Sync>) -> &mut Self {
        self.register(Trust::Contribute, "a service", |all, _| {
            let old = all.services.insert(Any::type_id(&*service), service);
            old.map_or(Ok(()), |_| Err(format!("`{name}` is provided twice")))
        })
    }

    /// Adds something for a front end to collect by its type, such as a route.
    pub fn contribute<T: Send + Sync + 'static>(&mut self, contribution: T) -> &mut Self {
        self.register(Trust::Contribute, "a contribution", |all, host| {
            all.contributions.push((host, Box::new(contribution)));
            Ok(())
        })
    }

    /// Whether any extension has contributed a `T` so far: see [`Installer::after_all`].
    pub fn has_contribution<T: 'static>(&self) -> bool {
        let mut all = self.all.contributions.iter();
        all.any(|(_, contribution)| contribution.is::<T>())
    }

    fn link(&mut self, point: &str, options: Hook, callback: Callback) -> Link {
        let mut name = self.host.name().to_owned();
        if point == "tool_output" && !options.allows_progress {
            self.all.hides_output.push(name.clone());
        }
        if name == Self::APP {
            let links = self.all.chains.named(point).map_or(&[][..], Chain::links);
            let number = links
                .iter()
                .filter(|link| link.name.starts_with("app:"))
                .count()
                + 1;
            name = format!("app:{point}#{number}");
        }
        self.all.hook_count += 1;
        Link {
            host: self.host(),
            name,
            options,
            load_order: self.reserved_order.unwrap_or(self.all.hook_count),
            counters: Counters::default(),
            callback,
        }
    }

    fn require_services(&mut self, services: Vec<ServiceType>) {
        for (id, name) in services {
            self.check_later(move |all| {
                let missing = || format!("nobody provides `{name}`: give one to `.provide(…)`");
                all.services.get(&id).map(drop).ok_or_else(missing)
            });
        }
    }

    pub(crate) fn register(
        &mut self,
        trust: Trust,
        what: &str,
        add: impl FnOnce(&mut Registered, Host) -> Result<(), String>,
    ) -> &mut Self {
        let allowed = self.host.require(trust, what).map_err(|e| e.to_string());
        if let Err(why) = allowed.and_then(|()| add(&mut self.all, self.host.clone())) {
            self.refuse(why);
        }
        self
    }

    fn check_later(
        &mut self,
        check: impl FnOnce(&mut Registered) -> Result<(), String> + 'static,
    ) -> &mut Self {
        let make_error = self.error_maker();
        self.late_checks
            .push(Box::new(|all| check(all).map_err(make_error)));
        self
    }

    fn error_maker(&self) -> impl FnOnce(String) -> BuildError + use<> {
        let name = self.host.name().to_owned();
        let place = self.place.clone();
        move |why| BuildError::Extension {
            name,
            message: place + &why,
        }
    }
}
