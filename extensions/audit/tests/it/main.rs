//! Sessions that are recorded here, then explained and replayed.

#![allow(clippy::unwrap_used, clippy::panic, reason = "the helpers of tests")]

mod explain;
mod replay;
mod support;
mod unchanged;
