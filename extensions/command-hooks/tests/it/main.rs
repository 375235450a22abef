//! Real commands, run by real agents.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "the helpers of tests")]

mod before_call;
mod codex;
mod failures;
mod files;
mod other_events;
mod replay;
mod support;
