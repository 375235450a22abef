//! The sandbox in a real agent, with real confinement.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "tests")]

mod availability;
mod bash;
mod interpreter;
mod support;
