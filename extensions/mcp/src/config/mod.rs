//! What users write: a server's entry, in `.mcp.json` or in `[ext.mcp]`.

mod file;
mod launchers;
mod scripts;
mod secrets;
mod variables;

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

pub use file::McpFile;
use schemars::JsonSchema;
pub(crate) use secrets::Secrets;
use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::Value;
use tenon_core::ConfigError;
pub(crate) use variables::{expand, expanded};

const STARTUP_TIMEOUT: Duration = Duration::from_secs(60);
const CALL_TIMEOUT: Duration = Duration::from_secs(300);

/// How to reach one server. Any text in it may hold `${VAR}` or `${VAR:-default}`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("x-zh" = "如何连接这个服务器。其中的文本可以使用 ${VAR} 或 ${VAR:-default}。"))]
#[must_use]
pub struct Server {
    #[serde(rename = "type")]
    #[schemars(skip)]
    pub(crate) kind: Option<String>,
    /// The program that starts it.
    #[schemars(extend("x-zh" = "启动它的程序。"))]
    pub(crate) command: Option<String>,
    /// That program's arguments.
    #[schemars(extend("x-zh" = "该程序的参数。"))]
    pub(crate) args: Vec<String>,
    #[serde(deserialize_with = "scalars")]
    pub(crate) env: BTreeMap<String, String>,
    #[schemars(skip)]
    pub(crate) cwd: Option<String>,
    /// Its address, if it is remote.
    #[schemars(extend("x-zh" = "远程服务器的地址。"))]
    pub(crate) url: Option<String>,
    #[serde(deserialize_with = "scalars")]
    pub(crate) headers: BTreeMap<String, String>,
    #[schemars(skip)]
    pub(crate) oauth: OAuth,
    /// The only ones to offer, by the server's names.
    #[schemars(extend("x-zh" = "只提供这些工具，按服务器中的名称填写。"))]
    pub(crate) tools: Option<Vec<String>>,
    /// Whether it is used.
    #[schemars(extend("x-zh" = "是否启用。"))]
    enabled: Option<bool>,
    #[schemars(skip)]
    disabled: bool,
    /// In the program, it is confined as a project's server is, whoever named it.
    #[schemars(skip)]
    pub(crate) confine: bool,
    /// How long a call may take, such as `1m`.
    #[serde(deserialize_with = "duration")]
    #[schemars(with = "Option<String>", extend("x-zh" = "一次调用的最长时间，如 1m。"))]
    timeout: Option<Duration>,
    /// How long it may take to start.
    #[serde(deserialize_with = "duration")]
    #[schemars(with = "Option<String>", extend("x-zh" = "启动的最长时间。"))]
    startup_timeout: Option<Duration>,
    /// Where relative paths start.
    #[serde(skip)]
    pub(crate) folder: Option<PathBuf>,
    /// The project whose code it may run only confined.
    #[serde(skip)]
    pub(crate) project: Option<PathBuf>,
    /// Why settings keep it from starting.
    #[serde(skip)]
    pub(crate) refusal: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct OAuth {
    #[serde(alias = "clientId")]
    pub client_id: Option<String>,
    #[serde(alias = "clientSecret")]
    pub client_secret: Option<String>,
    #[serde(alias = "clientMetadataUrl")]
    pub client_metadata_url: Option<String>,
    #[serde(alias = "callbackPort")]
    pub callback_port: Option<u16>,
    #[serde(deserialize_with = "words")]
    pub scopes: Vec<String>,
    pub grant: Grant,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Grant {
    #[default]
    AuthorizationCode,
    ClientCredentials,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Table {
    pub servers: BTreeMap<String, Server>,
    /// How long a run waits for servers that are starting, such as `5s`.
    #[serde(deserialize_with = "duration")]
    #[schemars(with = "Option<String>", extend("x-zh" = "运行等待服务器启动的时间，如 5s。"))]
    pub startup_wait: Option<Duration>,
}

impl Server {
    /// A program that speaks MCP on its standard input and output.
    pub fn command<A: Into<String>>(
        program: impl Into<String>,
        args: impl IntoIterator<Item = A>,
    ) -> Self {
        Self {
            command: Some(program.into()),
            args: args.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    /// A Streamable HTTP endpoint.
    pub fn url(url: impl Into<String>) -> Self {
        Self {
            url: Some(url.into()),
            ..Self::default()
        }
    }

    /// Changes each text that may name a path.
    pub(crate) fn fill(&mut self, fill: impl Fn(&str) -> String) {
        let singles = [&mut self.command, &mut self.cwd, &mut self.url];
        let texts = singles.into_iter().flatten().chain(&mut self.args);
        for text in texts.chain(self.env.values_mut()) {
            *text = fill(text);
        }
    }

    /// From an entry as `.mcp.json` has them.
    pub fn from_json(entry: &Value) -> Result<Self, ConfigError> {
        let server: Self = ConfigError::parse(entry)?;
        server.check().map(|()| server)
    }

    /// Sets a variable for the program.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Where the program starts, and a relative `cwd` does.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// If it runs code from this project, which the model can change, it does so in the agent's
    /// sandbox, and the folders of its scripts are protected.
    pub fn confined_to(mut self, project: impl Into<PathBuf>) -> Self {
        self.project = Some(project.into());
        self
    }

    /// Sends a header with every request.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.insert(name.into(), value.into());
        self
    }

    /// How long a call may go without an answer or progress: 5 minutes.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// How long it may take to start and list its tools: 60 seconds.
    pub fn startup_timeout(mut self, limit: Duration) -> Self {
        self.startup_timeout = Some(limit);
        self
    }

    pub(crate) fn call_limit(&self) -> Duration {
        self.timeout.unwrap_or(CALL_TIMEOUT)
    }

    pub(crate) fn startup_limit(&self) -> Duration {
        self.startup_timeout.unwrap_or(STARTUP_TIMEOUT)
    }

    pub(crate) fn is_enabled(&self) -> bool {
        !self.disabled && self.enabled != Some(false) && self.refusal.is_none()
    }

    pub(crate) fn base_folder(&self) -> &Path {
        self.folder.as_deref().unwrap_or(Path::new("."))
    }

    pub(crate) fn has_own_authorization(&self) -> bool {
        self.headers
            .keys()
            .any(|name| name.eq_ignore_ascii_case("authorization"))
    }

    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        let wrong = |key: &[&str], why: &str| Err(ConfigError::new(key, why));
        let oauth = &self.oauth;
        match (self.kind.as_deref(), &self.command, &self.url) {
            _ if !self.is_enabled() => Ok(()),
            (_, Some(_), Some(_)) => wrong(&["url"], "give `command` or `url`, not both"),
            (_, None, None) => wrong(&[], "a server needs a `command` or a `url`"),
            (Some("stdio"), None, _) => wrong(&["type"], "a `stdio` server needs a `command`"),
            (Some(kind), Some(_), _) if kind != "stdio" => {
                wrong(&["type"], "a server with a `command` has the type `stdio`")
            }
            (_, Some(command), _) if command.trim().is_empty() => {
                wrong(&["command"], "it is empty")
            }
            _ if oauth.client_secret.is_some() && oauth.client_id.is_none() => {
                wrong(&["oauth"], "a `client_secret` needs its `client_id`")
            }
            _ if oauth.grant == Grant::ClientCredentials && oauth.client_secret.is_none() => wrong(
                &["oauth", "grant"],
                "it needs `client_id` and `client_secret`",
            ),
            _ => Ok(()),
        }
    }
}

/// Shows only the command, since the other values may be secrets.
impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct("Server");
        shown
            .field("command", &self.command)
            .finish_non_exhaustive()
    }
}

/// `PORT = 8080` means the text `8080`.
fn scalars<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, String>, D::Error> {
    let text = |(name, value): (String, Value)| match value {
        Value::String(text) => Ok((name, text)),
        Value::Number(_) | Value::Bool(_) => Ok((name, value.to_string())),
        _ => Err(D::Error::custom(format!("`{name}` must be a string"))),
    };
    BTreeMap::deserialize(from)?.into_iter().map(text).collect()
}

fn words<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(from)? {
        Value::String(text) => Ok(text.split_whitespace().map(str::to_owned).collect()),
        list => Vec::deserialize(list).map_err(D::Error::custom),
    }
}

/// Other clients write a bare number, some for seconds and some for milliseconds.
fn duration<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    let value = Value::deserialize(from)?;
    let time = match value.as_u64() {
        Some(seconds @ ..1000) => Duration::from_secs(seconds),
        Some(milliseconds) => Duration::from_millis(milliseconds),
        None => humantime_serde::deserialize(value)
            .map_err(|_| D::Error::custom("expected a duration, such as \"30s\""))?,
    };
    Ok(Some(time))
}
