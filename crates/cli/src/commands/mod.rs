//! A module for each command.

pub mod approvals;
pub mod audit;
pub mod completions;
mod daemon;
pub mod doctor;
mod drive;
pub mod ext;
mod indexing;
mod listen;
pub mod mcp;
pub mod memory;
mod piped;
pub mod rag;
pub mod run;
pub mod serve;
pub mod sessions;
pub mod skills;
pub mod store;
pub mod token;
pub mod tool;
pub mod trust;
pub mod usage;
pub mod wiki;
pub mod worker;
