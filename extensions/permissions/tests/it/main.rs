//! The extension in a real agent, whose stand-in tools execute nothing.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic)]

mod always;
mod files;
mod large_lines;
mod rules;
mod shell_defaults;
mod shell_rules;
mod support;
