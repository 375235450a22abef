//! A request to an extension's route, and its answer.

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_core::{BoxError, ConfigError, User};

const TEXT: &str = "text/plain; charset=utf-8";
const JSON: &str = "application/json";

/// A request to a [`Route`](crate::serving::Route).
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct HttpRequest {
    /// In capitals.
    pub method: String,
    /// The path under the extension's prefix.
    pub path: String,
    /// The values of the route's `{parts}`.
    pub params: BTreeMap<String, String>,
    /// What follows the `?`, undecoded.
    pub query: String,
    /// By their names in lower case. The user's credentials are never passed on.
    pub headers: BTreeMap<String, String>,
    /// The body.
    #[serde(skip)]
    pub body: Vec<u8>,
    /// Who asks.
    #[serde(flatten)]
    pub user: User,
}

impl HttpRequest {
    /// A request with no query, headers or body.
    pub fn new(method: impl Into<String>, path: impl Into<String>, user: User) -> Self {
        Self {
            method: method.into(),
            path: path.into(),
            params: BTreeMap::new(),
            query: String::new(),
            headers: BTreeMap::new(),
            body: Vec::new(),
            user,
        }
    }

    /// Its JSON form, with the body as `body` if it is text, and else as `body_base64`.
    pub fn into_json(self) -> Result<Value, BoxError> {
        let mut json = serde_json::to_value(&self)?;
        match String::from_utf8(self.body) {
            Ok(text) => json["body"] = text.into(),
            Err(bytes) => json["body_base64"] = STANDARD.encode(bytes.as_bytes()).into(),
        }
        Ok(json)
    }
}

/// The answer to an [`HttpRequest`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct HttpResponse {
    /// From 200 to 599.
    pub status: u16,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The body.
    pub body: Vec<u8>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JsonResponse {
    status: Option<u16>,
    headers: Option<BTreeMap<String, String>>,
    body: Option<Value>,
    body_base64: Option<String>,
}

impl HttpResponse {
    /// Status 200, with a body of this media type.
    pub fn new(media_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status: 200,
            headers: [("content-type".into(), media_type.into())].into(),
            body: body.into(),
        }
    }

    /// Status 200, with JSON.
    pub fn json(body: &Value) -> Self {
        Self::new(JSON, body.to_string())
    }

    /// Status 200, with plain text.
    pub fn text(body: impl Into<String>) -> Self {
        Self::new(TEXT, body.into())
    }

    /// Changes the status.
    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    /// Reads `{status?, headers?, body?, body_base64?}`. A body that is not a string is JSON.
    pub fn from_json(answer: &Value) -> Result<Self, BoxError> {
        let answer: JsonResponse = ConfigError::parse(answer)?;
        let status = answer.status.unwrap_or(200);
        if !(200..600).contains(&status) {
            return Err(format!("{status} is not a status").into());
        }
        let mut response = match (answer.body, answer.body_base64) {
            (Some(_), Some(_)) => return Err("give `body` or `body_base64`, not both".into()),
            (None, Some(text)) => Self::new("application/octet-stream", STANDARD.decode(text)?),
            (Some(Value::String(text)), None) => Self::text(text),
            (Some(json), None) => Self::json(&json),
            (None, None) => Self::text(""),
        };
        response
            .headers
            .extend(lower_case(answer.headers.unwrap_or_default()));
        Ok(response.status(status))
    }
}

pub(crate) fn lower_case(headers: BTreeMap<String, String>) -> BTreeMap<String, String> {
    let lower = |(name, value): (String, _)| (name.to_ascii_lowercase(), value);
    headers.into_iter().map(lower).collect()
}
