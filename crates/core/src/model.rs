//! What a model client implements.

use std::{fmt, sync::Arc, time::Duration};

use futures_util::stream::BoxStream;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use crate::model_info::{ModelInfo, Price, PriceTier};
pub use crate::tokens::{Counted, ends_within, estimate_tokens};
use crate::{Call, History, Opaque};

/// A language model. It makes one attempt per call: retries live in `model_failed` hooks.
pub trait Model: Send + Sync + 'static {
    /// What is known about it. Called often, so keep it cheap.
    fn info(&self) -> &ModelInfo;

    /// Starts a reply. Dropping the stream must stop the work.
    fn stream(&self, request: Request) -> ModelStream;
}

impl<M: Model + ?Sized> Model for Arc<M> {
    fn info(&self) -> &ModelInfo {
        (**self).info()
    }

    fn stream(&self, request: Request) -> ModelStream {
        (**self).stream(request)
    }
}

/// A reply as it arrives. It succeeds by ending, and fails with its first error.
pub type ModelStream = BoxStream<'static, Result<Delta, ModelError>>;

/// Finds models by name, for a run's `model` option and for hooks that switch model.
pub trait PresetSource: Send + Sync + 'static {
    /// The model called `name`, or an error that says why there is none. It is asked at every
    /// request, so keep what is costly to make.
    fn model(&self, name: &str) -> Result<Arc<dyn Model>, ModelError>;
}

/// An attempt at a model call, for a step or for an extension. Each retry is one too.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default = "Request::blank")]
#[non_exhaustive]
pub struct Request {
    /// The preset that will serve it; not the provider's name for the model.
    pub model: String,
    /// `step` for the loop's own calls; otherwise what an extension said, such as `summary`.
    pub purpose: String,
    /// The system prompt.
    pub instructions: String,
    /// The conversation.
    pub messages: History,
    /// Texts for this call only, sent as the user's after `messages` and after any cache mark.
    pub notes: Vec<String>,
    /// The tools on offer.
    pub tools: Vec<Arc<ToolSpec>>,
    /// Sampling and output settings.
    pub options: ModelOptions,
    /// An earlier hook has answered or stopped it, so no model will be called. Only hooks
    /// registered `always` see this set.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub settled: bool,
}

impl Request {
    /// The `purpose` of the loop's own calls.
    pub const STEP: &'static str = "step";

    fn blank() -> Self {
        Self::new(Self::STEP, History::default())
    }

    /// A request with no instructions or tools, for the run's own model.
    pub fn new(purpose: impl Into<String>, messages: impl Into<History>) -> Self {
        Self {
            model: String::new(),
            purpose: purpose.into(),
            instructions: String::new(),
            messages: messages.into(),
            notes: Vec::new(),
            tools: Vec::new(),
            options: ModelOptions::default(),
            settled: false,
        }
    }
}

/// A tool, as a model is told of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolSpec {
    /// The name that calls use.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
    /// What the tool says about itself, which is not sent.
    #[serde(skip)]
    pub profile: Arc<crate::ToolProfile>,
}

impl ToolSpec {
    /// Describes a tool.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            parameters,
            profile: Arc::default(),
        }
    }
}

/// Sampling and output settings. What is unset is left to the provider.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ModelOptions {
    /// Sampling temperature.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    /// Nucleus sampling.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_p: Option<f64>,
    /// The most tokens to generate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    /// Such as `low` or `high`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
    /// The JSON Schema that the answer must fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    /// More fields for the provider's request body.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Value>,
}

impl ModelOptions {
    /// Takes over what `other` sets.
    pub(crate) fn overlay(&mut self, other: Self) {
        self.temperature = other.temperature.or(self.temperature);
        self.top_p = other.top_p.or(self.top_p);
        self.max_tokens = other.max_tokens.or(self.max_tokens);
        self.reasoning_effort = other.reasoning_effort.or(self.reasoning_effort.take());
        self.output_schema = other.output_schema.or(self.output_schema.take());
        self.extra.extend(other.extra);
    }
}

/// A piece of a reply.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Delta {
    /// More of the answer.
    Text(String),
    /// More reasoning.
    Thinking(String),
    /// Signs all the reasoning since the last signature, so that it can be sent back.
    Signature(Opaque),
    /// One whole call.
    Call(Call),
    /// How many bytes of arguments have come for calls that are not yet whole. Each replaces the one
    /// before. They count in the estimate for a reply that ends there.
    PartialCalls(usize),
    /// The provider's own data about the message.
    Opaque(Opaque),
    /// The request's counts so far. Each replaces the one before.
    Usage(Usage),
    /// What the provider says that the request cost, in the currency of the prices.
    Cost(f64),
    /// The reply was cut short, and why.
    Cut(Cut),
}

/// Why a reply was cut short.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cut {
    /// It reached the limit on output tokens.
    Length,
    /// The provider's content filter stopped it. The attempt fails as [`ModelErrorKind::Refused`].
    Filter,
    /// The run was cancelled while it was being written. It has no calls.
    Stopped,
}

/// Token counts. A count that the provider did not give is unknown (null), never zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Usage {
    /// Input, without the cached tokens.
    pub input: Option<u64>,
    /// Output, reasoning included.
    pub output: Option<u64>,
    /// Input read from the cache.
    pub cache_read: Option<u64>,
    /// Input written to the cache.
    pub cache_write: Option<u64>,
}

impl Usage {
    /// Counts with nothing known about the cache.
    pub fn new(input: u64, output: u64) -> Self {
        Self {
            input: Some(input),
            output: Some(output),
            ..Self::default()
        }
    }

    /// One unknown input or output makes that sum unknown. Providers leave cache counts out when
    /// nothing was cached, so those add up as far as they are known.
    pub(crate) fn plus(self, other: Self) -> Self {
        let both = |a: Option<u64>, b: Option<u64>| Some(a?.saturating_add(b?));
        let either = |a: Option<u64>, b: Option<u64>| both(a, b).or(a).or(b);
        Self {
            input: both(self.input, other.input),
            output: both(self.output, other.output),
            cache_read: either(self.cache_read, other.cache_read),
            cache_write: either(self.cache_write, other.cache_write),
        }
    }
}

/// Why an attempt failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ModelError {
    /// The kind of failure.
    pub kind: ModelErrorKind,
    /// What failed, where, and what to do.
    pub message: String,
    /// The HTTP status.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// How long the provider asked to be left alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
}

impl ModelError {
    /// A failure of this kind.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            status: None,
            retry_after_ms: None,
        }
    }

    /// Adds the HTTP status.
    pub fn with_status(self, status: u16) -> Self {
        Self {
            status: Some(status),
            ..self
        }
    }

    /// Adds the provider's `Retry-After`.
    pub fn with_retry_after(self, wait: Duration) -> Self {
        Self {
            retry_after_ms: Some(crate::clock::millis(wait)),
            ..self
        }
    }

    /// Whether the same request could succeed later.
    pub fn is_retryable(&self) -> bool {
        use ModelErrorKind::*;
        matches!(
            self.kind,
            RateLimit | Overloaded | Server | Network | Timeout | Incomplete
        )
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ModelError {}

/// The kinds of [`ModelError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// The request does not fit the context window.
    Overflow,
    /// The key is missing, wrong, or not allowed this.
    Auth,
    /// The account has no credit left.
    Quota,
    /// No such model or route.
    NotFound,
    /// The provider refused the request as it is.
    InvalidRequest,
    /// The model, or its provider's content filter, declined to answer.
    Refused,
    /// The reply is not in the provider's format.
    Protocol,
    /// Too many requests. Retryable.
    RateLimit,
    /// The provider is too busy. Retryable.
    Overloaded,
    /// The provider, or a proxy before it, had a fault. Retryable.
    Server,
    /// The connection could not be made, or broke. Retryable.
    Network,
    /// The provider went silent. Retryable.
    Timeout,
    /// The stream ended before the reply did. Retryable.
    Incomplete,
    /// Anything else.
    Other,
}
