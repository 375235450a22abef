//! Tenon's small bundled extensions, and the points that several extensions share.

pub mod compact;
mod fallback;
mod may_read;
mod real_path;
mod redact;
mod retry;
mod stall;
mod truncate;

pub use fallback::{Fallback, ModelSwitched};
pub use may_read::{MayRead, MayReadReply};
pub use real_path::resolve_path;
pub use redact::{Redact, Redactor};
pub use retry::{Retry, Retrying};
pub use stall::Stall;
pub use truncate::Truncate;
