//! An extension's routes, pages, channels and schedules, for a server to collect.

use std::{collections::BTreeMap, fmt, path::PathBuf, sync::Arc};

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde_json::Value;
use tenon_core::{BoxError, Host, Installer, Trust, User};
use tokio::sync::broadcast;

use crate::serving::{
    Channel, Firing, HttpRequest, HttpResponse, Page, Route, Schedule, http::lower_case,
};

/// How many broadcasts a listener may fall behind.
const BACKLOG: usize = 1024;
const CREDENTIALS: [&str; 3] = ["authorization", "proxy-authorization", "cookie"];

type Handler<In, Out> = Arc<dyn Fn(In) -> BoxFuture<'static, Result<Out, BoxError>> + Send + Sync>;

/// What an extension has for a server, which collects it with `agent.contributions::<Web>()`.
#[derive(Clone, Default)]
#[must_use = "it does nothing until it is installed"]
#[non_exhaustive]
pub struct Web {
    /// Its routes.
    pub routes: Vec<Route>,
    /// Its pages.
    pub pages: Vec<Page>,
    /// Its channels.
    pub channels: Vec<Channel>,
    /// Its schedules.
    pub schedules: Vec<Schedule>,
    /// Pages' files that are in memory, by path. They come before those of the folder.
    pub files: BTreeMap<String, Arc<[u8]>>,
    /// The folder that pages' files are in.
    pub folder: Option<PathBuf>,
    /// The folder holds nothing else, so all of it may be served.
    pub is_folder_public: bool,
    handlers: Vec<Handler<HttpRequest, HttpResponse>>,
    snapshots: BTreeMap<String, Handler<User, Value>>,
    scheduled: BTreeMap<String, Handler<Firing, ()>>,
    broadcaster: Broadcaster,
}

impl Web {
    /// One with nothing in it.
    pub fn new() -> Self {
        Self::default()
    }

    /// One whose channels carry what `broadcaster` sends.
    pub fn fed_by(broadcaster: Broadcaster) -> Self {
        Self {
            broadcaster,
            ..Self::default()
        }
    }

    /// Adds a route under `/api/ext/NAME`.
    pub fn route<F: Future<Output = Result<HttpResponse, BoxError>> + Send + 'static>(
        mut self,
        route: Route,
        handler: impl FnOnce(HttpRequest) -> F + Clone + Send + Sync + 'static,
    ) -> Self {
        self.routes.push(route);
        self.handlers
            .push(Arc::new(move |request| Box::pin(handler.clone()(request))));
        self
    }

    /// Adds a page.
    pub fn page(mut self, page: Page) -> Self {
        self.pages.push(page);
        self
    }

    /// Adds a file for its pages, such as one from `include_str!`.
    pub fn file(mut self, path: impl Into<String>, content: impl AsRef<[u8]>) -> Self {
        self.files.insert(path.into(), content.as_ref().into());
        self
    }

    /// Finds pages' files in `folder`. Served are the files that pages name, and all that is in
    /// the same sub-folder as one of those.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// Finds pages' files in `folder`, all of which is served.
    pub fn public_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.is_folder_public = true;
        self.folder(folder)
    }

    /// Adds a channel.
    pub fn channel(mut self, channel: Channel) -> Self {
        self.channels.push(channel);
        self
    }

    /// Adds a channel whose new subscribers first get what `snapshot` gives.
    pub fn channel_with<F: Future<Output = Result<Value, BoxError>> + Send + 'static>(
        mut self,
        mut channel: Channel,
        snapshot: impl FnOnce(User) -> F + Clone + Send + Sync + 'static,
    ) -> Self {
        channel.snapshot = true;
        let handler: Handler<_, _> = Arc::new(move |user| Box::pin(snapshot.clone()(user)));
        self.snapshots.insert(channel.name.clone(), handler);
        self.channel(channel)
    }

    /// Adds a schedule.
    pub fn schedule<F: Future<Output = Result<(), BoxError>> + Send + 'static>(
        mut self,
        schedule: Schedule,
        handler: impl FnOnce(Firing) -> F + Clone + Send + Sync + 'static,
    ) -> Self {
        let handler: Handler<_, _> = Arc::new(move |firing| Box::pin(handler.clone()(firing)));
        self.scheduled.insert(schedule.name.clone(), handler);
        self.schedules.push(schedule);
        self
    }

    /// Sends on its channels.
    pub fn broadcaster(&self) -> Broadcaster {
        self.broadcaster.clone()
    }

    /// Contributes it, unless it is empty. A wrong or repeated declaration fails the build, and
    /// so does a page with a `module` from an extension without `intercept`.
    pub fn install(self, ext: &mut Installer) {
        let is_empty = self.routes.is_empty()
            && self.pages.is_empty()
            && self.channels.is_empty()
            && self.schedules.is_empty();
        match self.check().and_then(|()| self.check_trust(&ext.host())) {
            Err(why) => _ = ext.refuse(why),
            Ok(()) if is_empty => {}
            Ok(()) => _ = ext.contribute(self),
        }
    }

    /// A module runs with its viewer's whole login, and so can approve calls.
    fn check_trust(&self, host: &Host) -> Result<(), String> {
        let Some(page) = self.pages.iter().find(|page| page.module.is_some()) else {
            return Ok(());
        };
        let what = format!("the `module` of the page `{}`", page.name);
        host.require(Trust::Intercept, &what).map_err(|refusal| {
            format!("{refusal}: a module acts with its viewer's login. Use an `iframe` instead")
        })
    }

    fn check(&self) -> Result<(), String> {
        self.routes.iter().try_for_each(Route::check)?;
        self.pages.iter().try_for_each(Page::check)?;
        self.channels.iter().try_for_each(Channel::check)?;
        self.schedules.iter().try_for_each(Schedule::check)?;
        let schedule = repeated(&self.schedules, |a, b| a.name == b.name);
        let route = repeated(&self.routes, Route::is_same);
        let page = repeated(&self.pages, |a, b| a.name == b.name);
        let channel = repeated(&self.channels, |a, b| a.name == b.name);
        let twice = route
            .map(|route| format!("route `{} {}`", route.method, route.path))
            .or(page.map(|page| format!("page `{}`", page.name)))
            .or(channel.map(|channel| format!("channel `{}`", channel.name)))
            .or(schedule.map(|schedule| format!("schedule `{}`", schedule.name)));
        twice.map_or(Ok(()), |what| Err(format!("the {what} is declared twice")))
    }

    /// Answers `request` by the route that fits its path best. The caller checks `admin`.
    pub async fn http(&self, mut request: HttpRequest) -> Result<HttpResponse, BoxError> {
        let parts: Vec<_> = request.path.split('/').skip(1).map(String::from).collect();
        let found = self.find(&request.method, &parts);
        let (index, params) = found.ok_or("there is no such route")?;
        request.params = params;
        self.answer(index, request).await
    }

    /// The place in `routes` of the route that best fits a path of these decoded parts, and the
    /// values of its `{parts}`.
    pub fn find(
        &self,
        method: &str,
        parts: &[String],
    ) -> Option<(usize, BTreeMap<String, String>)> {
        let routes = self.routes.iter().enumerate();
        let matching = routes.filter(|(_, route)| route.method == method);
        let matching = matching.filter_map(|(index, route)| Some((index, route.matches(parts)?)));
        matching.min_by_key(|(index, _)| self.routes[*index].part_ranks())
    }

    /// Answers `request` by the route that [`Web::find`] gave.
    pub async fn answer(
        &self,
        index: usize,
        mut request: HttpRequest,
    ) -> Result<HttpResponse, BoxError> {
        request.headers = lower_case(request.headers);
        // A webhook's sender may prove itself by `authorization`. A server takes its own logins out.
        let is_webhook = self.routes.get(index).is_some_and(|route| route.webhook);
        request.headers.retain(|name, _| {
            !CREDENTIALS.contains(&name.as_str()) || (is_webhook && name == "authorization")
        });
        self.handlers.get(index).ok_or("there is no such route")?(request).await
    }

    /// Does the work of the schedule `name`, which fell due at `due`.
    pub async fn fire(&self, name: &str, due: u64) -> Result<(), BoxError> {
        let handler = self
            .scheduled
            .get(name)
            .ok_or("there is no such schedule")?;
        let name = name.to_owned();
        handler(Firing { name, due }).await
    }

    /// What `user` gets on subscribing to `channel`; `None` if the channel has no snapshot.
    pub async fn snapshot(&self, channel: &str, user: &User) -> Result<Option<Value>, BoxError> {
        if !self.channels.iter().any(|known| known.name == channel) {
            return Err(format!("there is no channel `{channel}`").into());
        }
        match self.snapshots.get(channel) {
            Some(snapshot) => snapshot(user.clone()).await.map(Some),
            None => Ok(None),
        }
    }

    /// The broadcasts on all of its channels from now on. A receiver that lags loses the oldest.
    pub fn subscribe(&self) -> broadcast::Receiver<Broadcast> {
        self.broadcaster.sender().subscribe()
    }
}

impl fmt::Debug for Web {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Web")
            .field("routes", &self.routes)
            .finish_non_exhaustive()
    }
}

fn repeated<T>(all: &[T], is_same: impl Fn(&T, &T) -> bool) -> Option<&T> {
    let mut all_with_place = all.iter().enumerate();
    let found = all_with_place.find(|(at, one)| all[..*at].iter().any(|old| is_same(old, one)));
    found.map(|(_, one)| one)
}

/// Sends to the subscribers of an extension's channels. It never waits, and costs nothing until a
/// server listens.
#[derive(Debug, Clone, Default)]
pub struct Broadcaster(Arc<std::sync::OnceLock<broadcast::Sender<Broadcast>>>);

impl Broadcaster {
    /// Sends `data` on `channel`. A server reports a channel that was not declared as a failure.
    pub fn send(&self, channel: impl Into<String>, data: Value) {
        if let Some(sender) = self.0.get() {
            let channel = channel.into();
            let data = Arc::new(data);
            // It is no failure that nobody listens.
            _ = sender.send(Broadcast { channel, data });
        }
    }

    fn sender(&self) -> &broadcast::Sender<Broadcast> {
        self.0.get_or_init(|| broadcast::Sender::new(BACKLOG))
    }
}

/// What an extension sent to one of its channels.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Broadcast {
    /// The channel.
    pub channel: String,
    /// The message.
    pub data: Arc<Value>,
}
