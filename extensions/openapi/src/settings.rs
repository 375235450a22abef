//! One API's table.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;
use tenon_core::ConfigError;
use tenon_http::reqwest::{
    Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use tenon_kit::wildcard;

use crate::{Auth, operation::Operation};

/// Where an API's document is, and how to call it: an `[ext.openapi.apis.NAME]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Api {
    pub(crate) spec: String,
    base_url: Option<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub(crate) auth: Vec<Auth>,
    #[serde(default)]
    include: Vec<String>,
    #[serde(default)]
    exclude: Vec<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default, with = "humantime_serde")]
    timeout: Option<Duration>,
}

fn one_or_many<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Auth>, D::Error> {
    let many = match Value::deserialize(from)? {
        Value::Array(many) => many,
        one => vec![one],
    };
    let each = many.iter().map(ConfigError::parse);
    each.collect::<Result<_, _>>().map_err(D::Error::custom)
}

impl Api {
    /// The API that `spec` describes: a file's path, a URL, or the document's own text.
    pub fn new(spec: impl Into<String>) -> Self {
        Self {
            spec: spec.into(),
            base_url: None,
            auth: Vec::new(),
            include: Vec::new(),
            exclude: Vec::new(),
            headers: BTreeMap::new(),
            timeout: None,
        }
    }

    /// Replaces the document's servers.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = Some(url.into());
        self
    }

    /// Adds a credential.
    pub fn auth(mut self, auth: Auth) -> Self {
        self.auth.push(auth);
        self
    }

    /// Offers only operations that one such pattern matches: a name, or `tag:NAME`, with `*`.
    pub fn include(mut self, pattern: impl Into<String>) -> Self {
        self.include.push(pattern.into());
        self
    }

    /// Leaves out the operations that match.
    pub fn exclude(mut self, pattern: impl Into<String>) -> Self {
        self.exclude.push(pattern.into());
        self
    }

    /// Adds a header to every call.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.insert(name.into(), value.into());
        self
    }

    /// How long a call may take: a minute.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    pub(crate) fn time_limit(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(60))
    }

    pub(crate) fn checked_base_url(&self) -> Result<Option<Url>, ConfigError> {
        let wrong = || ConfigError::new(["base_url"], "expected an http or https URL");
        let parse = |text: &String| Url::parse(text).ok().filter(is_web).ok_or_else(wrong);
        self.base_url.as_ref().map(parse).transpose()
    }

    pub(crate) fn checked_headers(&self) -> Result<HeaderMap, ConfigError> {
        let each = self.headers.iter().map(|(name, value)| {
            let header = HeaderName::try_from(name)
                .ok()
                .zip(HeaderValue::try_from(value).ok());
            header.ok_or_else(|| ConfigError::new(["headers", name], "it is not a valid header"))
        });
        each.collect()
    }

    /// A pattern that matches nothing is a mistake: in `exclude`, it leaves an operation on offer.
    pub(crate) fn filter(&self, operations: &mut Vec<Operation>) -> Result<(), ConfigError> {
        for (key, patterns) in [("include", &self.include), ("exclude", &self.exclude)] {
            for (index, pattern) in patterns.iter().enumerate() {
                let is_selected = |operation| selects(pattern, operation);
                if !operations.iter().any(is_selected) {
                    let known = operations
                        .iter()
                        .flat_map(|o| o.tags.iter().chain([&o.name]));
                    let hint = tenon_text::did_you_mean(pattern, known.map(String::as_str));
                    let why = format!("`{pattern}` matches no operation or tag{hint}");
                    return Err(ConfigError::new([key, &index.to_string()], why));
                }
            }
        }
        operations.retain(|operation| {
            let any = |patterns: &[String]| patterns.iter().any(|p| selects(p, operation));
            (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
        });
        Ok(())
    }
}

pub(crate) fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

fn selects(pattern: &str, operation: &Operation) -> bool {
    let has_tag = |pattern| {
        operation
            .tags
            .iter()
            .any(|tag| wildcard::matches(pattern, tag))
    };
    match pattern.strip_prefix("tag:") {
        Some(tag) => has_tag(tag),
        None => {
            has_tag(pattern)
                || [&operation.name, &operation.id]
                    .iter()
                    .any(|n| wildcard::matches(pattern, n))
        }
    }
}
