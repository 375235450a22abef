//! A language model that runs inside the process, on the CPU, with no key and no server.
//!
//! [`LocalModel`] is a [`tenon_core::Model`]. Its [`Source`] is a Hugging Face repository, a folder
//! or a GGUF file. The default one is small, and meant for trying Tenon out. [`LocalEmbedder`] runs
//! a sentence-transformer in the same way.
//!
//! ```no_run
//! use tenon_local::{LocalModel, Source};
//!
//! # async fn example() -> Result<(), tenon_core::model::ModelError> {
//! let model = LocalModel::new(Source::default(), "cache/models")
//!     .on_progress(|at| eprint!("\r{}: {} of {}", at.stage, at.done, at.total));
//! model.prepare().await?;
//! # Ok(())
//! # }
//! ```

mod chat;
mod embed;
mod engine;
mod error;
mod hub;
mod model;
mod progress;
mod source;
mod weights;

pub use embed::{DEFAULT_EMBEDDER, LocalEmbedder};
pub use model::LocalModel;
pub use progress::{Progress, Stage};
pub use source::{DEFAULT_MODEL, Source};

/// For the files beside the weights. The largest tokenizers take some tens of MB.
const MAX_JSON_BYTES: u64 = 256 << 20;
