//! Runs the command hooks of Claude Code and Codex, unchanged, in a Tenon agent.
//!
//! ```
//! use tenon_command_hooks::{CommandHooks, HookFile};
//! use tenon_core::{Agent, testing::ScriptedModel};
//!
//! let settings = br#"{ "hooks": { "PreToolUse": [{
//!     "matcher": "Bash",
//!     "hooks": [{ "type": "command", "command": "! grep -q -e --force || exit 2" }]
//! }] } }"#;
//! let file = HookFile::parse(".claude/settings.json", settings)?;
//! assert!(file.warnings().is_empty());
//!
//! let agent = Agent::builder("helper")
//!     .model(ScriptedModel::new([]))
//!     .with(CommandHooks::new([file]).hide_env(["MY_API_KEY"]))
//!     .build()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod activation;
mod answer;
pub mod bundled;
mod condition;
mod confine;
mod event;
mod events;
mod execution;
mod extension;
mod file;
mod formats;
mod handler;
mod launch;
mod occasion;
mod patch;
mod paths;
mod place;
mod plugins;
mod reader;
mod replies;
mod runner;
mod scripts;
mod sessions;
mod tasks;
mod tools;
mod transcript;

pub use extension::CommandHooks;
pub use file::{HookFile, ParseError};
pub use runner::HookMessage;
