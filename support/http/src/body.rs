//! Reading a response's body, which may be huge or never end.

use std::fmt;

use reqwest::Response;
use tokio::time::{Instant, timeout_at};

/// As much of a body as arrived within the limits.
#[derive(Debug)]
#[non_exhaustive]
pub struct Body {
    /// The whole body, or its start.
    pub bytes: Vec<u8>,
    /// Why it is only the start, if it is.
    pub incomplete: Option<BodyError>,
}

/// Why a body was not read to its end. Its message holds no credentials.
#[derive(Debug)]
pub enum BodyError {
    /// It has more than this many bytes.
    TooLarge(usize),
    /// The deadline passed.
    TimedOut,
    /// The connection failed.
    Broken(reqwest::Error),
}

/// Reads up to `limit` bytes of the body, until `deadline` if there is one.
pub async fn read_body(response: &mut Response, limit: usize, deadline: Option<Instant>) -> Body {
    let mut bytes = Vec::new();
    let reading = async {
        while let Some(chunk) = response.chunk().await.map_err(BodyError::Broken)? {
            let room = limit - bytes.len();
            bytes.extend_from_slice(&chunk[..chunk.len().min(room)]);
            if chunk.len() > room {
                return Err(BodyError::TooLarge(limit));
            }
        }
        Ok(())
    };
    let outcome = match deadline {
        Some(deadline) => timeout_at(deadline, reading).await,
        None => Ok(reading.await),
    };
    let incomplete = outcome.unwrap_or(Err(BodyError::TimedOut)).err();
    Body { bytes, incomplete }
}

impl Body {
    /// The bytes, for a caller that has no use for only the start.
    pub fn whole(self) -> Result<Vec<u8>, BodyError> {
        self.incomplete.map_or(Ok(self.bytes), Err)
    }
}

impl fmt::Display for BodyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge(limit) => write!(f, "the size limit of {limit} bytes was reached"),
            Self::TimedOut => f.write_str("the time limit was reached"),
            Self::Broken(error) => f.write_str(&crate::describe(error)),
        }
    }
}

impl std::error::Error for BodyError {}
