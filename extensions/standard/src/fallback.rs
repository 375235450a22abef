//! Switching to another preset when one fails, and back after a cool-down.

use std::{collections::HashMap, mem::take, sync::Arc, time::Duration};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_core::{
    BoxError, ConfigError, Extension, Hook, Installer, Run,
    event::CustomEvent,
    model::{ModelError, ModelErrorKind},
    point::{ModelFailed, ModelFailedReply, Request, RequestReply},
};
use tokio::time::Instant;

use crate::retry;

/// After hooks of the usual priority, which may choose the preset.
const ROUTING_PRIORITY: i32 = 20;
/// A longer `Retry-After` is not worth waiting for while another preset stands by.
const SHORT_WAIT_MS: u64 = 5_000;
/// The most that a `Retry-After` can lengthen a cool-down to.
const MAX_COOL_DOWN: Duration = Duration::from_secs(3600);

/// Sends a failed model call to the next preset of a list, and keeps later calls away from the
/// failed one for a while.
///
/// ```
/// use tenon_core::{Agent, model::ModelErrorKind, testing::{ScriptedModel, Turn}};
/// use tenon_standard::Fallback;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let agent = Agent::builder("helper")
///     .install(|ext| {
///         ext.model("main", ScriptedModel::new([Turn::error(ModelErrorKind::Quota, "no credit")]));
///         ext.model("backup", ScriptedModel::new([Turn::text("Hello.")]));
///     })
///     .default_preset("main")
///     .with(Fallback::new([("main", ["backup"])]))
///     .build()?;
/// assert_eq!(agent.session("s1").run("Hi").await?.text, "Hello.");
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct Fallback {
    lists: HashMap<String, Vec<String>>,
    attempts: u32,
    cool_down: Duration,
}

/// The event `model_switched`: a preset failed, and the call goes to another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ModelSwitched {
    /// The preset that failed.
    pub from: String,
    /// The preset that is tried next.
    pub to: String,
    /// How it failed.
    pub error: ModelError,
}

impl CustomEvent for ModelSwitched {
    const NAME: &'static str = "model_switched";
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// Attempts on a preset while another stands by.
    #[schemars(extend("x-zh" = "有备用模型时，对一个预设的尝试次数。"))]
    attempts: Option<u32>,
    /// How long a preset that failed is passed over, such as `1m`.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>", extend("x-zh" = "失败的预设被跳过多久，如 1m。"))]
    cool_down: Option<Duration>,
}

impl Default for Fallback {
    fn default() -> Self {
        Self {
            lists: HashMap::new(),
            attempts: 2,
            cool_down: Duration::from_secs(60),
        }
    }
}

impl Fallback {
    /// Takes each preset's name, with the presets to try in its stead, in order.
    pub fn new<L>(lists: impl IntoIterator<Item = (impl Into<String>, L)>) -> Self
    where
        L: IntoIterator<Item: Into<String>>,
    {
        let names = |list: L| list.into_iter().map(Into::into).collect::<Vec<String>>();
        let lists = lists
            .into_iter()
            .map(|(preset, list)| (preset.into(), names(list)));
        Self {
            lists: lists.filter(|(_, list)| !list.is_empty()).collect(),
            ..Self::default()
        }
    }

    /// How often [`Retry`](crate::Retry) may try a preset while another stands by: 2.
    pub fn attempts(self, attempts: u32) -> Self {
        Self { attempts, ..self }
    }

    /// How long a failed preset is avoided: a minute.
    pub fn cool_down(self, cool_down: Duration) -> Self {
        Self { cool_down, ..self }
    }

    /// `preset`, its list, and then the lists of those on it, each name once.
    fn chain<'a>(&'a self, preset: &'a str) -> Vec<&'a str> {
        let mut chain = vec![preset];
        let mut expanded = 0;
        while let Some(&name) = chain.get(expanded) {
            for next in self.lists.get(name).into_iter().flatten() {
                if !chain.contains(&next.as_str()) {
                    chain.push(next);
                }
            }
            expanded += 1;
        }
        chain
    }
}

impl Extension for Fallback {
    fn name(&self) -> &str {
        "fallback"
    }

    fn install(mut self, ext: &mut Installer) -> Result<(), BoxError> {
        let config: Config = ext.config()?;
        self.attempts = config.attempts.unwrap_or(self.attempts);
        self.cool_down = config.cool_down.unwrap_or(self.cool_down);
        if self.attempts == 0 {
            let why = "must be at least 1, since the first attempt counts";
            return Err(ConfigError::new(["attempts"], why).into());
        }
        // Defined even without lists, since observers may name it.
        ext.define_event::<ModelSwitched>();
        if self.lists.is_empty() {
            return Ok(());
        }
        let router = Arc::new(Router {
            settings: self,
            cool_downs: Arc::default(),
        });
        let early = router.clone();
        let late = router.clone();
        ext.on_with(
            Hook::new().priority(ROUTING_PRIORITY).guards_nothing(),
            async move |request: &Request, run: Run| Ok(router.choose_preset(request, &run)),
        );
        // One on either side of `Retry`, so that neither has to know whether the other is there.
        ext.on_with(
            Hook::new().priority(retry::PRIORITY - 10),
            async move |failed: &ModelFailed, run: Run| early.before_retry(failed, &run),
        );
        ext.on_with(
            Hook::new().priority(retry::PRIORITY + 10),
            async move |failed: &ModelFailed, run: Run| late.after_retry(failed, &run),
        );
        Ok(())
    }
}

struct Router {
    settings: Fallback,
    cool_downs: Arc<CoolDowns>,
}

/// When each failed preset's cool-down began, and how long it lasts.
#[derive(Default)]
struct CoolDowns(Mutex<HashMap<String, (Instant, Duration)>>);

impl CoolDowns {
    /// The first of `presets` that is not cooling down, or the very first if all are.
    fn first_available<'a>(&self, presets: &[&'a str]) -> Option<&'a str> {
        let mut cool_downs = self.0.lock();
        cool_downs.retain(|_, (since, length)| since.elapsed() < *length);
        let available = presets.iter().find(|name| !cool_downs.contains_key(**name));
        available.or(presets.first()).copied()
    }
}

/// By the purpose of the call, since a summary may be made between two attempts at a step.
#[derive(Default)]
struct Routes(Mutex<HashMap<String, Route>>);

/// The presets that one model call has tried so far.
#[derive(Default)]
struct Route {
    wanted: String,
    current: String,
    failures: u32,
    given_up: Vec<String>,
    /// The next request is another attempt at this call.
    is_retry: bool,
}

impl Route {
    fn new(wanted: &str, current: &str) -> Self {
        Self {
            wanted: wanted.to_owned(),
            current: current.to_owned(),
            ..Self::default()
        }
    }

    fn has_visited(&self, preset: &String) -> bool {
        [&self.wanted, &self.current].contains(&preset) || self.given_up.contains(preset)
    }
}

type HookResult = Result<Option<ModelFailedReply>, BoxError>;

impl Router {
    fn choose_preset(&self, request: &Request, run: &Run) -> Option<RequestReply> {
        with_route(run, &request.purpose, |route| {
            if !(take(&mut route.is_retry) && route.has_visited(&request.model)) {
                let best = self
                    .cool_downs(run)
                    .first_available(&self.settings.chain(&request.model));
                *route = Route::new(&request.model, best.unwrap_or(&request.model));
            }
            (route.current != request.model).then(|| RequestReply::model(&route.current))
        })
    }

    /// Switches if waiting for the same preset is no longer worth it.
    fn before_retry(&self, failed: &ModelFailed, run: &Run) -> HookResult {
        with_route(run, &failed.purpose, |route| {
            if route.current != failed.model {
                // A later `request` hook chose this one.
                let given_up = take(&mut route.given_up);
                *route = Route::new(&failed.model, &failed.model);
                route.given_up = given_up;
            }
            route.failures += 1;
            route.is_retry = true;
            let retries_left = run.limits().max_retries.saturating_sub(failed.attempt);
            let alternatives = self.untried(route).len();
            let is_exhausted = route.failures >= self.settings.attempts
                || failed.error.retry_after_ms > Some(SHORT_WAIT_MS)
                || (retries_left as usize) < alternatives;
            if is_exhausted && alternatives > 0 && needs_fallback(failed) {
                return self.switch_preset(failed, route, run);
            }
            Ok(None)
        })
    }

    /// Switches if nobody wants to try the same preset again.
    fn after_retry(&self, failed: &ModelFailed, run: &Run) -> HookResult {
        with_route(run, &failed.purpose, |route| {
            let reply = if needs_fallback(failed) {
                self.switch_preset(failed, route, run)?
            } else {
                None
            };
            route.is_retry = failed.retrying || reply.is_some();
            Ok(reply)
        })
    }

    fn switch_preset(&self, failed: &ModelFailed, route: &mut Route, run: &Run) -> HookResult {
        let cool_downs = self.cool_downs(run);
        // A refusal of one request says nothing about the next.
        if !matches!(
            failed.error.kind,
            ModelErrorKind::InvalidRequest | ModelErrorKind::Refused
        ) {
            let asked = Duration::from_millis(failed.error.retry_after_ms.unwrap_or(0));
            let length = asked.min(MAX_COOL_DOWN).max(self.settings.cool_down);
            cool_downs
                .0
                .lock()
                .insert(failed.model.clone(), (Instant::now(), length));
        }
        let next = cool_downs
            .first_available(&self.untried(route))
            .map(str::to_owned);
        let Some(next) = next.filter(|_| failed.attempt <= run.limits().max_retries) else {
            return Ok(None);
        };
        tracing::warn!(
            session = run.session(),
            "`{}` failed, and falls back to `{next}`: {}",
            failed.model,
            failed.error
        );
        run.emit(&ModelSwitched {
            from: failed.model.clone(),
            to: next.clone(),
            error: failed.error.clone(),
        })?;
        route.given_up.push(failed.model.clone());
        route.current = next.clone();
        route.failures = 0;
        Ok(Some(ModelFailedReply::model(next)))
    }

    fn untried<'a>(&'a self, route: &'a Route) -> Vec<&'a str> {
        let mut chain = self.settings.chain(&route.wanted);
        chain.retain(|name| *name != route.current && !route.given_up.iter().any(|n| n == name));
        chain
    }

    /// A replay has its own cool-downs, so that it does not affect real runs.
    fn cool_downs(&self, run: &Run) -> Arc<CoolDowns> {
        if run.is_replay() {
            run.run_scratch()
        } else {
            self.cool_downs.clone()
        }
    }
}

/// Whether no other hook has asked for a retry. An overflow is left to compaction.
fn needs_fallback(failed: &ModelFailed) -> bool {
    !failed.retrying && failed.error.kind != ModelErrorKind::Overflow
}

fn with_route<T>(run: &Run, purpose: &str, work: impl FnOnce(&mut Route) -> T) -> T {
    let routes = run.scratch::<Routes>();
    let mut routes = routes.0.lock();
    work(routes.entry(purpose.to_owned()).or_default())
}
