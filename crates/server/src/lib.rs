//! Tenon's server: an HTTP API, the web console, live channels, and extensions' routes and pages.
//!
//! ```no_run
//! use tenon_agent::setup::{Folders, Setup};
//! use tenon_server::Service;
//!
//! # async fn example() -> Result<(), tenon_agent::BoxError> {
//! let service = Service::builder(Setup::new(".", Folders::from_env()?)).start().await?;
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:8420").await?;
//! let code = service.logins().code("admin").await?;
//! println!("http://127.0.0.1:8420/login?code={code}");
//! service.run(listener, async { _ = tokio::signal::ctrl_c().await }).await?;
//! # Ok(()) }
//! ```
//!
//! What an extension gives to a server is in [`tenon_agent::serving`].

mod agents;
mod api;
mod app;
mod backend;
mod capacity;
mod connections;
mod console;
mod editor;
mod guard;
mod live;
mod login;
mod metrics;
mod openai;
mod owners;
mod rate;
mod readiness;
mod retention;
mod schedules;
mod service;
mod shares;
mod wire;
mod worker;

pub use editor::{Editor, Undo};
pub use live::{LogLine, Logs};
pub use login::{Account, Logins};
pub use service::{Service, ServiceBuilder};
pub use worker::Worker;

/// Milliseconds since the Unix epoch.
fn now() -> u64 {
    let elapsed = std::time::SystemTime::UNIX_EPOCH.elapsed();
    elapsed.map_or(0, |time| time.as_millis().try_into().unwrap_or(u64::MAX))
}
