//! The extension `onebot`, and its settings.

use std::time::Duration;

use serde::Deserialize;
use tenon_core::{BoxError, ConfigError, Extension, Installer};
use tenon_http::AddressRule;
use tenon_kit::{Variables, serving::Endpoint};

use crate::{NAME, channel::QqChannel, downloads::Downloads, endpoint::OneBotHandler};

const PATH: &str = "/onebot/v11/ws";

/// OneBot v11 as a chat channel, by the settings in `[ext.onebot]`. It needs
/// [`Chat`](tenon_chat::Chat) beside it.
#[derive(Default)]
pub struct OneBot {
    variables: Variables,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    access_token: Option<String>,
    access_token_env: Option<String>,
    max_chars: usize,
    #[serde(with = "humantime_serde")]
    timeout: Duration,
    max_image_bytes: usize,
    image_hosts: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            access_token: None,
            access_token_env: None,
            max_chars: 1500,
            timeout: Duration::from_secs(30),
            max_image_bytes: 5 << 20,
            image_hosts: Vec::new(),
        }
    }
}

impl OneBot {
    /// Reads the token and the proxy through `variables` instead of from the process.
    pub fn variables(
        mut self,
        variables: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.variables = Variables::new(variables);
        self
    }

    /// Without a token, whoever reaches the port could write as any user, an admin included.
    fn handler(&self, settings: &Settings) -> Result<OneBotHandler, ConfigError> {
        let trimmed = |token: &str| Some(token.trim().to_owned()).filter(|it| !it.is_empty());
        let wrong = |why| ConfigError::new(["access_token"], why);
        let token = match (&settings.access_token, &settings.access_token_env) {
            (Some(_), Some(_)) => return Err(wrong("set this or `access_token_env`, not both")),
            // Only the server needs the variable: other commands must work without it.
            (None, Some(name)) => self.variables.get(name).as_deref().and_then(trimmed),
            (token, None) => Some(token.as_deref().and_then(trimmed).ok_or_else(|| {
                wrong("set this, or `access_token_env`, to the OneBot implementation's token")
            })?),
        };
        Ok(OneBotHandler { token })
    }
}

impl Extension for OneBot {
    fn name(&self) -> &str {
        NAME
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let settings: Settings = ext.config()?;
        let limits = [
            ("max_chars", settings.max_chars == 0),
            ("timeout", settings.timeout.is_zero()),
            ("max_image_bytes", settings.max_image_bytes == 0),
        ];
        if let Some((key, _)) = limits.into_iter().find(|(_, is_zero)| *is_zero) {
            return Err(ConfigError::new([key], "expected more than zero").into());
        }
        let mut rule = AddressRule::default();
        for (index, host) in settings.image_hosts.iter().enumerate() {
            let wrong = |why| ConfigError::new(["image_hosts", &index.to_string()], why);
            rule.allow(host).map_err(wrong)?;
        }
        let handler = self.handler(&settings)?;
        if handler.token.is_none() {
            let host = ext.host();
            let name = settings.access_token_env.unwrap_or_default();
            ext.task(async move {
                let is_serving = host.service::<tenon_kit::serving::Server>().is_some();
                let why = format!("the variable {name} is not set, so no bot can connect");
                if is_serving { Err(why.into()) } else { Ok(()) }
            });
        }
        ext.contribute(Endpoint::new(PATH, handler));
        let downloads = Downloads {
            rule,
            variables: self.variables,
            max_bytes: settings.max_image_bytes,
        };
        let qq = QqChannel {
            max_chars: settings.max_chars,
            timeout: settings.timeout,
            downloads,
        };
        tenon_chat::add_channel(ext, qq)
    }
}
