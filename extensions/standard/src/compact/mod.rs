//! Keeps a long session inside the model's window.

mod clip;
mod job;
mod pins;
mod plan;
mod size;
mod summary;
mod triggers;

use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_core::{
    BoxError, ConfigError, Extension, Hook, Installer, Message, Run,
    event::CustomEvent,
    journal::KeepLatest,
    point::{Context, ModelFailed, Request},
};

pub use size::{ContextUsed, context_used};
use tenon_kit::{
    point::{Compact, Trigger},
    secrets::Redactor,
};

const NAME: &str = "compaction";
const SUMMARY_START: &str = "[Earlier messages were replaced with this summary.]";

/// Puts a summary by the model in the place of old steps: when the window is nearly full, when a
/// provider says that it is, and at the command `compact`.
///
/// ```
/// use tenon_core::{Agent, testing::{ScriptedModel, Turn}};
/// use tenon_standard::compact::Compaction;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let agent = Agent::builder("helper")
///     .model(ScriptedModel::new([Turn::text("Noted."), Turn::text("The port is 8080.")]))
///     .with(Compaction::default())
///     .build()?;
/// let session = agent.session("s1");
/// session.run("We use port 8080.").await?;
/// session.command("compact", "the port").await?;
/// assert!(session.history().await?[0].text().contains("The port is 8080."));
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct Compaction {
    auto: bool,
    threshold: f64,
    keep_tokens: u64,
    keep_results: Vec<String>,
    keep_latest: Vec<String>,
    keep_messages: Vec<String>,
    model: Option<String>,
}

/// The event `compacted`: the history was made shorter.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Compacted {
    /// Why.
    pub trigger: Trigger,
    /// How many messages the summary covers; 0 if cutting long results was enough.
    pub summarised: usize,
    /// About how many tokens the request had.
    pub tokens_before: u64,
    /// About how many it has now.
    pub tokens_after: u64,
}

impl CustomEvent for Compacted {
    const NAME: &'static str = "compacted";
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// Whether it compacts before the history overflows.
    #[schemars(extend("x-zh" = "是否在历史溢出之前自动压缩。"))]
    auto: Option<bool>,
    /// The share of the room that the history may fill, from 0.1 to 1.
    #[schemars(extend("x-zh" = "历史可占用空间的比例，0.1 到 1。"))]
    threshold: Option<f64>,
    /// The most tokens of recent steps that stay.
    #[schemars(extend("x-zh" = "最近的步骤最多保留多少 token。"))]
    keep_tokens: Option<u64>,
    /// Tools whose results stay.
    #[schemars(extend("x-zh" = "保留其结果的工具。"))]
    keep_results: Option<Vec<String>>,
    /// Tools whose latest call and result stay.
    #[schemars(extend("x-zh" = "保留其最近一次调用和结果的工具。"))]
    keep_latest: Option<Vec<String>>,
    /// Extensions whose messages stay.
    #[schemars(extend("x-zh" = "保留其消息的扩展。"))]
    keep_messages: Option<Vec<String>>,
    /// The preset that writes summaries.
    #[schemars(extend("x-zh" = "用于写摘要的模型预设。"))]
    model: Option<String>,
}

type SharedState = Mutex<RunState>;

/// What compaction keeps between the steps of one run.
#[derive(Default)]
struct RunState {
    counter: size::TokenCounter,
    /// The step of the last summary.
    summarised_at: Option<u32>,
    /// Failures and vetoes in a row.
    failures_in_a_row: u32,
    paused_until: u32,
    has_reported_no_room: bool,
    /// The step and preset of the last overflow, and the history's length after it was handled.
    recovered: Option<(u32, String, usize)>,
}

impl Default for Compaction {
    fn default() -> Self {
        Self {
            auto: true,
            threshold: 0.8,
            keep_tokens: 20_000,
            keep_results: vec!["load_skill".into()],
            keep_latest: vec![crate::Plan::TOOL.into()],
            keep_messages: vec!["skills".into(), "workspace".into()],
            model: None,
        }
    }
}

impl Compaction {
    /// Whether it compacts before the window is full: yes. An overflow and the command always do.
    pub fn auto(self, auto: bool) -> Self {
        Self { auto, ..self }
    }

    /// The share of the room beside the system prompt and tools that the history may fill: 0.8.
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold, ..self }
    }

    /// The most tokens of recent steps that stay, up to a quarter of the room: 20,000.
    pub fn keep_tokens(mut self, tokens: u64) -> Self {
        self.keep_tokens = tokens;
        self
    }

    /// The tools whose results stay, one for each set of arguments: `load_skill`.
    pub fn keep_results(mut self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.keep_results = tools.into_iter().map(Into::into).collect();
        self
    }

    /// The tools whose latest call and result stay: `update_plan`.
    pub fn keep_latest(mut self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.keep_latest = tools.into_iter().map(Into::into).collect();
        self
    }

    /// The extensions whose messages stay, the latest for each first line: `skills`.
    pub fn keep_messages(mut self, by: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.keep_messages = by.into_iter().map(Into::into).collect();
        self
    }

    /// The preset that writes summaries: the run's own.
    pub fn model(mut self, preset: impl Into<String>) -> Self {
        self.model = Some(preset.into());
        self
    }
}

impl Extension for Compaction {
    fn name(&self) -> &str {
        NAME
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let config: Config = ext.config()?;
        ext.contribute(KeepLatest::new(Compacted::NAME, 1));
        let own = Arc::new(Self {
            auto: config.auto.unwrap_or(self.auto),
            threshold: config.threshold.unwrap_or(self.threshold),
            keep_tokens: config.keep_tokens.unwrap_or(self.keep_tokens),
            keep_results: config.keep_results.unwrap_or(self.keep_results),
            keep_latest: config.keep_latest.unwrap_or(self.keep_latest),
            keep_messages: config.keep_messages.unwrap_or(self.keep_messages),
            model: config.model.or(self.model),
        });
        if !(0.1..=1.0).contains(&own.threshold) {
            let why = "must be a share of the window from 0.1 to 1, such as 0.8";
            return Err(ConfigError::new(["threshold"], why).into());
        }
        let on_step = own.clone();
        let on_request = own.clone();
        let on_failure = own.clone();
        // First of all, so that every other hook works on the history that is sent.
        let first = Hook::new().priority(i32::MIN).guards_nothing();
        ext.define::<Compact>()
            .define_event::<Compacted>()
            .on_with(first, async move |_: &Context, run: Run| {
                on_step.before_step(&run).await;
                Ok(())
            })
            .on_with(first, async move |event: &Request, run: Run| {
                Ok(on_request.before_request(event, &run).await)
            })
            // After hooks of the default priority, which may send the request to a larger model
            // instead.
            .on_with(
                Hook::new().priority(50),
                async move |event: &ModelFailed, run: Run| {
                    Ok(on_failure.after_failure(event, &run).await)
                },
            )
            .contribute(tenon_kit::serving::CommandAudience::Private)
            .command(
                "compact",
                "Replace old messages with a summary; add what it should keep",
                async move |focus: String, run: Run| own.command(&focus, &run).await,
            );
        Ok(())
    }
}

fn is_summary(message: &Message) -> bool {
    message.extension() == Some(NAME) && message.text().starts_with(SUMMARY_START)
}

/// A message's text, with secrets masked. An extension's message is normally masked only when it is
/// sent, and by then a cut may have split a secret beyond recognition.
fn masked(message: &Message, run: &Run) -> String {
    let text = message.text();
    match message.extension().and(run.host().service::<Redactor>()) {
        Some(redactor) => redactor.mask(&text, run).into_owned(),
        None => text.into_owned(),
    }
}
