//! An OpenAI-compatible `/v1/embeddings` service.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tenon_core::{BoxError, ConfigError, async_trait};
use tenon_http::{
    BodyError, describe, public_url, read_body,
    reqwest::{Client, Response, StatusCode, Url, header},
};
use tenon_kit::Variables;
use tokio::sync::OnceCell;

use super::{Embedder, Purpose};

const MAX_RESPONSE_BYTES: usize = 64 << 20;
const BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(60);

pub(super) struct Service {
    url: Url,
    name: String,
    key_variable: Option<String>,
    variables: Variables,
    client: OnceCell<Client>,
}

#[derive(Deserialize)]
struct Embedded {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    index: Option<usize>,
    embedding: Vec<f32>,
}

impl Service {
    pub fn new(
        base_url: &str,
        name: &str,
        key_variable: Option<String>,
        variables: Variables,
    ) -> Result<Self, ConfigError> {
        let url = Url::parse(base_url.trim()).ok();
        let mut url = url
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| ConfigError::new(["base_url"], "expected an http or https URL"))?;
        let base = url
            .path()
            .trim_end_matches('/')
            .trim_end_matches("/embeddings");
        url.set_path(&format!("{base}/embeddings"));
        Ok(Self {
            url,
            name: name.to_owned(),
            key_variable,
            variables,
            client: OnceCell::new(),
        })
    }

    fn key(&self) -> Result<Option<String>, String> {
        let value = |name: &String| {
            let key = self.variables.get(name).map(|key| key.trim().to_owned());
            key.filter(|key| !key.is_empty())
                .ok_or_else(|| format!("{name} is not set"))
        };
        self.key_variable.as_ref().map(value).transpose()
    }

    /// Tries again while the service is busy. Someone waits for a query, so that gets one try.
    async fn post(
        &self,
        body: String,
        key: Option<&str>,
        purpose: Purpose,
    ) -> Result<Response, BoxError> {
        let connect =
            async || tenon_http::build(tenon_http::builder_with(|name| self.variables.get(name))?);
        let client = self.client.get_or_try_init(connect).await?;
        let (mut retries, seconds) = match purpose {
            Purpose::Passage => (0..4, 300),
            Purpose::Query => (0..0, 15),
        };
        loop {
            let mut request = client.post(self.url.clone()).body(body.clone());
            request = request.header(header::CONTENT_TYPE, "application/json");
            if let Some(key) = key {
                request = request.bearer_auth(key);
            }
            let response = request.timeout(Duration::from_secs(seconds)).send().await;
            let response = response.map_err(|error| describe(&error))?;
            let status = response.status();
            let is_busy = status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
            let Some(retry) = retries.next().filter(|_| is_busy) else {
                return Ok(response);
            };
            let asked = response.headers().get(header::RETRY_AFTER);
            let asked = asked.and_then(|seconds| seconds.to_str().ok()?.parse().ok());
            let pause = asked.map_or(BACKOFF * (1 << retry), Duration::from_secs);
            tokio::time::sleep(pause.min(MAX_BACKOFF)).await;
        }
    }
}

#[async_trait]
impl Embedder for Service {
    fn identity(&self) -> String {
        format!("{} at {}", self.name, public_url(&self.url))
    }

    async fn embed(&self, texts: Vec<String>, purpose: Purpose) -> Result<Vec<Vec<f32>>, BoxError> {
        let key = self.key()?;
        let url = public_url(&self.url);
        let request = json!({ "model": self.name, "input": texts }).to_string();
        let mut response = self.post(request, key.as_deref(), purpose).await?;
        let body = match read_body(&mut response, MAX_RESPONSE_BYTES, None)
            .await
            .whole()
        {
            Err(BodyError::TooLarge(limit)) => {
                return Err(format!("{url} sent more than {} MB", limit >> 20).into());
            }
            body => body?,
        };
        let status = response.status();
        if status.is_success()
            && let Ok(Embedded { mut data }) = serde_json::from_slice(&body)
        {
            data.sort_by_key(|item| item.index);
            return Ok(data.into_iter().map(|item| item.embedding).collect());
        }
        let json = serde_json::from_slice::<Value>(&body);
        let text = String::from_utf8_lossy(&body);
        let json = json.unwrap_or_default();
        let message = json["error"]["message"].as_str().unwrap_or(&text);
        let message = key.map_or_else(|| message.to_owned(), |key| message.replace(&key, "[key]"));
        let message = tenon_text::one_line(&message, 300);
        Err(format!(
            "{url} answered {status}, with no vectors for `{}`: {message}",
            self.name
        )
        .into())
    }
}
