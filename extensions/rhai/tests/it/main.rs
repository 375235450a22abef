//! Scripts, through a real agent.
#![allow(clippy::unwrap_used, clippy::panic, reason = "these are tests")]

mod callbacks;
mod events;
mod examples;
mod hooks;
mod isolation;
mod language;
mod limits;
mod loading;
mod support;
mod tools;
