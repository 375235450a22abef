//! `[ext.temporal]`.

use std::{path::PathBuf, time::Duration};

use serde::Deserialize;
use tenon_core::ConfigError;

/// Where Temporal is, and how work is shared out.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// `HOST:PORT`. With `https://` before it, a key or a certificate, the connection uses TLS.
    pub address: String,
    /// Temporal's namespace.
    pub namespace: String,
    /// The queue that servers and their workers share.
    pub task_queue: String,
    /// The most sessions that one worker runs at once.
    pub max_runs: usize,
    /// The silence after which a worker's sessions go to another.
    #[serde(with = "humantime_serde")]
    pub heartbeat_timeout: Duration,
    /// The variable that holds the API key.
    pub api_key_env: Option<String>,
    /// The API key itself, which config cannot hold.
    #[serde(skip)]
    pub api_key: Option<String>,
    /// The roots to trust instead of the system's, in PEM.
    pub ca_file: Option<PathBuf>,
    /// A client certificate, in PEM.
    pub cert_file: Option<PathBuf>,
    /// Its private key.
    pub key_file: Option<PathBuf>,
    /// The name in the server's certificate, if that is not its address.
    pub server_name: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            address: "127.0.0.1:7233".into(),
            namespace: "default".into(),
            task_queue: "tenon".into(),
            max_runs: 200,
            heartbeat_timeout: Duration::from_secs(15),
            api_key_env: None,
            api_key: None,
            ca_file: None,
            cert_file: None,
            key_file: None,
            server_name: None,
        }
    }
}

impl Settings {
    /// Refuses values that could only be mistakes.
    pub fn check(&self) -> Result<(), ConfigError> {
        let (scheme, host) = self
            .address
            .split_once("://")
            .unwrap_or(("", &self.address));
        let host = host.trim_end_matches('/');
        let has_port = host
            .rsplit_once(':')
            .is_some_and(|(name, port)| !name.is_empty() && port.parse::<u16>().is_ok());
        let is_address =
            has_port && !host.contains(['/', '@', ' ']) && ["", "http", "https"].contains(&scheme);
        let seconds = self.heartbeat_timeout.as_secs();
        let rules = [
            (
                "address",
                is_address,
                "expected HOST:PORT, such as 127.0.0.1:7233",
            ),
            (
                "address",
                scheme != "http" || !self.has_tls_keys(),
                "a key or a certificate needs TLS: use https://",
            ),
            ("namespace", !self.namespace.is_empty(), "expected a name"),
            (
                "task_queue",
                (1..=200).contains(&self.task_queue.len()),
                "expected a name of 1 to 200 bytes",
            ),
            (
                "max_runs",
                self.max_runs > 0,
                "expected a number above zero",
            ),
            (
                "heartbeat_timeout",
                (1..=3600).contains(&seconds),
                "expected a time from 1s to 1h",
            ),
            (
                "cert_file",
                self.cert_file.is_none() || self.key_file.is_some(),
                "it needs `key_file` too",
            ),
            (
                "key_file",
                self.key_file.is_none() || self.cert_file.is_some(),
                "it needs `cert_file` too",
            ),
        ];
        let broken = rules.into_iter().find(|(_, holds, _)| !holds);
        broken.map_or(Ok(()), |(key, _, why)| Err(ConfigError::new([key], why)))
    }

    pub(crate) fn has_tls_keys(&self) -> bool {
        let names = [&self.api_key, &self.api_key_env, &self.server_name];
        names.iter().any(|name| name.is_some())
            || self.ca_file.is_some()
            || self.cert_file.is_some()
    }
}
