#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, missing_docs)]

mod calls;
mod failures;
mod mock;
mod providers;
mod reasoning;
mod recordings;
mod requests;
mod streams;
mod support;
