//! The web for a Tenon agent: [`WebFetch`] reads a page, [`WebSearch`] finds pages, and [`Web`] is
//! both as an extension with settings.
//!
//! ```
//! use tenon_web::{WebFetch, WebSearch};
//!
//! let agent = tenon_core::Agent::builder("researcher")
//!     .with_tool(WebFetch::default())
//!     .with_tool(WebSearch::default());
//! ```
//!
//! The readers, [`html`] and [`pdf`], also work on their own. Run them [`isolated`].

pub mod bundled;
mod content;
mod download;
mod extension;
mod fetch;
mod gates;
mod page;
mod render;
mod search;

use std::time::Duration;

pub use extension::Web;
pub use fetch::WebFetch;
pub use search::{AutoSearch, SearchService, WebSearch};
pub use tenon_documents::{Text, html, isolated, pdf};

/// In effect no limit, but small enough to add to an `Instant` without overflow.
const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// A page does not fit the built-in model, and each tool on offer slows it. Outside a session, as
/// when a person lists or calls tools, no model is involved.
fn uses_local_model(run: &tenon_core::Run) -> bool {
    !run.session().is_empty() && tenon_kit::small_model::serves(run)
}
