//! Runs a page's JavaScript. Chromium makes no request itself: each is handed to the
//! [`Downloader`], and so gets the same address rule, gates and limits as a plain fetch.

mod browser;
mod relay;

use std::{path::Path, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use serde_json::{Value, json};
use tenon_http::reqwest::header::{CONTENT_TYPE, HeaderValue};
use tokio::time::{Instant, sleep_until, timeout_at};
use url::Url;

use self::{browser::Browser, relay::Relay};
use crate::{
    content::{self, Kind},
    download::{Download, Downloader, display_url},
};

/// A loaded page is taken as finished once it has asked for nothing for this long.
const QUIET: Duration = Duration::from_millis(1500);
const MAX_NOTES: usize = 5;

/// The page once its scripts have run, and notes on what they could not get.
pub(crate) async fn page(
    chromium: Option<&Path>,
    downloader: &Downloader<'_>,
    url: &Url,
) -> Result<(Download, Vec<String>), String> {
    // JSON can spell a character in six bytes.
    let max_message_bytes = downloader
        .max_bytes
        .saturating_mul(6)
        .saturating_add(1 << 20);
    let mut browser = Browser::start(chromium, downloader.variables, max_message_bytes)?;
    let visited = timeout_at(downloader.deadline, visit(&mut browser, downloader, url)).await;
    browser.close().await;
    let timed_out = || Err(format!("it was not done within {:?}", downloader.timeout));
    visited
        .unwrap_or_else(|_| timed_out())
        .map_err(|why| format!("cannot render {}: {why}", display_url(url)))
}

/// Gives the id of a new tab's top frame, and the session that controls it.
async fn open_tab(browser: &mut Browser) -> Result<(Value, String), String> {
    let no_downloads = json!({ "behavior": "deny" });
    browser
        .call(None, "Browser.setDownloadBehavior", no_downloads)
        .await?;
    let blank = json!({ "url": "about:blank" });
    let frame = browser.call(None, "Target.createTarget", blank).await?["targetId"].take();
    let target = json!({ "targetId": frame, "flatten": true });
    let attached = browser.call(None, "Target.attachToTarget", target).await?;
    let session = attached["sessionId"]
        .as_str()
        .unwrap_or_default()
        .to_owned();
    browser
        .call(Some(&session), "Page.enable", json!({}))
        .await?;
    // On the tab, so that the browser's own requests are not relayed.
    browser
        .call(Some(&session), "Fetch.enable", json!({}))
        .await?;
    Ok((frame, session))
}

async fn visit(
    browser: &mut Browser,
    downloader: &Downloader<'_>,
    url: &Url,
) -> Result<(Download, Vec<String>), String> {
    let (frame, session) = open_tab(browser).await?;
    let tab = Some(session.as_str());
    let navigation = browser
        .send(tab, "Page.navigate", json!({ "url": url.as_str() }))
        .await?;

    let relay = Relay::new(downloader);
    let mut pending = FuturesUnordered::new();
    let mut document = None;
    let mut notes = Vec::new();
    let mut is_loaded = false;
    let mut last_request = Instant::now();
    // The id of the command that asks for the page's HTML, once that is sent.
    let mut reading = None;
    // Some pages never stop loading. This leaves time to read those as they are.
    let read_by = downloader.deadline - downloader.timeout / 4;
    let mut read = loop {
        let is_idle = is_loaded && pending.is_empty();
        let read_at = if is_idle {
            read_by.min(last_request + QUIET)
        } else {
            read_by
        };
        tokio::select! {
            message = browser.next() => {
                let mut message = message?;
                match message["method"].as_str() {
                    Some("Fetch.requestPaused") => pending.push(relay.get(message["params"].take())?),
                    Some("Page.loadEventFired") => {
                        is_loaded = true;
                        last_request = Instant::now();
                    }
                    Some("Page.javascriptDialogOpening") => {
                        let dismiss = json!({ "accept": false });
                        browser.send(tab, "Page.handleJavaScriptDialog", dismiss).await?;
                    }
                    Some("Inspector.targetCrashed") => return Err("the page crashed".into()),
                    _ if reading.is_some_and(|id: u64| message["id"] == id) => break message,
                    _ if message["id"] == navigation => {
                        if let Some(why) = message["result"]["errorText"].as_str() {
                            return Err(format!("Chromium says {why}"));
                        }
                    }
                    _ => {}
                }
            }
            Some((paused, fetched)) = pending.next() => {
                last_request = Instant::now();
                let is_page = paused["resourceType"] == "Document" && paused["frameId"] == frame;
                let (method, params) = relay::reply(&paused, &fetched);
                match fetched {
                    Err(why) if is_page => return Err(why),
                    Err(why) if notes.len() < MAX_NOTES => notes.push(format!("Not loaded: {why}")),
                    Ok(Some(download)) if is_page && !download.is_redirect() => {
                        if content::kind(&download) != Kind::Html || download.body.is_empty() {
                            return Ok((download, notes));
                        }
                        document = Some(download);
                        is_loaded = false;
                    }
                    _ => {}
                }
                browser.send(tab, method, params).await?;
            }
            () = sleep_until(read_at), if reading.is_none() && document.is_some() => {
                if !is_idle {
                    notes.insert(0, "The page was still loading at the time limit.".into());
                }
                let limit = downloader.max_bytes.saturating_add(1);
                let script = format!("document.documentElement.outerHTML.slice(0, {limit}).toWellFormed()");
                reading = Some(browser.send(tab, "Runtime.evaluate", json!({ "expression": script })).await?);
            }
        }
    };
    let (Value::String(mut html), Some(mut page)) =
        (read["result"]["result"]["value"].take(), document)
    else {
        return Err("the page changed while it was read".into());
    };
    if html.len() > downloader.max_bytes {
        html.truncate(html.floor_char_boundary(downloader.max_bytes));
        page.incomplete = Some("the rendered page is over the size limit".into());
    }
    page.body = html.into_bytes();
    page.headers.insert(
        CONTENT_TYPE,
        HeaderValue::from_static("text/html; charset=utf-8"),
    );
    Ok((page, notes))
}
