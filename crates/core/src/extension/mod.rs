//! What adds to an agent: one `install`, which registers everything.

mod background;
mod command;
mod host;
mod installer;
mod registered;
mod state;

use std::fmt;

pub use background::Followed;
pub(crate) use background::{Follower, Task};
pub(crate) use command::Command;
pub use command::{CommandInfo, CommandReply, CommandSource};
pub use host::Host;
pub(crate) use host::Shared;
pub use installer::{Installer, Named};
pub(crate) use registered::Registered;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use state::{Scope, State};

use crate::BoxError;

/// A named set of hooks, tools, commands and tasks.
///
/// ```
/// use tenon_core::{BoxError, Extension, Installer, point::{ToolGate, Verdict}};
///
/// struct NoShell;
///
/// impl Extension for NoShell {
///     fn name(&self) -> &str {
///         "no-shell"
///     }
///
///     fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
///         ext.on(async |call: &ToolGate| {
///             Ok((call.name == "bash").then(|| Verdict::deny("no shell here")))
///         });
///         Ok(())
///     }
/// }
/// ```
pub trait Extension: Send + Sized + 'static {
    /// Its name in the journal, and that of its `[ext.NAME]` table.
    fn name(&self) -> &str;

    /// The most that it may do. Its table's `trust` key can lower this.
    fn trust(&self) -> Trust {
        Trust::Intercept
    }

    /// Where it was loaded from, such as a file, if it is not part of the program.
    fn source(&self) -> Option<String> {
        None
    }

    /// What sets it apart from others of its name. If a child run's agent and its parent's both
    /// have it, with equal identities and tables, its guards run once; without one, both run. The
    /// default knows only that a type with no fields is always the same.
    fn identity(&self) -> Option<String> {
        identity_of::<Self>()
    }

    /// Registers what it has. An error stops the agent from being built.
    fn install(self, ext: &mut Installer) -> Result<(), BoxError>;
}

pub(crate) fn identity_of<T>() -> Option<String> {
    (size_of::<T>() == 0).then(|| std::any::type_name::<T>().to_owned())
}

/// How much an extension may do. Each level includes those before it.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trust {
    /// Events and the journal.
    Observe,
    /// Also `context`, commands and model calls.
    Contribute,
    /// Every point, and tools.
    Intercept,
}

impl fmt::Display for Trust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Observe => "observe",
            Self::Contribute => "contribute",
            Self::Intercept => "intercept",
        })
    }
}
