//! A model's address, headers and client.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tenon_core::model::{ModelError, ModelErrorKind as Kind, ModelInfo};
use tenon_http::reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use tenon_http::reqwest::{self, Client, Response, Url, redirect};
use tokio::time::{Instant, timeout};

use super::secrets::Secrets;
use super::{Fault, retry_after};

const MAX_ERROR_BODY: usize = 64 << 10;
const ERROR_BODY_TIMEOUT: Duration = Duration::from_secs(5);

/// The usual header for a key, and what comes before the key in it.
pub(crate) const BEARER: (&str, &str) = ("authorization", "Bearer ");

/// A model's settings cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("model `{preset}`: {problem}")]
pub struct SetupError {
    preset: String,
    problem: String,
}

/// An endpoint's settings, as yet unchecked.
#[derive(Clone)]
pub(crate) struct Settings {
    pub preset: String,
    pub base_url: String,
    pub api_key: Option<String>,
    pub key_variable: Option<String>,
    pub headers: Vec<(String, String)>,
    pub idle_timeout: Duration,
    pub client: Option<Client>,
}

impl Settings {
    pub fn new(preset: String, base_url: String) -> Self {
        Self {
            preset,
            base_url,
            api_key: None,
            key_variable: None,
            headers: Vec::new(),
            // Reasoning models, and servers on a CPU, can be silent for minutes before their first token.
            idle_timeout: Duration::from_secs(300),
            client: None,
        }
    }

    pub fn error(&self, problem: impl ToString) -> SetupError {
        SetupError {
            preset: self.preset.clone(),
            problem: problem.to_string(),
        }
    }

    fn url(&self, route: &str) -> Result<Url, SetupError> {
        let url = Url::parse(self.base_url.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| {
            self.error("its base URL is not an http:// or https:// address, such as http://127.0.0.1:8080/v1")
        })?;
        let base = url.path().trim_end_matches('/');
        // The base URL may already hold the start of the route, or all of it.
        let ends = route
            .match_indices('/')
            .map(|(at, _)| at)
            .chain([route.len()]);
        let held = ends.rev().find(|&end| base.ends_with(&route[..end]));
        let path = format!("{base}{}", &route[held.unwrap_or(0)..]);
        url.set_path(&path);
        Ok(url)
    }

    fn insert(
        &self,
        headers: &mut HeaderMap,
        what: &str,
        name: &str,
        value: &str,
    ) -> Result<(), SetupError> {
        let name = HeaderName::try_from(name).map_err(|_| {
            self.error("a header's name may hold only letters, digits and dashes, and no colon")
        })?;
        let mut value = HeaderValue::try_from(value.trim()).map_err(|_| {
            self.error(format!(
                "{what} holds a line break or another control character"
            ))
        })?;
        value.set_sensitive(true);
        headers.insert(name, value);
        Ok(())
    }
}

/// One URL that a model is reached at.
pub(crate) struct Endpoint {
    pub preset: String,
    pub url: Url,
    pub idle_timeout: Duration,
    client: Client,
    headers: HeaderMap,
    key_advice: String,
    secrets: Secrets,
    has_redirected: AtomicBool,
}

impl Endpoint {
    /// The endpoint at `route` under the base URL. The key follows `prefix` in the header `key_header`.
    pub fn new(
        settings: &Settings,
        route: &str,
        (key_header, prefix): (&str, &str),
    ) -> Result<Self, SetupError> {
        if settings.idle_timeout.is_zero() {
            return Err(settings.error("its idle time-out must be more than zero"));
        }
        let url = settings.url(route)?;
        let mut secrets = Secrets::of_url(&url);
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));

        let key = settings
            .api_key
            .as_deref()
            .map(str::trim)
            .filter(|key| !key.is_empty());
        let key_name = match &settings.key_variable {
            Some(variable) => format!("the key in {variable}"),
            None => "the API key".to_owned(),
        };
        if let Some(key) = key {
            secrets.add(key);
            settings.insert(
                &mut headers,
                &key_name,
                key_header,
                &format!("{prefix}{key}"),
            )?;
        }
        for (name, value) in &settings.headers {
            secrets.add_field(name, value);
            settings.insert(&mut headers, &format!("the header {name}"), name, value)?;
        }
        let client = settings.client.clone().map_or_else(client, Ok);
        Ok(Self {
            preset: settings.preset.clone(),
            url,
            idle_timeout: settings.idle_timeout,
            client: client.map_err(|error| settings.error(error))?,
            headers,
            key_advice: match key {
                Some(_) => format!("check {key_name}, and that it is for this address"),
                None => format!("no key was sent; set {key_name}"),
            },
            secrets,
            has_redirected: AtomicBool::new(false),
        })
    }

    /// Posts `body`. The response has a successful status, and its body is unread.
    pub(super) async fn post(&self, body: super::Body) -> Result<Response, Fault> {
        #[cfg(fuzzing)]
        if let Some(response) = crate::fuzzing::RESPONSE.take() {
            return Ok(response);
        }
        let mut response = self.follow(body).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        // The status says enough if the body is slow, endless or cut.
        let deadline = Instant::now() + self.idle_timeout.min(ERROR_BODY_TIMEOUT);
        let body = tenon_http::read_body(&mut response, MAX_ERROR_BODY, Some(deadline))
            .await
            .bytes;
        let mut fault = Fault::refusal(Some(status.as_u16()), &String::from_utf8_lossy(&body));
        fault.retry_after = retry_after::from_headers(response.headers()).or(fault.retry_after);
        if status.is_redirection()
            && let Some(target) = self.redirect_target(&response)
        {
            fault.detail = format!("it redirects to {}", tenon_http::public_url(&target));
        }
        Err(fault)
    }

    /// Sends `body`. The client can follow a redirect only with a body in one piece, so once a
    /// server has redirected, its bodies are joined.
    async fn follow(&self, body: super::Body) -> Result<Response, Fault> {
        if !body.is_cheap_to_join() && !self.has_redirected.load(Relaxed) {
            let response = self.send(reqwest::Body::wrap(body.clone())).await?;
            if !matches!(response.status().as_u16(), 307 | 308) {
                return Ok(response);
            }
            self.has_redirected.store(true, Relaxed);
        }
        self.send(body.join().into()).await
    }

    async fn send(&self, body: reqwest::Body) -> Result<Response, Fault> {
        let request = self
            .client
            .post(self.url.clone())
            .headers(self.headers.clone())
            .body(body);
        Ok(timeout(self.idle_timeout, request.send())
            .await
            .map_err(|_| Fault::timed_out(self.idle_timeout))??)
    }

    fn redirect_target(&self, response: &Response) -> Option<Url> {
        self.url
            .join(response.headers().get(LOCATION)?.to_str().ok()?)
            .ok()
    }

    /// The `Debug` form of the client called `name`, which has no credential in it.
    pub fn debug(&self, name: &str, info: &ModelInfo, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(name)
            .field("preset", &self.preset)
            .field("url", &tenon_http::public_url(&self.url))
            .field("info", info)
            .finish_non_exhaustive()
    }

    /// One line for the user, with the preset and without credentials.
    pub(super) fn explain(&self, fault: Fault) -> ModelError {
        let mut message = format!("model `{}`: ", self.preset);
        if !fault.cause.is_empty() {
            let status = fault
                .status
                .map(|status| format!("status {status} from "))
                .unwrap_or_default();
            let url = self.secrets.hide(&tenon_http::public_url(&self.url));
            message += &format!("{} ({status}{url})", fault.cause);
        }
        // Hidden before it is shortened, or a cut could leave the start of a key.
        let detail = tenon_text::one_line(&self.secrets.hide(&fault.detail), 600);
        if !fault.cause.is_empty() && !detail.is_empty() {
            message += ": ";
        }
        message += detail.trim_end_matches('.');
        let advice = match fault.kind {
            Kind::Auth => &self.key_advice,
            Kind::Quota => "check the account's credit and limits, or use another model",
            Kind::NotFound => "check the model's name and the base URL",
            Kind::Protocol => "check the base URL and any proxy",
            Kind::Overflow => "shorten the conversation, or use a model with a larger window",
            Kind::Timeout => "if the model is only slow, raise its idle time-out",
            _ => "",
        };
        if !advice.is_empty() {
            message.extend(["; ", advice]);
        }
        let mut error = ModelError::new(fault.kind, message);
        error.status = fault.status;
        match fault.retry_after {
            Some(wait) => error.with_retry_after(wait),
            None => error,
        }
    }
}

/// Follows a redirect only if it keeps the method and the origin: the headers and the conversation
/// are for the configured server alone.
fn client() -> Result<reqwest::Client, tenon_http::Error> {
    let policy = redirect::Policy::custom(|attempt| {
        let hops = attempt.previous();
        let same_origin = hops
            .first()
            .is_some_and(|first| first.origin() == attempt.url().origin());
        if same_origin && hops.len() <= 5 && matches!(attempt.status().as_u16(), 307 | 308) {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    tenon_http::build(tenon_http::builder()?.redirect(policy))
}
