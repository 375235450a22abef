//! A module for each command.

#[cfg(feature = "acp")]
pub mod acp;
pub mod approvals;
pub mod audit;
pub mod completions;
#[cfg(feature = "server")]
mod daemon;
pub mod doctor;
pub mod ext;
mod front_end;
#[cfg(any(feature = "rag", feature = "wiki"))]
mod indexing;
#[cfg(feature = "server")]
mod listen;
#[cfg(feature = "mcp")]
pub mod mcp;
pub mod memory;
mod missing;
pub mod models;
pub mod permissions;
mod piped;
pub mod prune;
#[cfg(feature = "rag")]
pub mod rag;
pub mod run;
pub mod run_flags;
#[cfg(feature = "server")]
pub mod serve;
pub mod sessions;
pub mod skills;
pub mod store;
#[cfg(feature = "server")]
pub mod token;
pub mod tool;
pub mod trust;
pub mod undo;
pub mod usage;
#[cfg(feature = "wiki")]
pub mod wiki;
#[cfg(feature = "server")]
pub mod worker;

use missing::needs_feature;

needs_feature!(acp, Args, "acp");
needs_feature!(mcp, Command, "mcp");
needs_feature!(rag, Command, "rag");
needs_feature!(serve, Args, "server");
needs_feature!(token, Command, "server");
needs_feature!(wiki, Command, "wiki");
needs_feature!(worker, Args, "server");
