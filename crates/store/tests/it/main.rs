//! The SQLite store, through its public API.
#![cfg(test)]
#![cfg(feature = "sqlite")]

mod agent;
mod contract;
mod files;
#[cfg(unix)]
mod processes;
mod support;
mod waiting;
