//! Chooses a client at run time.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tenon_core::Model;

use crate::builder::Setup;
use crate::{Anthropic, Builder, ChatCompletions, Responses, SetupError};

/// A wire format. In a config file: `chat-completions`, `anthropic` or `responses`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Api {
    /// Spoken by [`ChatCompletions`].
    ChatCompletions,
    /// Spoken by [`Anthropic`].
    Anthropic,
    /// Spoken by [`Responses`].
    Responses,
}

impl Api {
    /// Every format.
    pub const ALL: &[Self] = &[Self::ChatCompletions, Self::Anthropic, Self::Responses];

    /// Starts on the model called `name` at `base_url`, with this format's client.
    pub fn builder(
        self,
        base_url: impl Into<String>,
        name: impl Into<String>,
    ) -> Builder<Arc<dyn Model>> {
        let make: fn(Setup) -> Result<Arc<dyn Model>, SetupError> = match self {
            Self::ChatCompletions => |setup| Ok(Arc::new(ChatCompletions::new(setup)?)),
            Self::Anthropic => |setup| Ok(Arc::new(Anthropic::new(setup)?)),
            Self::Responses => |setup| Ok(Arc::new(Responses::new(setup)?)),
        };
        Builder::new(base_url.into(), name.into(), make)
    }
}
