//! Tenon extensions in any language, as confined child processes.

mod error;
mod launch;
mod manifest;
mod process;

pub use error::ProcessError;
pub use launch::Launch;
pub use manifest::{Manifest, Permissions};
pub use process::Process;
