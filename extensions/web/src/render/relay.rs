//! Makes the requests that Chromium paused, and builds the replies to it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use tenon_http::reqwest::{Method, header::HeaderMap};
use tokio::sync::Semaphore;
use url::Url;

use crate::download::{Download, Downloader, display_url};

const MAX_CONCURRENT: usize = 8;
const MAX_REQUESTS: usize = 2000;
/// All that a page loads may come to this many times the limit on one body.
const TOTAL_BYTES_FACTOR: usize = 10;
/// Kinds of resource that add no text.
const SKIPPED: [&str; 5] = ["Image", "Media", "Font", "Ping", "CSPViolationReport"];

/// `None` for what is skipped.
type Fetched = Result<Option<Download>, String>;

pub(super) struct Relay<'a> {
    downloader: &'a Downloader<'a>,
    slots: Semaphore,
    requests: AtomicUsize,
    bytes: AtomicUsize,
}

impl<'a> Relay<'a> {
    pub fn new(downloader: &'a Downloader<'a>) -> Self {
        Self {
            downloader,
            slots: Semaphore::new(MAX_CONCURRENT),
            requests: AtomicUsize::new(0),
            bytes: AtomicUsize::new(0),
        }
    }

    fn is_over_limit(&self) -> bool {
        self.bytes.load(Relaxed) / TOTAL_BYTES_FACTOR > self.downloader.max_bytes
    }

    /// Fails at once if the page asks for too much, since waiting requests take memory too.
    pub fn get(&self, paused: Value) -> Result<impl Future<Output = (Value, Fetched)>, String> {
        self.bytes
            .fetch_add(paused["request"].to_string().len(), Relaxed);
        if self.requests.fetch_add(1, Relaxed) >= MAX_REQUESTS || self.is_over_limit() {
            return Err("the page loads too much; fetch it without `render`".into());
        }
        Ok(async move {
            if SKIPPED.iter().any(|&kind| paused["resourceType"] == kind) {
                return (paused, Ok(None));
            }
            let fetched = self.download(&paused["request"]).await.map(Some);
            (paused, fetched)
        })
    }

    async fn download(&self, request: &Value) -> Result<Download, String> {
        let text = |key| request[key].as_str().unwrap_or_default();
        let url = Url::parse(text("url")).map_err(|error| format!("a bad URL: {error}"))?;
        let method = Method::from_bytes(text("method").as_bytes()).map_err(|e| e.to_string())?;
        let headers = request["headers"].as_object().into_iter().flatten();
        let headers = headers
            .filter_map(|(name, value)| Some((name.parse().ok()?, value.as_str()?.parse().ok()?)));
        let headers = HeaderMap::from_iter(headers);
        let body = request["postDataEntries"].as_array().map(|entries| {
            let decode = |entry: &Value| STANDARD.decode(entry["bytes"].as_str()?).ok();
            entries.iter().filter_map(decode).flatten().collect()
        });

        let _slot = self.slots.acquire().await;
        let downloader = self.downloader;
        if self.is_over_limit() {
            return Err(format!("{}: the page loads too much", display_url(&url)));
        }
        let response = downloader.send(method, &url, headers, body).await;
        let response =
            response.map_err(|why| format!("{}: {why}", tenon_http::public_url(&url)))?;
        let download = Download::read(response, downloader.max_bytes, downloader.deadline).await?;
        self.bytes.fetch_add(download.body.len(), Relaxed);
        Ok(download)
    }
}

/// The command that lets the paused request go on.
pub(super) fn reply(paused: &Value, fetched: &Fetched) -> (&'static str, Value) {
    let id = &paused["requestId"];
    let Ok(Some(download)) = fetched else {
        return (
            "Fetch.failRequest",
            json!({ "requestId": id, "errorReason": "BlockedByClient" }),
        );
    };
    // The body is whole and decompressed now, and is to be shown.
    let stale = [
        "content-encoding",
        "content-length",
        "transfer-encoding",
        "content-disposition",
    ];
    let headers = download
        .headers
        .iter()
        .filter(|(name, _)| !stale.contains(&name.as_str()));
    let headers = headers.map(|(name, value)| {
        json!({ "name": name.as_str(), "value": String::from_utf8_lossy(value.as_bytes()) })
    });
    let params = json!({
        "requestId": id,
        "responseCode": download.status.as_u16(),
        "responsePhrase": download.status.canonical_reason().unwrap_or("Unknown"),
        "responseHeaders": headers.collect::<Vec<_>>(),
        "body": STANDARD.encode(&download.body),
    });
    ("Fetch.fulfillRequest", params)
}
