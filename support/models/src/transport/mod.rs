//! What every wire format shares: posting a body, reading the reply as events with an idle
//! time-out, and saying what went wrong.

mod body;
mod endpoint;
mod fault;
mod flood;
mod key_source;
mod refusal;
mod reply;
mod retry_after;
mod secrets;
mod sse;
mod wordings;

pub(crate) use body::Body;
pub use endpoint::SetupError;
pub(crate) use endpoint::{BEARER, Endpoint, Settings};
pub(crate) use fault::Fault;
pub use key_source::KeySource;
#[cfg(feature = "testing")]
pub(crate) use reply::recorded;
pub(crate) use reply::{Deltas, Progress, Reader, stream};
pub(crate) use sse::Event;
