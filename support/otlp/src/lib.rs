//! Exports Tenon's [`tracing`] spans over OTLP, as protobuf by HTTP.
//!
//! A span that ends is put in a bounded queue, which a thread of its own sends. Nothing else ever
//! waits for the collector. OpenTelemetry's own crates would bring its metrics too, and take longer
//! to build than the rest of this program's HTTP.
//!
//! Beside `otel.name`, three fields of a span have a meaning: `traceparent` names the parent of a
//! span that has none here, `error.type` marks it as failed, and `began_micros_ago` moves its start.

mod context;
#[cfg(fuzzing)]
pub mod fuzzing;
mod protobuf;
mod sender;
mod settings;
mod subscriber;

pub use sender::Sender;
pub use settings::Settings;
pub use subscriber::Traced;
