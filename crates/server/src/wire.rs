//! Reading requests and writing answers. Every failure is JSON of one shape.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use axum::{
    body::{Body, BodyDataStream},
    extract::{FromRequest, FromRequestParts, Path, Request},
    http::{HeaderMap, HeaderValue, StatusCode, header, request::Parts},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures_util::{Stream, StreamExt};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tenon_agent::{ConfigError, serving::Refusal};
use tenon_runtime::Update;

use crate::app::App;

const BODY_TIME: Duration = Duration::from_secs(60);
const DISCARD_TIME: Duration = Duration::from_secs(5);

/// A [`Refusal`] as an answer.
pub(crate) struct ApiError(pub Refusal);

pub(crate) type ApiResult = Result<Response, ApiError>;

pub(crate) fn api_error(status: u16, message: impl std::fmt::Display) -> ApiError {
    ApiError(Refusal::new(status, message))
}

impl<E: Into<Refusal>> From<E> for ApiError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ErrorBody {
    error: ErrorDetail,
}

#[derive(Serialize, JsonSchema)]
struct ErrorDetail {
    code: &'static str,
    /// The same as `code`, for OpenAI's clients.
    r#type: &'static str,
    message: String,
}

impl From<&Refusal> for ErrorBody {
    fn from(refusal: &Refusal) -> Self {
        let error = ErrorDetail {
            code: refusal.code(),
            r#type: refusal.code(),
            message: refusal.message.clone(),
        };
        Self { error }
    }
}

/// The last event of a stream that ends early.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum StreamError {
    Error(ErrorBody),
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.0.status).unwrap_or(StatusCode::BAD_GATEWAY);
        let mut response = (status, json(&ErrorBody::from(&self.0))).into_response();
        response.extensions_mut().insert(self.0.clone());
        let (name, value) = match self.0.status {
            401 => (header::WWW_AUTHENTICATE, "Bearer"),
            429 | 503 => (header::RETRY_AFTER, "1"),
            _ => return response,
        };
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
        response
    }
}

pub(crate) fn json(value: &impl Serialize) -> Response {
    match serde_json::to_vec(value) {
        Ok(body) => ([(header::CONTENT_TYPE, "application/json")], body).into_response(),
        Err(error) => api_error(500, error).into_response(),
    }
}

pub(crate) fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Repeated headers are joined.
pub(crate) fn header_map(headers: &HeaderMap) -> BTreeMap<String, String> {
    let joined = |name| {
        let values = headers.get_all(name).iter();
        let values = values.map(|value| String::from_utf8_lossy(value.as_bytes()));
        values.collect::<Vec<_>>().join(", ")
    };
    headers
        .keys()
        .map(|name| (name.to_string(), joined(name)))
        .collect()
}

pub(crate) fn decode(part: &str) -> Result<String, ApiError> {
    let decoded = percent_encoding::percent_decode_str(part).decode_utf8();
    Ok(decoded
        .map_err(|_| api_error(400, "the path is not UTF-8"))?
        .into_owned())
}

pub(crate) fn too_large(limit: usize) -> ApiError {
    api_error(
        413,
        format!("the body is over {limit} bytes (`ext.server.max_body`)"),
    )
}

/// Reads on for a while. A client that is cut off while it sends sees a reset, and not the answer.
pub(crate) fn discard(mut body: BodyDataStream) {
    let reading = async move { while let Some(Ok(_)) = body.next().await {} };
    tokio::spawn(tokio::time::timeout(DISCARD_TIME, reading));
}

pub(crate) async fn read_body(body: Body, limit: usize) -> Result<Vec<u8>, ApiError> {
    let mut pieces = body.into_data_stream();
    let mut bytes = Vec::new();
    let reading = async move {
        while let Some(piece) = pieces.next().await {
            let piece =
                piece.map_err(|error| api_error(400, format!("cannot read the body: {error}")))?;
            if bytes.len() + piece.len() > limit {
                discard(pieces);
                return Err(too_large(limit));
            }
            bytes.extend_from_slice(&piece);
        }
        Ok(bytes)
    };
    let read = tokio::time::timeout(BODY_TIME, reading).await;
    read.unwrap_or_else(|_| Err(api_error(408, "the body did not arrive within a minute")))
}

/// A body that is a JSON object, whatever its `Content-Type` says.
pub(crate) struct Json<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<App>> for Json<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, ApiError> {
        let limit = app.agents.current().settings.max_body;
        let bytes = read_body(request.into_body(), limit).await?;
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let value: Value = serde_json::from_slice(bytes)
            .map_err(|error| api_error(400, format!("the body is not JSON: {error}")))?;
        if !value.is_object() {
            return Err(api_error(400, "the body is not a JSON object"));
        }
        ConfigError::parse(&value)
            .map(Self)
            .map_err(|error| api_error(400, format!("in the body, {error}")))
    }
}

/// A route's one parameter.
pub(crate) struct Id(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(id)| Self(id))
            .map_err(|error| api_error(400, error))
    }
}

pub(crate) struct Query(pub BTreeMap<String, String>);

impl Query {
    pub fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().collect())
    }

    pub fn get<T: std::str::FromStr>(
        &self,
        name: &str,
        expected: &str,
    ) -> Result<Option<T>, ApiError> {
        let parsed = self.0.get(name).map(|text| text.parse()).transpose();
        parsed.map_err(|_| api_error(400, format!("`{name}` must be {expected}")))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Query {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::parse(
            parts.uri.query().unwrap_or_default().as_bytes(),
        ))
    }
}

pub(crate) fn event_stream(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let events = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    // Or nginx would hold the events back.
    ([("x-accel-buffering", "no")], events).into_response()
}

/// A client that reconnects gives the last `id` back, so that is the position in the journal.
pub(crate) fn server_sent(update: Result<Update, tenon_runtime::Error>) -> Event {
    let (position, data) = match update {
        Ok(update) => (update.position, serde_json::to_string(&update.event)),
        Err(error) => {
            let error = StreamError::Error(ErrorBody::from(&error.into()));
            (None, serde_json::to_string(&error))
        }
    };
    let event = match position {
        Some(position) => Event::default().id(position.to_string()),
        None => Event::default(),
    };
    event.data(data.unwrap_or_default())
}
