//! Reads the results from a service's response. An empty list needs the service to say that it found
//! nothing, so that a block page or a changed layout is an error instead.

use serde_json::Value;
use tenon_documents::html;
use tenon_text::one_line;
use url::Url;

use super::SearchService::{self, Brave, DuckDuckGo, Searxng, Tavily};
use crate::download::{Download, display_url};

const UNKNOWN_FORM: &str =
    "its answer is not in the known form; it may be a block page, or have changed";
const BLOCKED: &str = "it takes this machine for a robot. Try later; or the user can choose \
    another `provider` under [ext.web.search]";

pub(super) struct Hit {
    pub title: String,
    pub url: String,
    pub excerpt: String,
}

/// Run it isolated: it parses HTML.
pub(super) fn read(service: SearchService, response: &Download) -> Result<Vec<Hit>, String> {
    let body = String::from_utf8_lossy(&response.body);
    let json: Value = serde_json::from_str(&body).unwrap_or_default();
    if response.status != 200 {
        return Err(failure(service, response, &json));
    }
    let (results, excerpt) = match service {
        DuckDuckGo => return duckduckgo(&body, &response.url),
        // `web` is left out when nothing is found.
        Brave if json["type"] == "search" && json["web"].is_null() => return Ok(Vec::new()),
        Brave => (&json["web"]["results"], "description"),
        Searxng | Tavily => (&json["results"], "content"),
    };
    let results = results.as_array().ok_or(UNKNOWN_FORM)?;
    let failed = json["unresponsive_engines"].as_array();
    if let Some(failed) = failed.filter(|failed| results.is_empty() && !failed.is_empty()) {
        let failed = one_line(&Value::from(failed.clone()).to_string(), 300);
        return Err(format!(
            "it found nothing, and some of its engines failed: {failed}"
        ));
    }
    let text = |value: &Value| match value.as_str().unwrap_or_default() {
        markup if service == Brave => html::fragment_text(markup),
        text => text.to_owned(),
    };
    let hits = results.iter().filter_map(|result| {
        hit(
            text(&result["title"]),
            result["url"].as_str()?.parse().ok()?,
            text(&result[excerpt]),
        )
    });
    checked(results.is_empty(), hits.collect())
}

fn hit(title: String, url: Url, excerpt: String) -> Option<Hit> {
    let is_web = matches!(url.scheme(), "http" | "https");
    let url = display_url(&url);
    is_web.then_some(Hit {
        title,
        url,
        excerpt,
    })
}

fn checked(says_none: bool, hits: Vec<Hit>) -> Result<Vec<Hit>, String> {
    if hits.is_empty() && !says_none {
        return Err(UNKNOWN_FORM.into());
    }
    Ok(hits)
}

fn failure(service: SearchService, response: &Download, json: &Value) -> String {
    let status = response.status.as_u16();
    let advice = match (service, status) {
        (DuckDuckGo, 202 | 403 | 418 | 429) => BLOCKED,
        (_, 300..=399) => "it redirects, so check `base_url`",
        (Searxng, 403) => "add `json` to `search.formats` in its settings.yml",
        (_, 401 | 403) => "check the key",
        (_, 402 | 429 | 432 | 433) => "a rate limit or the plan's quota is reached",
        _ => "it gave no results",
    };
    let messages = [
        &json["error"]["detail"],
        &json["detail"]["error"],
        &json["detail"],
        &json["error"],
    ];
    match messages.into_iter().find_map(Value::as_str) {
        Some(said) => format!("status {status} ({}): {advice}", one_line(said, 300)),
        None => format!("status {status}: {advice}"),
    }
}

fn duckduckgo(page: &str, base: &Url) -> Result<Vec<Hit>, String> {
    let has = |selector| !html::select(page, selector, &[]).is_empty();
    if has("#challenge-form, [class*=anomaly-modal]") {
        return Err(BLOCKED.into());
    }
    let items = ".result:not(.result--ad):not(.result--no-result)";
    let results = html::select(page, items, &["a.result__a", ".result__snippet"]);
    let hits = results.into_iter().filter_map(|fields| {
        let [link, snippet]: [html::Element; 2] = fields.try_into().ok()?;
        let mut url = base.join(&link.href?).ok()?;
        // A link may lead through DuckDuckGo's own redirect.
        let target = url
            .query_pairs()
            .find(|(key, _)| key == "uddg" && url.path() == "/l/");
        if let Some(target) = target.map(|(_, target)| target.parse()) {
            url = target.ok()?;
        }
        hit(link.text, url, snippet.text)
    });
    checked(has(".no-results, .result--no-result"), hits.collect())
}
