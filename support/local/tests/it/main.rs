//! The local model, through its public API. Only the tests in `real` download anything.
#![allow(clippy::unwrap_used, clippy::panic)]

mod chat;
mod download;
mod embed;
mod files;
mod mock_hub;
mod real;
mod support;
mod tiny;
