//! For tests of your own: a model that follows a script, and the suite that any store must pass.

mod scripted;
mod store_suite;

pub use scripted::{ScriptedModel, Turn};
pub use store_suite::{BrokenStore, check_store};
