//! The loop, hooks and journal of the Tenon agent runtime.
#![allow(dead_code)]
mod clock;
mod history;
mod message;
pub mod model;
pub use history::History;
pub use message::*;
pub use model::Model;
