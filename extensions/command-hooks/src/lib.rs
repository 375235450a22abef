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

mod answer;
pub mod bundled;
mod condition;
mod events;
mod extension;
mod file;
mod handler;
mod launch;
mod patch;
mod paths;
mod runner;
mod scripts;
mod sessions;
mod shell_words;
mod tools;
mod transcript;

pub use extension::CommandHooks;
pub use file::{HookFile, ParseError};
pub use runner::HookMessage;
