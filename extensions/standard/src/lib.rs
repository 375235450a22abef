//! Tenon's small bundled extensions, and the points that several extensions share.

pub mod budget;
pub mod compact;
mod fallback;
mod fence;
mod may_read;
mod plan;
mod real_path;
mod redact;
mod retry;
mod small_model;
mod stall;
mod subagent;
mod tool_search;
mod truncate;

pub use budget::Budget;
pub use compact::Compaction;
pub use fallback::{Fallback, ModelSwitched};
pub use fence::{Fence, FenceOutcome, FenceReply};
pub use may_read::{MayRead, MayReadReply};
pub use plan::{
    PhaseEnd, PhaseEndReply, PhaseStart, PhaseStartReply, Plan, PlanStatus, PlanStep, PlanUpdated,
};
pub use real_path::resolve_path;
pub use redact::{Redact, Redactor};
pub use retry::{Retry, Retrying};
pub use stall::Stall;
pub use subagent::{SubAgent, SubAgents};
pub use tool_search::ToolSearch;
pub use truncate::Truncate;
