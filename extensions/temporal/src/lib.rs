//! Hands a server's runs to workers, through Temporal.
//!
//! A session that has work gets a workflow, whose activity has a worker carry it on until its runs
//! end or wait. Temporal queues, retries and takes over; the store's lease keeps writers apart.
//! Only a [`Job`](tenon_kit::serving::Job) is in a workflow's history.
//!
//! ```no_run
//! use tenon_kit::serving::Carrier;
//! use tenon_temporal::{Settings, Temporal};
//!
//! # async fn example(worker: impl Carrier) -> Result<(), Box<dyn std::error::Error>> {
//! let temporal = Temporal::connect(Settings::default()).await?;
//! // A server takes `temporal` as its carrier. A worker does this:
//! temporal.work(worker, std::future::pending()).await?;
//! # Ok(()) }
//! ```

#[cfg(not(feature = "sdk"))]
mod absent;
pub mod bundled;
#[cfg(feature = "sdk")]
mod client;
mod settings;
#[cfg(feature = "sdk")]
mod worker;
#[cfg(feature = "sdk")]
mod workflow;

#[cfg(not(feature = "sdk"))]
pub use absent::Temporal;
#[cfg(feature = "sdk")]
pub use client::Temporal;
pub use settings::Settings;
