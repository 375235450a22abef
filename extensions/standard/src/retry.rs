//! Trying a failed model call again.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use humantime_serde::re::humantime::format_duration;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_core::{
    BoxError, ConfigError, Extension, Hook, Installer, Run,
    event::CustomEvent,
    model::{ModelError, ModelErrorKind},
    point::{ModelFailed, ModelFailedReply},
};

/// After other hooks, whose replies take precedence, so that an announced wait really happens.
pub(crate) const PRIORITY: i32 = 100;
const ATTEMPTS: u32 = 5;
/// With the default waits, these take from 69 to 92 seconds.
const RATE_LIMIT_ATTEMPTS: u32 = 9;

/// Tries a model call again, with growing waits, if its failure may pass.
///
/// ```
/// use tenon_core::{Agent, model::ModelErrorKind, testing::{ScriptedModel, Turn}};
/// use tenon_standard::Retry;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let busy = Turn::error(ModelErrorKind::Overloaded, "busy");
/// let agent = Agent::builder("helper")
///     .model(ScriptedModel::new([busy, Turn::text("Hello.")]))
///     .with(Retry::default().first_wait(std::time::Duration::from_millis(10)))
///     .build()?;
/// assert_eq!(agent.session("s1").run("Hi").await?.text, "Hello.");
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Retry {
    /// If unset, it depends on the failure.
    attempts: Option<u32>,
    first_wait: Duration,
    max_wait: Duration,
    max_retry_after: Duration,
}

/// The event `retrying`: an attempt failed, and the run waits before the next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Retrying {
    /// The preset.
    pub model: String,
    /// The attempt that failed, from 1.
    pub attempt: u32,
    /// How long the run waits.
    pub wait_ms: u64,
    /// How the attempt failed.
    pub error: ModelError,
}

impl CustomEvent for Retrying {
    const NAME: &'static str = "retrying";
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// Attempts on one preset, the first included.
    #[schemars(extend("x-zh" = "对一个预设的尝试次数，含第一次。"))]
    attempts: Option<u32>,
    /// The first wait, such as `500ms`. It doubles each time.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>", extend("x-zh" = "首次等待的时间，如 500ms，之后每次加倍。"))]
    first_wait: Option<Duration>,
    /// The longest of those waits.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>", extend("x-zh" = "等待时间的上限。"))]
    max_wait: Option<Duration>,
    /// The longest wait that a provider may ask for.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>", extend("x-zh" = "提供方可要求等待的最长时间。"))]
    max_retry_after: Option<Duration>,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            attempts: None,
            first_wait: Duration::from_millis(500),
            max_wait: Duration::from_secs(30),
            max_retry_after: Duration::from_secs(120),
        }
    }
}

impl Retry {
    /// How often one preset is tried in a model call, the first time included: 5, and 9 for a rate
    /// limit, which outlasts a limit by the minute.
    pub fn attempts(self, attempts: u32) -> Self {
        let attempts = Some(attempts);
        Self { attempts, ..self }
    }

    /// The first wait, which then doubles: 500 ms.
    pub fn first_wait(self, first_wait: Duration) -> Self {
        Self { first_wait, ..self }
    }

    /// Where the doubling stops: 30 s.
    pub fn max_wait(self, max_wait: Duration) -> Self {
        Self { max_wait, ..self }
    }

    /// The longest `Retry-After` that is waited for: 2 minutes.
    pub fn max_retry_after(mut self, longest: Duration) -> Self {
        self.max_retry_after = longest;
        self
    }

    fn answer(&self, failed: &ModelFailed, run: &Run) -> Result<ModelFailedReply, BoxError> {
        let failures = run.scratch::<Streaks>().count(failed);
        if failed.retrying || !failed.error.is_retryable() {
            return Ok(ModelFailedReply::default());
        }
        let asked = Duration::from_millis(failed.error.retry_after_ms.unwrap_or(0));
        if asked > self.max_retry_after {
            let asked = format_duration(asked);
            let most = format_duration(self.max_retry_after);
            return Ok(ModelFailedReply::note(format!(
                "not retried: the provider asks for a wait of {asked}, \
                 and ext.retry.max_retry_after is {most}"
            )));
        }
        let usual = match failed.error.kind {
            ModelErrorKind::RateLimit => RATE_LIMIT_ATTEMPTS,
            _ => ATTEMPTS,
        };
        if failures >= self.attempts.unwrap_or(usual) || failed.attempt > run.limits().max_retries {
            return Ok(match failures {
                ..=1 => ModelFailedReply::default(),
                _ => ModelFailedReply::note(format!("tried {failures} times")),
            });
        }
        let wait = self.wait(failures, asked, jitter(run, failed.attempt));
        let wait_ms = u64::try_from(wait.as_millis()).unwrap_or(u64::MAX);
        tracing::warn!(
            session = run.session(),
            "`{}` failed, and is tried again in {wait:.1?}: {}",
            failed.model,
            failed.error
        );
        run.emit(&Retrying {
            model: failed.model.clone(),
            attempt: failed.attempt,
            wait_ms,
            error: failed.error.clone(),
        })?;
        Ok(ModelFailedReply::retry_ms(wait_ms))
    }

    /// Jitter takes up to a quarter off our own wait, and adds up to a tenth to the provider's.
    fn wait(&self, failures: u32, asked: Duration, jitter: f64) -> Duration {
        let doubled = self
            .first_wait
            .saturating_mul(2u32.saturating_pow(failures - 1));
        let own = doubled.min(self.max_wait);
        (own - own.mul_f64(jitter / 4.0)).max(asked + asked.mul_f64(jitter / 10.0))
    }
}

/// From 0 to 1. It differs between runs, and is the same when one is replayed.
fn jitter(run: &Run, attempt: u32) -> f64 {
    let mut hasher = DefaultHasher::new();
    (run.id(), run.info().step, attempt).hash(&mut hasher);
    f64::from(hasher.finish() as u32) / f64::from(u32::MAX)
}

/// By the purpose of the call, since a summary may be made between two attempts at a step.
#[derive(Default)]
struct Streaks(Mutex<HashMap<String, Streak>>);

#[derive(Default)]
struct Streak {
    model: String,
    attempt: u32,
    failures: u32,
}

impl Streaks {
    /// How often in a row this preset has now failed in this call.
    fn count(&self, failed: &ModelFailed) -> u32 {
        let mut streaks = self.0.lock();
        let streak = streaks.entry(failed.purpose.clone()).or_default();
        let goes_on = streak.model == failed.model && streak.attempt < failed.attempt;
        *streak = Streak {
            model: failed.model.clone(),
            attempt: failed.attempt,
            failures: if goes_on { streak.failures + 1 } else { 1 },
        };
        streak.failures
    }
}

impl Extension for Retry {
    fn name(&self) -> &str {
        "retry"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let config: Config = ext.config()?;
        let retry = Self {
            attempts: config.attempts.or(self.attempts),
            first_wait: config.first_wait.unwrap_or(self.first_wait),
            max_wait: config.max_wait.unwrap_or(self.max_wait),
            max_retry_after: config.max_retry_after.unwrap_or(self.max_retry_after),
        };
        if retry.attempts == Some(0) {
            let why = "must be at least 1, since the first attempt counts";
            return Err(ConfigError::new(["attempts"], why).into());
        }
        ext.define_event::<Retrying>().on_with(
            Hook::new().priority(PRIORITY),
            async move |failed: &ModelFailed, run: Run| retry.answer(failed, &run),
        );
        Ok(())
    }
}
