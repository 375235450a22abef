//! The Chat Completions API, as OpenAI and the many servers that imitate it speak it.

mod body;
mod calls;
mod chunk;
mod dialect;
mod extra;
mod messages;
mod reader;
mod think;
mod usage;

use std::fmt;
use std::sync::Arc;

use tenon_core::Model;
#[cfg(feature = "testing")]
use tenon_core::model::{Delta, ModelError};
use tenon_core::model::{ModelInfo, ModelStream, Request};

use crate::builder::Setup;
use crate::transport::{self, Endpoint};
use crate::{Builder, SetupError};

/// A model behind a Chat Completions API. It keeps its connections, so make it once and share it.
pub struct ChatCompletions {
    info: ModelInfo,
    endpoint: Arc<Endpoint>,
    encoder: body::Encoder,
}

impl ChatCompletions {
    /// Starts on the model called `name` at `base_url`, the address before `/chat/completions`.
    pub fn builder(base_url: impl Into<String>, name: impl Into<String>) -> Builder<Self> {
        Builder::new(base_url.into(), name.into(), Self::new)
    }

    pub(crate) fn new(mut setup: Setup) -> Result<Self, SetupError> {
        let endpoint = setup.endpoint("/chat/completions", transport::BEARER, &body::RESERVED)?;
        let dialect = dialect::Dialect::new(&endpoint.url, &setup.info);
        Ok(Self {
            info: setup.info,
            endpoint: Arc::new(endpoint),
            encoder: body::Encoder::new(dialect, setup.extra_body),
        })
    }
}

#[cfg(feature = "testing")]
impl ChatCompletions {
    /// Reads a recorded event stream, with no server.
    pub fn read_stream(&self, bytes: &[u8]) -> Result<Vec<Delta>, ModelError> {
        let reader = reader::ChatReader::new(self.encoder.dialect.clone());
        transport::recorded(self.endpoint.clone(), bytes, Box::new(reader))
    }
}

impl Model for ChatCompletions {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn stream(&self, request: Request) -> ModelStream {
        let reader = reader::ChatReader::new(self.encoder.dialect.clone());
        transport::stream(
            self.endpoint.clone(),
            self.encoder.body(&request),
            Box::new(reader),
        )
    }
}

impl fmt::Debug for ChatCompletions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.endpoint.debug("ChatCompletions", &self.info, f)
    }
}
