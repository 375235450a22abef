//! The bundled extensions, in agents with a scripted model.
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

mod ask;
mod budget;
mod compaction;
mod explore;
mod fallback;
mod ledger;
mod long_sessions;
mod markdown_agents;
mod mend;
mod plan;
mod redact;
mod redact_shapes;
mod redact_streams;
mod retry;
mod stall;
mod subagent;
mod support;
mod tool_search;
mod truncate;
