//! The core, driven through its public API.

#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "helpers of tests fail by panicking"
)]

mod answers;
mod approvals;
mod chaos;
mod coercion;
mod cost;
mod extensions;
mod failures;
mod kept_models;
mod masks;
mod next_work;
mod observers;
mod profiles;
mod providers;
mod questions;
mod replies;
mod rules;
mod secrets;
mod sessions;
mod smoke;
mod snapshots;
mod state;
mod support;
mod tools;
mod typed_access;
