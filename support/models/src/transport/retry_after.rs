//! How long a server asks a client to wait.

use std::time::{Duration, SystemTime};

use tenon_http::reqwest::header::HeaderMap;

/// How long the headers ask a client to wait.
pub(super) fn from_headers(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let date = |name| httpdate::parse_http_date(header(name)?).ok();
    let milliseconds = header("retry-after-ms")
        .and_then(seconds)
        .map(|wait| wait / 1000);
    milliseconds
        .or_else(|| seconds(header("retry-after")?))
        .or_else(|| {
            // The server's own clock, if it tells us, since ours may differ.
            let now = date("date").unwrap_or_else(SystemTime::now);
            Some(date("retry-after")?.duration_since(now).unwrap_or_default())
        })
}

pub(super) fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}
