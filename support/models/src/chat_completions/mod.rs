//! The Chat Completions API, as OpenAI and the many servers that imitate it speak it.

mod body;
mod calls;
mod chunk;
mod dialect;
mod envelope;
mod extra;
mod messages;
mod reader;
mod think;
mod usage;

use std::fmt;

use tenon_core::Model;
#[cfg(feature = "testing")]
use tenon_core::model::{Delta, ModelError};
use tenon_core::model::{ModelInfo, ModelStream, Request};

use crate::builder::Setup;
use crate::client::Client;
use crate::transport::BEARER;
use crate::{Builder, SetupError};

/// A model behind a Chat Completions API. It keeps its connections, so make it once and share it.
pub struct ChatCompletions {
    client: Client,
    encoder: body::Encoder,
}

impl ChatCompletions {
    /// Starts on the model called `name` at `base_url`, the address before `/chat/completions`.
    pub fn builder(base_url: impl Into<String>, name: impl Into<String>) -> Builder<Self> {
        Builder::new(base_url.into(), name.into(), Self::new)
    }

    pub(crate) fn new(mut setup: Setup) -> Result<Self, SetupError> {
        let endpoint = setup.endpoint("/chat/completions", BEARER, &body::RESERVED)?;
        let cache_control = setup.extra_body.shift_remove("cache_control");
        let dialect = dialect::Dialect::new(&endpoint.url, &setup.info, cache_control);
        Ok(Self {
            client: Client::new(setup.info, endpoint, dialect.schema_rules),
            encoder: body::Encoder::new(dialect, setup.extra_body),
        })
    }
}

#[cfg(feature = "testing")]
impl ChatCompletions {
    /// Reads a recorded event stream, with no server.
    pub fn read_stream(&self, bytes: &[u8]) -> Result<Vec<Delta>, ModelError> {
        let reader = reader::ChatReader::new(self.encoder.dialect.clone());
        crate::transport::recorded(self.client.endpoint.clone(), bytes, Box::new(reader))
    }
}

impl Model for ChatCompletions {
    fn info(&self) -> &ModelInfo {
        self.client.info()
    }

    fn stream(&self, request: Request) -> ModelStream {
        let reader = reader::ChatReader::new(self.encoder.dialect.clone());
        let encode = |request: &Request| self.encoder.body(request);
        self.client.stream(request, encode, Box::new(reader))
    }
}

impl fmt::Debug for ChatCompletions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.client.debug("ChatCompletions", f)
    }
}
