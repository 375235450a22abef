//! Retrieval for a Tenon agent: the `rag_search` tool, and passages for each of the user's messages.
//!
//! ```
//! let agent = tenon_core::Agent::builder("support")
//!     .with_context_provider(tenon_rag::Rag::new(["docs"]));
//! ```

pub mod bundled;
mod documents;
mod html_lines;
mod provider;
mod search;

pub use documents::Documents;
pub use provider::Rag;
pub use search::{Corpus, Found};
pub use tenon_index as index;

/// The tool's name.
pub const RAG_SEARCH: &str = "rag_search";
