//! Tenon's small bundled extensions.

mod ask;
pub mod budget;
pub mod bundled;
pub mod compact;
mod fallback;
mod mend;
mod plan;
mod redact;
mod retry;
mod stall;
mod subagent;
mod tool_search;
mod truncate;

pub use ask::AskUser;
pub use budget::Budget;
pub use compact::Compaction;
pub use fallback::{Fallback, ModelSwitched};
pub use mend::{HistoryMended, Mend};
pub use plan::{
    PhaseEnd, PhaseEndReply, PhaseStart, PhaseStartReply, Plan, PlanStatus, PlanStep, PlanUpdated,
};
pub use redact::Redact;
pub use retry::{Retry, Retrying};
pub use stall::Stall;
pub use subagent::{MarkdownAgents, SubAgent, SubAgents};
pub use tenon_kit::secrets::Redactor;
pub use tool_search::ToolSearch;
pub use truncate::Truncate;
