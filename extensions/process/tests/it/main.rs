//! Processes, through a real agent.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod callbacks;
mod confinement;
mod examples;
mod failures;
mod guest;
mod interpreters;
mod lifetime;
mod manifest;
mod protocol;
mod sdk;
mod single_file;
mod support;
mod web;
