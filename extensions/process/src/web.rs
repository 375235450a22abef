//! Routes, pages and channels, for a server to collect.

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenon_core::{BoxError, ConfigError, User};
use tenon_standard::resolve_path;
use tokio::sync::broadcast;

use crate::{
    callbacks::Context,
    declaration::{Declaration, drop_nulls},
    supervisor::Link,
    tokens::Owners,
};

const WEB_TIMEOUT: Duration = Duration::from_secs(60);

/// What a process has for a server. Collect it with `agent.contributions::<Web>()`.
#[derive(Clone)]
#[non_exhaustive]
pub struct Web {
    /// The extension's folder, which pages' files are in.
    pub folder: PathBuf,
    /// Its routes.
    pub routes: Vec<Route>,
    /// Its pages.
    pub pages: Vec<Page>,
    /// Its channels.
    pub channels: Vec<Channel>,
    pub(crate) link: Arc<Link>,
}

/// An HTTP route, under the extension's own prefix.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Route {
    /// In capitals. The default is `GET`.
    #[serde(default = "get")]
    pub method: String,
    /// Such as `/items/{id}`.
    pub path: String,
    /// Only admins may call it.
    #[serde(default)]
    pub admin: bool,
}

fn get() -> String {
    "GET".into()
}

/// A page of the console.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Page {
    /// Its name in addresses.
    pub name: String,
    /// What people see it called.
    pub title: Option<String>,
    /// Its group in the menu.
    pub category: Option<String>,
    /// Its icon's name.
    pub icon: Option<String>,
    /// The built-in component that shows it.
    pub component: Option<String>,
    /// Else an ES module, from the extension's folder.
    pub module: Option<PathBuf>,
    /// Else an HTML file, from the extension's folder.
    pub iframe: Option<PathBuf>,
}

/// A live channel.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Channel {
    /// Its name.
    pub name: String,
    /// Whether a new subscriber first gets a [snapshot](Web::snapshot).
    #[serde(default)]
    pub snapshot: bool,
}

/// What a process sent to one of its channels.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Broadcast {
    /// The channel.
    pub channel: String,
    /// The message.
    pub data: Arc<Value>,
}

impl Broadcast {
    pub(crate) fn new(channel: String, data: Value) -> Self {
        let data = Arc::new(data);
        Self { channel, data }
    }
}

/// A request to a [`Route`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct HttpRequest {
    /// In capitals.
    pub method: String,
    /// The path under the extension's prefix.
    pub path: String,
    /// The values of the route's `{parts}`.
    pub params: BTreeMap<String, String>,
    /// What follows the `?`, undecoded.
    pub query: String,
    /// By their names in lower case. The user's credentials are never passed on.
    pub headers: BTreeMap<String, String>,
    /// The body.
    #[serde(skip)]
    pub body: Vec<u8>,
    /// Who asks.
    #[serde(flatten)]
    pub user: User,
}

impl HttpRequest {
    /// A request with no query, headers or body.
    pub fn new(method: impl Into<String>, path: impl Into<String>, user: User) -> Self {
        Self {
            method: method.into(),
            path: path.into(),
            params: BTreeMap::new(),
            query: String::new(),
            headers: BTreeMap::new(),
            body: Vec::new(),
            user,
        }
    }
}

/// A process's answer to an [`HttpRequest`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct HttpResponse {
    /// From 200 to 599.
    pub status: u16,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The body.
    pub body: Vec<u8>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    status: Option<u16>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    body: Option<Value>,
    body_base64: Option<String>,
}

impl Web {
    /// Has the process answer `request`. The caller matches it to a route, and checks `admin`.
    pub async fn http(&self, mut request: HttpRequest) -> Result<HttpResponse, BoxError> {
        let secret = ["authorization", "proxy-authorization", "cookie"];
        request.headers = lower_case(request.headers);
        (request.headers).retain(|name, _| !secret.contains(&name.as_str()));
        let mut params = serde_json::to_value(&request)?;
        match String::from_utf8(request.body) {
            Ok(text) => params["body"] = text.into(),
            Err(bytes) => params["body_base64"] = STANDARD.encode(bytes.as_bytes()).into(),
        }
        let answer = self.ask("http", params, &request.user).await?;
        response(answer).map_err(|why| format!("its answer to `http` is wrong: {why}").into())
    }

    /// What `user` gets on subscribing to `channel`; `None` if the channel has no snapshot.
    pub async fn snapshot(&self, channel: &str, user: &User) -> Result<Option<Value>, BoxError> {
        let declared = self.channels.iter().find(|known| known.name == channel);
        let declared = declared.ok_or_else(|| format!("there is no channel `{channel}`"))?;
        if !declared.snapshot {
            return Ok(None);
        }
        let params = json!({ "channel": channel, "user": user.id, "roles": user.roles });
        self.ask("snapshot", params, user).await.map(Some)
    }

    /// The broadcasts on all of its channels from now on. A receiver that lags loses the oldest.
    pub fn subscribe(&self) -> broadcast::Receiver<Broadcast> {
        self.link.peer.broadcasts.subscribe()
    }

    async fn ask(&self, method: &str, params: Value, user: &User) -> Result<Value, BoxError> {
        let context = Context::Outside(Owners {
            session: None,
            user: Some(user.id.clone()),
        });
        let answer = (self.link).request_within(WEB_TIMEOUT, method, params, context);
        answer.await
    }
}

impl fmt::Debug for Web {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Web({})", self.link.peer.name)
    }
}

fn lower_case(headers: BTreeMap<String, String>) -> BTreeMap<String, String> {
    let lower = |(name, value): (String, _)| (name.to_ascii_lowercase(), value);
    headers.into_iter().map(lower).collect()
}

fn response(mut answer: Value) -> Result<HttpResponse, BoxError> {
    drop_nulls(&mut answer);
    let answer: Answer = ConfigError::parse(&answer)?;
    let status = answer.status.unwrap_or(200);
    if !(200..600).contains(&status) {
        return Err(format!("{status} is not a status").into());
    }
    let (body, kind) = match (answer.body, answer.body_base64) {
        (Some(_), Some(_)) => return Err("give `body` or `body_base64`, not both".into()),
        (None, Some(text)) => (STANDARD.decode(text)?, "application/octet-stream"),
        (Some(Value::String(text)), None) => (text.into(), "text/plain; charset=utf-8"),
        (Some(json), None) => (json.to_string().into(), "application/json"),
        (None, None) => (Vec::new(), "text/plain; charset=utf-8"),
    };
    let mut headers = lower_case(answer.headers);
    headers.entry("content-type".into()).or_insert(kind.into());
    Ok(HttpResponse {
        status,
        headers,
        body,
    })
}

/// Refuses routes that a server could not mount, and pages that it must not serve.
pub(crate) fn check(declared: &Declaration, folder: &Path) -> Result<(), String> {
    for Route { method, path, .. } in &declared.routes {
        let is_method = !method.is_empty() && method.bytes().all(|c| c.is_ascii_uppercase());
        if !is_method || !path.starts_with('/') || path.split('/').any(|part| part == "..") {
            return Err(format!(
                "`{method} {path}` is not a route: write it like `GET /items`"
            ));
        }
    }
    let pages = declared.pages.iter();
    let mut files = pages.flat_map(|page| page.module.iter().chain(&page.iframe));
    let outside = files.find(|file| !resolve_path(folder, file).starts_with(folder));
    outside.map_or(Ok(()), |file| {
        Err(format!(
            "the page {file:?} is not in the extension's folder"
        ))
    })
}
