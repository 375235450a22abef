//! Agent Skills for Tenon: folders with a `SKILL.md`, of which the prompt has only the names and
//! descriptions until one is needed. A file of `.claude/commands` is a skill too.
//!
//! ```
//! use tenon_core::{Agent, testing::{ScriptedModel, Turn}};
//! use tenon_skills::Skills;
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! let text = "---\nname: tea\ndescription: Makes tea.\n---\nWarm the pot.";
//! std::fs::write(folder.join("SKILL.md"), text)?;
//!
//! let model = ScriptedModel::new([Turn::text("First I warm the pot.")]);
//! let agent = Agent::builder("helper")
//!     .model(model.clone())
//!     .with_context_provider(Skills::default().path(folder))
//!     .build()?;
//! agent.session("s1").run("/tea for two").await?;
//! assert!(model.requests()[0].instructions.contains("- tea: Makes tea."));
//! # Ok(()) }
//! ```

mod active;
mod arguments;
mod built_in;
pub mod bundled;
mod catalog;
mod command;
mod expand;
mod files;
#[cfg(fuzzing)]
pub mod fuzzing;
mod invoke;
mod keys;
mod library;
mod load;
mod provider;
mod quoting;
mod scan;
mod search;
mod skill;
mod sources;
mod tools;

pub use keys::IgnoredKey;
pub use library::{Library, Listing};
pub use provider::Skills;
pub use skill::{Scope, Skill, Skipped};

/// The extension's name, and so that of its table in the config.
const NAME: &str = "skills";
