use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};
use tenon_core::model::{ModelInfo, Price};
use tenon_http::reqwest::Client;

use super::ChatCompletions;
use super::body::{Encoder, RESERVED};
use super::dialect::{self, Dialect};
use crate::SetupError;
use crate::transport::{Endpoint, Settings};

/// The settings of a [`ChatCompletions`] model.
#[derive(Clone)]
#[must_use]
pub struct Builder {
    settings: Settings,
    info: ModelInfo,
    extra_body: Map<String, Value>,
}

impl Builder {
    pub(super) fn new(base_url: String, name: String) -> Self {
        Self {
            settings: Settings::new(name.clone(), base_url),
            info: ModelInfo::new("", name),
            extra_body: Map::new(),
        }
    }

    /// What errors call this model. By default, its name.
    pub fn preset(mut self, preset: impl Into<String>) -> Self {
        self.settings.preset = preset.into();
        self
    }

    /// Who serves it, such as a name in [`PROVIDERS`](crate::providers::PROVIDERS). By default this
    /// follows from the base URL's host; set it to keep a provider's habits behind a gateway.
    pub fn provider(mut self, provider: impl Into<String>) -> Self {
        self.info.provider = provider.into();
        self
    }

    /// Sent as a bearer token, and hidden in every error. A blank key is no key.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.settings.api_key = Some(key.into());
        self
    }

    /// The variable that the key is from, for errors to name. It is not read.
    pub fn key_variable(mut self, variable: impl Into<String>) -> Self {
        self.settings.key_variable = Some(variable.into());
        self
    }

    /// A header for every request. It replaces any other of that name, `Authorization` too.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.headers.push((name.into(), value.into()));
        self
    }

    /// A field for every request's body, unless the request's own options set it. Null leaves out a
    /// field that would be sent, such as `stream_options`.
    pub fn body_field(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.extra_body.insert(name.into(), value.into());
        self
    }

    /// How long the server may send nothing, before or during its reply. Five minutes by default.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.settings.idle_timeout = timeout;
        self
    }

    /// How many tokens fit in a request and its reply.
    pub fn context_window(mut self, tokens: u64) -> Self {
        self.info.context_window = Some(tokens);
        self
    }

    /// What it costs.
    pub fn price(mut self, price: Price) -> Self {
        self.info.price = Some(price);
        self
    }

    /// Your own client, with its proxies and its redirect policy. Start from [`tenon_http::builder`].
    pub fn http_client(mut self, client: Client) -> Self {
        self.settings.client = Some(client);
        self
    }

    /// Checks the settings. It connects to nothing.
    pub fn build(self) -> Result<ChatCompletions, SetupError> {
        let Self {
            settings,
            mut info,
            extra_body,
        } = self;
        if info.name.trim().is_empty() {
            return Err(
                settings.error("its name is empty; give the name that the server knows it by")
            );
        }
        if let Some(field) = RESERVED
            .iter()
            .find(|&&field| extra_body.contains_key(field))
        {
            return Err(settings.error(format!(
                "`{field}` cannot be an extra body field; remove it"
            )));
        }
        let endpoint = Endpoint::new(&settings, "/chat/completions", ("authorization", "Bearer "))?;
        if info.provider.is_empty() {
            dialect::provider_at(&endpoint.url).clone_into(&mut info.provider);
        }
        let encoder = Encoder::new(Dialect::new(&endpoint.url, &info), extra_body);
        Ok(ChatCompletions {
            info,
            endpoint: Arc::new(endpoint),
            encoder,
        })
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("preset", &self.settings.preset)
            .field("info", &self.info)
            .finish_non_exhaustive()
    }
}
