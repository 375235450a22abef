//! Processes, through a real agent.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod callbacks;
mod confinement;
mod failures;
mod guest;
mod interpreters;
mod life;
mod manifest;
mod protocol;
mod support;
mod web;
