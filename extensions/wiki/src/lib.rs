//! A wiki for a Tenon agent: a folder of Markdown pages with front matter, `[[links]]`, aliases and
//! tags. The agent gets `wiki_search`, `wiki_read` and `wiki_write`, and for each of the user's
//! messages the pages that are relevant to it.
//!
//! ```
//! let agent = tenon_core::Agent::builder("librarian")
//!     .with_context_provider(tenon_wiki::Wiki::new("notes"));
//! ```

pub mod bundled;
mod cache;
mod check;
mod graph;
mod page;
mod provider;
mod read;
mod search;
mod vault;
mod write;

pub use check::{Finding, FindingKind};
pub use provider::Wiki;
pub use tenon_index as index;
pub use vault::Vault;

/// The name of the tool that searches.
pub const WIKI_SEARCH: &str = "wiki_search";
const WIKI_READ: &str = "wiki_read";
const WIKI_WRITE: &str = "wiki_write";
