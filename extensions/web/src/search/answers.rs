//! Reads a service's answer. It has no results only if it says so; anything else is an error.

use dom_query::Document;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_text::one_line;
use url::Url;

use super::SearchService::{self, Brave, DuckDuckGo, Searxng, Tavily};
use crate::download::{Download, shown};

const CHANGED: &str =
    "its answer is not in the known form; it may be a block page, or have changed";
const BLOCKED: &str = "it takes this machine for a robot. Try later; or the user can choose \
    another `provider` under [ext.web.search]";

#[derive(Serialize, Deserialize)]
pub(super) struct Hit {
    pub title: String,
    pub url: String,
    pub excerpt: String,
}

pub(super) fn read(service: SearchService, answer: &Download) -> Result<Vec<Hit>, String> {
    let body = String::from_utf8_lossy(&answer.body);
    let json: Value = serde_json::from_str(&body).unwrap_or_default();
    if answer.status != 200 {
        return Err(failure(service, answer, &json));
    }
    let (results, excerpt) = match service {
        DuckDuckGo => return duckduckgo(&body, &answer.url),
        // `web` is left out when nothing is found.
        Brave if json["type"] == "search" && json["web"].is_null() => return Ok(Vec::new()),
        Brave => (&json["web"]["results"], "description"),
        Searxng | Tavily => (&json["results"], "content"),
    };
    let results = results.as_array().ok_or(CHANGED)?;
    let failed = json["unresponsive_engines"].as_array();
    if let Some(failed) = failed.filter(|failed| results.is_empty() && !failed.is_empty()) {
        let failed = one_line(&Value::from(failed.clone()).to_string(), 300);
        return Err(format!(
            "it found nothing, and some of its engines failed: {failed}"
        ));
    }
    let text = |value: &Value| match value.as_str().unwrap_or_default() {
        html if service == Brave => Document::fragment(html).text().into(),
        text => text.to_owned(),
    };
    let hits = results.iter().filter_map(|result| {
        hit(
            text(&result["title"]),
            result["url"].as_str()?.parse().ok()?,
            text(&result[excerpt]),
        )
    });
    some_unless(results.is_empty(), hits.collect())
}

fn hit(title: String, url: Url, excerpt: String) -> Option<Hit> {
    let is_web = matches!(url.scheme(), "http" | "https");
    let url = shown(&url);
    is_web.then_some(Hit {
        title,
        url,
        excerpt,
    })
}

fn some_unless(says_none: bool, hits: Vec<Hit>) -> Result<Vec<Hit>, String> {
    (says_none || !hits.is_empty())
        .then_some(hits)
        .ok_or(CHANGED.into())
}

fn failure(service: SearchService, answer: &Download, json: &Value) -> String {
    let status = answer.status.as_u16();
    let advice = match (service, status) {
        (DuckDuckGo, 202 | 403 | 418 | 429) => BLOCKED,
        (_, 300..=399) => "it redirects, so check `base_url`",
        (Searxng, 403) => "add `json` to `search.formats` in its settings.yml",
        (_, 401 | 403) => "check the key",
        (_, 402 | 429 | 432 | 433) => "a rate limit or the plan's quota is reached",
        _ => "it gave no results",
    };
    let places = [
        &json["error"]["detail"],
        &json["detail"]["error"],
        &json["detail"],
        &json["error"],
    ];
    match places.into_iter().find_map(Value::as_str) {
        Some(said) => format!("status {status} ({}): {advice}", one_line(said, 300)),
        None => format!("status {status}: {advice}"),
    }
}

fn duckduckgo(html: &str, base: &Url) -> Result<Vec<Hit>, String> {
    let page = Document::from(html);
    if page
        .select("#challenge-form, [class*=anomaly-modal]")
        .exists()
    {
        return Err(BLOCKED.into());
    }
    let results = page.select(".result:not(.result--ad):not(.result--no-result)");
    let hits = results.iter().filter_map(|result| {
        let link = result.select_single("a.result__a");
        let mut url = base.join(&link.attr("href")?).ok()?;
        // A link may lead through DuckDuckGo's own redirect.
        let inner = url
            .query_pairs()
            .find(|(key, _)| key == "uddg" && url.path() == "/l/");
        if let Some(inner) = inner.map(|(_, inner)| inner.parse()) {
            url = inner.ok()?;
        }
        hit(
            link.text().into(),
            url,
            result.select_single(".result__snippet").text().into(),
        )
    });
    some_unless(
        page.select(".no-results, .result--no-result").exists(),
        hits.collect(),
    )
}
