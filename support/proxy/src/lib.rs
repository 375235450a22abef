//! A private network for confined programs, whose only way out is a proxy that judges each host.
//!
//! A [`Gateway`] is one such network. Each program in it is a [`Client`], with [`Rules`] of its own
//! and variables that point it to the proxy, which speaks HTTP and CONNECT.
//!
//! - A name is looked up only once it is allowed, and only once: the addresses that were judged are
//!   the ones connected to.
//! - Each request is judged, so a connection that is kept alive cannot change its host.
//! - `localhost` is the network's own. An allowed service on the machine's loopback is
//!   [forwarded](Gateway::forward_services) into it, and a port of its own can be
//!   [published](Gateway::publish) on the machine's.
//! - The user's own proxy is used as [`tenon_http`] uses it, and its credentials stay outside.

mod client;
#[cfg(fuzzing)]
pub mod fuzzing;
mod gateway;
mod http;
mod loopback;
mod rules;
mod target;
mod upstream;
mod variables;

pub use client::Client;
pub use gateway::Gateway;
pub use rules::{Cause, Failure, Rules, Verdict};
pub use target::{Target, canonical_host};
pub use tenon_http::is_public;
pub use upstream::Upstream;
pub use variables::write_node_script;
