//! Long-term memory for Tenon: what an agent learns about each user, kept as a skill folder of
//! plain Markdown that a person can read and edit.
//!
//! ```
//! use tenon_core::{Agent, User, testing::{ScriptedModel, Turn}};
//! use tenon_memory::{Curator, SkillMemory};
//!
//! # #[tokio::main] async fn main() -> Result<(), tenon_core::BoxError> {
//! # let folder = tempfile::tempdir()?;
//! let model = ScriptedModel::new([
//!     Turn::text("Noted."),
//!     Turn::text("ADD: Lives in Lyon."),
//!     Turn::text("In Lyon."),
//! ]);
//! let agent = Agent::builder("helper")
//!     .model(model.clone())
//!     .with_context_provider(SkillMemory::new(folder.path()))
//!     .build()?;
//! agent.session("s1").user(User::new("ann")).run("I live in Lyon.").await?;
//!
//! // The curator does this by itself, in the background, every few runs.
//! Curator::of(&agent).ok_or("memory is off")?.consolidate("ann").await?;
//!
//! agent.session("s2").user(User::new("ann")).run("Where do I live?").await?;
//! assert!(model.requests()[2].instructions.contains("Lives in Lyon. (session s1, "));
//! # Ok(()) }
//! ```

pub mod bundled;
mod command;
mod curator;
mod error;
mod exchange;
mod folder;
mod memory;
mod offer;
mod privacy;
mod prompt;
mod provenance;
mod provider;
mod secrets;
mod tools;
mod words;

pub use curator::{Consolidated, Curator};
pub use error::MemoryError;
pub use folder::{Changed, Contents, Entry, MemoryFolder, PageContents, Undone};
pub use provider::SkillMemory;
