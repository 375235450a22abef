//! Tenon's small bundled extensions, and the points that several extensions share.

pub mod compact;
mod may_read;
mod real_path;

pub use may_read::{MayRead, MayReadReply};
pub use real_path::resolve_path;
