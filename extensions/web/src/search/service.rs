//! The search services, and how each is asked.

use std::fmt;

use serde::Deserialize;
use serde_json::json;
use tenon_http::reqwest::{
    Client, RequestBuilder,
    header::{ACCEPT, CONTENT_TYPE},
};
use url::{Url, form_urlencoded};

/// A search service.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SearchService {
    /// DuckDuckGo's page for browsers without JavaScript.
    #[default]
    DuckDuckGo,
    /// A SearXNG server with its JSON format on.
    Searxng,
    /// The Brave Search API.
    Brave,
    /// The Tavily API.
    Tavily,
}

impl SearchService {
    pub(crate) fn key_variable(self) -> Option<&'static str> {
        match self {
            Self::Brave => Some("BRAVE_API_KEY"),
            Self::Tavily => Some("TAVILY_API_KEY"),
            Self::DuckDuckGo | Self::Searxng => None,
        }
    }

    pub(super) fn endpoint(self, base: Option<&Url>) -> Result<Url, String> {
        let (default_base, path) = match self {
            Self::DuckDuckGo => (Some("https://html.duckduckgo.com"), "/html/"),
            Self::Searxng => (None, "/search"),
            Self::Brave => (Some("https://api.search.brave.com"), "/res/v1/web/search"),
            Self::Tavily => (Some("https://api.tavily.com"), "/search"),
        };
        let url = base.cloned().or_else(|| default_base?.parse().ok());
        let mut url = url.ok_or_else(|| format!("{self} needs a `base_url`"))?;
        let given = url.path().trim_end_matches('/');
        // The base may be given with or without the path.
        let prefix = given
            .strip_suffix(path.trim_end_matches('/'))
            .unwrap_or(given);
        url.set_path(&format!("{prefix}{path}"));
        Ok(url)
    }

    pub(super) fn request(
        self,
        client: &Client,
        mut url: Url,
        key: Option<&str>,
        query: &str,
        count: usize,
    ) -> RequestBuilder {
        let mut get = |pairs: &[(&str, &str)]| {
            url.query_pairs_mut()
                .append_pair("q", query)
                .extend_pairs(pairs);
            client.get(url.clone()).header(ACCEPT, "application/json")
        };
        let request = match self {
            Self::Searxng => get(&[("format", "json")]),
            Self::Brave => get(&[("count", &count.to_string()), ("text_decorations", "false")]),
            Self::Tavily => client
                .post(url)
                .header(CONTENT_TYPE, "application/json")
                .body(json!({ "query": query, "max_results": count }).to_string()),
            Self::DuckDuckGo => {
                let mut form = form_urlencoded::Serializer::new(String::new());
                client
                    .post(url)
                    .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
                    .body(form.append_pair("q", query).finish())
            }
        };
        match (self, key) {
            (Self::Brave, Some(key)) => request.header("X-Subscription-Token", key),
            (_, Some(key)) => request.bearer_auth(key),
            (_, None) => request,
        }
    }
}

impl fmt::Display for SearchService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DuckDuckGo => "DuckDuckGo",
            Self::Searxng => "SearXNG",
            Self::Brave => "Brave",
            Self::Tavily => "Tavily",
        })
    }
}
