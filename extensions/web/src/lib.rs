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
//! The converters, [`decode`], [`html`] and [`pdf`], also work on their own.

pub mod bundled;
mod charset;
mod content;
mod download;
mod extension;
mod fetch;
mod gates;
pub mod html;
mod isolate;
mod page;
pub mod pdf;
mod render;
mod search;

use std::{sync::Arc, time::Duration};

pub use charset::decode;
pub use content::Text;
pub use extension::Web;
pub use fetch::WebFetch;
pub use isolate::isolated;
pub use search::{AutoSearch, SearchService, WebSearch};

/// As good as none, and safe to add to a clock.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

type Variables = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

fn process_variables() -> Variables {
    Arc::new(|name| std::env::var(name).ok())
}

/// A page does not fit the built-in model, and each tool on offer slows it. Outside a session, as
/// when a person lists or calls tools, no model is involved.
fn uses_local_model(run: &tenon_core::Run) -> bool {
    !run.session().is_empty()
        && run
            .model_info(None)
            .is_ok_and(|model| model.provider == "local")
}
