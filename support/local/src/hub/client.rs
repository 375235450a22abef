//! Requests to the hub.

use std::time::Duration;

use tenon_http::{
    public_url,
    reqwest::{self, Method, Response, StatusCode, Url, header, redirect},
};

use super::{Hub, is_plain_name};
use crate::error::{Error, Result};

const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;

pub(super) struct Client {
    http: reqwest::Client,
    endpoint: Url,
    token: Option<String>,
}

/// A file at a fixed commit, and what the hub says it holds.
pub(super) struct RemoteFile {
    pub(super) name: String,
    pub(super) commit: String,
    pub(super) size: u64,
    pub(super) etag: String,
    url: Url,
}

impl Client {
    pub(super) fn new(hub: &Hub) -> Result<Self> {
        let endpoint = hub.variable("HF_ENDPOINT");
        let endpoint = Url::parse(endpoint.as_deref().unwrap_or("https://huggingface.co"))
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                Error::Unusable(
                    "HF_ENDPOINT is not a URL; set it to https://HOST, or unset it".to_owned(),
                )
            })?;
        // Redirects are followed by hand: a large file's hash is in the redirect's own headers.
        let http = tenon_http::builder_with(|name| hub.variables.get(name))
            .map(|builder| {
                builder
                    .redirect(redirect::Policy::none())
                    .read_timeout(IDLE_TIMEOUT)
            })
            .and_then(tenon_http::build)
            .map_err(|error| Error::Unusable(error.to_string()))?;
        let token = hub.variable("HF_TOKEN");
        let is_valid = |token: &String| token.bytes().all(|byte| byte.is_ascii_graphic());
        if !token.as_ref().is_none_or(is_valid) {
            return Err(Error::Refused(
                "HF_TOKEN holds characters that no token has; copy it again, or unset it"
                    .to_owned(),
            ));
        }
        Ok(Self {
            http,
            endpoint,
            token,
        })
    }

    pub(super) async fn describe(
        &self,
        repo: &str,
        revision: &str,
        name: &str,
    ) -> Result<RemoteFile> {
        let url = self.url(repo, revision, name);
        let hops = self.send(Method::HEAD, &url, 0).await?;
        let first = |key| hops.iter().find_map(|hop| text(hop, key));
        let last = |key| hops.last().and_then(|hop| text(hop, key));
        let size = first("x-linked-size").or(last("content-length"));
        let size = size.and_then(|size| size.parse().ok());
        let commit = first("x-repo-commit").filter(|commit| is_plain_name(commit));
        let (Some(size), Some(commit)) = (size, commit) else {
            return Err(Error::Unusable(format!(
                "{} did not give the file's size and commit, as a Hugging Face hub does; \
                 check HF_ENDPOINT and any proxy",
                public_url(&url)
            )));
        };
        // A storage service's own ETag is not a hash of the content.
        let own = hops.last().filter(|hop| self.is_hub(hop.url()));
        let etag = first("x-linked-etag").or(own.and_then(|hop| text(hop, "etag")));
        let etag = etag
            .unwrap_or_default()
            .trim_start_matches("W/")
            .trim_matches('"');
        Ok(RemoteFile {
            name: name.to_owned(),
            commit: commit.to_owned(),
            size,
            etag: etag.to_owned(),
            url: self.url(repo, commit, name),
        })
    }

    /// Asks for the file from `offset` on. Returns the body and the offset at which it really
    /// starts, since a server may ignore the range.
    pub(super) async fn get(&self, file: &RemoteFile, offset: u64) -> Result<(Response, u64)> {
        let response = self.send(Method::GET, &file.url, offset).await?.pop();
        let range_start = |response: &Response| {
            let range = text(response, "content-range")?.strip_prefix("bytes ")?;
            range.split('-').next()?.parse::<u64>().ok()
        };
        match response {
            Some(response) if response.status() != StatusCode::PARTIAL_CONTENT => Ok((response, 0)),
            Some(response) if range_start(&response) == Some(offset) => Ok((response, offset)),
            _ => Err(Error::Network(format!(
                "{} sent another part of the file than was asked for",
                public_url(&file.url)
            ))),
        }
    }

    fn url(&self, repo: &str, revision: &str, name: &str) -> Url {
        let mut url = self.endpoint.clone();
        let base = self.endpoint.path().trim_end_matches('/');
        url.set_path(&format!("{base}/{repo}/resolve/{revision}/{name}"));
        url
    }

    fn is_hub(&self, url: &Url) -> bool {
        url.origin() == self.endpoint.origin()
    }

    /// Every response on the way to a successful one, which is last.
    async fn send(&self, method: Method, start: &Url, offset: u64) -> Result<Vec<Response>> {
        let mut url = start.clone();
        let mut hops = Vec::new();
        while hops.len() <= MAX_REDIRECTS {
            let mut request = self.http.request(method.clone(), url.clone());
            request = request.header(header::ACCEPT_ENCODING, "identity");
            if offset > 0 {
                request = request.header(header::RANGE, format!("bytes={offset}-"));
            }
            if let Some(token) = self.token.as_ref().filter(|_| self.is_hub(&url)) {
                request = request.bearer_auth(token);
            }
            let response = request.send().await.map_err(network_error)?;
            let status = response.status();
            let next = text(&response, "location").and_then(|location| url.join(location).ok());
            hops.push(response);
            match next {
                _ if status.is_success() => return Ok(hops),
                Some(next) if status.is_redirection() => url = next,
                _ => return Err(refusal(status, start)),
            }
        }
        Err(Error::Unusable(format!(
            "{} redirects without end; check HF_ENDPOINT",
            public_url(start)
        )))
    }
}

fn text<'a>(response: &'a Response, header: &str) -> Option<&'a str> {
    response.headers().get(header)?.to_str().ok()
}

pub(super) fn network_error(error: reqwest::Error) -> Error {
    let message = format!(
        "cannot download the model: {}",
        tenon_http::describe(&error)
    );
    if tenon_http::is_permanent(&error) {
        Error::Unusable(message)
    } else {
        Error::Network(message)
    }
}

fn refusal(status: StatusCode, url: &Url) -> Error {
    let what = format!(
        "cannot download the model: {} answered {status}",
        public_url(url)
    );
    match status.as_u16() {
        // The hub answers 401 for a name that does not exist, too.
        401 | 403 => Error::Refused(format!(
            "{what}; check the model's name, and for a gated or private model set HF_TOKEN"
        )),
        404 => Error::NotFound(format!(
            "{what}; check the model's name, and that it has safetensors weights \
             (for a GGUF file, download it and give its `path`)"
        )),
        408 | 429 | 500.. => Error::Network(what),
        _ => Error::Unusable(what),
    }
}
