//! The helpers that extensions share, on a real file system.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "tests")]

mod files;
mod hosts;
mod imports;
mod markdown;
mod may_read;
mod paths;
mod wildcard;
