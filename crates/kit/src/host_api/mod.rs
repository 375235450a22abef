//! The one API behind scripts and processes: what they declare, and what they ask of their host.
//!
//! Each of the [`METHODS`] takes and gives JSON, and has a schema for both. A language's binding
//! only converts values, and words an [`Error`] for its own users.

mod caller;
mod config_keys;
mod declarations;
mod error;
mod method;
mod output;
mod run;
mod state;
mod user;
mod wake;

pub use caller::{Caller, Context, Guest, Owners};
pub use config_keys::ConfigKeys;
pub use declarations::{HookOptions, ToolDeclaration, any_object, time_limit};
pub use error::Error;
pub use method::{METHODS, Method, Timing};
pub use output::Level;
