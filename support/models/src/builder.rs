//! The settings that every client takes.

use std::fmt;
use std::time::Duration;

use serde_json::Value;
use tenon_core::model::{ModelInfo, Price};
use tenon_http::reqwest::Client;

use crate::SetupError;
use crate::transport::{Endpoint, Settings};
use crate::wire::{Fields, provider_at};

/// The settings of a model of type `M`.
#[must_use]
pub struct Builder<M> {
    setup: Setup,
    make: fn(Setup) -> Result<M, SetupError>,
}

/// What a client is made from.
#[derive(Clone)]
pub(crate) struct Setup {
    pub settings: Settings,
    pub info: ModelInfo,
    pub extra_body: Fields,
}

impl Setup {
    /// Checks the settings, and names the provider if the user did not.
    pub fn endpoint(
        &mut self,
        route: &str,
        key_header: (&str, &str),
        reserved: &[&str],
    ) -> Result<Endpoint, SetupError> {
        let settings = &self.settings;
        if self.info.name.trim().is_empty() {
            return Err(
                settings.error("its name is empty; give the name that the server knows it by")
            );
        }
        if let Some(field) = reserved
            .iter()
            .find(|&&field| self.extra_body.contains_key(field))
        {
            return Err(settings.error(format!(
                "`{field}` cannot be an extra body field; remove it"
            )));
        }
        let endpoint = Endpoint::new(settings, route, key_header)?;
        if self.info.provider.is_empty() {
            provider_at(&endpoint.url).clone_into(&mut self.info.provider);
        }
        Ok(endpoint)
    }
}

impl<M> Builder<M> {
    pub(crate) fn new(
        base_url: String,
        name: String,
        make: fn(Setup) -> Result<M, SetupError>,
    ) -> Self {
        let setup = Setup {
            settings: Settings::new(name.clone(), base_url),
            info: ModelInfo::new("", name),
            extra_body: Fields::new(),
        };
        Self { setup, make }
    }

    /// What errors call this model. By default, its name.
    pub fn preset(mut self, preset: impl Into<String>) -> Self {
        self.setup.settings.preset = preset.into();
        self
    }

    /// Who serves it, such as a name in [`PROVIDERS`](crate::providers::PROVIDERS). By default this
    /// follows from the base URL's host; set it to keep a provider's habits behind a gateway.
    pub fn provider(mut self, provider: impl Into<String>) -> Self {
        self.setup.info.provider = provider.into();
        self
    }

    /// Sent in the header that the API uses, and hidden in every error. A blank key is no key.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.setup.settings.api_key = Some(key.into());
        self
    }

    /// The variable that the key is from, for errors to name. It is not read.
    pub fn key_variable(mut self, variable: impl Into<String>) -> Self {
        self.setup.settings.key_variable = Some(variable.into());
        self
    }

    /// A header for every request. It replaces any other of that name, `Authorization` too.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.setup
            .settings
            .headers
            .push((name.into(), value.into()));
        self
    }

    /// A field for every request's body, unless the request's own options set it. Null leaves out a
    /// field that would be sent, such as `stream_options`.
    pub fn body_field(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.setup.extra_body.insert(name.into(), value.into());
        self
    }

    /// How long the server may send nothing, before or during its reply. Five minutes by default.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.setup.settings.idle_timeout = timeout;
        self
    }

    /// How many tokens fit in a request and its reply.
    pub fn context_window(mut self, tokens: u64) -> Self {
        self.setup.info.context_window = Some(tokens);
        self
    }

    /// What it costs.
    pub fn price(mut self, price: Price) -> Self {
        self.setup.info.price = Some(price);
        self
    }

    /// Your own client, with its proxies and its redirect policy. Start from [`tenon_http::builder`].
    pub fn http_client(mut self, client: Client) -> Self {
        self.setup.settings.client = Some(client);
        self
    }

    /// Checks the settings. It connects to nothing.
    pub fn build(self) -> Result<M, SetupError> {
        (self.make)(self.setup)
    }
}

impl<M> Clone for Builder<M> {
    fn clone(&self) -> Self {
        Self {
            setup: self.setup.clone(),
            make: self.make,
        }
    }
}

impl<M> fmt::Debug for Builder<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("preset", &self.setup.settings.preset)
            .field("info", &self.setup.info)
            .finish_non_exhaustive()
    }
}
