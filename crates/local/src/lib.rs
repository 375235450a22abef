//! A language model that runs inside the process, on the CPU, with no key and no server.
//!
//! [`LocalModel`] is a [`tenon_core::Model`]. Its [`Source`] is a Hugging Face repository, a folder
//! or a GGUF file. The default one is small, and meant for trying Tenon out.

mod chat;
mod engine;
mod error;
mod hub;
mod model;
mod progress;
mod source;
mod weights;

pub use model::LocalModel;
pub use progress::{Progress, Stage};
pub use source::{DEFAULT_MODEL, Source};
