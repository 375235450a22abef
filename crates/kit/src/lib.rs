//! What extensions share, so that none has to depend on another.

pub mod answers;
pub mod budget;
pub mod bundled;
pub mod chat;
pub mod diff;
pub mod files;
pub mod git;
pub mod host;
pub mod host_api;
pub mod jobs;
pub mod markdown;
pub mod mode;
mod path;
pub mod point;
pub mod rules;
pub mod secrets;
pub mod serving;
pub mod shell;
pub mod small_model;
pub mod trace;
pub mod tree;
mod variables;
pub mod wildcard;

pub use path::{is_link_free, resolve_path, without_dots};
pub use variables::Variables;
