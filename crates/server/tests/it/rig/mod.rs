//! A server in the test's own process, on a config in a scratch folder.

mod client;
mod sandbox;
mod served;

pub use client::*;
pub use sandbox::*;
pub use serde_json::{Value, json};
pub use served::*;
pub use tenon_models::testing::{MockServer, Reply};
