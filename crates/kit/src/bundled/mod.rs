//! How an extension describes itself, so that a program can set it up from config without knowing
//! it by name.
//!
//! ```
//! use tenon_kit::bundled::Description;
//! # struct Tickets;
//! # impl tenon_core::Extension for Tickets {
//! #     fn name(&self) -> &str { "tickets" }
//! #     fn install(self, _: &mut tenon_core::Installer) -> Result<(), tenon_core::BoxError> { Ok(()) }
//! # }
//!
//! let tickets = Description::new("tickets", "Files tickets")
//!     .needs_table()
//!     .secret("token_env")
//!     .path("templates")
//!     .adds(|agent, _| Ok(agent.with(Tickets)));
//! ```

mod context;
mod description;
mod equipment;
mod imports;
mod plugin;
mod project_file;
mod schema;
mod settings;
mod unapplied;

pub use context::{Context, Guarded, Program, SubAgentFile, Table};
pub use description::{Description, Key, Role};
pub use equipment::Equipment;
pub use imports::{code_of_script, imports_in, imports_of_script};
pub use plugin::Plugin;
pub use project_file::{ProjectFile, ProjectRoot, SeenFile};
pub use schema::SettingsSchema;
pub use settings::{claude_settings, settings_values, texts_in};
pub use unapplied::Unapplied;
