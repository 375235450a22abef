//! Why a server cannot be used, in one line.

use std::{error::Error as StdError, fmt, iter::successors};

use rmcp::{
    ServiceError,
    service::ClientInitializeError,
    transport::{AuthError, streamable_http_client::StreamableHttpError},
};
use serde_json::Value;
use tenon_http::reqwest;

/// What went wrong with a file, a server or a login.
#[derive(Debug, Clone)]
pub struct Error {
    pub(crate) message: String,
    pub(crate) kind: Kind,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Kind {
    Other,
    /// The server is gone, or was never reached.
    Disconnected,
    /// It refused the request, with this `WWW-Authenticate` header.
    Unauthorized(Option<String>),
    /// A JSON-RPC error's code and data.
    Rpc(i32, Value),
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self::of(Kind::Other, message)
    }

    pub(crate) fn of(kind: Kind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { message, kind }
    }

    pub(crate) fn is_unauthorized(&self) -> bool {
        matches!(self.kind, Kind::Unauthorized(_))
    }

    fn of_transport(error: &(dyn StdError + 'static)) -> Self {
        use StreamableHttpError::*;
        let unauthorized = |challenge| Self::of(Kind::Unauthorized(challenge), "access is refused");
        let Some(http) = error.downcast_ref::<StreamableHttpError<reqwest::Error>>() else {
            return Self::of(Kind::Disconnected, format!("the connection broke: {error}"));
        };
        match http {
            _ if http.auth_challenge().is_some() => {
                unauthorized(http.auth_challenge().map(str::to_owned))
            }
            HttpStatus(refusal) if refusal.status == 401 => unauthorized(None),
            // For a 401 with no challenge, `rmcp` has nothing but this text.
            UnexpectedServerResponse(text) if text.starts_with("HTTP 401") => unauthorized(None),
            UnexpectedServerResponse(text) => Self::new(tenon_text::one_line(text, 300)),
            Io(error) => Self::of(Kind::Disconnected, format!("the connection broke: {error}")),
            Client(error) => Self::of(Kind::Disconnected, tenon_http::describe(error)),
            TransportChannelClosed | SessionExpired | UnexpectedEndOfStream => {
                Self::of(Kind::Disconnected, "the connection closed")
            }
            other => Self::new(with_causes(other)),
        }
    }
}

fn with_causes(error: &dyn StdError) -> String {
    let mut message = error.to_string();
    for cause in successors(error.source(), |&cause| cause.source()).take(4) {
        if !message.contains(&cause.to_string()) {
            message = format!("{message}: {cause}");
        }
    }
    tenon_text::one_line(&message, 500)
}

#[doc(hidden)]
impl From<rmcp::ErrorData> for Error {
    fn from(error: rmcp::ErrorData) -> Self {
        let code = error.code.0;
        let data = error.data.unwrap_or_default();
        let mut message = format!("{} (error {code})", error.message);
        if !data.is_null() {
            message = format!(
                "{message} {}",
                tenon_text::one_line(&data.to_string(), 1000)
            );
        }
        Self::of(Kind::Rpc(code, data), message)
    }
}

#[doc(hidden)]
impl From<ServiceError> for Error {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => error.into(),
            ServiceError::TransportSend(error) => Self::of_transport(&*error.error),
            ServiceError::TransportClosed => Self::of(Kind::Disconnected, "the connection closed"),
            ServiceError::ResponseTooLarge { max_line_length } => {
                Self::new(format!("its answer is over {} MB", max_line_length >> 20))
            }
            other => Self::new(with_causes(&other)),
        }
    }
}

#[doc(hidden)]
impl From<ClientInitializeError> for Error {
    fn from(error: ClientInitializeError) -> Self {
        use ClientInitializeError::*;
        match error {
            TransportError { error, .. } => Self::of_transport(&*error.error),
            LegacyFallbackFailed { fallback, .. } => (*fallback).into(),
            JsonRpcError(error) => error.into(),
            ConnectionClosed(_) => Self::of(Kind::Disconnected, "the connection closed"),
            other => Self::new(with_causes(&other)),
        }
    }
}

#[doc(hidden)]
impl From<AuthError> for Error {
    fn from(error: AuthError) -> Self {
        Self::new(with_causes(&error))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl StdError for Error {}
