//! Allow, ask and deny rules for the tools of a Tenon agent.
//!
//! A rule is a tool's name, alone or with a pattern. Deny beats ask, ask beats allow, and the
//! defaults decide what no rule matches: work inside the workspace and read-only commands are free.
//!
//! ```
//! use tenon_core::{Agent, CallStatus, RunOptions, testing::ScriptedModel, tool};
//! use tenon_permissions::Permissions;
//!
//! /// Runs a command.
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Bash {
//!     command: String,
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let agent = Agent::builder("helper")
//!     .model(ScriptedModel::new([]))
//!     .with_tool(tool("bash", async |args: Bash| Ok(args.command)))
//!     .with(Permissions::default().allow("bash(cargo test *)").deny("bash(git clean *)"))
//!     .build()?;
//!
//! let line = serde_json::json!({ "command": "cargo test && git clean -fd" });
//! let result = agent.standalone(RunOptions::default()).call_tool("bash", line).await?;
//! assert_eq!(result.status, CallStatus::Denied);
//! # Ok(()) }
//! ```

pub mod bundled;
mod extension;
#[cfg(fuzzing)]
pub mod fuzzing;
mod handle;
mod judge;
mod locations;
mod path_pattern;
mod policy;
mod rule;
mod shell;
mod suggest;
mod word_list;

pub use extension::Permissions;
pub use handle::PermissionsHandle;
