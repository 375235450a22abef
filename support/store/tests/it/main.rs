//! The stores, through their public API.
#![cfg(test)]
#![cfg(feature = "sqlite")]

mod agent;
mod backup;
mod contract;
mod damage;
mod files;
#[cfg(all(unix, feature = "postgres"))]
mod postgres;
#[cfg(unix)]
mod processes;
mod prune;
mod support;
mod upgrade;
mod waiting;
