//! The stores, through their public API.
#![cfg(test)]
#![cfg(feature = "sqlite")]

mod agent;
mod contract;
mod files;
#[cfg(all(unix, feature = "postgres"))]
mod postgres;
#[cfg(unix)]
mod processes;
mod support;
mod upgrade;
mod waiting;
