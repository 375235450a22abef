//! Keeps a long session inside the model's window.

mod point;

pub use point::{Compact, CompactOutcome, CompactReply, Trigger};
