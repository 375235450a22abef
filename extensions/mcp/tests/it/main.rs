//! The client in a real agent, against servers inside the test.
#![cfg(test)]
#![cfg(unix)]

mod calls;
mod files;
mod http;
mod listing;
mod mock;
mod questions;
mod reference;
mod support;
